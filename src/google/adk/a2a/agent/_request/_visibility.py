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

"""Keeps of the unsent history what the peer may see."""

from __future__ import annotations

from google.genai import types

from ....events._abort_events import is_abort_event
from ....events.event import Event
from ....flows.llm_flows.context._fencing import has_relayable_other_agent_parts
from .._stored_reply import StoredReply
from ._peer_view import PeerView
from ._records import Record
from ._unsent import Unsent

_GO_ON = "Continue."


def visible(records: list[Record], view: PeerView) -> list[Record]:
  """Returns the records to send. A task's request comes first."""
  request: list[Record] = []
  if records and view.opens_scope(delegation := records[0].event):
    request = _request([r for r in records if r.event is delegation], view)
  # Of the user's answers to one call, a local agent reads only the last.
  latest = {
      key: record for record in records if (key := _answered_call(record))
  }
  return request + [
      record
      for record in records
      if is_visible(record, view)
      and ((key := _answered_call(record)) is None or latest[key] is record)
  ]


def is_visible(record: Record, view: PeerView) -> bool:
  # The Runner makes up results for the peer's calls, which may have succeeded.
  if is_abort_event(record.event) and record.event.author == view.name:
    return False
  # One message can answer several agents, yet has only one branch and scope.
  if record.call_event and record.event.author == "user":
    return view.sees(record.call_event)
  if view.siblings and record.part in view.siblings.answer_parts(record.event):
    return True
  return view.sees(record.event)


def _answered_call(record: Record) -> tuple[str, str] | None:
  call, call_event = record.call, record.call_event
  if call and call.id and call_event and record.event.author == "user":
    return call_event.id, call.id
  return None


def _request(records: list[Record], view: PeerView) -> list[Record]:
  """Returns the delegating call, and the text beside it if it stands alone.

  Text beside several calls could describe any of them.
  """
  calls = [(r, call.id) for r in records if (call := r.part.function_call)]
  own = [record for record, call_id in calls if call_id == view.scope]
  beside = [r for r in records if len(calls) == 1 and not r.part.function_call]
  return own + beside


def is_still_waiting(unsent: Unsent, view: PeerView) -> bool:
  """Whether a paused peer only runs because another branch was answered.

  It is sent nothing then, as it would take any history for its own answer.
  """
  reply = unsent.last_reply
  if not reply or reply.invocation_id != view.invocation_id:
    return False
  from_user = [r for r in unsent.records if r.event.author == "user"]
  return (
      StoredReply(reply).is_paused
      and any(record.call for record in from_user)
      and not any(is_visible(record, view) for record in from_user)
  )


def go_on(unsent: Unsent, view: PeerView) -> list[Record]:
  """Returns a line that gives the peer its turn when all news is withheld.

  A paused peer gets none, as it would take the line for its answer.
  """
  if view.is_task or StoredReply(unsent.last_reply).is_paused:
    return []
  withheld = [r.part for r in unsent.records if not is_visible(r, view)]
  if not has_relayable_other_agent_parts(withheld):
    return []
  return [Record(types.Part(text=_GO_ON), Event(author=view.name))]
