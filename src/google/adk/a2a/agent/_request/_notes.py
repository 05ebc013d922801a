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

"""Notes on a peer's reply how far its request had read the session.

The position of the reply does not tell: events land while a request is in
flight, and a resume carries no history. The id of the last event does not tell
either, because stores reload events by their time. Only the events of one
author on one branch keep their order, so the note names the last of each.

A note is a dict with these keys, of which a reader needs none:
  read: The ids of those last events, for the request's own invocation.
  up_to: The id of the last event of an earlier invocation, or None.
  answered: For the reply to a resume, the parts that the resume delivered.
  id: The reply's own id, which shows whether a store has kept the ids.
"""

from __future__ import annotations

from typing import Any

from a2a.types import Message

from ... import _compat
from ....events._internal_metadata import INTERNAL_METADATA_PREFIX
from ....events._internal_metadata import is_unstored_event
from ....events.event import Event
from .._parts import parts_of
from ._peer_view import PeerView
from ._plan import Plan
from ._records import Record

_KEY = INTERNAL_METADATA_PREFIX + "a2a_read"

Note = dict[str, Any]


def make_note(plan: Plan, resume_request: Message | None) -> Note:
  """Returns the note for the replies to the request that is being sent."""
  view, resume = plan.view, plan.resume
  if resume and resume.records and resume_request:
    # Text cannot go beside data, so it may have been left out.
    has_text = any(map(_compat.is_text_part, resume_request.parts))
    sent = [r for r in resume.records if has_text or not r.part.text]
    return {"answered": [part_key(record) for record in sent]}
  last_ids: dict[tuple[str | None, str], str] = {}
  for event in view.newest_first():
    if is_readable(event, view):
      if event.invocation_id != view.invocation_id:
        return {"up_to": event.id, "read": list(last_ids.values())}
      last_ids.setdefault((event.branch, event.author), event.id)
  return {"up_to": None, "read": list(last_ids.values())}


def add_note(event: Event, note: Note | None) -> None:
  """Stores the note on the event, if that is a reply."""
  if note and event.custom_metadata and "a2a:response" in event.custom_metadata:
    noted = {**note, "id": event.id}
    event.custom_metadata = {**event.custom_metadata, _KEY: noted}


def note_on(reply: Event) -> Note | None:
  """Returns the reply's note, unless the ids in it can no longer be trusted."""
  note = (reply.custom_metadata or {}).get(_KEY, {})
  return note if note.get("id") == reply.id else None


def is_readable(event: Event, view: PeerView) -> bool:
  """Whether the event could be in a message, so that a note may name it."""
  if not parts_of(event) or is_unstored_event(event):
    return False
  if view.siblings and view.siblings.answer_parts(event):
    return True
  # A user's answer goes where its call goes, whatever its own branch is.
  return event.author == "user" or view.sees(event)


def part_key(record: Record) -> str:
  return f"{record.event.id}/{parts_of(record.event).index(record.part)}"
