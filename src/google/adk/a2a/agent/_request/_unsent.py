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

"""Finds what a peer has not been sent, and the context that it goes to."""

from __future__ import annotations

from typing import NamedTuple

from ....events.event import Event
from .._stored_reply import StoredReply
from ._peer_view import PeerView
from ._read_position import unread_since
from ._records import Record
from ._records import to_records
from ._rewinds import context_of
from ._rewinds import holds_rewound_turn
from ._rewinds import with_own_tool_use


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
  unread = unread_since(reply, view)
  if holds_rewound_turn(view, context_of(reply, view), unread.history_reply):
    return whole_history(view)
  return Unsent(unread.records, unread.events, reply)


def find_last_reply(view: PeerView) -> Event | None:
  """Returns the reply up to which the peer is taken to know the history."""
  for event in view.newest_first():
    if view.opens_scope(event):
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
  history = list(view.newest_first())
  history = with_own_tool_use(history, view)
  events = []
  for event in history:
    events.append(event)
    if view.opens_scope(event):
      return Unsent(to_records(events, history), events, None)

  if view.scope and view.is_task:
    raise ValueError(
        f"RemoteA2aAgent '{view.name}' in task mode could not find the"
        f" triggering FunctionCall for isolation scope '{view.scope}' in"
        " session history. Workflow path scopes are not supported."
    )
  # Where no call delegated it, a local agent starts from the user's content.
  if view.scope and (content := view.ctx.user_content):
    if not any(e.content == content and view.sees(e) for e in events):
      first = Event(author="user", content=content, isolation_scope=view.scope)
      events.append(first)
  return Unsent(to_records(events, events), events, None)
