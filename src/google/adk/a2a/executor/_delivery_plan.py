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

"""Decides which parts of a keyed message are new, and what it is owed again."""

from __future__ import annotations

import collections
from collections.abc import Iterable
from collections.abc import Iterator
import copy
import dataclasses
import hashlib
import json
from typing import Any

from a2a.types import Part
from google.genai import types

from .. import _compat
from ...agents.llm.task._finish_task_tool import FINISH_TASK_TOOL_NAME
from ...events._interrupts import extract_event_interrupt_ids
from ...events._interrupts import index_open_interrupts
from ...events._rewind_events import get_active_events
from ...events.event import Event
from ...flows.llm_flows.context._fencing import OTHER_AGENT_CONTEXT_PREAMBLE
from ...flows.llm_flows.context._fencing import QUOTED_CONTENT_BEGIN
from ...sessions.session import Session
from ...utils._function_call_names import REQUEST_CONFIRMATION_FUNCTION_CALL_NAME
from .._extensions import DELIVERY
from ..converters.part_converter import A2A_DATA_PART_METADATA_TYPE_FUNCTION_RESPONSE
from ..converters.part_converter import A2A_DATA_PART_METADATA_TYPE_KEY
from ..converters.utils import _get_adk_metadata_key
from ._delivery_notes import Run
from ._delivery_notes import run_that_answered

MarkedPart = tuple[Part, dict[str, Any]]


@dataclasses.dataclass
class Plan:
  """A message, divided into what is new and what earlier runs have taken."""

  new_parts: list[Part]
  """The parts to run, with a preamble before each run of quotes."""
  digests: list[str]
  """A digest of each new or forgotten part that is not a preamble."""
  takers: list[Run]
  """The run that took each of the other parts."""
  has_forgotten: bool = False
  """Whether parts are left out that a run in a lost session had begun."""
  begun: list[bool] = dataclasses.field(default_factory=list)
  """For each part that the caller has marked as begun, whether it was taken."""

  @property
  def is_whole(self) -> bool:
    """Whether no part of the message has been left out."""
    return not self.takers and not self.has_forgotten


def digest(value: Any) -> str:
  """Returns a string of fixed length that stands for a JSON value."""
  text = json.dumps(value, sort_keys=True)
  return hashlib.sha256(text.encode()).hexdigest()[:32]


def take_marks(part: Part) -> MarkedPart:
  """Removes the caller's marks, which a relay would pass on as its own."""
  metadata = dict(_compat.part_metadata(part))
  if (marks := metadata.pop(DELIVERY, None)) is not None:
    _compat.set_part_metadata(part, metadata)
  return copy.deepcopy(part), marks if isinstance(marks, dict) else {}


def plan_for(
    parts: Iterable[MarkedPart], key: str, session: Session, runs: list[Run]
) -> Plan:
  """Returns the plan for a message's parts, given the session's keyed runs."""
  taken: dict[str, list[Run]] = collections.defaultdict(list)
  for run in runs:
    for part_digest in run.parts if run.key == key else ():
      taken[part_digest].append(run)

  plan, preamble = Plan([], [], []), None
  for part, marks in parts:
    text = _compat.part_text(part) if _compat.is_text_part(part) else None
    if text == OTHER_AGENT_CONTEXT_PREAMBLE:
      preamble = part
      continue
    content = _compat.a2a_to_dict(part)
    content.pop("metadata", None)
    part_digest = digest([content, marks["id"]] if "id" in marks else content)
    call_id = _confirmed_call_id(part)
    if marks.get("begun"):
      plan.begun.append(bool(taken[part_digest]))
    if taken[part_digest]:
      plan.takers.append(taken[part_digest].pop(0))
    elif call_id and (taker := run_that_answered(call_id, session, runs)):
      plan.takers.append(taker)
    elif not runs and marks.get("begun"):
      plan.has_forgotten = True
      plan.digests.append(part_digest)
    else:
      # A quoted file has no markers, so any part without text may be a quote.
      may_be_quote = text is None or QUOTED_CONTENT_BEGIN in text
      if preamble is not None and (may_be_quote or plan.is_whole):
        plan.new_parts.append(preamble)
        preamble = None
      plan.new_parts.append(part)
      plan.digests.append(part_digest)
  return plan


def _confirmed_call_id(part: Part) -> str | None:
  """Returns the call's id if the part answers a request for confirmation."""
  type_key = _get_adk_metadata_key(A2A_DATA_PART_METADATA_TYPE_KEY)
  kind = _compat.part_metadata(part).get(type_key)
  is_response = kind == A2A_DATA_PART_METADATA_TYPE_FUNCTION_RESPONSE
  if not is_response or not _compat.is_data_part(part):
    return None
  data = _compat.data_part_dict(part)
  is_confirmation = data.get("name") == REQUEST_CONFIRMATION_FUNCTION_CALL_NAME
  return data.get("id") if is_confirmation else None


def by_invocation(
    message: types.Content | None, session: Session
) -> list[types.Content | None]:
  """Returns one message for each invocation whose calls the message answers.

  A reply can show the pauses of several, but a Runner resumes only one.
  """
  parts = (message.parts if message else None) or ()
  answers = [part.function_response for part in parts if part.function_response]
  if len(answers) < max(len(parts), 2):
    return [message]
  invocations = {
      call.id: event.invocation_id
      for event in get_active_events(session.events)
      for call in event.get_function_calls()
  }
  groups = collections.defaultdict(list)
  for part, answer in zip(parts, answers):
    groups[invocations[answer.id]].append(part)
  return [types.Content(role="user", parts=group) for group in groups.values()]


def replay(run: Run, session: Session) -> Iterator[Event]:
  """Yields a run's reply, without the pauses that have been answered since."""
  open_ids = _open_ids(session)
  for event in run.reply(session):
    closed = extract_event_interrupt_ids(event) - open_ids
    if closed and event.content:
      parts = [
          part
          for part in event.content.parts or ()
          if not part.function_call or part.function_call.id not in closed
      ]
      content = event.content.model_copy(update={"parts": parts})
      event = event.model_copy(update={"content": content})
    yield event


def tool_use(runs: Iterable[Run], session: Session) -> Iterator[Event]:
  """Yields the calls and results of those runs, without what would act again.

  The caller needs them in its history. Otherwise a new context, as after a
  rewind, would be told of an order and not that it has been carried out.
  """
  for event in _replies(runs, session):
    parts = [
        part
        for part in (event.content.parts if event.content else None) or ()
        if (item := part.function_call or part.function_response)
        and item.id not in (event.long_running_tool_ids or ())
        and item.name != FINISH_TASK_TOOL_NAME
    ]
    # A canceled run ends with results that the Runner has made up.
    if parts and not event.error_code:
      yield _restated(event, parts)


def earlier_calls(plan: Plan, session: Session) -> list[str | None] | None:
  """Returns the ids of the calls that the parts marked as begun have led to.

  It returns None if there is no such part, or if one of them was never taken.
  """
  if not plan.begun or not all(plan.begun):
    return None
  events = _replies(plan.takers, session)
  return [call.id for event in events for call in event.get_function_calls()]


def unseen_runs(key: str, session: Session, runs: list[Run]) -> list[Run]:
  """Returns the runs whose pauses the caller may not have been shown.

  They are those under the key, and under the keys just before it whose last
  reply was a failure. A failed task shows no pause.
  """
  keys = {key}
  for run in reversed(runs):
    if run.key and run.key not in keys:
      has_error = any(event.error_code for event in run.reply(session))
      if run.outcome == "replied" and not has_error:
        break
      keys.add(run.key)
  return [run for run in runs if run.key in keys]


def open_pause(
    runs: Iterable[Run], session: Session, but_for: types.Content | None = None
) -> Event | None:
  """Returns one event with the calls of those runs that still need an answer.

  Args:
    runs: The runs whose replies the caller may have missed.
    session: The session.
    but_for: A message that is about to run, and may answer some of the calls.
  """
  pauses = [event for event in _replies(runs, session) if is_pause(event)]
  open_ids = _open_ids(session) if pauses else set()
  for part in (but_for.parts if but_for else None) or ():
    if part.function_response and part.function_response.id:
      open_ids.discard(part.function_response.id)
  merged = None
  for event in pauses:
    ids = extract_event_interrupt_ids(event) & open_ids
    calls = [call for call in event.get_function_calls() if call.id in ids]
    pause = _restated(event, [types.Part(function_call=c) for c in calls])
    pause.long_running_tool_ids = ids
    merged = with_calls_of(merged, pause) if calls else merged
  return merged


def is_pause(event: Event) -> bool:
  ids = () if event.partial else event.long_running_tool_ids or ()
  return any(call.id in ids for call in event.get_function_calls())


def with_calls_of(pause: Event | None, event: Event) -> Event:
  """Returns the event. If it is a pause too, it gains the other one's calls."""
  if not pause or not is_pause(event):
    return event
  ids = {
      *(pause.long_running_tool_ids or ()),
      *(event.long_running_tool_ids or ()),
  }
  parts = [
      p for e in (pause, event) if e.content for p in e.content.parts or ()
  ]
  content = types.Content(role="model", parts=parts)
  return event.model_copy(
      update={"content": content, "long_running_tool_ids": ids}
  )


def _replies(runs: Iterable[Run], session: Session) -> Iterator[Event]:
  for run in sorted({r.id: r for r in runs}.values(), key=lambda r: r.start):
    yield from run.reply(session)


def _restated(event: Event, parts: list[types.Part]) -> Event:
  """Returns a new event from the same source, with only these parts."""
  return Event(
      invocation_id=event.invocation_id,
      author=event.author,
      branch=event.branch,
      content=types.Content(role="model", parts=parts),
  )


def _open_ids(session: Session) -> set[str]:
  return set(index_open_interrupts(get_active_events(session.events)))
