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

"""Turns events into records. A record is one part, with its event and call."""

from __future__ import annotations

from collections.abc import Hashable
from collections.abc import Iterable
import dataclasses

from google.genai import types

from ....events.event import Event
from .._parts import parts_of


@dataclasses.dataclass(slots=True, eq=False)
class Record:
  """One part on its way to a peer."""

  part: types.Part
  event: Event
  call: types.FunctionCall | None = None
  """For a function response, the call that it answers."""
  call_event: Event | None = None
  quoted_from: str | None = None
  """The agent in whose name the part is quoted, or None to send it plain."""


def with_parts(event: Event, parts: list[types.Part]) -> Event:
  return event.model_copy(update={"content": types.Content(parts=parts)})


def to_records(events: list[Event], history: Iterable[Event]) -> list[Record]:
  """Returns the records of `events`, oldest first.

  A response belongs to the nearest preceding call with its id. Some models
  number their calls from `call_0` in every turn, so a call on the response's
  own branch and scope is preferred to a nearer one elsewhere.

  Args:
    events: Some of the history's events, newest first.
    history: All events, newest first. It is only read for as long as a
      response lacks its call.
  """
  records: list[Record] = []
  unread = events[::-1]
  waiting: dict[Hashable, list[Record]] = {}
  for event in history:
    if not unread and not waiting:
      break
    is_wanted = bool(unread) and event is unread[-1] and unread.pop()
    for part in reversed(parts_of(event)):
      if call := part.function_call:
        closest, loose = _keys(call, event)
        for record in waiting.pop(closest, []) + waiting.pop(loose, []):
          record.call, record.call_event = call, event
      if is_wanted:
        records.append(Record(part, event))
        if part.function_response:
          for key in _keys(part.function_response, event):
            waiting.setdefault(key, []).append(records[-1])
  return records[::-1]


def _keys(
    item: types.FunctionCall | types.FunctionResponse, event: Event
) -> tuple[Hashable, Hashable]:
  """Returns the keys by which a call and its response meet: exact, and loose."""
  if item.id:
    return (item.id, event.branch, event.isolation_scope), item.id
  return (item.name,), None
