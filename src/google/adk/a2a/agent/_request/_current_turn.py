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

"""Limits what a peer is sent, as `include_contents='none'` limits an LlmAgent."""

from __future__ import annotations

from google.genai import types

from . import _node_input
from ....events._node_path_builder import NodePathBuilder
from ....events.event import Event
from ....flows.llm_flows.context._contents import _is_direct_transfer
from .._parts import is_tool_use
from .._parts import parts_of
from .._stored_reply import StoredReply
from ._peer_view import PeerView
from ._records import Record
from ._unsent import find_last_reply


def check_setting(name: str, value: object, **other_settings: object) -> None:
  """Checks an `include_contents` other than the default.

  Raises:
    ValueError: If the value is unknown, or if one of the other settings is set.
      Each of those would show the peer earlier turns all the same.
  """
  if value != "none":
    raise ValueError("include_contents must be 'default' or 'none'.")
  for other, is_set in other_settings.items():
    if is_set:
      raise ValueError(
          f"RemoteA2aAgent '{name}' cannot have include_contents='none'"
          f" together with {other}, which decides what its peer reads."
      )


def starts_afresh(view: PeerView) -> bool:
  """Whether the request leaves the peer's last context behind.

  A task keeps its own turns, and a paused peer needs its context to go on.
  """
  if not view.sends_current_turn or view.is_task:
    return False
  return not StoredReply(find_last_reply(view)).is_paused


def current_turn(
    records: list[Record], node_input: Event, view: PeerView
) -> list[Record]:
  """Returns a workflow node's input alone, or else the current turn."""
  # A sub-agent runs as a node too, but has the turn of a chat agent.
  path = None if view.parent else view.node_path
  if parts_of(node_input) and (path or node_input.author != "user"):
    return [_plain(part, node_input) for part in parts_of(node_input)]
  if path:
    # Without an input, a node still reads nothing that another has said.
    includes = NodePathBuilder.from_string(path).includes_node_path
    records = [r for r in records if includes(r.event.node_info.path)]
  start = _start_of_turn(records, view)
  request = [r for r in records[:start] if view.opens_scope(r.event)]
  return request + records[start:]


def _start_of_turn(records: list[Record], view: PeerView) -> int:
  """Returns the position of the last message of the user or another agent.

  A transfer starts no turn, and a result that the user posts goes with its call.
  """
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
        needed_calls or event.author == view.name or _is_direct_transfer(event)
    )
  return start


def _plain(part: types.Part, event: Event) -> Record:
  """A call or a response is still quoted, as a message cannot hold one."""
  author = _node_input.AUTHOR if is_tool_use(part) else None
  return Record(part, event, quoted_from=author)
