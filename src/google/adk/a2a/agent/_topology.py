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

"""Applies the contents processor's branch and scope rules to a remote agent."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING

from ...events.event import Event
from ...flows.llm_flows.context._contents import _is_event_belongs_to_branch
from ...flows.llm_flows.context._contents import _is_event_in_scope
from ...flows.llm_flows.context._contents import _is_tool_sub_branch_event
from ...flows.llm_flows.context._sibling_responses import SiblingResponseFilter
from ...flows.llm_flows.tools._functions import _collect_function_call_ids
from ._stand_ins import real

if TYPE_CHECKING:
  from ._peer_view import PeerView


class Place:
  """Where in the tree of agents a peer runs."""

  def __init__(self, view: PeerView):
    self._view = view
    self.branch = real(view.ctx, "branch", str)
    self.node_path = real(view.ctx, "node_path", str)
    self.siblings = SiblingResponseFilter.prepare(
        view.agent,
        branch=self.branch,
        isolation_scope=view.scope,
        events=view.stored_events,
    )

  def sees(self, event: Event) -> bool:
    """Whether a local agent in this place would see the event."""
    return self.sees_branch_of(event) and _is_event_in_scope(
        event, self._view.scope, self.node_path
    )

  def sees_branch_of(self, event: Event) -> bool:
    if self.branch:
      return _is_event_belongs_to_branch(self.branch, event)
    # Only `name@id` can be a tool's branch, and collecting the ids is costly.
    return "@" not in (event.branch or "") or not _is_tool_sub_branch_event(
        None, event, self._view.agent.name, self._call_ids
    )

  @functools.cached_property
  def _call_ids(self) -> set[str]:
    return _collect_function_call_ids(list(self._view.newest_first()))
