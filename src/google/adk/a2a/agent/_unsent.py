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

from collections.abc import Iterator
import itertools
from typing import NamedTuple

from ...events.event import Event
from ._peer_view import metadata_of
from ._peer_view import PeerView
from ._records import Record
from ._records import to_records
from ._reply_note import unread_since
from ._rewinds import context_of
from ._rewinds import holds_rewound_turn
from ._rewinds import with_own_tool_use


class Unsent(NamedTuple):
  """What follows the reply that is continued, or the whole history."""

  records: list[Record]
  events: list[Event]
  """Newest first."""
  last_reply: Event | None


def find_unsent(view: PeerView) -> Unsent:
  """Returns what the peer lacks, whether or not it may see it.

  Raises:
    ValueError: If no call has delegated the task that the agent runs.
  """
  reply = find_last_reply(view)
  if reply:
    events, records, read_at = unread_since(reply, _within_task(view), view)
    if not holds_rewound_turn(view, context_of(reply, view), read_at):
      return Unsent(records, events, reply)
  return whole_history(view)


def find_last_reply(view: PeerView) -> Event | None:
  """Returns the reply up to which the peer is taken to know the history."""
  agent = view.agent
  for event in view.newest_first():
    if view.opens_scope(event):
      break
    if agent._is_remote_response(event) and view.sees(event):
      # Only a peer that returns a context id can be expected to remember.
      # Without one, the history is sent again only if that was asked for.
      if metadata_of(event, "context_id"):
        return event
      if not agent._full_history_when_stateless:
        return event
  return None


def _within_task(view: PeerView) -> Iterator[Event]:
  history = view.newest_first()
  return itertools.takewhile(lambda e: not view.opens_scope(e), history)


def whole_history(view: PeerView) -> Unsent:
  """Inside a task, the history begins with the task's input."""
  history = list(view.newest_first())
  history = with_own_tool_use(history, view)
  events = []
  for event in history:
    events.append(event)
    if view.opens_scope(event):
      return Unsent(to_records(events, history), events, None)

  if view.scope and view.agent.mode:
    raise ValueError(
        f"RemoteA2aAgent '{view.agent.name}' in task mode could not find the"
        f" triggering FunctionCall for isolation scope '{view.scope}' in"
        " session history. Workflow path scopes are not supported."
    )
  # Where no call delegated it, a local agent starts from the user's content.
  if view.scope and (content := view.ctx.user_content):
    if not any(e.content == content and view.sees(e) for e in events):
      scope = view.scope
      events.append(
          Event(author="user", content=content, isolation_scope=scope)
      )
  return Unsent(to_records(events, events), events, None)
