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

"""Limits what a remote peer is sent to what a local agent would see.

The rewind, branch and scope rules are those of the LLM contents processor.
"""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from ...events._rewind_events import get_active_events
from ...events.event import Event
from ...flows.llm_flows.context._contents import _is_event_belongs_to_branch
from ...flows.llm_flows.context._contents import _is_event_in_scope
from ...flows.llm_flows.context._contents import _is_tool_sub_branch_event
from ...flows.llm_flows.tools._functions import _collect_function_call_ids
from ._call_pairing import CallPairing
from ._event_utils import context_id_of
from ._event_utils import parts_of
from ._event_utils import with_parts

if TYPE_CHECKING:
  from ...agents.invocation_context import InvocationContext


def _optional_str(ctx: InvocationContext, name: str) -> str | None:
  """Reads a field that a subclass's stand-in for the context may lack."""
  value = getattr(ctx, name, None)
  return value if isinstance(value, str) else None


class PeerView:
  """The session as one run of a RemoteA2aAgent may see it.

  Only `Event` instances are judged. A stand-in for an event, which no session
  service returns, has no branch or rewind to judge it by.

  Attributes:
    events: The events that survive every rewind, on any branch and scope.
    calls: The pairing for `events`.
    scope: The isolation scope that the agent runs in.
  """

  def __init__(self, ctx: InvocationContext, peer_name: str):
    self._peer_name = peer_name
    self._branch = _optional_str(ctx, "branch")
    self._node_path = _optional_str(ctx, "node_path")
    self.scope = _optional_str(ctx, "isolation_scope")

    stored = [e for e in ctx.session.events if isinstance(e, Event)]
    self._active = get_active_events(stored)
    self._rewound: dict[int, Event] = {}
    if len(self._active) < len(stored):
      active = set(map(id, self._active))
      self._rewound = {id(e): e for e in stored if id(e) not in active}
    self.events = [e for e in ctx.session.events if id(e) not in self._rewound]
    self.calls = CallPairing(self.events)
    self._is_visible_by_branch: dict[str | None, bool] = {}

  def sees(self, event: Event) -> bool:
    """Whether a local agent in the peer's place would see the event."""
    return not isinstance(event, Event) or (
        self._sees_branch_of(event)
        and _is_event_in_scope(event, self.scope, self._node_path)
    )

  def owns(self, event: Event) -> bool:
    """Whether the event is the peer's, in a conversation that can go on."""
    return (
        event.author == self._peer_name
        and self.sees(event)
        and not self.is_abandoned(context_id_of(event))
    )

  def opens_scope(self, event: Event) -> bool:
    """Whether the event holds the call that delegated the current task."""
    return any(
        call.id == self.scope for call in event.get_function_calls()
    ) and (not isinstance(event, Event) or self._sees_branch_of(event))

  def is_abandoned(self, context_id: str | None) -> bool:
    """Whether the remote context holds a rewound turn, which A2A cannot undo."""
    return bool(context_id) and context_id in self._abandoned_context_ids

  def without_unseen_answers(self, event: Event) -> Event:
    """Returns `event` without the user's responses to calls out of sight.

    One message can answer several agents, yet has only one branch and scope.
    """
    if event.author != "user":
      return event
    parts = [
        part
        for part in parts_of(event)
        if not (call := self.calls.call_for(part)) or self.sees(call.event)
    ]
    return (
        event
        if len(parts) == len(parts_of(event))
        else with_parts(event, parts)
    )

  def _sees_branch_of(self, event: Event) -> bool:
    branch = event.branch
    if branch not in self._is_visible_by_branch:
      self._is_visible_by_branch[branch] = _is_event_belongs_to_branch(
          self._branch, event
      ) and not (
          # Only `name@id` can be a tool's, and collecting the ids is costly.
          "@" in (branch or "")
          and _is_tool_sub_branch_event(
              self._branch, event, self._peer_name, self._call_ids
          )
      )
    return self._is_visible_by_branch[branch]

  @functools.cached_property
  def _call_ids(self) -> set[str]:
    return _collect_function_call_ids(self._active)

  @functools.cached_property
  def _abandoned_context_ids(self) -> set[str | None]:
    context_ids = set()
    for event in self._rewound.values():
      if event.author == self._peer_name:
        context_ids.add(context_id_of(event))
        # A request that failed may have reached its context all the same.
        request = (event.custom_metadata or {}).get("a2a:request")
        if isinstance(request, dict):
          context_ids.add(request.get("contextId"))
    return context_ids
