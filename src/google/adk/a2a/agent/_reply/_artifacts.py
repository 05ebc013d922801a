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

"""Holds a peer's artifacts back, so that each is emitted once and whole.

An artifact arrives in chunks, and whether it is the answer is only known when
the task ends.
"""

from __future__ import annotations

from collections.abc import Collection

from a2a.types import TaskArtifactUpdateEvent
from google.genai import types

from ....events.event import Event
from .._parts import parts_of
from .._parts import text_of
from ._events import as_thoughts
from ._events import has_tool_use
from ._events import take_fields
from ._events import with_parts
from ._items import is_adk_event


class _Draft:
  """The artifacts that are to become one event."""

  def __init__(self, first: Event, event_id: str):
    self.fields = first.model_copy(update={"id": event_id})
    # For each artifact, the chunks of each of its parts.
    self.artifacts: dict[str, list[list[types.Part]]] = {}
    self.unfinished: set[str] = set()

  def add(self, chunk: TaskArtifactUpdateEvent, event: Event | None) -> None:
    artifact_id, new = chunk.artifact.artifact_id, list(parts_of(event))
    if chunk.last_chunk:
      self.unfinished.discard(artifact_id)
    else:
      self.unfinished.add(artifact_id)
    if event:
      take_fields(self.fields, event)
    if not chunk.append:
      self.artifacts[artifact_id] = []
    parts = self.artifacts.setdefault(artifact_id, [])
    if parts and new and _continues(parts[-1][-1], new[0]):
      parts[-1].append(new.pop(0))
    parts += ([part] for part in new)

  def absorb(self, later: _Draft) -> None:
    take_fields(self.fields, later.fields)
    self.artifacts |= later.artifacts

  def to_event(self, thought_ids: Collection[str] = ()) -> Event:
    """Returns the event, with the artifacts that hold text first.

    Many programs take `parts[0].text` for the answer.
    """
    artifacts = []
    for artifact_id, chunks in self.artifacts.items():
      parts = [part for part in map(_joined, chunks) if part.text != ""]
      is_thought = artifact_id in thought_ids
      artifacts.append(as_thoughts(parts) if is_thought else parts)
    artifacts.sort(key=lambda parts: not any(part.text for part in parts))
    return with_parts(self.fields, [p for parts in artifacts for p in parts])


class Artifacts:
  """The artifacts of one reply that have not been emitted yet."""

  def __init__(self) -> None:
    # An ADK peer's events stay apart. Any other peer's artifacts share a key.
    self._drafts: dict[str, _Draft] = {}
    # An artifact's id can come again in one invocation, and an event's cannot.
    self.next_event_id = Event.new_id()

  def pop_earlier_steps(
      self, chunk: TaskArtifactUpdateEvent, event: Event | None
  ) -> list[Event]:
    """Returns the finished artifacts that this chunk shows to be no answer.

    That is the case when a tool is used, or when an ADK peer says more.
    """
    key, is_tool_use = _key(chunk), is_whole_tool_use(chunk, event)
    if not is_tool_use and not (key and text_of(event)):
      return []
    return [
        self._drafts.pop(other).to_event()
        for other, draft in list(self._drafts.items())
        if (is_tool_use or other != key) and not draft.unfinished
    ]

  def replaces(self, chunk: TaskArtifactUpdateEvent) -> bool:
    """Whether the chunk takes the place of chunks that came before it."""
    draft = None if chunk.append else self._drafts.get(_key(chunk))
    return draft is not None and chunk.artifact.artifact_id in draft.artifacts

  def add(self, chunk: TaskArtifactUpdateEvent, event: Event | None) -> None:
    if event and _key(chunk) not in self._drafts:
      self._drafts[_key(chunk)] = _Draft(event, self.next_event_id)
      self.next_event_id = Event.new_id()
    if draft := self._drafts.get(_key(chunk)):
      draft.add(chunk, event)

  def event_id(self, chunk: TaskArtifactUpdateEvent) -> str:
    """Returns the id of the event that an added chunk will be part of."""
    return self._drafts[_key(chunk)].fields.id

  def pop(self, chunk: TaskArtifactUpdateEvent) -> Event:
    """Returns the event that an added chunk is part of."""
    return self._drafts.pop(_key(chunk)).to_event()

  def pop_answer(self) -> Event | None:
    """Returns the last text, with any files and thoughts that came after it."""
    while self._drafts:
      _, draft = self._drafts.popitem()
      event = draft.to_event()
      if text_of(event) or not self._drafts:
        return event
      next(reversed(self._drafts.values())).absorb(draft)
    return None

  def pop_all(self, *, thoughts: bool = False) -> list[Event]:
    """Returns all that is held, optionally as thoughts."""
    drafts, self._drafts = self._drafts.values(), {}
    return [d.to_event(d.artifacts if thoughts else ()) for d in drafts]

  def pop_fragments(self) -> list[Event]:
    """Returns all that is held, with the unfinished artifacts as thoughts."""
    drafts, self._drafts = self._drafts.values(), {}
    return [draft.to_event(draft.unfinished) for draft in drafts]


def is_whole_tool_use(
    chunk: TaskArtifactUpdateEvent, event: Event | None
) -> bool:
  """Whether the chunk is a complete call or result, which is never held."""
  return bool(chunk.last_chunk) and not chunk.append and has_tool_use(event)


def _key(chunk: TaskArtifactUpdateEvent) -> str:
  return chunk.artifact.artifact_id if is_adk_event(chunk.artifact) else ""


def _continues(last: types.Part, new: types.Part) -> bool:
  are_texts = last.text is not None and new.text is not None
  return are_texts and bool(last.thought) == bool(new.thought)


def _joined(chunks: list[types.Part]) -> types.Part:
  if len(chunks) == 1:
    return chunks[0]
  text = "".join(chunk.text or "" for chunk in chunks)
  return chunks[0].model_copy(update={"text": text})
