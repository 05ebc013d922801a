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
import dataclasses
import hashlib
import json
from typing import Any

from a2a.types import Part

from .. import _compat
from ...events._interrupts import extract_event_interrupt_ids
from ...events._interrupts import index_open_interrupts
from ...events._rewind_events import get_active_events
from ...events.event import Event
from ...flows.llm_flows.context._fencing import OTHER_AGENT_CONTEXT_PREAMBLE
from ...flows.llm_flows.context._fencing import QUOTED_CONTENT_BEGIN
from ...sessions.session import Session
from ...utils._function_call_names import REQUEST_CONFIRMATION_FUNCTION_CALL_NAME
from ..converters.part_converter import A2A_DATA_PART_METADATA_TYPE_FUNCTION_RESPONSE
from ..converters.part_converter import A2A_DATA_PART_METADATA_TYPE_KEY
from ..converters.utils import _get_adk_metadata_key
from ._delivery_notes import Run
from ._delivery_notes import run_that_answered


@dataclasses.dataclass
class Plan:
  """A message, divided into what is new and what earlier runs have taken."""

  new_parts: list[Part]
  """The parts to run, with a preamble before each run of quotes."""
  digests: list[str]
  """A digest of each new part that is not a preamble."""
  takers: list[Run]
  """The run that took each of the other parts."""


def digest(value: Any) -> str:
  """Returns a string of fixed length that stands for a JSON value."""
  text = json.dumps(value, sort_keys=True)
  return hashlib.sha256(text.encode()).hexdigest()[:32]


def plan_for(
    parts: Iterable[Part], key: str, session: Session, runs: list[Run]
) -> Plan:
  """Returns the plan for a message's parts, given the session's keyed runs."""
  taken: dict[str, list[Run]] = collections.defaultdict(list)
  for run in runs:
    for part_digest in run.parts if run.key == key else ():
      taken[part_digest].append(run)

  plan, preamble = Plan([], [], []), None
  for part in parts:
    text = _compat.part_text(part) if _compat.is_text_part(part) else None
    if text == OTHER_AGENT_CONTEXT_PREAMBLE:
      preamble = part
      continue
    content = _compat.a2a_to_dict(part)
    content.pop("metadata", None)
    part_digest = digest(content)
    call_id = _confirmed_call_id(part)
    if taken[part_digest]:
      plan.takers.append(taken[part_digest].pop(0))
    elif call_id and (taker := run_that_answered(call_id, session, runs)):
      plan.takers.append(taker)
    else:
      # A quoted file has no markers, so any part without text may be a quote.
      may_be_quote = text is None or QUOTED_CONTENT_BEGIN in text
      if preamble is not None and (may_be_quote or not plan.takers):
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


def open_pauses(runs: Iterable[Run], session: Session) -> Iterator[Event]:
  """Yields an event for each pause of those runs that still needs an answer."""
  open_ids = _open_ids(session)
  for run in sorted({r.id: r for r in runs}.values(), key=lambda r: r.start):
    for event in run.reply(session):
      ids = extract_event_interrupt_ids(event) & open_ids
      if ids and event.content:
        parts = [
            part
            for part in event.content.parts or ()
            if part.function_call and part.function_call.id in ids
        ]
        yield Event(
            invocation_id=event.invocation_id,
            author=event.author,
            branch=event.branch,
            content=event.content.model_copy(update={"parts": parts}),
            long_running_tool_ids=ids,
        )


def _open_ids(session: Session) -> set[str]:
  return set(index_open_interrupts(get_active_events(session.events)))
