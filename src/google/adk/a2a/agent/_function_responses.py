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

"""Quotes the function responses of a session's history for a remote agent."""

from __future__ import annotations

import contextlib

from google.genai import types

from ...events._abort_events import is_abort_event
from ...events.event import Event
from ...flows.llm_flows.context._fencing import _present_other_agent_message
from ...sessions.session import Session
from ...tools.tool_confirmation import ToolConfirmation
from ...utils._function_call_names import REQUEST_CONFIRMATION_FUNCTION_CALL_NAME


def find_callers(session: Session) -> dict[tuple[str, str | None], str | None]:
  """Returns who made the call of each response, by event id and call id."""
  authors: dict[str | None, str] = {}
  callers = {}
  for event in session.events:
    authors.update({c.id: event.author for c in event.get_function_calls()})
    for response in event.get_function_responses():
      callers[event.id, response.id] = authors.get(response.id)
  return callers


def is_resume(events: list[Event], call_ids: set[str]) -> bool:
  """Whether the events hold nothing but these calls and their responses."""
  parts = [p for e in events if e.content for p in e.content.parts or []]
  items = [part.function_response or part.function_call for part in parts]
  return all(item and item.id in call_ids for item in items)


def quote(event: Event, part: types.Part, caller: str | None) -> list[str]:
  """Returns the texts that quote a response in the name of its caller.

  A confirmation keeps only what the user typed with it. Its verdict is left
  out, because the remote agent could take it for an approval of its own. So is
  the error that an abort makes up for a call, which may in fact have succeeded.
  """
  if not (response := part.function_response) or is_abort_event(event):
    return []
  if response.name == REQUEST_CONFIRMATION_FUNCTION_CALL_NAME:
    typed = None
    with contextlib.suppress(ValueError, RecursionError):
      answer = ToolConfirmation.from_response_dict(response.response or {})
      typed = None if answer.payload is None else {"payload": answer.payload}
    if not typed:
      return []
    response = types.FunctionResponse(name="human_input", response=typed)
  content = types.Content(parts=[types.Part(function_response=response)])
  event = Event(author=caller or "unknown_agent", content=content)
  quoted = _present_other_agent_message(event)
  parts = quoted.content.parts if quoted and quoted.content else None
  return [part.text for part in parts or [] if part.text]
