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

"""Decides how a reply has ended: with an answer, a question or a failure."""

from __future__ import annotations

import copy
import dataclasses

from a2a.types import Message
from a2a.types import Part
from a2a.types import Task

from ... import _compat
from ....agents.invocation_context import InvocationContext
from ....events.event import Event
from ....events.event_actions import EventActions
from ....workflow._relayed_events import Role
from ...converters.part_converter import convert_a2a_part_to_genai_part
from ...converters.utils import A2A_CLIENT_ERROR_CODE
from ...converters.utils import A2A_TASK_FAILED_ERROR_CODE
from .._answer_value import fitted
from .._answer_value import MisfitError
from .._parts import parts_of
from .._parts import text_of
from .._stored_reply import awaits_user
from ._delegation import finish_result
from ._items import FAILED_STATES
from ._items import has_content
from ._items import Item
from ._items import merged
from ._items import PAUSED_STATES
from ._items import ReplySettings
from ._items import said_in_reply

_EMPTY = "The A2A reply is empty."
_IDLE_ACTIONS = [
    EventActions(skip_summarization=s) for s in (None, True, False)
]
_NOTICES = {
    _compat.TS_CANCELED: "Remote agent task was canceled",
    _compat.TS_REJECTED: "Remote agent task was rejected",
}


class BrokenReplyError(Exception):
  """A reply is neither an answer, a question nor a reported failure."""


@dataclasses.dataclass(frozen=True)
class Outcome:
  """How an exchange ended."""

  event: Event | None
  """The closing event, unless none came or an interceptor dropped it."""

  @property
  def role(self) -> Role:
    """What the closing event is to a workflow node."""
    if isinstance(self, Failure):
      # An interceptor that clears a failure's code makes its text a fallback.
      is_error = self.error or (self.event and self.event.error_code)
      return "failure" if is_error else "other"
    return "answer" if isinstance(self, Answer) else "other"


@dataclasses.dataclass(frozen=True)
class Answer(Outcome):
  """The peer completed its task, or replied with a message."""

  finishes_task: bool = False
  """Whether the event holds the `finish_task` response of a task agent."""


class Question(Outcome):
  """The peer's task is paused, and waits for the user."""


@dataclasses.dataclass(frozen=True)
class Failure(Outcome):
  """The peer reported a failure, or its reply was broken."""

  reason: str = ""
  task_id: str | None = None
  """The id of the task, if the peer itself reported the failure."""
  error: Exception | None = None
  """The error to report, if one ended the exchange."""


class Ending:
  """An item that completes, fails or pauses the task, with its event."""

  def __init__(self, item: Item, event: Event | None, *, finishes_task: bool):
    self.item = item
    self.event = event
    self.finishes_task = finishes_task
    self.has_shown_status = False
    self.has_shown_link = False
    # The next status update may change the task in place.
    self._parts = copy.deepcopy(item.parts) if item.update else item.parts

  @property
  def source(self) -> Task | Message:
    """The reply as it ended, even if later progress has changed the task."""
    item = self.item
    if not item.task or item.state in (None, item.task.status.state):
      return item.source
    task = copy.deepcopy(item.task)
    task.status.state = item.state
    return task

  def is_repeated_by(self, item: Item) -> bool:
    """Whether a later item reports the same state, and says nothing new."""
    return item.state == self.item.state and (
        not has_content(item.parts) or item.parts == self._parts
    )

  def merge(self, item: Item, event: Event | None) -> None:
    """Adds what a repetition says beside its content, such as its usage."""
    if self.event and event:
      waiting = self.event.long_running_tool_ids
      self.event = merged(self.event, event)
      self.event.long_running_tool_ids = waiting
    elif event:
      self.item, self.event = item, event


class Defects:
  """Watches a reply for what makes it a failure without its saying so."""

  def __init__(self, settings: ReplySettings, *, is_resumed: bool):
    self._settings = settings
    self._has_parts = False
    # A task that goes on may have given its result before it paused.
    self._is_empty = not is_resumed
    self.problem: str | None = None
    """Why a part of the answer could not be converted."""

  def observe(self, item: Item, event: Event | None) -> None:
    parts = item.parts
    self._has_parts = self._has_parts or bool(parts)
    # On a2a-sdk 0.3, the status that opens a stream echoes the user's message.
    said = item.task and not item.chunk and item.task.status.message
    is_echo = said and said.role == _compat.ROLE_USER and not item.is_ending
    if self._is_empty and not is_echo:
      self._is_empty = not (has_content(parts) or _does_something(event))
    # Progress is no part of the answer, and what the application's own
    # converter drops, it may drop on purpose.
    if self._settings.checks_parts and (item.chunk or item.is_ending):
      problems = filter(None, map(_conversion_problem, parts))
      self.problem = self.problem or next(problems, None)

  def lacks_answer(self, task: Task | None) -> bool:
    """Whether the reply is empty, and the peer did not mean to be silent.

    An ADK agent can run without a word, to set its state or to escalate. Its
    executor then still names one of its events.
    """
    if not self._is_empty or self._settings.is_task or not task:
      return self._is_empty
    if _compat.metadata_get(task.metadata, "adk_output"):
      return False
    # A unary reply shows only in its history that the peer has used a tool.
    said = (part for message in said_in_reply(task) for part in message.parts)
    if any("adk_type" in _compat.part_metadata(part) for part in said):
      return False
    return self._has_parts or not any(
        _compat.metadata_get(holder.metadata, "adk_event_id")
        for holder in (task, *(task.history or ()))
    )


def with_notice(item: Item, event: Event) -> Event:
  """Returns the event as an error, if its task was rejected or canceled."""
  if item.state not in _NOTICES:
    return event
  notice = event.error_message or text_of(event) or _NOTICES[item.state]
  return event.model_copy(
      update={"error_code": A2A_TASK_FAILED_ERROR_CODE, "error_message": notice}
  )


def decide(
    event: Event | None,
    *,
    ending: Ending | None,
    task: Task | None,
    error: Exception | None,
    defects: Defects,
    settings: ReplySettings,
    ctx: InvocationContext,
) -> Outcome:
  """Returns the outcome of a reply. The first rule that applies decides.

  Args:
    event: The event that closes the reply.
    ending: The item that ended the reply, if one came.
    task: The peer's task, if it has named one.
    error: The error that stopped the reading, if any.
    defects: What was wrong with the reply's items.
    settings: The agent's settings.
    ctx: The agent's context.
  """
  if error:
    return _broken(event, error)
  if ending and ending.finishes_task and event:
    result = finish_result(event, settings, ctx)
    try:
      fitted(result, settings.output_schema)
    except MisfitError as e:
      # The task stays in the metadata, and the error ends the delegation.
      return _broken(event.model_copy(update={"content": None}), e)
    event = event.model_copy(update={"output": result})
    return Answer(event, finishes_task=True)
  if ending and task and ending.item.state in FAILED_STATES:
    return Failure(event, _reason(ending.item, event), task.id)
  if defects.problem:
    reason = f"A part of the reply cannot be converted: {defects.problem}"
    return _broken(event, BrokenReplyError(reason))
  if task and not ending:
    return Failure(
        event,
        f"A2A response stream ended before task {task.id} reached a terminal"
        " state.",
    )
  if ending and ending.item.state in PAUSED_STATES:
    return Question(event)
  if not ending or defects.lacks_answer(ending.item.task):
    if ending and settings.is_task and awaits_user(ctx, settings.name):
      # A task says nothing while it waits for an approval.
      return Answer(event)
    if not event or settings.is_task:
      return _broken(event, BrokenReplyError(_EMPTY))
    message = f"{_EMPTY} (remote agent '{settings.name}')"
    update = {"error_code": A2A_CLIENT_ERROR_CODE, "error_message": message}
    return Failure(event.model_copy(update=update))
  return Answer(event)


def _broken(event: Event | None, error: Exception) -> Failure:
  """Returns a failure whose event gives a node no output."""
  if event:
    event = event.model_copy(update={"output": None})
  return Failure(event, error=error)


def _reason(item: Item, event: Event | None) -> str:
  if item.state == _compat.TS_CANCELED:
    return "Task canceled"
  if item.state == _compat.TS_REJECTED:
    return (event and event.error_message) or "Task rejected"
  texts = [part.text for part in parts_of(event) if part.text]
  return "\n".join(texts) or "Unknown error"


def _does_something(event: Event | None) -> bool:
  if not event:
    return False
  has_parts = any(part.text != "" for part in parts_of(event))
  return has_parts or event.actions not in _IDLE_ACTIONS


def _conversion_problem(part: Part) -> str | None:
  """Converts the part again, as upstream's handlers only log what they skip."""
  if _compat.is_text_part(part) or _compat.file_part_uri(part) is not None:
    return None  # Whether a URI may pass is for the file policy to say.
  try:
    return None if convert_a2a_part_to_genai_part(part) else "it has no content"
  except Exception as e:  # pylint: disable=broad-except
    return str(e)
