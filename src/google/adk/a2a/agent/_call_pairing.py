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

"""Finds the function call that each response in a session answers."""

from __future__ import annotations

from collections.abc import Callable
from collections.abc import Hashable
import functools
from typing import NamedTuple

from google.genai import types

from ...events.event import Event
from ._event_utils import call_in
from ._event_utils import parts_of
from ._event_utils import response_in


class Call(NamedTuple):
  """A function call's name, and the event that made it."""

  name: str | None
  event: Event


def _closest_key(
    item: types.FunctionCall | types.FunctionResponse, event: Event
) -> Hashable:
  if item.id:
    return item.id, event.branch, event.isolation_scope
  return None, item.name


class CallPairing:
  """Pairs each function response with the nearest preceding call of its id.

  Ids are not unique: some models number their calls from `call_0` in every
  turn, so a coordinator, a task and a peer can all use the same one. A call on
  the response's own branch and isolation scope therefore comes before a nearer
  one elsewhere. Without an id, a call of the same name comes first.
  """

  def __init__(self, events: list[Event]):
    self._events = events

  def call_for(self, part: types.Part) -> Call | None:
    """Returns the call that `part`, taken from one of the events, answers."""
    response = response_in(part)
    return self._call_by_response.get(id(response)) if response else None

  def answers_in(
      self, event: Event, is_wanted: Callable[[Call], bool]
  ) -> list[types.Part]:
    """Returns the responses in `event` that can resume the wanted calls.

    A runner finds the invocation to resume by id, so at least one needs an id.
    """
    parts = [
        part
        for part in parts_of(event)
        if (call := self.call_for(part)) and is_wanted(call)
    ]
    has_id = any(p.function_response and p.function_response.id for p in parts)
    return parts if has_id else []

  @functools.cached_property
  def _call_by_response(self) -> dict[int, Call | None]:
    latest: dict[Hashable, Call] = {}
    paired: dict[int, Call | None] = {}
    for event in self._events:
      for part in parts_of(event):
        if call := call_in(part):
          found = Call(call.name, event)
          latest[_closest_key(call, event)] = latest[call.id or None] = found
        elif response := response_in(part):
          closest = latest.get(_closest_key(response, event))
          paired[id(response)] = closest or latest.get(response.id or None)
    return paired
