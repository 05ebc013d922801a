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

"""Finds the user's answers to a peer's pause, and makes a message of them."""

from __future__ import annotations

from collections.abc import Callable
import json
from typing import Any
from typing import NamedTuple

from a2a.types import Message
from google.genai import types

from ....events.event import Event
from ....flows.llm_flows.tools._functions import find_matching_function_call
from ...converters.to_adk_event import MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_AUTH
from ...converters.to_adk_event import MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_INPUT
from .._parts import parts_of
from .._stored_reply import StoredReply
from ._rewinds import has_task_moved_on
from ._view import PeerView
from ._view import Record
from ._view import to_records
from ._view import with_parts

_SIGNED_IN = "I have answered the request to sign in. Please continue."
_RELAYED = "relayed_question"


class UnsendableAnswerError(ValueError):
  """The user's answer, or a node's input, cannot be sent now or later."""


class Resume(NamedTuple):
  """Answers that the peer has yet to get."""

  call_event: Event
  """The answered calls, with the ids of their task and context."""
  answer_event: Event
  records: list[Record]
  """The answers. It is empty if the calls are not the peer's own."""


def find_resume(view: PeerView) -> Resume | None:
  """Returns the user's answers to the peer's calls, if it has yet to get them.

  An answer need not be the last event: a callback, a failed attempt or another
  agent can add events before the peer runs. The answer stands until the peer
  replies or refuses it, or until the user says something else.
  """
  records = [
      record
      for record in to_records(_standing_answers(view), view.newest_first())
      if not record.part.function_response or _is_own(record.call_event, view)
  ]
  # A runner finds the invocation to resume by id, so one of them needs an id.
  calls = [
      r.call_event for r in records if r.call_event and r.call and r.call.id
  ]
  if calls:
    return _resume_with(records, _paused_in(calls, view))

  # The application itself can tie a call of this side to the peer's task.
  events = view.ctx.session.events
  if events and events[-1].author == "user":
    call_event = find_matching_function_call(events)
    stored = StoredReply(call_event)
    if call_event and stored.task_id and not stored.response:
      return Resume(call_event, events[-1], [])
  return None


def _standing_answers(view: PeerView) -> list[Event]:
  """Returns the user's latest events with function responses, newest first."""
  answers = []
  for event in view.newest_first():
    if event.author != "user":
      stored = StoredReply(event)
      if stored.is_refused and _is_own(event, view):
        break
      if stored.has_ended and view.is_reply(event):
        break
    elif event.get_function_responses():
      answers.append(event)
    # With a node path, it is another node's input and not the user's turn.
    elif parts_of(event) and not event.node_info.path:
      break
  return answers


def _paused_in(calls: list[Event], view: PeerView) -> Event:
  """Returns the answered call whose task this run is to resume.

  The peer's calls come before this side's request for a credential, and this
  node's calls before those of another run of the same agent.
  """
  calls = [event for event in calls if view.is_reply(event)] or calls
  return ([e for e in calls if e.node_info.path == view.node_path] or calls)[-1]


def _resume_with(records: list[Record], call_event: Event) -> Resume:
  """Gathers the task's calls, as a streaming peer sends each on its own."""
  task_id = StoredReply(call_event).task_id
  records = [
      record
      for record in records
      if StoredReply(record.call_event or call_event).task_id == task_id
  ]
  parts = [p for r in records if r.call_event for p in parts_of(r.call_event)]
  # Of two answers to one call, the later one counts.
  latest = {(r.call and r.call.id) or i: r.part for i, r in enumerate(records)}
  answer_event = with_parts(records[-1].event, list(latest.values()))
  return Resume(with_parts(call_event, parts), answer_event, records)


def _is_own(event: Event | None, view: PeerView) -> bool:
  return (
      event is not None
      and event.author == view.name
      and view.sees(event)
      and not has_task_moved_on(view, event)
  )


def resume_message(
    view: PeerView, encode: Callable[..., Message | None]
) -> Message | None:
  """Returns the message, or None if the history is to be sent instead.

  Args:
    view: The session.
    encode: Makes a message of an event with calls and an event that answers
      them. It leaves out credentials, and returns None if nothing is left.

  Raises:
    UnsendableAnswerError: If an answer holds a value that cannot be encoded.
  """
  if not (resume := find_resume(view)):
    return None
  calls, answers = resume.call_event, resume.answer_event
  calls = _without_relayed_questions(calls)
  try:
    message = encode(view.ctx, calls, answers, render_answer)
  except Exception as e:
    raise UnsendableAnswerError(f"Failed to encode the answer: {e}") from e
  if not message and _asks_to_sign_in(calls):
    # The answer may hold a token, so the peer is only told to go on.
    line = with_parts(answers, [types.Part(text=_SIGNED_IN)])
    # A relay on this build passes the line on if it comes as a response.
    if StoredReply(calls).delivery.get("key") and (ids := relayed_ids(calls)):
      response = types.FunctionResponse(id=ids[0], name=_RELAYED, response={})
      line = with_parts(answers, [types.Part(function_response=response)])
      calls = with_parts(calls, [])
    message = encode(view.ctx, calls, line, render_answer)
  return message


def relayed_ids(pause: Event) -> list[str]:
  """Returns the ids of the calls that the peer itself has sent."""
  message = StoredReply(pause).response.get("status", {}).get("message", {})
  return [
      part["data"]["id"]
      for part in message.get("parts", ())
      if part.get("metadata", {}).get("adk_type") == "function_call"
      and "id" in part.get("data", ())
  ]


def _without_relayed_questions(calls: Event) -> Event:
  """Leaves out each question that the peer passed on from a peer of its own.

  The answer to a question in the result is sent as text, which would go to the
  relay's model. Any other is sent as a response, which finds who asked.
  """
  parts = [
      part
      for part in parts_of(calls)
      if not (call := part.function_call)
      or call.name != MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_INPUT
      or call.id not in relayed_ids(calls)
  ]
  return calls if parts == parts_of(calls) else with_parts(calls, parts)


def _asks_to_sign_in(pause: Event) -> bool:
  """A relay passes the call on, but reports its task as requiring input."""
  names = [call.name for call in pause.get_function_calls()]
  is_relayed = MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_AUTH in names
  return is_relayed or StoredReply(pause).needs_sign_in


def render_answer(response: dict[str, Any] | None) -> str | None:
  """Returns a human's answer as text, or None if it is empty.

  Letters outside ASCII stay as they are, because a model reads escapes badly.
  """
  if not response:
    return None
  if response.keys() == {"result"}:
    return None if response["result"] is None else str(response["result"])
  try:
    return json.dumps(response, default=str, ensure_ascii=False)
  except TypeError:  # `default` does not apply to keys, such as a date.
    return str(response)
