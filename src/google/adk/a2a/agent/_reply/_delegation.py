# Copyright 2026 Google LLC
#
# Licensed under the Apache License, Version 2.0 (the "License");
# you may not use this file except in compliance with the License.
# You may obtain a copy of the License at
#
#     http://www.apache.org/licenses/LICENSE-2.0
#
# Unless required by applicable law or agreed to in writing, software
# distributed under the License is distributed on an "AS IS" BASIS,
# WITHOUT WARRANTIES OR CONDITIONS OF ANY KIND, either express or implied.
# See the License for the specific language governing permissions and
# limitations under the License.

"""Gives a delegation to a peer its result.

An ADK peer relays every event of its run, and among them the `finish_task` of
a task that it delegated in turn. If the caller stored that response, it would
close its own delegation with the wrong agent's result.
"""

from __future__ import annotations

import logging
from typing import Any

from google.genai import types

from ... import _compat
from ....agents.invocation_context import InvocationContext
from ....agents.llm.task._finish_task_tool import FINISH_TASK_DEFAULT_WRAPPER_KEY
from ....agents.llm.task._finish_task_tool import FINISH_TASK_SUCCESS_RESULT
from ....agents.llm.task._finish_task_tool import FINISH_TASK_TOOL_NAME
from ....agents.llm.task._finish_task_tool import get_output_wrapper_key
from ....agents.llm.task._finish_task_tool import is_finish_task_terminal_fr
from ....events._branch_path import _BranchPath
from ....events.event import Event
from ....utils._function_call_names import AF_FUNCTION_CALL_ID_PREFIX
from ....utils._schema_utils import annotation_expects_str
from .._answer_value import answer_before
from .._answer_value import answer_value
from .._parts import parts_of
from .._parts import text_of
from .._stored_reply import StoredReply
from ._items import event_beside
from ._items import Item
from ._items import ReplySettings

logger = logging.getLogger("google_adk." + __name__)


def finish_result(
    event: Event, settings: ReplySettings, ctx: InvocationContext
) -> Any:
  """Returns the result of a reply that ends on a `finish_task` response.

  If the peer did not send the call, the result is the text beside a successful
  response, or else it is empty.
  """
  schema = settings.output_schema
  args = settings.find_finish_args(ctx.session, ctx.isolation_scope, event)
  if args is not None:
    key = get_output_wrapper_key(schema)
    return args[key] if key and key in args else args
  text = text_of(event)
  if text and any(
      (response.response or {}).get("result") == FINISH_TASK_SUCCESS_RESULT
      for response in event.get_function_responses()
      if response.name == FINISH_TASK_TOOL_NAME
  ):
    if schema is None:
      return {FINISH_TASK_DEFAULT_WRAPPER_KEY: text}
    if annotation_expects_str(schema):
      return text
  logger.warning(
      "Could not find finish_task arguments for remote agent '%s'. Completing"
      " the task with an empty output.",
      event.author,
  )
  return {}


def finish_for_answer(
    answer: Event, settings: ReplySettings, ctx: InvocationContext
) -> Event | None:
  """Returns the event that finishes a delegation, if an answer is to do so.

  Raises:
    ValueError: If there is no answer, or none that fits the schema.
  """
  name, schema = settings.name, settings.output_schema
  if settings.finish_on_answer:
    said = answer_before(answer, ctx.session.events) or answer
    if (value := answer_value(said, schema)) is None:
      raise ValueError("The answer holds neither text nor data.")
    if schema is None:
      value = {FINISH_TASK_DEFAULT_WRAPPER_KEY: value}
    return settings.make_finish_event(ctx, name, output=value)
  # An ADK task agent completes an A2A task each turn, to ask the user.
  if settings.finish_on_answer is None and not StoredReply(answer).is_from_adk:
    if name not in settings.warned_names:
      settings.warned_names.add(name)
      logger.warning(
          "RemoteA2aAgent '%s' got an answer without finish_task, so its"
          " delegation stays open and the user's next message goes to the peer."
          " Set finish_on_answer=True if the peer never calls finish_task.",
          name,
      )
  return None


class NestedTasks:
  """Sorts the `finish_task` calls and responses of one reply."""

  def __init__(self, ctx: InvocationContext, task_id: str | None):
    self._ctx = ctx
    self._call_ids: set[str | None] = set()
    self.held_finish = _finish_held_at_pause(ctx, task_id)
    """The finish of a workflow's task node, which another node may follow.

    It counts only if it is still the last one when the peer completes.
    """

  def take_finishes(self, item: Item, event: Event) -> None:
    """Removes from the event each finish that is not yet the peer's own."""
    self._call_ids.update(call.id for call in event.get_function_calls())
    if not any(map(_is_finish, parts_of(event))):
      return
    branch = _BranchPath.from_string(str(_metadata(item, "adk_branch") or ""))
    if any(map(self._is_call_id, branch.run_ids)):
      _split_off_finishes(event)
    elif is_finish_task_terminal_fr(event):
      is_early = _is_by_inner_agent(item) and item.state != _compat.TS_COMPLETED
      self.held_finish = _split_off_finishes(event) if is_early else None

  def last_finish(self, completion: Item) -> Event | None:
    """Returns the held finish, unless a later task node asked a question."""
    is_waiting = _compat.metadata_get(completion.source.metadata, "adk_waiting")
    return None if is_waiting else self.held_finish

  def _is_call_id(self, run_id: str) -> bool:
    """Whether a call made the branch, as a delegation does.

    A workflow's run ids are numbers, or names that the application chose.
    """
    if run_id.isdigit():
      return False
    return (
        run_id.startswith(AF_FUNCTION_CALL_ID_PREFIX)
        or run_id in self._call_ids
        or any(
            call.id == run_id
            for event in reversed(self._ctx.session.events)
            if StoredReply(event).response
            for call in event.get_function_calls()
        )
    )


def _finish_held_at_pause(
    ctx: InvocationContext, task_id: str | None
) -> Event | None:
  """Returns the finish that was still held when the task paused, if any.

  It shows as a `finish_task` call that is stored without its response.
  """
  for event in reversed(ctx.session.events) if task_id else ():
    if StoredReply(event).task_id != task_id:
      continue
    if finishes := list(filter(_is_finish, parts_of(event))):
      if not (call := finishes[-1].function_call):
        break
      result = {"result": FINISH_TASK_SUCCESS_RESULT}
      item = types.FunctionResponse(id=call.id, name=call.name, response=result)
      held = event_beside(event, [types.Part(function_response=item)])
      held.invocation_id, held.branch = ctx.invocation_id, ctx.branch
      return held
  return None


def _is_finish(part: types.Part) -> bool:
  item = part.function_call or part.function_response
  return item is not None and item.name == FINISH_TASK_TOOL_NAME


def _split_off_finishes(event: Event) -> Event:
  """Moves the `finish_task` parts to an event of their own, and returns it."""
  parts = parts_of(event)
  if event.content:
    event.content.parts = [part for part in parts if not _is_finish(part)]
  content = types.Content(role="model", parts=list(filter(_is_finish, parts)))
  update = {"id": Event.new_id(), "content": content}
  return event.model_copy(update=update, deep=True)


def _is_by_inner_agent(item: Item) -> bool:
  author = _metadata(item, "adk_author")
  return bool(author) and author != _metadata(item, "adk_app_name")


def _metadata(item: Item, key: str) -> Any:
  """Reads the update's own metadata, as the task's includes older ones."""
  holders = filter(None, (item.chunk and item.chunk.artifact, item.update))
  values = (_compat.metadata_get(holder.metadata, key) for holder in holders)
  return next(filter(None, values), None)
