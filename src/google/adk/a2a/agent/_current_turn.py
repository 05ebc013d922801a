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

"""Limits what a peer is sent as `include_contents='none'` limits an LlmAgent."""

from __future__ import annotations

from google.genai import types

from ...events._node_path_builder import NodePathBuilder
from ...events.event import Event
from ...flows.llm_flows.context._contents import _is_direct_transfer
from ._peer_view import is_pause
from ._peer_view import PeerView
from ._records import parts_of
from ._records import Record
from ._unsent import find_last_reply


def starts_afresh(view: PeerView) -> bool:
  """Whether the request leaves the peer's last context behind.

  A task keeps its own turns, and a paused peer needs its context to go on.
  """
  agent = view.agent
  if agent.include_contents != "none" or agent.mode:
    return False
  return not is_pause(find_last_reply(view))


def current_turn(
    records: list[Record], node_input: Event, view: PeerView
) -> list[Record]:
  """Returns a workflow node's input alone, or else the current turn.

  A turn starts with the last message of the user or of another agent. A
  transfer starts none, and a result that the user posts goes with its call.
  """
  # A sub-agent runs as a node too, but has the turn of a chat agent.
  path = None if view.agent.parent_agent else view.place.node_path
  if parts_of(node_input) and (path or node_input.author != "user"):
    return [_plain(part, node_input) for part in parts_of(node_input)]
  if path:
    # Without an input, a node still reads nothing that another has said.
    own_path = NodePathBuilder.from_string(path)
    records = [
        r
        for r in records
        if own_path.includes_node_path(r.event.node_info.path)
    ]

  start, is_found, needed_calls = len(records), False, set()
  for record in reversed(records):
    event = record.event
    if is_found and event is not records[start].event:
      break
    start -= 1
    needed_calls.discard(event.id)
    if event.author == "user" and record.call_event:
      needed_calls.add(record.call_event.id)
    is_found = is_found or not (
        needed_calls
        or event.author == view.agent.name
        or _is_direct_transfer(event)
    )
  request = [r for r in records[:start] if view.opens_scope(r.event)]
  return request + records[start:]


def _plain(part: types.Part, event: Event) -> Record:
  """A call or a response has no plain form in a message."""
  is_data = part.function_call or part.function_response
  return Record(part, event, quoted_from="workflow_input" if is_data else None)
