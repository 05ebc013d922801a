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

"""Finds a peer's answer among all that it has said, and makes one event of it.

An artifact arrives in chunks, and whether it is the answer is only known when
the task ends. So artifacts are held back, and each is emitted once and whole.
"""

from __future__ import annotations

from collections.abc import Collection
import copy
import itertools

from a2a.types import Message
from a2a.types import Part
from a2a.types import Task
from a2a.types import TaskArtifactUpdateEvent
from google.genai import types

from ... import _compat
from ....events.event import Event
from .._parts import parts_of
from .._parts import text_of
from ._items import has_content
from ._items import has_tool_use
from ._items import is_adk_event
from ._items import Item
from ._items import merged
from ._items import status_parts
from ._items import with_parts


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
      self.fields = merged(self.fields, event)
    if not chunk.append:
      self.artifacts[artifact_id] = []
    parts = self.artifacts.setdefault(artifact_id, [])
    if parts and new and _continues(parts[-1][-1], new[0]):
      parts[-1].append(new.pop(0))
    parts += ([part] for part in new)

  def absorb(self, later: _Draft) -> None:
    self.fields = merged(self.fields, later.fields)
    self.artifacts |= later.artifacts

  def to_event(self, thought_ids: Collection[str] = ()) -> Event:
    """Returns the event, with the artifacts that hold text first.

    Many programs take `parts[0].text` for the answer.
    """
    artifacts = []
    for artifact_id, chunks in self.artifacts.items():
      parts = [part for part in map(_joined, chunks) if part.text != ""]
      is_thought = artifact_id in thought_ids
      artifacts.append(_as_thoughts(parts) if is_thought else parts)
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


class Progress:
  """The latest statuses of a task, in case it completes with no other answer."""

  def __init__(self) -> None:
    self._last: Event | None = None
    self._texts: list[str] = []

  def add(self, task: Task, event: Event) -> None:
    """Takes note of the event that the task's status was converted to."""
    parts = [] if has_tool_use(event) else spoken_parts(task, event)
    self._last = with_parts(event, parts) if parts else None
    if parts and all(part.text is not None for part in parts):
      self._texts.append("".join(part.text or "" for part in parts))
    else:
      self._texts = []

  def forget(self) -> None:
    self._last, self._texts = None, []

  def as_answer(self) -> Event | None:
    """Returns the statuses joined if they are tokens, or else the last one."""
    if not (answer := self._last):
      return None
    if _are_tokens(self._texts):
      answer = with_parts(answer, [types.Part(text="".join(self._texts))])
    answer.id = Event.new_id()
    return answer


def spoken_parts(task: Task, event: Event) -> list[types.Part]:
  """Returns the parts of a status that the peer did not mean as thoughts.

  Upstream's handler marks all the parts of a `working` status as thoughts.
  """
  thoughts = {
      _compat.part_text(part)
      for part in status_parts(task)
      if _compat.is_text_part(part) and _is_thought(part)
  }
  return [
      part.model_copy(update={"thought": None})
      for part in parts_of(event)
      if part.thought and part.text not in thoughts
  ]


def joined_history(task: Task) -> Task:
  """Returns the task with its last messages joined, if they are its answer.

  In a unary reply, the statuses that a stream would have held are the history.
  """
  has_answer = task.artifacts or status_parts(task)
  if has_answer or task.status.state != _compat.TS_COMPLETED:
    return task
  last = itertools.takewhile(_is_spoken_text, reversed(task.history or []))
  texts = ["".join(map(_compat.part_text, m.parts)) for m in last][::-1]
  if not _are_tokens(texts):
    return task
  joined = copy.deepcopy(task)
  parts = joined.history[-1].parts
  del parts[:]
  parts.append(_compat.make_text_part("".join(texts)))
  return joined


def _is_thought(part: Part) -> bool:
  return bool(_compat.part_metadata(part).get("adk_thought"))


def _is_spoken_text(message: Message) -> bool:
  return message.role == _compat.ROLE_AGENT and all(
      _compat.is_text_part(p) and not _is_thought(p) for p in message.parts
  )


def _are_tokens(texts: list[str]) -> bool:
  """Whether the texts are pieces of one answer, and not separate reports.

  Pieces have a space where two of them meet. Reports have none, or repeat one
  another: each is the text so far, or the last is the whole text again.
  """
  pairs = list(itertools.pairwise(text for text in texts if text))
  if not any(" " in (a[-1], b[0]) for a, b in pairs):
    return False
  repeats = sum(bool(a.strip()) and b.startswith(a.rstrip()) for a, b in pairs)
  so_far = "".join(texts[:-1]).strip()
  return repeats * 2 < len(pairs) and not texts[-1].lstrip().startswith(so_far)


def choose_answer(
    item: Item, event: Event | None, artifacts: Artifacts, progress: Progress
) -> tuple[list[Event], Event | None]:
  """Returns the events that go before the answer, and the answer.

  An artifact wins over the text of the completion, which is then a closing
  remark. That text wins over the task's progress.

  Args:
    item: The item that completed the task.
    event: What the handlers and interceptors made of that item.
    artifacts: The artifacts that are held back. They are all taken.
    progress: The task's latest statuses.
  """
  if has_tool_use(event):
    return artifacts.pop_all(), event
  answer = artifacts.pop_answer()
  if not parts_of(answer) and (last_status := progress.as_answer()):
    answer = None if parts_of(event) else last_status
  if not answer or not event:
    return artifacts.pop_all(), answer or event

  said, remark = parts_of(answer), parts_of(event)
  if _is_only_text(said + remark) and text_of(event) == text_of(answer):
    said = remark or said  # The completion only repeats the artifacts.
  elif remark and remark != said:
    if not has_content(item.parts) and any(p.text != "" for p in remark):
      # The application wrote this content, perhaps to redact the artifacts.
      replaced = with_parts(answer, _as_thoughts(said))
      return [*artifacts.pop_all(thoughts=True), replaced], event
    if text_of(answer):
      # The remark goes first, as callers take the last content for the result.
      return [*artifacts.pop_all(), with_parts(event, remark)], answer
    said = remark + said
  return artifacts.pop_all(), with_parts(merged(answer, event), said)


def _is_only_text(parts: list[types.Part]) -> bool:
  return all(part.text and not part.thought for part in parts)


def _as_thoughts(parts: list[types.Part]) -> list[types.Part]:
  """Marks parts as thoughts, so they are kept but never taken for an answer."""
  return [part.model_copy(update={"thought": True}) for part in parts]
