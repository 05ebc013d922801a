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

"""Makes up for rewinds, which A2A cannot apply to a remote context.

A context that a rewound turn may have reached is left for a new one.
"""

from __future__ import annotations

from collections.abc import Iterator
import contextlib
import itertools
from typing import Any
import uuid

from google.genai import types

from ... import _compat
from ....agents.loop_agent import LoopAgent
from ....agents.parallel_agent import ParallelAgent
from ....agents.sequential_agent import SequentialAgent
from ....events._abort_events import is_abort_event
from ....events._rewind_events import get_active_events
from ....events.event import Event
from .._parts import parts_of
from .._stored_reply import StoredReply
from ._view import PeerView
from ._view import with_parts


def holds_rewound_turn(
    view: PeerView, context_id: str | None, since: Event
) -> bool:
  """Whether a turn that was rewound after `since` may have reached a context."""
  turns = _rewound_turns(view, since) if context_id else ()
  return any(_may_have_reached(turn, context_id, view) for turn in turns)


def context_of(reply: Event, view: PeerView) -> str | None:
  """Returns the id of the remote context that this reply came from.

  If the caller chose the id, the peer may omit it, so the request is checked
  too.
  """
  stored = StoredReply(reply)
  chosen = stored.request.get("contextId") if view.forwards_session_id else None
  return stored.context_id or chosen


def successor_of(context_id: str, view: PeerView) -> str:
  """Returns the id to use in place of one that is derived from the session.

  Each rewound turn that reached the context changes the id. The new id depends
  only on the session, so every later run arrives at the same one, unless
  `num_recent_events` leaves the rewound turn out.
  """
  for turn in _rewound_turns(view, None):
    if _may_have_reached(turn, context_id, view):
      name = f"{context_id}/{turn[0].invocation_id}"
      context_id = str(uuid.uuid5(uuid.NAMESPACE_URL, name))
  return context_id


def has_task_moved_on(view: PeerView, pause: Event) -> bool:
  """Whether the paused task replied to a turn that was then rewound."""
  task_id = StoredReply(pause).task_id
  return any(
      view.is_reply(event) and StoredReply(event).task_id == task_id
      for event in rewound_since(view, pause)
  )


def with_own_tool_use(history: list[Event], view: PeerView) -> list[Event]:
  """Returns the history with the peer's calls and results in its replies.

  A new context needs them to know what its tools returned. A streamed reply
  stores them as thoughts, and a unary reply only inside its task. Those from a
  branch inside the peer are left out, as every agent in it reads the history.
  """
  if not view.has_run:
    return history
  result, known = list(history), set()
  replies = {
      n: StoredReply(e) for n, e in enumerate(history) if view.is_reply(e)
  }
  private_ids = {id_ for r in replies.values() for id_ in _ids_on_branches(r)}
  for position, stored in reversed(replies.items()):
    event, parts = history[position], []
    for part in (*_tool_use_in_task(stored), *parts_of(event)):
      if not (item := part.function_call or part.function_response):
        parts.append(part)
      elif (key := (stored.task_id, repr(item))) not in known:
        known.add(key)
        if item.id not in private_ids and not _has_branched(stored):
          parts.append(_with_whole_numbers(part))
    result[position] = with_parts(event, parts)
  return result


def _has_branched(reply: StoredReply) -> bool:
  """Whether the legacy executor has named a branch in the task so far."""
  return "adk_branch" in reply.response.get("metadata", ())


def _ids_on_branches(reply: StoredReply) -> Iterator[str | None]:
  """Yields the ids of the calls that the new executor has sent from a branch."""
  for artifact in reply.response.get("artifacts", ()):
    if "adk_branch" in artifact.get("metadata", ()):
      for part in artifact.get("parts", ()):
        if "adk_type" in part.get("metadata", ()):
          yield part.get("data", {}).get("id")


def _with_whole_numbers(part: types.Part) -> types.Part:
  """Returns a call or a result without the `.0` that A2A 1.x gives to numbers."""

  def restored(value: Any) -> Any:
    if isinstance(value, dict):
      return {key: restored(item) for key, item in value.items()}
    if isinstance(value, list):
      return [restored(item) for item in value]
    is_whole = isinstance(value, float) and value.is_integer()
    return int(value) if is_whole and _compat.IS_A2A_V1 else value

  fields = part.model_dump(exclude_none=True, exclude={"thought"})
  return types.Part.model_validate(restored(fields))


def rewound_since(view: PeerView, since: Event | None) -> list[Event]:
  """Returns the rewound events that follow `since`, oldest first."""
  stored = reversed(view.ctx.session.events)
  events = list(itertools.takewhile(lambda e: e is not since, stored))[::-1]
  active = {event.id for event in get_active_events(events)}
  return [event for event in events if event.id not in active]


def _rewound_turns(view: PeerView, since: Event | None) -> list[list[Event]]:
  rewound = rewound_since(view, since)
  turns = itertools.groupby(rewound, lambda event: event.invocation_id)
  return [list(turn) for _, turn in turns]


def _may_have_reached(
    turn: list[Event], context_id: str | None, view: PeerView
) -> bool:
  own = [StoredReply(event) for event in turn if event.author == view.name]
  # A request that failed may have reached its context all the same.
  ids = {stored.request.get("contextId") for stored in own}
  ids |= {stored.context_id for stored in own}
  ids |= {stored.delivery.get("context") for stored in own}
  return context_id in ids or (not any(ids) and _was_cut_short(turn, view))


def _was_cut_short(turn: list[Event], view: PeerView) -> bool:
  """Whether a request that left no event may have been in flight at the end."""
  said = [event for event in turn if parts_of(event) or is_abort_event(event)]
  if not said:
    return False
  last = said[-1]
  if last.author == "user" or is_abort_event(last):
    return True
  # An LlmAgent runs a sub-agent only after a call, which is no final response.
  if not last.is_final_response() or last.actions.transfer_to_agent:
    return True
  return isinstance(view.parent, (LoopAgent, ParallelAgent, SequentialAgent))


def _tool_use_in_task(stored: StoredReply) -> Iterator[types.Part]:
  for message in stored.response.get("history", ()):
    if message.get("role") in ("agent", "ROLE_AGENT"):
      for part in message.get("parts", ()):
        kind = part.get("metadata", {}).get("adk_type")
        if kind in ("function_call", "function_response"):
          # A part that does not parse was logged when the reply was read.
          with contextlib.suppress(ValueError):
            yield types.Part.model_validate({kind: part.get("data")})
