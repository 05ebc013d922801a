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

"""Finds what a peer has not been sent, and the context that it goes to.

The position of the peer's last reply does not tell: events land while a request
is in flight, and a resume carries no history. So each reply has a note on how
far its request had read the session. The id of the last event would not do,
because stores reload events by their time. Only the events of one author on one
branch keep their order, so the note names the last of each.

A note is a dict with these keys, of which a reader needs none:
  read: The ids of those last events, for the request's own invocation.
  up_to: The id of the last event of an earlier invocation, or None.
  answered: For the reply to a resume, the parts that the resume delivered.
  id: The reply's own id, which shows whether a store has kept the ids.
"""

from __future__ import annotations

from collections.abc import Callable
from collections.abc import Iterator
import itertools
from typing import Any
from typing import NamedTuple

from a2a.types import Message

from ... import _compat
from ....events._internal_metadata import INTERNAL_METADATA_PREFIX
from ....events._internal_metadata import is_unstored_event
from ....events.event import Event
from .._parts import parts_of
from .._stored_reply import StoredReply
from ._delivery import unsettled_tries
from ._resume import Resume
from ._rewinds import context_of
from ._rewinds import holds_rewound_turn
from ._rewinds import with_own_tool_use
from ._view import PeerView
from ._view import Record
from ._view import to_records

_KEY = INTERNAL_METADATA_PREFIX + "a2a_read"

Note = dict[str, Any]


class Unsent(NamedTuple):
  """What the peer lacks, whether or not it may see it."""

  records: list[Record]
  events: list[Event]
  """The events of those records, and those without content, newest first."""
  last_reply: Event | None
  """The reply whose context is continued, or None to begin a new context."""


def find_unsent(view: PeerView) -> Unsent:
  """Returns what follows the peer's last reply, or else the whole history."""
  if not (reply := find_last_reply(view)):
    return whole_history(view)
  context_id = StoredReply(reply).context_id

  def is_from_context(event: Event) -> bool:
    return event is reply or (
        view.is_reply(event) and StoredReply(event).context_id == context_id
    )

  history = itertools.takewhile(
      lambda event: not view.opens_scope(event), _history(view)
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
    if (note := _note_on(event)) is None:
      break  # The reply's position stands in for the note.
    answered.update(note.get("answered", ()))
    if "read" in note:
      events += _landed_in_flight(event, note, history, is_from_context, view)
      break
  if holds_rewound_turn(view, context_of(reply, view), history_reply):
    # Only this context knows whether it has acted on a message that had no
    # reply. A new one would act on it again.
    tries, _ = unsettled_tries(view)
    if not tries or StoredReply(tries[0]).delivery["context"] != context_id:
      return whole_history(view)

  records = to_records(events, view.newest_first())
  records = [r for r in records if not answered or _key(r) not in answered]
  return Unsent(records, events, reply)


def _history(view: PeerView) -> Iterator[Event]:
  """Yields the events, newest first, without the keyed tries that broke off.

  The next message then holds the same parts, and is given what the reply lacked.
  """
  ids = {event.id for event in unsettled_tries(view)[0]}
  events = view.newest_first()
  return (event for event in events if event.id not in ids) if ids else events


def find_last_reply(view: PeerView) -> Event | None:
  """Returns the reply up to which the peer is taken to know the history.

  A message whose task failed counts as read, or it could fail every later turn.
  """
  for event in _history(view):
    if view.opens_scope(event):
      break
    if event.error_message and event.author == view.name and view.sees(event):
      if StoredReply(event).delivery.get("leave") == "context":
        break
    # Only a peer that returns a context id can be expected to remember.
    # Without one, the history is sent again only if that was asked for.
    if view.is_remote_response(event) and view.sees(event):
      if StoredReply(event).context_id or not view.resends_history:
        return event
  return None


def whole_history(view: PeerView) -> Unsent:
  """Returns the history for a new context. A task's begins with its request.

  Raises:
    ValueError: If no call has delegated the task that the agent runs.
  """
  history = list(_history(view))
  history = with_own_tool_use(history, view)
  for count, event in enumerate(history, 1) if view.scope else ():
    if view.opens_scope(event):
      events = history[:count]
      return Unsent(to_records(events, history), events, None)

  if view.scope and view.is_task:
    raise ValueError(
        f"RemoteA2aAgent '{view.name}' in task mode could not find the"
        f" triggering FunctionCall for isolation scope '{view.scope}' in"
        " session history. Workflow path scopes are not supported."
    )
  # Where no call delegated it, a local agent starts from the user's content.
  if view.scope and (content := view.ctx.user_content):
    if not any(e.content == content and view.sees(e) for e in history):
      first = Event(author="user", content=content, isolation_scope=view.scope)
      history.append(first)
  return Unsent(to_records(history, history), history, None)


def make_note(view: PeerView, resume: Resume | None, message: Message) -> Note:
  """Returns the note for the replies to the request that is being sent."""
  if resume and resume.records:
    # Text cannot go beside data, so it may have been left out.
    has_text = any(map(_compat.is_text_part, message.parts))
    sent = [r for r in resume.records if has_text or not r.part.text]
    return {"answered": [_key(record) for record in sent]}
  last_ids: dict[tuple[str | None, str], str] = {}
  for event in view.newest_first():
    if _is_readable(event, view):
      if event.invocation_id != view.ctx.invocation_id:
        return {"up_to": event.id, "read": list(last_ids.values())}
      last_ids.setdefault((event.branch, event.author), event.id)
  return {"up_to": None, "read": list(last_ids.values())}


def add_note(event: Event, note: Note | None) -> None:
  """Stores the note on the event, if that is a reply."""
  if note and event.custom_metadata and "a2a:response" in event.custom_metadata:
    noted = {**note, "id": event.id}
    event.custom_metadata = {**event.custom_metadata, _KEY: noted}


def _note_on(reply: Event) -> Note | None:
  """Returns the reply's note, unless the ids in it can no longer be trusted."""
  note = (reply.custom_metadata or {}).get(_KEY, {})
  return note if note.get("id") == reply.id else None


def _is_readable(event: Event, view: PeerView) -> bool:
  """Whether the event could be in a message, so that a note may name it."""
  if not parts_of(event) or is_unstored_event(event):
    return False
  if view.siblings and view.siblings.answer_parts(event):
    return True
  # A user's answer goes where its call goes, whatever its own branch is.
  return event.author == "user" or view.sees(event)


def _key(record: Record) -> str:
  return f"{record.event.id}/{parts_of(record.event).index(record.part)}"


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
    can_be_sent = _is_readable(event, view)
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
