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

"""Shows each pause of a peer once, when its task does wait for the user.

A pause is an event with long-running calls. ADK's legacy executor streams each
such call while it still works, and repeats the last one when the task pauses.
"""

from __future__ import annotations

import json

from a2a.types import Message
from a2a.types import Task
from google.genai import types

from ... import _compat
from ....events.event import Event
from ...converters.to_adk_event import _create_mock_function_call_for_required_user_input
from ...converters.to_adk_event import MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_AUTH
from ...converters.to_adk_event import MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_INPUT
from .._answer_value import data_in
from .._parts import parts_of
from ._items import event_beside
from ._items import has_content
from ._items import Item
from ._items import PAUSED_STATES
from ._items import said_in_reply
from ._items import status_parts

_WAITING = "The remote agent is waiting for a reply."
# Upstream turns a question in plain text into a call with one of these names.
_MOCK_NAMES = (
    MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_AUTH,
    MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_INPUT,
)


class Pauses:
  """The calls of one reply that wait for the user."""

  def __init__(self) -> None:
    self._calls: dict[str, types.Part] = {}
    self._shown_ids: set[str] = set()
    self._source: Event | None = None

  def has_real_call(self, pause: Event | None) -> bool:
    """Whether the peer itself has sent a call that only a response can end."""
    waiting = (pause and pause.long_running_tool_ids) or ()
    calls = pause.get_function_calls() if pause else []
    return bool(self._calls) or any(
        call.id in waiting and call.name not in _MOCK_NAMES for call in calls
    )

  def hold_calls(self, event: Event) -> list[Event]:
    """Takes the waiting calls out of an event that comes before the outcome.

    Returns:
      The events to emit in its place. If the event holds an interim result of
      a waiting call, that call comes first, without being marked as waiting.
    """
    results = [response.id for response in event.get_function_responses()]
    ids = [
        id_ for id_ in self._calls.keys() - self._shown_ids if id_ in results
    ]
    self._shown_ids.update(ids)
    shown = [part for id_, part in self._calls.items() if id_ in ids]
    if event.long_running_tool_ids:
      calls = _take_calls(event)
      if not event.partial:
        self._source, self._calls = event, self._calls | calls
    return [event_beside(event, shown), event] if shown else [event]

  def add_calls(self, item: Item, event: Event | None) -> Event | None:
    """Returns the reply's closing event, with every call that still waits."""
    if item.state not in (*PAUSED_STATES, _compat.TS_COMPLETED):
      if event and event.long_running_tool_ids:
        _take_calls(event)  # Nobody can answer a task that has failed.
      return event
    if self._source and self._calls:
      return self._with_held_calls(event or event_beside(self._source, []))
    if event and item.state in PAUSED_STATES:
      _add_missing_call(item, event)
    return event

  def _with_held_calls(self, event: Event) -> Event:
    show_question_as_text(event)  # The real calls are the ones to answer.
    calls = self._calls | _take_calls(event)
    parts = [p.model_copy(update={"thought": None}) for p in calls.values()]
    event.content = types.Content(role="model", parts=parts_of(event) + parts)
    event.long_running_tool_ids = set(calls)
    return event


def show_question_as_text(event: Event) -> None:
  """Turns a question that upstream made into a call back into text."""
  parts = parts_of(event)
  for position, part in enumerate(parts):
    if (call := part.function_call) and call.name in _MOCK_NAMES:
      prompts = (call.args or {}).values()
      texts = (p if isinstance(p, str) else json.dumps(p) for p in prompts)
      parts[position] = types.Part(text="\n".join(texts))
      waiting = (event.long_running_tool_ids or set()) - {call.id or ""}
      event.long_running_tool_ids = waiting or None


def calls_in_history(task: Task) -> list[Message]:
  """Returns a message for each waiting call that a pause does not repeat."""
  if task.status.state not in PAUSED_STATES:
    return []
  return [
      _compat.make_message(
          message_id=message.message_id, role="agent", parts=[part]
      )
      for message in said_in_reply(task)
      for part in message.parts
      if _compat.part_metadata(part).get("adk_is_long_running")
      and part not in status_parts(task)
  ]


def readable(parts: list[types.Part]) -> list[types.Part]:
  """Returns the parts with their data as JSON text, which a user can read."""
  return [
      types.Part(text=json.dumps(data[0]))
      if (data := data_in([part]))
      else part
      for part in parts
  ]


def take_sign_in_request(pause: Event) -> Event | None:
  """Returns what the peer said in asking to sign in, as an event of text.

  The pause keeps only its call, so that nothing else is shown twice.
  """
  if not parts_of(pause):
    return None
  request = event_beside(pause, readable(parts_of(pause)))
  show_question_as_text(request)
  calls = [part for part in parts_of(pause) if part.function_call]
  pause.content = types.Content(role="model", parts=calls)
  return request


def _add_missing_call(item: Item, event: Event) -> None:
  """Gives a call to wait on to a peer that did not ask in its status's text."""
  # Text has become a call already, unless the application has undone that.
  texts = [part for part in item.parts if _compat.is_text_part(part)]
  if has_content(texts) or event.long_running_tool_ids or not item.state:
    return
  calls, event.long_running_tool_ids = (
      _create_mock_function_call_for_required_user_input(
          item.state, [types.Part(text=_WAITING)], set()
      )
  )
  event.content = types.Content(role="model", parts=parts_of(event) + calls)


def _take_calls(event: Event) -> dict[str, types.Part]:
  """Removes the calls that wait from the event, and returns them by id."""
  calls, others = {}, []
  for part in parts_of(event):
    call_id = part.function_call and part.function_call.id
    if call_id and call_id in (event.long_running_tool_ids or ()):
      calls[call_id] = part
    else:
      others.append(part)
  event.long_running_tool_ids = None
  event.content = types.Content(role="model", parts=others) if others else None
  return calls
