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

"""Finds the failures that a reply can hold without saying `failed`."""

from __future__ import annotations

from a2a.types import Part

from ... import _compat
from ....events.event import Event
from ....events.event_actions import EventActions
from ...converters.part_converter import convert_a2a_part_to_genai_part
from ...converters.utils import A2A_CLIENT_ERROR_CODE
from ...converters.utils import A2A_TASK_FAILED_ERROR_CODE
from .._parts import parts_of
from .._parts import text_of
from ._items import has_content
from ._items import Item
from ._outcome import Answer
from ._outcome import Failure
from ._outcome import Outcome
from ._settings import ReplySettings

_EMPTY = "The A2A reply is empty."
_NOTICES = {
    _compat.TS_CANCELED: "Remote agent task was canceled",
    _compat.TS_REJECTED: "Remote agent task was rejected",
}


class BrokenReplyError(Exception):
  """A reply is neither an answer, a question nor a reported failure."""


class Failures:
  """Watches the items of one reply for what makes it a failure."""

  def __init__(self, settings: ReplySettings, *, is_resumed: bool):
    self._settings = settings
    self._last_item: Item | None = None
    self._has_parts = False
    # A task that goes on may have given its result before it paused.
    self._is_empty = not is_resumed
    self._problem: str | None = None

  def check(self, item: Item, event: Event | None) -> None:
    """Takes note of an item, and marks a rejected or canceled task's event."""
    self._last_item, parts = item, item.parts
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
      self._problem = self._problem or next(problems, None)
    if event and item.state in _NOTICES:
      event.error_code = A2A_TASK_FAILED_ERROR_CODE
      notice = text_of(event) or _NOTICES[item.state]
      event.error_message = event.error_message or notice

  def review(self, outcome: Outcome) -> Outcome:
    """Returns a failure in place of the outcome, if the reply was broken."""
    event = outcome.event
    if isinstance(outcome, Failure) and (outcome.error or outcome.task_id):
      return outcome
    if self._problem:
      reason = f"A part of the reply cannot be converted: {self._problem}"
      return Failure(event, error=BrokenReplyError(reason))
    is_answer = isinstance(outcome, Answer)
    if self._last_item and not (is_answer and self._lacks_answer()):
      return outcome
    if not event or self._settings.is_task:
      return Failure(event, error=BrokenReplyError(_EMPTY))
    event.error_code = A2A_CLIENT_ERROR_CODE
    event.error_message = f"{_EMPTY} (remote agent '{self._settings.name}')"
    return Failure(event)

  def _lacks_answer(self) -> bool:
    """Whether the reply is empty, and the peer did not mean to be silent.

    An ADK agent can run without a word, to set its state or to escalate. Its
    executor then still names one of its events.
    """
    task = self._last_item and self._last_item.task
    if not self._is_empty or self._settings.is_task or not task:
      return self._is_empty
    return self._has_parts or not any(
        _compat.metadata_get(holder.metadata, "adk_event_id")
        for holder in (task, *(task.history or ()))
    )


def _does_something(event: Event | None) -> bool:
  if not event:
    return False
  idle = EventActions(skip_summarization=event.actions.skip_summarization)
  return any(p.text != "" for p in parts_of(event)) or event.actions != idle


def _conversion_problem(part: Part) -> str | None:
  """Converts the part again, as upstream's handlers only log what they skip."""
  if _compat.is_text_part(part) or _compat.file_part_uri(part) is not None:
    return None  # Whether a URI may pass is for the file policy to say.
  try:
    return None if convert_a2a_part_to_genai_part(part) else "it has no content"
  except Exception as e:  # pylint: disable=broad-except
    return str(e)
