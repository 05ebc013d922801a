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
import re

from a2a.types import Artifact
from a2a.types import Message
from a2a.types import Part
from a2a.types import Task
from a2a.types import TaskArtifactUpdateEvent
from google.genai import types

from .. import _other_adks
from ... import _compat
from ....events.event import Event
from .._parts import is_tool_use
from .._parts import parts_of
from .._parts import text_of
from ._items import event_beside
from ._items import has_content
from ._items import has_tool_use
from ._items import is_adk_event
from ._items import Item
from ._items import merged
from ._items import status_parts
from ._items import with_parts
from ._pauses import readable

# A token that has no space: a few letters or digits, or one mark. In Chinese
# and Japanese, a word that ends in U+4E2D reports work in progress.
_SHORT_TOKEN = re.compile(r"\w{1,3}(?<!\u4e2d)|\W")
# The key of the tokens that no whole event has repeated yet.
_TOKENS = "tokens"


class _Draft:
  """The artifacts that are to become one event."""

  def __init__(self, first: Event, event_id: str):
    self.fields = first.model_copy(update={"id": event_id})
    # For each artifact, the chunks of each of its parts.
    self.artifacts: dict[str, list[list[types.Part]]] = {}
    self.unfinished: set[str] = set()
    # The chunks that have citations, by the identity of their first part.
    self.cited: dict[int, Event] = {}

  def add(self, chunk: TaskArtifactUpdateEvent, event: Event | None) -> None:
    artifact_id, new = chunk.artifact.artifact_id, list(parts_of(event))
    if chunk.last_chunk:
      self.unfinished.discard(artifact_id)
    else:
      self.unfinished.add(artifact_id)
    if event:
      self.fields = merged(self.fields, event)
    if event and event.citation_metadata and new:
      self.cited[id(new[0])] = event
    if not chunk.append and not _other_adks.is_token(chunk):
      self.artifacts[artifact_id] = []
    parts = self.artifacts.setdefault(artifact_id, [])
    if parts and new and _continues(parts[-1][-1], new[0]):
      parts[-1].append(new.pop(0))
    parts += ([part] for part in new)

  def absorb(self, later: _Draft) -> None:
    self.fields = merged(self.fields, later.fields)
    self.artifacts |= later.artifacts
    self.cited |= later.cited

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
    event = with_parts(self.fields, [p for parts in artifacts for p in parts])
    if self.cited and (citations := self._citations()):
      event.citation_metadata = types.CitationMetadata(citations=citations)
    return event

  def _citations(self) -> list[types.Citation]:
    """Returns each chunk's citations, with their places in the joined text."""
    citations: list[types.Citation] = []
    offset = 0
    for chunks in itertools.chain.from_iterable(self.artifacts.values()):
      for chunk in chunks:
        if (event := self.cited.get(id(chunk))) and event.citation_metadata:
          found = event.citation_metadata.citations or []
          citations += (_moved(c, offset, text_of(event)) for c in found)
        offset += 0 if chunk.thought else len((chunk.text or "").encode())
    return citations


class Artifacts:
  """The artifacts of one reply that have not been emitted yet."""

  def __init__(self) -> None:
    # An ADK peer's events stay apart. Any other peer's artifacts share a key.
    self._drafts: dict[str, _Draft] = {}
    # An artifact's id can come again in one invocation, and an event's cannot.
    self.next_event_id = Event.new_id()
    self._key = ""
    self._step = 0
    # The artifacts that were shown as links, in case more is appended to them.
    self._links: dict[str, list[list[types.Part]]] = {}

  def begin(self, chunk: TaskArtifactUpdateEvent) -> None:
    """Chooses the chunk's event, which the next five methods are about."""
    artifact = chunk.artifact
    self._key = artifact.artifact_id if is_adk_event(artifact) else ""
    is_token = _other_adks.is_token(chunk)
    if not is_token and _TOKENS in self._drafts and has_content(artifact.parts):
      self.next_event_id = self._drafts.pop(_TOKENS).fields.id
    if is_token or _other_adks.is_whole_event(chunk):
      self._step += 1
      for draft in self._drafts.values():
        draft.unfinished.clear()
    if is_token:
      self._key = _TOKENS
    elif not self._key and (author := _other_adks.author_of(chunk)):
      self._key = f"{self._step}/{author}/{artifact.artifact_id}"
    elif not self._key and self._step:
      self._key = str(self._step)

  @property
  def is_token(self) -> bool:
    return self._key == _TOKENS

  def pop_earlier_steps(
      self, chunk: TaskArtifactUpdateEvent, event: Event | None
  ) -> list[Event]:
    """Returns the finished artifacts that this chunk shows to be no answer.

    That is the case when a tool is used, or when an ADK peer says more.
    """
    key, is_tool_use = self._key, is_whole_tool_use(chunk, event)
    if not is_tool_use and not (key and text_of(event)):
      return []
    return [
        self._drafts.pop(other).to_event()
        for other, draft in list(self._drafts.items())
        if (is_tool_use or other != key) and not draft.unfinished
    ]

  def replaces(self, chunk: TaskArtifactUpdateEvent) -> bool:
    """Whether the chunk takes the place of chunks that came before it."""
    draft = None if chunk.append else self._drafts.get(self._key)
    return draft is not None and chunk.artifact.artifact_id in draft.artifacts

  def add(self, chunk: TaskArtifactUpdateEvent, event: Event | None) -> None:
    if event and self._key not in self._drafts:
      self._drafts[self._key] = _Draft(event, self.next_event_id)
      self.next_event_id = Event.new_id()
    if draft := self._drafts.get(self._key):
      artifact_id = chunk.artifact.artifact_id
      if artifact_id in self._links and has_content(chunk.artifact.parts):
        draft.artifacts[artifact_id] = self._links.pop(artifact_id)
      draft.add(chunk, event)

  def event_id(self) -> str:
    """Returns the id of the event that an added chunk will be part of."""
    return self._drafts[self._key].fields.id

  def pop(self) -> Event:
    """Returns the event that an added chunk is part of."""
    return self._drafts.pop(self._key).to_event()

  def pop_links(self) -> list[Event]:
    """Returns the artifacts that hold a URL, each as an event of text.

    One that is appended to later is held again, with its beginning.
    """
    events = []
    for key, draft in list(self._drafts.items()):
      for artifact_id, chunks in list(draft.artifacts.items()):
        event = event_beside(draft.fields, readable(list(map(_joined, chunks))))
        if "://" in text_of(event):
          self._links[artifact_id] = draft.artifacts.pop(artifact_id)
          events.append(event)
      if not draft.artifacts:
        del self._drafts[key]
    return events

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
  if not is_adk_event(chunk.artifact):
    return has_tool_use(event) and not _other_adks.is_token(chunk)
  return bool(chunk.last_chunk) and not chunk.append and has_tool_use(event)


def _moved(citation: types.Citation, offset: int, text: str) -> types.Citation:
  """Returns the citation of a chunk that begins at that byte of the answer.

  One that ends past its chunk's text counts from the answer's start already.
  """
  start, end = citation.start_index or 0, citation.end_index
  if not offset or end is None or end > len(text.encode()):
    return citation
  places = {"start_index": start + offset, "end_index": end + offset}
  return citation.model_copy(update=places)


def _continues(last: types.Part, new: types.Part) -> bool:
  are_texts = last.text is not None and new.text is not None
  return are_texts and bool(last.thought) == bool(new.thought)


def _joined(chunks: list[types.Part]) -> types.Part:
  if len(chunks) == 1:
    return chunks[0]
  text = "".join(chunk.text or "" for chunk in chunks)
  return chunks[0].model_copy(update={"text": text})


class Progress:
  """A task's latest statuses, in case it completes with no other answer."""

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

  Pieces have a space where two of them meet, or else are mostly very short, as
  in a number or in Japanese. Reports are neither, or repeat one another: each
  is the text so far, or the last is the whole text again.
  """
  pairs = list(itertools.pairwise(text for text in texts if text))
  if not any(" " in (a[-1], b[0]) for a, b in pairs):
    short = sum(bool(_SHORT_TOKEN.fullmatch(a)) for a, _ in pairs)
    is_sentence = " " in "".join(texts) or "".join(texts[-1:])[:1].isupper()
    if short * 2 < len(pairs) or is_sentence:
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


def with_private_tool_use(artifact: Artifact, event: Event) -> Event:
  """Marks as thoughts the calls and results that no other agent is to read.

  Those from a branch or a delegation inside the peer are private to it. One
  with a number that A2A 1.x may have rounded would give the reader a wrong id.
  """
  is_private = bool(_compat.metadata_get(artifact.metadata, "adk_branch"))
  parts = [
      _as_thoughts([part])[0]
      if is_tool_use(part) and (is_private or _is_rounded(part.model_dump()))
      else part
      for part in parts_of(event)
  ]
  return event if parts == parts_of(event) else with_parts(event, parts)


def _is_rounded(value: object) -> bool:
  if isinstance(value, (dict, list)):
    return any(
        map(_is_rounded, value.values() if isinstance(value, dict) else value)
    )
  return _compat.IS_A2A_V1 and isinstance(value, float) and abs(value) >= 2**53
