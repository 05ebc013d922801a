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

"""Notes in a session which keyed messages it has taken, and how each run ended.

A keyed run lies between two notes. Each note is an event without content that
rewinds only itself. `get_active_events` therefore leaves it out, so routing,
resumption, compaction and model requests do not see it, also in a release that
does not know these notes.
"""

from __future__ import annotations

import dataclasses
from typing import Any
from typing import Literal

from ...events._internal_metadata import INTERNAL_METADATA_PREFIX
from ...events.event import Event
from ...events.event_actions import EventActions
from ...sessions.base_session_service import BaseSessionService
from ...sessions.base_session_service import GetSessionConfig
from ...sessions.session import Session

_START = INTERNAL_METADATA_PREFIX + "a2a_delivery_start"
_END = INTERNAL_METADATA_PREFIX + "a2a_delivery_end"

Outcome = Literal["replied", "failed", "canceled"]


@dataclasses.dataclass(eq=False)
class Run:
  """What the server did with one message."""

  id: str
  start: int
  """The position in the session of the run's first event, the message."""
  end: int
  """The position after its last event."""
  key: str | None = None
  parts: list[str] = dataclasses.field(default_factory=list)
  """A digest of each part that the run took."""
  outcome: Outcome | None = None
  """None if the run is still going, or its process has died."""

  def reply(self, session: Session) -> list[Event]:
    """Returns the stored events with which the run replied."""
    events = session.events[self.start : self.end]
    # Answers to the calls of several invocations are run one after another.
    messages: dict[str, Event] = {}
    for event in events:
      if event.author == "user" and (
          not messages or event.get_function_responses()
      ):
        messages.setdefault(event.invocation_id, event)
    # A custom agent need not set an event's invocation id. So the reply is
    # whatever does not belong to another message.
    others = {e.invocation_id for e in session.events if e.author == "user"}
    others -= messages.keys()
    return [
        event
        for event in events
        if event is not messages.get(event.invocation_id)
        and event.invocation_id not in others
        and not event.actions.compaction
    ]


def keyed_runs(session: Session) -> list[Run]:
  """Returns the runs that have taken a keyed message, oldest first."""
  runs: dict[str, Run] = {}
  for position, event in enumerate(session.events):
    metadata = event.custom_metadata or {}
    if note := metadata.get(_START):
      runs[event.id] = Run(
          id=event.id,
          start=position + 1,
          end=len(session.events),
          key=note["key"],
          parts=note["parts"],
      )
    elif (note := metadata.get(_END)) and (run := runs.get(note["run"])):
      run.end = position
      run.outcome = note["outcome"]
  # A run that ended before the Runner had stored its message took nothing.
  return [r for r in runs.values() if r.outcome is None or r.start < r.end]


def run_that_answered(
    call_id: str, session: Session, runs: list[Run]
) -> Run | None:
  """Returns the run that took the user's first answer to a call, if any."""
  events, answer = session.events, None
  for position in reversed(range(len(events))):
    event = events[position]
    if any(call.id == call_id for call in event.get_function_calls()):
      if "a2a:task_id" in (event.custom_metadata or {}):
        # This agent only relays the call. The answer may not have got through,
        # and its RemoteA2aAgent knows whether it is safe to send it again.
        return None
      break
    responses = event.get_function_responses()
    if event.author == "user" and any(r.id == call_id for r in responses):
      answer = position
  if answer is None:
    return None
  earlier = [run for run in runs if run.start <= answer]
  if earlier and answer < earlier[-1].end:
    return earlier[-1]
  # The answer had no key, so its reply is whatever precedes the next message.
  later = range(answer + 1, len(events))
  end = next((i for i in later if events[i].author == "user"), len(events))
  return Run(
      id=events[answer].id,
      start=answer,
      end=end,
      outcome="replied" if end > answer + 1 else None,
  )


def start_note(key: str, parts: list[str]) -> Event:
  """Returns the note that opens a run, for `store`."""
  return _note(_START, {"key": key, "parts": parts})


async def close_run(
    service: BaseSessionService,
    session: Session,
    start: Event,
    outcome: Outcome,
) -> None:
  """Stores how a run has ended, if it is the session's latest run.

  Otherwise the write would make another run's session stale, and so end it.
  """
  recent = await service.get_session(
      app_name=session.app_name,
      user_id=session.user_id,
      session_id=session.id,
      # A store may round timestamps.
      config=GetSessionConfig(after_timestamp=start.timestamp - 0.001),
  )
  if recent and (runs := keyed_runs(recent)) and runs[-1].id == start.id:
    note = _note(_END, {"run": start.id, "outcome": outcome})
    await store(service, recent, note)


async def store(
    service: BaseSessionService, session: Session, note: Event
) -> None:
  """Stores a note durably.

  Raises:
    StaleSessionError: If the store can tell that someone else has written to
      the session since it was read.
  """
  await service.append_event(session=session, event=note)
  await service.flush_session(
      app_name=session.app_name, user_id=session.user_id, session_id=session.id
  )


def _note(name: str, value: dict[str, Any]) -> Event:
  invocation_id = Event.new_id()
  return Event(
      invocation_id=invocation_id,
      author="user",
      actions=EventActions(rewind_before_invocation_id=invocation_id),
      custom_metadata={name: value},
  )
