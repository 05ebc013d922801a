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

"""Decides once for each send whether it resumes the peer."""

from __future__ import annotations

from collections.abc import Callable
import dataclasses
from typing import Any

from ....agents.invocation_context import InvocationContext
from ._peer_view import PeerView
from ._resume import find_resume
from ._resume import Resume

_KEY = "_remote_a2a_plan"


@dataclasses.dataclass(frozen=True)
class Plan:
  """What the next message to a peer is made from."""

  view: PeerView
  resume: Resume | None
  """The answers to send, or None if the message carries the history."""
  event_count: int


def private_metadata(ctx: InvocationContext) -> dict[str, Any]:
  """Returns the invocation's unstored data, which a hand-made context lacks."""
  metadata = getattr(ctx, "_private_metadata", None)
  return metadata if isinstance(metadata, dict) else {}


def plan_for(
    ctx: InvocationContext,
    name: str,
    make_view: Callable[[InvocationContext], PeerView],
) -> Plan:
  """Returns the plan of the send that is being prepared.

  A subclass can override each step of a send, so the plan cannot be passed from
  one step to the next as an argument. It is kept on the context instead, and is
  made anew for a step that is given another context or other events.
  """
  metadata, events = private_metadata(ctx), ctx.session.events
  plan: Plan | None = metadata.get(_KEY)
  if not (
      plan
      and plan.view.ctx is ctx
      and plan.view.name == name
      and plan.view.stored_events is events
      and plan.event_count == len(events)
  ):
    view = make_view(ctx)
    plan = metadata[_KEY] = Plan(view, find_resume(view), len(events))
  return plan
