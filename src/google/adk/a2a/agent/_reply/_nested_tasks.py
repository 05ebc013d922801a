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

"""Keeps the end of a task inside the peer from ending the caller's own.

An ADK peer relays every event of its run, among them the `finish_task` of a
task that it delegated in turn. Stored in the caller's scope, that response
would close the scope, with the wrong agent's result.
"""

from __future__ import annotations

from typing import Any
from typing import TYPE_CHECKING

from google.genai import types

from ... import _compat
from ....agents.llm.task._finish_task_tool import FINISH_TASK_SUCCESS_RESULT
from ....agents.llm.task._finish_task_tool import FINISH_TASK_TOOL_NAME
from ....agents.llm.task._finish_task_tool import is_finish_task_terminal_fr
from ....events._branch_path import _BranchPath
from ....events.event import Event
from ....platform import time as platform_time
from ._items import artifact_update_in
from ._items import Items
from ._items import parts_of
from ._items import Response
from ._items import state_in

if TYPE_CHECKING:
  from ....agents.invocation_context import InvocationContext


def held_finish(ctx: InvocationContext, task_id: str | None) -> Event | None:
  """Returns the finish that was still held when the task paused, if any.

  It shows as a `finish_task` call that is stored without its response.
  """
  for event in reversed(ctx.session.events) if task_id else ():
    metadata = event.custom_metadata or {}
    if metadata.get("a2a:task_id") != task_id:
      continue
    if finishes := list(filter(_is_finish, parts_of(event))):
      if not (call := finishes[-1].function_call):
        break
      result = {"result": FINISH_TASK_SUCCESS_RESULT}
      item = types.FunctionResponse(id=call.id, name=call.name, response=result)
      return Event(
          author=event.author,
          invocation_id=ctx.invocation_id,
          branch=ctx.branch,
          content=types.ModelContent(types.Part(function_response=item)),
          custom_metadata=dict(metadata),
      )
  return None


async def without_nested_finishes(items: Items, held: Event | None) -> Items:
  """Drops `finish_task` calls and responses made on a delegation's branch.

  A workflow's task node may be followed by another, so its finish counts only
  if it is still the last one when the peer completes.
  """
  async for response, event in items:
    is_completed = state_in(response) == _compat.TS_COMPLETED
    if event and any(map(_is_finish, parts_of(event))):
      if _is_delegated(response):
        _take_finishes(event)
      elif is_finish_task_terminal_fr(event):
        held = None
        if _is_by_inner_agent(response) and not is_completed:
          held = _take_finishes(event)
    if held and is_completed:
      held.timestamp = platform_time.get_time()
      yield response, held
      held = None
    yield response, event


def _is_finish(part: types.Part) -> bool:
  item = part.function_call or part.function_response
  return item is not None and item.name == FINISH_TASK_TOOL_NAME


def _take_finishes(event: Event) -> Event:
  """Moves the `finish_task` parts to an event of their own."""
  parts = parts_of(event)
  if event.content:
    event.content.parts = [part for part in parts if not _is_finish(part)]
  content = types.Content(role="model", parts=list(filter(_is_finish, parts)))
  update = {"id": Event.new_id(), "content": content}
  return event.model_copy(update=update, deep=True)


def _is_delegated(response: Response) -> bool:
  # A workflow's run ids are numbers. A delegation's is the id of its call.
  branch = _BranchPath.from_string(str(_metadata(response, "adk_branch") or ""))
  return any(not run_id.isdigit() for run_id in branch.run_ids)


def _is_by_inner_agent(response: Response) -> bool:
  author = _metadata(response, "adk_author")
  return bool(author) and author != _metadata(response, "adk_app_name")


def _metadata(response: Response, key: str) -> Any:
  """Reads the update's own metadata, as the task's is merged from older ones."""
  sources = [response[1]] if isinstance(response, tuple) and response[1] else []
  if update := artifact_update_in(response):
    sources.insert(0, update.artifact)
  values = (_compat.metadata_get(source.metadata, key) for source in sources)
  return next(filter(None, values), None)
