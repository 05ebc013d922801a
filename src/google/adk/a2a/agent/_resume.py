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

"""Decides whether a function response from the user is meant for this peer."""

from __future__ import annotations

from collections.abc import Callable

from ...events.event import Event
from ...utils._function_call_names import REQUEST_INPUT_FUNCTION_CALL_NAME
from ._call_pairing import CallPairing
from ._event_utils import parts_of
from ._event_utils import response_in
from ._event_utils import with_parts

_RESPONSE_KEY = "a2a:response"
_TASK_ID_KEY = "a2a:task_id"


def find_undelivered_answer(
    events: list[Event], calls: CallPairing, is_own: Callable[[Event], bool]
) -> tuple[Event, Event] | None:
  """Finds the user's answer to a peer's call, if the peer has yet to get it.

  The answer need not be the last event: a callback, or another agent that the
  same message resumed, can add events before this peer runs.

  Args:
    events: The session events.
    calls: The pairing for those events.
    is_own: Whether an event belongs to this run of the peer.

  Returns:
    An event with the calls and their A2A ids, and the user's event without its
    responses to anyone else. None once the peer has replied or the user has
    moved on.
  """
  for event in reversed(events):
    if event.author != "user":
      if is_own(event) and (event.custom_metadata or {}).get(_RESPONSE_KEY):
        return None
      continue
    answers = calls.answers_in(event, lambda call: is_own(call.event))
    other_parts = [part for part in parts_of(event) if not response_in(part)]
    if answers:
      # A streaming peer sends each of its calls in an event of its own.
      sources = [
          call.event for part in answers if (call := calls.call_for(part))
      ]
      call_parts = [part for source in sources for part in parts_of(source)]
      return (
          with_parts(sources[0], call_parts),
          with_parts(event, answers + other_parts),
      )
    if other_parts:
      return None
  return None


def is_answer_for_next_agent(call_event: Event, answer_event: Event) -> bool:
  """Whether an answer to someone else's call goes to whichever peer is next.

  That holds for a question asked on this side, such as a workflow's
  `RequestInput`, and for a call that the application itself tied to a task.
  Any other result belongs to its caller, and a peer's task to that peer.
  """
  metadata = call_event.custom_metadata or {}
  if metadata.get(_RESPONSE_KEY):
    return False
  if metadata.get(_TASK_ID_KEY):
    return True
  question_ids = {
      call.id
      for call in call_event.get_function_calls()
      if call.name == REQUEST_INPUT_FUNCTION_CALL_NAME
  }
  return all(
      r.id in question_ids for r in answer_event.get_function_responses()
  )
