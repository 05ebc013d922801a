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

"""Stores on each event of a reply what was sent and what came back."""

from __future__ import annotations

from typing import Any

from a2a.types import Message
from a2a.types import Task

from ... import _compat
from ....events.event import Event
from ._file_bytes import empty_files


class Recorder:
  """Prepares the events of one reply for the session."""

  def __init__(self, request: Message, state: dict[str, Any]):
    self._request = request
    self._state = state
    self.unstored_delta: dict[str, Any] = {}

  def take_state_delta(self, event: Event) -> None:
    """Applies an event's change of state now, as the event may be held back.

    An interceptor that builds on the state has to see its earlier changes. The
    change is stored with the next whole event.
    """
    if delta := event.actions.state_delta:
      self._state.update(delta)
      self.unstored_delta.update(delta)
      event.actions = event.actions.model_copy(update={"state_delta": {}})

  def record(
      self, event: Event, source: Task | Message, *, is_closing: bool = False
  ) -> Event:
    """Returns the event, with the request and `source` in its metadata."""
    request = _compat.a2a_to_dict(self._request)
    response = _compat.a2a_to_dict(source)
    if not is_closing:
      empty_files(request)
      empty_files(response)
    event.custom_metadata = {
        **(event.custom_metadata or {}),
        "a2a:request": request,
        "a2a:response": response,
    }
    if not event.partial:
      # Copies of an event share its actions, and callers add to the delta.
      delta, self.unstored_delta = self.unstored_delta, {}
      event.actions = event.actions.model_copy(update={"state_delta": delta})
    return event
