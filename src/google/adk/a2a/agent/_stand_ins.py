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

"""Lets mocks and partial stand-ins take the place of a context or an event."""

from __future__ import annotations

from typing import Any
from typing import TypeVar

from google.genai import types

from ...events.event import Event
from ...sessions.session import Session

_T = TypeVar("_T")


class StandInPart(types.Part):
  """The real values of a mocked part, and the mock for the part converter."""

  mock: Any


def real(owner: object, name: str, kind: type[_T]) -> _T | None:
  """Returns an attribute, unless it is missing or mocked."""
  value = getattr(owner, name, None)
  return value if isinstance(value, kind) else None


def unwrapped(part: types.Part) -> Any:
  return part.mock if isinstance(part, StandInPart) else part


def real_events(session: Session) -> list[Event]:
  """Returns the session's events, with an `Event` in place of each mock."""
  if issubclass(type(session), Session):
    return session.events
  return [e if isinstance(e, Event) else _to_event(e) for e in session.events]


def _to_event(mock: Any) -> Event:
  parts: list[types.Part] = [
      StandInPart(
          mock=part,
          function_call=real(part, "function_call", types.FunctionCall),
          function_response=real(
              part, "function_response", types.FunctionResponse
          ),
      )
      for part in real(mock.content, "parts", list) or []
  ]
  calls = mock.get_function_calls()
  if isinstance(calls, list) and calls and parts and not parts[0].function_call:
    parts[0].function_call = calls[0]
  return Event(
      author=real(mock, "author", str) or "",
      content=types.Content.model_construct(parts=parts),
      custom_metadata=real(mock, "custom_metadata", dict),
      isolation_scope=real(mock, "isolation_scope", str),
  )
