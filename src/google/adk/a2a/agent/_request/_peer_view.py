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

"""The session as one run of a RemoteA2aAgent may see it, read from its end."""

from __future__ import annotations

from collections.abc import Callable
from collections.abc import Iterator
import dataclasses
import functools

from ....agents.base_agent import BaseAgent
from ....agents.invocation_context import InvocationContext
from ....events._rewind_events import get_active_events
from ....events.event import Event
from ....flows.llm_flows.context._contents import _is_event_belongs_to_branch
from ....flows.llm_flows.context._contents import _is_event_in_scope
from ....flows.llm_flows.context._contents import _is_tool_sub_branch_event
from ....flows.llm_flows.context._sibling_responses import SiblingResponseFilter
from ....flows.llm_flows.tools._functions import _collect_function_call_ids
from .._stored_reply import StoredReply


def text_attribute(ctx: InvocationContext, name: str) -> str | None:
  """Returns an attribute that a hand-made context may lack."""
  value = getattr(ctx, name, None)
  return value if isinstance(value, str) else None


@dataclasses.dataclass(frozen=True)
class PeerView:
  """The agent's settings, and the session's events as they concern its peer.

  Events are read from the end and only as far as is needed, so that the cost
  of a turn depends on what is new, and not on the length of the session.
  """

  ctx: InvocationContext
  name: str
  is_task: bool
  """Whether the agent runs in `task` mode."""
  is_relayed: Callable[[Event], bool]
  """The agent's `_is_relayed_peer_event`, which a subclass can override."""
  is_remote_response: Callable[[Event], bool]
  """The agent's `_is_remote_response`, which a subclass can override."""
  resends_history: bool
  """Whether a peer that keeps no context is sent the whole history."""
  forwards_session_id: bool
  """Whether the agent names the peer's context after the session."""
  parent: BaseAgent | None
  sends_current_turn: bool
  """Whether the agent has `include_contents='none'`."""
  siblings: SiblingResponseFilter | None
  """What picks out the answers of other branches, if the agent reads them."""

  @functools.cached_property
  def stored_events(self) -> list[Event]:
    return self.ctx.session.events

  @functools.cached_property
  def scope(self) -> str | None:
    """The id of the call that delegated the task in which the agent runs."""
    return text_attribute(self.ctx, "isolation_scope")

  @functools.cached_property
  def branch(self) -> str | None:
    return text_attribute(self.ctx, "branch")

  @functools.cached_property
  def node_path(self) -> str | None:
    return text_attribute(self.ctx, "node_path")

  @functools.cached_property
  def invocation_id(self) -> str | None:
    return text_attribute(self.ctx, "invocation_id")

  def newest_first(self) -> Iterator[Event]:
    """Yields the events that no rewind has undone."""
    for count, event in enumerate(reversed(self.stored_events)):
      if event.actions.rewind_before_invocation_id:
        yield from self._active_newest_first[count:]
        return
      yield event

  @functools.cached_property
  def _active_newest_first(self) -> list[Event]:
    return get_active_events(self.stored_events)[::-1]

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

  def sees(self, event: Event) -> bool:
    """Whether a local agent in the peer's place would see the event."""
    return self.sees_branch_of(event) and _is_event_in_scope(
        event, self.scope, self.node_path
    )

  def sees_branch_of(self, event: Event) -> bool:
    if self.branch:
      return _is_event_belongs_to_branch(self.branch, event)
    # Only `name@id` can be a tool's branch, and collecting the ids is costly.
    return "@" not in (event.branch or "") or not _is_tool_sub_branch_event(
        None, event, self.name, self._call_ids
    )

  @functools.cached_property
  def _call_ids(self) -> set[str]:
    return _collect_function_call_ids(list(self.newest_first()))

  def has_answered(self) -> bool:
    """Whether the last exchange ended in neither a pause nor an error."""
    for event in self.newest_first():
      if event.author == self.name and self.sees(event):
        is_open = event.long_running_tool_ids or StoredReply(event).is_paused
        return self.is_reply(event) and not (is_open or event.error_code)
    return False
