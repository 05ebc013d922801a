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

"""Decides in whose voice each part of the history goes to a remote peer.

A message is either a pure resume of the peer's own call, or it holds no
function call or function response at all. The receiving runner takes any
function response for a resume: it refuses one that stands beside text, and one
whose call it never made.
"""

from __future__ import annotations

from collections.abc import Callable
from collections.abc import Iterator
import itertools
from typing import Any
from typing import NamedTuple

from google.genai import types

from ...events.event import Event
from ...flows.llm_flows.context._fencing import _is_other_agent_reply
from ...flows.llm_flows.context._fencing import elide_quote_markers
from ...tools.tool_confirmation import ToolConfirmation
from ...utils._function_call_names import REQUEST_CONFIRMATION_FUNCTION_CALL_NAME
from ...utils._function_call_names import REQUEST_INPUT_FUNCTION_CALL_NAME
from ..converters.to_adk_event import MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_INPUT
from ._call_pairing import Call
from ._call_pairing import CallPairing
from ._event_utils import call_in
from ._event_utils import context_id_of
from ._event_utils import parts_of
from ._event_utils import response_in
from ._event_utils import with_parts

# Stands in for the caller of a function whose call is not in the history.
_UNKNOWN_AGENT = "unknown_agent"

# Calls that put a question to the human.
_QUESTION_NAMES = frozenset({
    MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_INPUT,
    REQUEST_INPUT_FUNCTION_CALL_NAME,
})

# A part, after the agent it is quoted from, or None if it is sent as it is.
_VoicedPart = tuple[str | None, types.Part]


class Passage(NamedTuple):
  """Consecutive parts in one voice, that of the event's author."""

  event: Event
  quoted: bool


def _passage_key(item: tuple[Event, _VoicedPart]) -> str | int:
  """Joins an agent's quotes across events, so they are presented in one go."""
  event, (speaker, _) = item
  return id(event) if speaker is None else speaker


def _typed_payload(response: types.FunctionResponse) -> types.Part | None:
  """Returns what the human entered with a confirmation, without the verdict."""
  try:
    payload = ToolConfirmation.from_response_dict(
        response.response or {}
    ).payload
  except ValueError:
    return None
  if payload is None:
    return None
  return types.Part.from_function_response(
      name="human_input", response={"payload": payload}
  )


class HistorySplitter:
  """Splits the history for one peer into plain and quoted passages."""

  def __init__(
      self,
      peer_name: str,
      context_id: str | None,
      calls: CallPairing,
      render_answer: Callable[[dict[str, Any] | None], str | None],
  ):
    self._peer_name = peer_name
    self._context_id = context_id
    self._calls = calls
    self._render_answer = render_answer

  def split(self, events: list[Event]) -> Iterator[Passage]:
    """Yields the passages to send for `events`, which hold no credentials."""
    # An event without content, such as a callback's state change, does not
    # stop the one before it from being the turn that this request acts on.
    events = [event for event in events if parts_of(event)]
    if events and (answers := self._resuming_parts(events[-1])):
      yield Passage(with_parts(events[-1], answers), quoted=False)
      return
    items = (
        (event, voiced)
        for event in events
        for voiced in self._voice_parts(event, is_last=event is events[-1])
    )
    for _, group in itertools.groupby(items, _passage_key):
      run = list(group)
      event, (speaker, _) = run[0]
      passage = _reuse_or_copy(event, [part for _, (_, part) in run], speaker)
      yield Passage(passage, quoted=speaker is not None)

  def _resuming_parts(self, event: Event) -> list[types.Part]:
    """Returns a user turn's responses to calls that the peer itself made."""
    if event.author != "user" or any(part.text for part in parts_of(event)):
      return []
    return self._calls.answers_in(event, self._is_peers_call)

  def _is_peers_call(self, call: Call) -> bool:
    return (
        call.event.author == self._peer_name
        and not self._is_from_other_context(call.event)
        # ADK makes this call up on the peer's behalf. The peer expects text.
        and call.name != MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_INPUT
    )

  def _is_from_other_context(self, event: Event) -> bool:
    """Whether the peer's current context knows nothing of its own event."""
    return context_id_of(event) not in (None, self._context_id)

  def _voice_parts(self, event: Event, *, is_last: bool) -> list[_VoicedPart]:
    is_foreign = _is_other_agent_reply(self._peer_name, event) or (
        event.author == self._peer_name and self._is_from_other_context(event)
    )
    voiced: list[_VoicedPart] = []
    for part in parts_of(event):
      if part.thought is True:
        continue
      if response := response_in(part):
        voiced += self._voice_response(part, response, event, is_last=is_last)
      elif call := call_in(part):
        if not self._is_foreign_confirmation(call.name, event.author):
          voiced.append((_agent_label(event.author), part))
      else:
        voiced.append((event.author if is_foreign else None, part))
    return voiced

  def _voice_response(
      self,
      part: types.Part,
      response: types.FunctionResponse,
      event: Event,
      *,
      is_last: bool,
  ) -> list[_VoicedPart]:
    call = self._calls.call_for(part)
    caller = event.author
    if call and event.author == "user":
      # The author is only who posted the result, or ADK ending a task.
      caller = call.event.author
      if is_last and call.name in _QUESTION_NAMES:
        # The human has just spoken, and the peer is to act on it.
        text = self._render_answer(response.response)
        return (
            [(None, types.Part(text=elide_quote_markers(text)))] if text else []
        )

    if self._is_foreign_confirmation(
        call.name if call else response.name, caller
    ):
      payload = _typed_payload(response)
      return [(_agent_label(caller), payload)] if payload else []
    return [(_agent_label(caller), part)]

  def _is_foreign_confirmation(self, name: str | None, caller: str) -> bool:
    return (
        name == REQUEST_CONFIRMATION_FUNCTION_CALL_NAME
        and caller != self._peer_name
    )


def _agent_label(author: str) -> str:
  return _UNKNOWN_AGENT if author == "user" else author


def _reuse_or_copy(
    event: Event, parts: list[types.Part], speaker: str | None
) -> Event:
  """Returns an event of `parts` by `speaker`, copying only where it differs."""
  author = event.author if speaker is None else speaker
  if author == event.author and parts == parts_of(event):
    return event
  result = with_parts(event, parts)
  result.author = author
  return result
