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

import functools

from a2a.types import Part as A2APart
from google.genai import types

from ...events._abort_events import is_abort_event
from ...events.event import Event
from ...flows.llm_flows.context._fencing import _present_other_agent_message
from ...tools.tool_confirmation import ToolConfirmation
from ...utils._function_call_names import REQUEST_CONFIRMATION_FUNCTION_CALL_NAME
from ..converters.part_converter import GenAIPartToA2APartConverter


def is_foreign(calls: Event, name: str, questions: frozenset[str]) -> bool:
  """Whether another agent made the calls, so that their results are history."""
  if calls.author == name or (calls.custom_metadata or {}).get("a2a:task_id"):
    return False
  return questions.isdisjoint(call.name for call in calls.get_function_calls())


def is_resume(events: list[Event], call_ids: set[str]) -> bool:
  """Whether the events hold nothing but these calls and their responses."""
  parts = [p for e in events if e.content for p in e.content.parts or []]
  items = [part.function_response or part.function_call for part in parts]
  return all(item and item.id in call_ids for item in items)


def typed_payload(part: types.Part) -> types.Part | None:
  """Returns what the user typed with a confirmation, without the verdict.

  The remote agent could take the verdict for an approval of its own.
  """
  response = part.function_response and part.function_response.response
  try:
    payload = ToolConfirmation.from_response_dict(response or {}).payload
  except (ValueError, RecursionError):
    return None
  if payload is None:
    return None
  return types.Part.from_function_response(
      name="human_input", response={"payload": payload}
  )


class Quoter:
  """Adds responses to one message, each in the name of who made the call."""

  def __init__(self, events: list[Event], convert: GenAIPartToA2APartConverter):
    self._events = events
    self._convert = convert
    self._length_after_quote: int | None = None

  def add(self, message: list[A2APart], event: Event, part: types.Part) -> None:
    """Appends the quote. Results that follow each other share one preamble."""
    quote = self._present(event, part)
    if not quote or not quote.content or not quote.content.parts:
      return
    texts = quote.content.parts
    if len(message) == self._length_after_quote:
      texts = texts[1:]
    for text in texts:
      converted = self._convert(text) or []
      message += converted if isinstance(converted, list) else [converted]
    self._length_after_quote = len(message)

  def _present(self, event: Event, part: types.Part) -> Event | None:
    # An abort makes up an error for each open call, which may have succeeded.
    if not (response := part.function_response) or is_abort_event(event):
      return None
    if response.name == REQUEST_CONFIRMATION_FUNCTION_CALL_NAME:
      if not (payload := typed_payload(part)):
        return None
      part = payload
    caller = self._callers.get((event.id, response.id)) or "unknown_agent"
    content = types.Content(parts=[part])
    return _present_other_agent_message(Event(author=caller, content=content))

  @functools.cached_property
  def _callers(self) -> dict[tuple[str, str | None], str | None]:
    """Who made the call of each response, by event id and call id."""
    authors: dict[str | None, str] = {}
    callers = {}
    for event in self._events:
      for call in event.get_function_calls():
        authors[call.id] = event.author
      for response in event.get_function_responses():
        callers[event.id, response.id] = authors.get(response.id)
    return callers
