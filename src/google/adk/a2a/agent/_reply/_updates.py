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

"""Turns the response of a peer into items, whether it is streamed or unary.

A unary reply is a whole task, and a stream can hold one too. Converted in one
go, such a task mixes events that mean different things, and repeats artifacts
that were read before. So it is taken apart into the updates of a stream.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator
import copy
from typing import Any

from a2a.client import Client
from a2a.types import Artifact
from a2a.types import Task
from a2a.types import TaskArtifactUpdateEvent

from ... import _compat
from ....events.event import Event
from ...converters.to_adk_event import _extract_event_actions
from .._other_adks import events_in
from .._other_adks import holds_events
from .._reply_limit import limited
from .._reply_limit import ReplyLimitError
from .._stored_reply import StoredReply
from ._answer import joined_history
from ._items import empty_files
from ._items import FAILED_STATES
from ._items import is_adk_event
from ._items import Item
from ._items import PAUSED_STATES
from ._items import Response
from ._items import said_in_reply
from ._items import status_parts
from ._items import while_working
from ._pauses import calls_in_history

# Artifacts in the form in which they are stored, by their ids.
_Known = dict[str, dict[str, Any]]


class Stream:
  """The raw items of one reply. It ends where the client's stream raises."""

  def __init__(self, raw_items: AsyncGenerator[Any, None]):
    self._raw_items = raw_items
    self._deadline: float | None = None
    self._waiting: asyncio.Timeout | None = None
    self.has_begun = False
    self.is_closed = False
    self.was_left = False
    """Whether the deadline passed while the stream was still open."""
    self.error: Exception | None = None

  def limit_to(self, max_bytes: int, client: Client) -> None:
    """Makes the stream raise `ReplyLimitError` if the reply passes a limit."""
    self._raw_items = limited(self._raw_items, client, max_bytes)

  def leave_in(self, seconds: float | None) -> None:
    """Stops waiting for items after that time, or with None, waits on."""
    now = asyncio.get_running_loop().time()
    self._deadline = None if seconds is None else now + seconds
    if self._waiting and not self._waiting.expired():
      self._waiting.reschedule(self._deadline)

  def __aiter__(self) -> Stream:
    return self

  async def __anext__(self) -> Any:
    waiting = asyncio.timeout_at(self._deadline)
    try:
      async with waiting as self._waiting:
        raw_item = await anext(self._raw_items)
    except (StopAsyncIteration, ReplyLimitError):
      raise
    except Exception as e:  # pylint: disable=broad-except
      self.was_left = waiting.expired()
      self.error = None if self.was_left else e
      raise StopAsyncIteration from e
    finally:
      self._waiting = None
    self.has_begun = True
    return raw_item

  async def aclose(self) -> None:
    self.is_closed = True
    await self._raw_items.aclose()


class RunningTask:
  """Does what `_compat.make_stream_normalizer` does, with fewer copies.

  That function copies the whole task for each update, so a long stream takes
  quadratic time. A copy is only needed if the application's code can keep it.

  Unlike the SDK, it creates an artifact whose first chunk is marked `append`,
  as those of adk-js are.
  """

  def __init__(self, *, copies: bool):
    self._copies = copies
    self._task: Any = None
    self._positions: dict[str, int] = {}

  def apply(self, raw_item: Any) -> Response:
    """Returns the item as handlers get it, with the task as it now is."""
    if not _compat.IS_A2A_V1:
      # The 0.3 client has applied the update already, unless it has skipped it.
      item = Item.of(raw_item)
      if item.task and item.chunk and item.chunk.append:
        artifacts, new = item.task.artifacts, item.chunk.artifact
        if all(a.artifact_id != new.artifact_id for a in artifacts):
          artifacts.append(copy.deepcopy(new))
      return item.response
    kind, payload = _compat.stream_item_kind(raw_item)
    if kind == "message":
      message: Response = payload
      return message
    if kind == "task":
      self._replace_task(payload)
      return payload, None
    if self._task is None:
      self._task = Task(id=payload.task_id, context_id=payload.context_id)
    if kind == "artifact_update":
      self._add_chunk(payload)
    else:
      self._set_status(payload)
    return (copy.deepcopy(self._task) if self._copies else self._task), payload

  def _replace_task(self, task: Any) -> None:
    """Takes over a whole task, and keeps the artifacts that it lacks."""
    earlier = self._task.artifacts if self._task else ()
    self._task = copy.deepcopy(task)
    ids = {artifact.artifact_id for artifact in task.artifacts}
    self._task.artifacts.extend(a for a in earlier if a.artifact_id not in ids)
    self._positions = {
        a.artifact_id: n for n, a in enumerate(self._task.artifacts)
    }

  def _add_chunk(self, update: Any) -> None:
    if not update.HasField("artifact"):
      return
    artifacts, new = self._task.artifacts, update.artifact
    position = self._positions.setdefault(new.artifact_id, len(artifacts))
    if position == len(artifacts):
      artifacts.append(new)
    elif update.append:
      artifacts[position].parts.extend(new.parts)
      for key, value in new.metadata.fields.items():
        artifacts[position].metadata.fields[key].CopyFrom(value)
    else:
      artifacts[position].CopyFrom(new)

  def _set_status(self, update: Any) -> None:
    if update.HasField("status"):
      if update.status.HasField("message"):
        self._task.history.append(update.status.message)
      self._task.status.CopyFrom(update.status)
    if update.HasField("metadata"):
      self._task.metadata.MergeFrom(update.metadata)


def stored_artifacts(events: list[Event], task_id: str | None) -> _Known:
  """Returns the artifacts that earlier replies brought of a resumed task."""
  known: _Known = {}
  for event in reversed(events) if task_id else ():
    reply = StoredReply(event)
    if reply.task_id == task_id and reply.response:
      known = _artifacts_in(reply.response) | known
      if not reply.request.get("taskId"):
        break  # This request began the task.
  return known


class TaskSplitter:
  """Turns the responses of one reply into the items to convert."""

  def __init__(self, known: _Known, *, is_resumed: bool, keeps_whole: bool):
    """Initializes the splitter.

    Args:
      known: The artifacts that earlier replies have brought.
      is_resumed: Whether the request continues a task.
      keeps_whole: Whether the application converts whole tasks itself.
    """
    self._known = known
    self._expects_opening = is_resumed
    self._keeps_whole = keeps_whole
    self._opening: Item | None = None
    self._last_task: Task | None = None
    self._last_status: Any = None
    self._has_ended = False

  def split(self, response: Response) -> list[Item]:
    """Returns the items for the next response."""
    item = Item.of(response)
    is_opening, self._expects_opening = self._expects_opening, False
    if is_opening and item.task and not item.update:
      if item.state in PAUSED_STATES or not item.is_ending:
        # The 0.3 client goes on to change the task in place.
        self._opening = Item.of((copy.deepcopy(item.task), None))
        return []
    return self.rest(is_cut_short=True) + self._items_for(item)

  def rest(self, *, is_cut_short: bool) -> list[Item]:
    """Returns the items of the task that opened a resumed reply, if it is held.

    A stream can open with the task as it was before the resume. So its status
    only counts if the reply ends with it, as a unary reply does.
    """
    opening, self._opening = self._opening, None
    if not opening or not opening.task:
      return []
    if not is_cut_short:
      return self._items_for(opening)
    self._last_task = opening.task
    return self._new_artifacts(opening.task, opening.is_ending)

  def _items_for(self, item: Item) -> list[Item]:
    if not (task := item.task):
      return [item]
    items = [item] if item.update else self._split_task(item, task)
    self._last_task = task
    if not item.chunk:
      self._last_status, self._has_ended = task.status, item.is_ending
    return items

  def _split_task(self, item: Item, task: Task) -> list[Item]:
    if self._keeps_whole and not self._has_ended:
      return [item]
    if self._last_task:
      self._known |= _artifacts_in(_compat.a2a_to_dict(self._last_task))
    is_repeat = self._last_status == task.status
    items = [] if self._last_task else _items_in_history(task)
    if not is_repeat and not self._has_ended and self._is_plain(task):
      return [*items, Item((joined_history(task), None), task)]
    items += self._new_artifacts(task, item.is_ending)
    if not is_repeat:
      status = _compat.make_task_status_update_event(
          task.id, task.context_id, task.status
      )
      items.append(Item((task, status), task, status, is_derived=True))
    return items

  def _is_plain(self, task: Task) -> bool:
    """Whether upstream's converters make the right event of the whole task."""
    if not task.artifacts:
      # They fall back on the peer's last message, whatever it replied to.
      roles = [message.role for message in task.history or ()]
      is_stale = _compat.ROLE_AGENT in roles and roles[-1] != _compat.ROLE_AGENT
      return not is_stale or bool(status_parts(task))
    texts = [any(map(_compat.is_text_part, a.parts)) for a in task.artifacts]
    cited = [
        _compat.metadata_get(a.metadata, "adk_citation_metadata")
        for a in task.artifacts
    ]
    return (
        task.status.state == _compat.TS_COMPLETED
        and not any(cited[1:])
        and not status_parts(task)
        and not any(a.artifact_id in self._known for a in task.artifacts)
        and not any(map(is_adk_event, task.artifacts))
        and not any(map(holds_events, task.artifacts))
        and texts == sorted(texts, reverse=True)
    )

  def _new_artifacts(self, task: Task, are_finished: bool) -> list[Item]:
    items = []
    for artifact in task.artifacts or ():
      pieces = [] if self._is_known(artifact) else events_in(artifact)
      for position, piece in enumerate(pieces):
        update = TaskArtifactUpdateEvent(
            task_id=task.id,
            context_id=task.context_id,
            artifact=piece,
            append=position > 0 or None,
            last_chunk=are_finished,
        )
        # An interceptor gets the whole task, because it may go by its state.
        source = while_working(
            task, metadata=task.metadata, artifacts=[update.artifact]
        )
        items.append(Item((task, update), source, update, is_derived=True))
    return items

  def _is_known(self, artifact: Artifact) -> bool:
    if not (old := self._known.get(artifact.artifact_id, {}).get("parts")):
      return False
    new = _compat.a2a_to_dict(artifact)
    if old != new.get("parts"):
      # Only the event that closes a reply stores the bytes of its files.
      empty_files(new)
    return bool(old == new.get("parts"))


def _items_in_history(task: Task) -> list[Item]:
  """Returns the statuses that a unary reply must not lose in its history.

  ADK's new executor sends an escalation without content as such a status.
  """
  if task.status.state in FAILED_STATES:
    return []
  messages = [
      message
      for message in said_in_reply(task)
      if not message.parts and _extract_event_actions(message.metadata).escalate
  ]
  messages += calls_in_history(task)
  items = []
  for message in messages:
    status = _compat.make_task_status(_compat.TS_WORKING, message=message)
    update = _compat.make_task_status_update_event(
        task.id, task.context_id, status, final=False
    )
    source = while_working(task, metadata=task.metadata)
    items.append(Item((task, update), source, update, is_derived=True))
  return items


def _artifacts_in(task: dict[str, Any]) -> _Known:
  return {a.get("artifactId"): a for a in task.get("artifacts", ())}
