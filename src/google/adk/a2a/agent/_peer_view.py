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

from collections.abc import Iterator
import functools
from typing import Any
from typing import TYPE_CHECKING

from ...events._rewind_events import get_active_events
from ...events.event import Event
from ._stand_ins import real
from ._stand_ins import real_events
from ._topology import Place

if TYPE_CHECKING:
  from ...agents.invocation_context import InvocationContext
  from ._remote_a2a_agent import RemoteA2aAgent


def metadata_of(event: Event | None, key: str) -> Any:
  """Returns what was recorded with an event under `a2a:<key>`."""
  return (event and event.custom_metadata or {}).get(f"a2a:{key}")


def is_pause(reply: Event | None) -> bool:
  """Whether the peer's task was waiting for the user after this reply."""
  task = metadata_of(reply, "response")
  state = task.get("status", {}).get("state") if isinstance(task, dict) else ""
  # `input-required` and `auth-required`, or `TASK_STATE_INPUT_REQUIRED` etc.
  return str(state).lower().endswith("required")


class PeerView:
  """Reads no further than it is asked to, so a turn costs what is new."""

  def __init__(self, ctx: InvocationContext, agent: RemoteA2aAgent):
    self.ctx = ctx
    self.agent = agent
    self.stored_events = real_events(ctx.session)
    self.scope = real(ctx, "isolation_scope", str)
    self.place = Place(self)

  def is_reply(self, event: Event) -> bool:
    """Whether the event came from the peer, in this run's conversation."""
    return self.agent._is_relayed_peer_event(event) and self.sees(event)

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

  def opens_scope(self, event: Event) -> bool:
    """Whether the event holds the call that delegated the current task."""
    return (
        self.scope not in (None, event.isolation_scope)
        and any(call.id == self.scope for call in event.get_function_calls())
        and self.place.sees_branch_of(event)
    )

  def sees(self, event: Event) -> bool:
    """Whether a local agent in the peer's place would see the event."""
    return self.place.sees(event)

  def has_answered(self) -> bool:
    """Whether the peer's last exchange ended in neither a pause nor an error."""
    for event in self.newest_first():
      if event.author == self.agent.name and self.sees(event):
        is_open = event.long_running_tool_ids or is_pause(event)
        return self.is_reply(event) and not (is_open or event.error_code)
    return False
