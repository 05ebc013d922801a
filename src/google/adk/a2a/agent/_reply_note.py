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

The reply's position does not tell: events land while a request is in flight,
and a resume carries no history. Nor does the id of the last event, as stores
reload by timestamp. Only one author's events on one branch keep their order,
so the note names the last of each, and the last event of an earlier invocation.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from a2a.types import Message as A2AMessage

from .. import _compat
from ...events._internal_metadata import INTERNAL_METADATA_PREFIX
from ...events._internal_metadata import is_unstored_event
from ...events.event import Event
from ._peer_view import metadata_of
from ._peer_view import PeerView
from ._records import parts_of
from ._records import Record
from ._records import to_records

_KEY = INTERNAL_METADATA_PREFIX + "a2a_read"


def history_note(view: PeerView) -> dict[str, Any]:
  """Returns the note for the reply to a message that carries the history."""
  last_ids: dict[tuple[str | None, str], str] = {}
  for event in view.newest_first():
    if _is_readable(event, view):
      if event.invocation_id != view.ctx.invocation_id:
        return {"up_to": event.id, "read": list(last_ids.values())}
      last_ids.setdefault((event.branch, event.author), event.id)
  return {"up_to": None, "read": list(last_ids.values())}


def resume_note(records: list[Record], request: A2AMessage) -> dict[str, Any]:
  """Returns the note for the reply to a resume. Text cannot go beside data."""
  has_text = any(_compat.is_text_part(part) for part in request.parts)
  return {"answered": [_key(r) for r in records if has_text or not r.part.text]}


def stamp(reply: Event, note: dict[str, Any]) -> None:
  """Adds the reply's own id, which shows whether a store has kept the ids."""
  noted = {**note, "id": getattr(reply, "id", None)}
  reply.custom_metadata = {**(reply.custom_metadata or {}), _KEY: noted}


def unread_since(
    reply: Event, history: Iterable[Event], view: PeerView
) -> tuple[list[Event], list[Record], Event]:
  """Returns what the reply's context lacks, and its last reply to history."""
  context_id = metadata_of(reply, "context_id")
  events, answered, read_sources = [], set(), set()
  note: dict[str, Any] = {}
  unfound, position, is_past_turn = set(), 0, False
  for event in history:
    if note:
      unfound.discard(event.id)
      is_past_turn = is_past_turn or event.invocation_id != reply.invocation_id
      if event.id == note["up_to"]:
        break
      if event.id in note["read"]:
        read_sources.add((event.branch, event.author))
    if event is not reply and not (
        view.is_reply(event) and metadata_of(event, "context_id") == context_id
    ):
      if (event.branch, event.author) not in read_sources:
        if not note or _is_readable(event, view):
          events.append(event)
    elif not note:
      reply, noted = event, (event.custom_metadata or {}).get(_KEY, {})
      if noted.get("id") != event.id:
        break  # Its position stands in for the note.
      answered.update(noted.get("answered", ()))
      if "read" in noted:
        note, position = noted, len(events)
        unfound = {note["up_to"], *note["read"]} - {None}
  if unfound and is_past_turn:
    del events[position:]  # The application hides events that the note names.
  records = to_records(events, view.newest_first())
  records = [r for r in records if not answered or _key(r) not in answered]
  return events, records, reply


def _is_readable(event: Event, view: PeerView) -> bool:
  if not parts_of(event) or is_unstored_event(event):
    return False
  if view.place.siblings and view.place.siblings.answer_parts(event):
    return True
  return event.author == "user" or view.sees(event)


def _key(record: Record) -> str:
  return f"{record.event.id}/{parts_of(record.event).index(record.part)}"
