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

"""The session as one run of a RemoteA2aAgent may see it, and its records."""

from __future__ import annotations

from collections.abc import Callable
from collections.abc import Hashable
from collections.abc import Iterable
from collections.abc import Iterator
import dataclasses
import functools

from google.genai import types

from ....agents.base_agent import BaseAgent
from ....agents.invocation_context import InvocationContext
from ....events._rewind_events import get_active_events
from ....events.event import Event
from ....flows.llm_flows.context._contents import _is_event_belongs_to_branch
from ....flows.llm_flows.context._contents import _is_event_in_scope
from ....flows.llm_flows.context._contents import _is_tool_sub_branch_event
from ....flows.llm_flows.context._fencing import _EMPTY_CONTENT
from ....flows.llm_flows.context._sibling_responses import SiblingResponseFilter
from ....flows.llm_flows.tools._functions import _collect_function_call_ids
from .._parts import parts_of


@dataclasses.dataclass(frozen=True, kw_only=True)
class PeerView:
  """The agent's settings, and the session's events as they concern its peer.

  Events are read from the end and only as far as is needed, so that the cost
  of a turn depends on what is new, and not on the length of the session.
  """

  ctx: InvocationContext
  """A subclass may build its history on a stand-in with few attributes."""
  name: str
  is_relayed: Callable[[Event], bool]
  """The agent's `_is_relayed_peer_event`."""
  is_remote_response: Callable[[Event], bool]
  """The agent's `_is_remote_response`."""
  is_task: bool
  resends_history: bool
  """Whether a peer that keeps no context is sent the whole history."""
  parent: BaseAgent | None
  forwards_session_id: bool
  """Whether the agent names the peer's context after the session."""
  sends_current_turn: bool
  """Whether the peer is sent only the current turn, or a node's input."""
  siblings: SiblingResponseFilter | None
  """What picks out the answers of other branches, if the agent reads them."""
  warned_names: set[str] | None
  """The agents that were warned of a withheld answer, or None not to warn."""

  @functools.cached_property
  def scope(self) -> str | None:
    """The id of the call that delegated the task in which the agent runs."""
    return getattr(self.ctx, "isolation_scope", None)

  @functools.cached_property
  def node_path(self) -> str | None:
    return getattr(self.ctx, "node_path", None)

  @property
  def run_id(self) -> str:
    """Names this run of the agent. A retry of a node has the same name."""
    return f"{self.ctx.invocation_id}/{self.node_path or ''}"

  def newest_first(self) -> Iterator[Event]:
    """Yields the events that no rewind has undone."""
    for count, event in enumerate(reversed(self.ctx.session.events)):
      if event.actions.rewind_before_invocation_id:
        yield from self._active_newest_first[count:]
        return
      yield event

  @functools.cached_property
  def _active_newest_first(self) -> list[Event]:
    return get_active_events(self.ctx.session.events)[::-1]

  def is_reply(self, event: Event) -> bool:
    """Whether the event came from the peer, in this run's conversation."""
    return self.is_relayed(event) and self.sees(event)

  def opens_scope(self, event: Event) -> bool:
    """Whether the event holds the call that delegated the current task."""
    return (
        self.scope not in (None, event.isolation_scope)
        and any(call.id == self.scope for call in event.get_function_calls())
        and self.sees_branch_of(event)
    )

  @functools.cached_property
  def has_run(self) -> bool:
    """Whether the agent has any event, which is quicker to tell than which."""
    events = reversed(self.ctx.session.events)
    return any(event.author == self.name for event in events)

  def own_events(self) -> Iterator[Event]:
    """Yields this agent's events in this conversation, newest first."""
    for event in self.newest_first() if self.has_run else ():
      if event.author == self.name and self.sees(event):
        yield event

  def sees(self, event: Event) -> bool:
    """Whether a local agent in the peer's place would see the event."""
    return self.sees_branch_of(event) and _is_event_in_scope(
        event, self.scope, self.node_path
    )

  def sees_branch_of(self, event: Event) -> bool:
    if branch := self.ctx.branch:
      return _is_event_belongs_to_branch(branch, event)
    # Only `name@id` can be a tool's branch, and collecting the ids is costly.
    return "@" not in (event.branch or "") or not _is_tool_sub_branch_event(
        None, event, self.name, self._call_ids
    )

  @functools.cached_property
  def _call_ids(self) -> set[str]:
    return _collect_function_call_ids(list(self.newest_first()))


@dataclasses.dataclass(slots=True, eq=False)
class Record:
  """One part on its way to a peer, with its event and its call."""

  part: types.Part
  event: Event
  call: types.FunctionCall | None = None
  """For a function response, the call that it answers."""
  call_event: Event | None = None
  quoted_from: str | None = None
  """The agent in whose name the part is quoted, or None to send it plain."""


def with_parts(event: Event, parts: list[types.Part]) -> Event:
  """Returns a copy of the event. Its parts have been validated before."""
  content = _EMPTY_CONTENT.model_copy(update={"parts": parts})
  return event.model_copy(update={"content": content})


def to_records(events: list[Event], history: Iterable[Event]) -> list[Record]:
  """Returns the records of `events`, oldest first.

  A response belongs to the nearest preceding call with its id. Some models
  number their calls from `call_0` in every turn, so a call on the response's
  own branch and scope is preferred to a nearer one elsewhere.

  Args:
    events: Some of the history's events, newest first.
    history: All events, newest first. It is only read for as long as a
      response lacks its call.
  """
  records: list[Record] = []
  unread = events[::-1]
  waiting: dict[Hashable, list[Record]] = {}
  for event in history:
    if not unread and not waiting:
      break
    is_wanted = bool(unread) and event is unread[-1] and unread.pop()
    for part in reversed(parts_of(event)):
      if call := part.function_call:
        closest, loose = _keys(call, event)
        for record in waiting.pop(closest, []) + waiting.pop(loose, []):
          record.call, record.call_event = call, event
      if is_wanted:
        records.append(Record(part, event))
        if part.function_response:
          for key in _keys(part.function_response, event):
            waiting.setdefault(key, []).append(records[-1])
  return records[::-1]


def _keys(
    item: types.FunctionCall | types.FunctionResponse, event: Event
) -> tuple[Hashable, Hashable]:
  """Returns the keys by which a call and its response meet: exact, and loose."""
  if item.id:
    return (item.id, event.branch, event.isolation_scope), item.id
  return (item.name,), None
