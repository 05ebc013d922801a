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

"""Hides what a user answered to a remote agent's request to sign in.

ADK shows such a request as a function call that it makes up. The user's
function response often holds a token, which no model should read.
"""

from __future__ import annotations

from google.genai import types

from ....events.event import Event

# Defined in a2a.converters.to_adk_event, which needs the a2a extra to import.
_AUTH_CALL_NAME = 'mock_function_call_for_required_user_auth'

_WITHHELD_NOTE = (
    'The user answered. The answer is withheld, as it may hold a credential.'
)


def hide_auth_answers(
    events: list[Event], session_events: list[Event] | None = None
) -> list[Event]:
  """Returns the events with a fixed note in place of each sign-in answer.

  Only the content of the function response is replaced, in a copy of its event.
  The call keeps a response, and the rest of the user's message is kept too.

  Args:
    events: The events that a model is about to read.
    session_events: Where to look for the calls, if `events` may lack them. A
      client may answer under any name, so a response is also matched by its id.
  """
  answered = [
      index
      for index, event in enumerate(events)
      if event.author == 'user' and event.get_function_responses()
  ]
  if not answered:
    return events
  call_ids = {
      call.id
      for event in session_events or events
      for call in event.get_function_calls()
      if call.id and call.name == _AUTH_CALL_NAME
  }
  shown = list(events)
  for index in answered:
    shown[index] = _hide_in_event(events[index], call_ids)
  return shown


def _hide_in_event(event: Event, call_ids: set[str]) -> Event:
  """Returns a copy without sign-in answers, or the event if it holds none."""
  if not event.content or not event.content.parts:
    return event
  parts = [_hide_in_part(part, call_ids) for part in event.content.parts]
  if parts == event.content.parts:
    return event
  content = event.content.model_copy(update={'parts': parts})
  return event.model_copy(update={'content': content})


def _hide_in_part(part: types.Part, call_ids: set[str]) -> types.Part:
  response = part.function_response
  if response and (response.name == _AUTH_CALL_NAME or response.id in call_ids):
    return types.Part(
        function_response=types.FunctionResponse(
            id=response.id,
            name=response.name,
            response={'result': _WITHHELD_NOTE},
        )
    )
  return part
