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

"""Uses the notes on a peer's replies to find the events that it has not read."""

from __future__ import annotations

from collections.abc import Callable
from collections.abc import Iterator
import itertools
from typing import NamedTuple

from ....events.event import Event
from .._stored_reply import StoredReply
from ._notes import is_readable
from ._notes import Note
from ._notes import note_on
from ._notes import part_key
from ._peer_view import PeerView
from ._records import Record
from ._records import to_records


class Unread(NamedTuple):
  """What a remote context lacks."""

  records: list[Record]
  events: list[Event]
  """Newest first."""
  history_reply: Event
  """The context's last reply to a message that carried history."""


def unread_since(reply: Event, view: PeerView) -> Unread:
  """Returns what the context of the peer's last reply has not been sent."""
  context_id = StoredReply(reply).context_id

  def is_from_context(event: Event) -> bool:
    return event is reply or (
        view.is_reply(event) and StoredReply(event).context_id == context_id
    )

  history = itertools.takewhile(
      lambda event: not view.opens_scope(event), view.newest_first()
  )
  # Walk back over any replies to resumes, as those carried no history.
  events: list[Event] = []
  answered: set[str] = set()
  history_reply = reply
  for event in history:
    if not is_from_context(event):
      events.append(event)
      continue
    history_reply = event
    if (note := note_on(event)) is None:
      break  # The reply's position stands in for the note.
    answered.update(note.get("answered", ()))
    if "read" in note:
      events += _landed_in_flight(event, note, history, is_from_context, view)
      break

  records = to_records(events, view.newest_first())
  records = [r for r in records if not answered or part_key(r) not in answered]
  return Unread(records, events, history_reply)


def _landed_in_flight(
    reply: Event,
    note: Note,
    earlier: Iterator[Event],
    is_from_context: Callable[[Event], bool],
    view: PeerView,
) -> list[Event]:
  """Returns the events before a reply that its request had not read.

  Args:
    reply: The reply to a message that carried history.
    note: The note on that reply.
    earlier: The events before the reply, newest first.
    is_from_context: Whether an event is a reply from the same context.
    view: The session.
  """
  landed = []
  read_sources = set()
  unfound = {note["up_to"], *note["read"]} - {None}
  has_earlier_turn = False
  for event in earlier:
    unfound.discard(event.id)
    can_be_sent = is_readable(event, view)
    if can_be_sent and event.invocation_id != reply.invocation_id:
      has_earlier_turn = True
    if event.id == note["up_to"]:
      break
    source = event.branch, event.author
    if event.id in note["read"]:
      read_sources.add(source)
    if (
        can_be_sent
        and source not in read_sources
        and not is_from_context(event)
    ):
      landed.append(event)
  # If an earlier turn is loaded and a named event is not, the application hides
  # that event. Then nothing shows where the request had read to.
  return [] if unfound and has_earlier_turn else landed
