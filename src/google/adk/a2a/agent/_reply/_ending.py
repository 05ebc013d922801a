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

"""The item that ends a reply, held until the stream has closed."""

from __future__ import annotations

import copy

from a2a.types import Message
from a2a.types import Task

from ... import _compat
from ....events.event import Event
from .._parts import parts_of
from ._events import take_fields
from ._items import FAILED_STATES
from ._items import has_content
from ._items import Item
from ._items import PAUSED_STATES
from ._outcome import Answer
from ._outcome import Failure
from ._outcome import Outcome
from ._outcome import Question


class Ending:
  """An item that completes, fails or pauses the task, with its event."""

  def __init__(self, item: Item, event: Event | None, *, finishes_task: bool):
    self.item = item
    self.event = event
    self.finishes_task = finishes_task
    """Whether the event holds a task agent's `finish_task` response."""
    self.has_shown_link = False
    # The next status update may change the task in place.
    self._parts = copy.deepcopy(item.parts) if item.update else item.parts

  @property
  def awaits_sign_in(self) -> bool:
    """Whether the stream may stay open until the user has signed in."""
    return self.item.state == _compat.TS_AUTH_REQUIRED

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
      take_fields(self.event, event)
      self.event.long_running_tool_ids = waiting
    elif event:
      self.item, self.event = item, event

  def outcome(self, event: Event | None) -> Outcome:
    """Returns the outcome that closes with `event`."""
    state, task = self.item.state, self.item.task
    if self.finishes_task:
      return Answer(event, finishes_task=True)
    if state in PAUSED_STATES:
      return Question(event)
    if task and state in FAILED_STATES:
      return Failure(event, self._reason(event), task.id)
    return Answer(event)

  def _reason(self, event: Event | None) -> str:
    if self.item.state == _compat.TS_CANCELED:
      return "Task canceled"
    if self.item.state == _compat.TS_REJECTED:
      return (event and event.error_message) or "Task rejected"
    texts = [part.text for part in parts_of(event) if part.text]
    return "\n".join(texts) or "Unknown error"
