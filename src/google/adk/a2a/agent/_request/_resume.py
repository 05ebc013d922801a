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

"""Finds the user's answers to the calls on which a peer has paused."""

from __future__ import annotations

from typing import NamedTuple

from ....events.event import Event
from ....flows.llm_flows.tools._functions import find_matching_function_call
from .._parts import parts_of
from .._stored_reply import StoredReply
from ._peer_view import PeerView
from ._records import Record
from ._records import to_records
from ._records import with_parts
from ._refusals import REFUSED_KEY
from ._rewinds import has_task_moved_on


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
  events = view.stored_events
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
      is_refusal = REFUSED_KEY in (event.custom_metadata or {})
      if view.is_reply(event) or (is_refusal and _is_own(event, view)):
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
