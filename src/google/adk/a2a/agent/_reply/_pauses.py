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

"""Shows each pause of a peer once, when its task does wait for the user."""

from __future__ import annotations

from google.genai import types

from ... import _compat
from ....events.event import Event
from ...converters.to_adk_event import _create_mock_function_call_for_required_user_input
from ...converters.to_adk_event import _TASK_RESPONSE_BOUNDARY_STATES
from ...converters.to_adk_event import MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_AUTH
from ...converters.to_adk_event import MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_INPUT
from ._items import has_content
from ._items import Items
from ._items import parts_of
from ._items import PAUSED_STATES
from ._items import Responses
from ._items import state_in
from ._items import status_parts

_WAITING = "The remote agent is waiting for a reply."
_MOCK_NAMES = (
    MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_AUTH,
    MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_INPUT,
)


async def without_stale_opening(responses: Responses) -> Responses:
  """Drops the task that opens a resumed stream, as it was before the resume.

  If no status follows, as in a unary reply, it is the task as it is now.
  """
  opening, is_first = None, True
  async for response in responses:
    state = state_in(response)
    is_task = isinstance(response, tuple) and response[1] is None
    has_ended = state in _TASK_RESPONSE_BOUNDARY_STATES
    if is_first and is_task and (state in PAUSED_STATES or not has_ended):
      opening = response
    else:
      opening = opening if state is None else None
      yield response
    is_first = False
  if opening:
    yield opening


async def asking_once(items: Items) -> Items:
  """Moves the calls that wait for the user to the event that ends the reply.

  ADK's legacy executor streams each such call while it works, and repeats the
  last of them when the task pauses. A peer that has put its question anywhere
  but in the status's text is given a call to wait on.
  """
  pending: dict[str, types.Part] = {}
  source = asked = None
  has_spoken = False
  async for response, event in items:
    state = state_in(response)
    has_spoken = has_spoken or bool(parts_of(event))
    if state in PAUSED_STATES and isinstance(response, tuple):
      question = response[0].status.message
      if asked is not None and asked == question:
        event = None
      if event and has_spoken and asked is None and not pending:
        _add_missing_call(event, response)
      asked = question or ""
    if state in (*PAUSED_STATES, _compat.TS_COMPLETED):
      if source and pending:
        event = _with_calls(event or _blank(source), pending)
      pending = {}
    elif event and event.long_running_tool_ids:
      calls = _take_pending_calls(event)
      if not event.partial:
        source, pending = event, pending | calls
    yield response, event


def _add_missing_call(event: Event, response: _compat.A2AClientEvent) -> None:
  task = response[0]
  # Text has become a call already, unless the application has undone that.
  texts = [part for part in status_parts(task) if _compat.is_text_part(part)]
  if has_content(texts) or event.long_running_tool_ids:
    return
  calls, event.long_running_tool_ids = (
      _create_mock_function_call_for_required_user_input(
          task.status.state, [types.Part(text=_WAITING)], set()
      )
  )
  event.content = types.Content(role="model", parts=parts_of(event) + calls)


def _take_pending_calls(event: Event) -> dict[str, types.Part]:
  calls, others = {}, []
  for part in parts_of(event):
    call_id = part.function_call and part.function_call.id
    if call_id and call_id in (event.long_running_tool_ids or ()):
      calls[call_id] = part.model_copy(update={"thought": None})
    else:
      others.append(part)
  event.long_running_tool_ids = None
  event.content = types.Content(role="model", parts=others) if others else None
  return calls


def _with_calls(event: Event, pending: dict[str, types.Part]) -> Event:
  """Beside a real call, a question that became a mock call is only text."""
  parts = []
  calls = dict(pending)
  for call_id, part in _take_pending_calls(event).items():
    call = part.function_call
    if call and call.name in _MOCK_NAMES:
      parts += [types.Part(text=str(v)) for v in (call.args or {}).values()]
    else:
      calls[call_id] = part
  parts = [*parts_of(event), *parts, *calls.values()]
  event.content = types.Content(role="model", parts=parts)
  event.long_running_tool_ids = set(calls)
  return event


def _blank(source: Event) -> Event:
  return Event(
      author=source.author,
      invocation_id=source.invocation_id,
      branch=source.branch,
      custom_metadata=dict(source.custom_metadata or {}),
  )
