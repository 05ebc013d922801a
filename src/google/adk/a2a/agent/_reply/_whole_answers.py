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

"""Gathers a peer's artifacts, so that its answer is emitted once and whole.

Whether an artifact is the answer is only known when the task ends. Until then
it is held back, and shown as partial events to a run that asks for streaming.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from a2a.types import Task
from a2a.types import TaskArtifactUpdateEvent
from google.genai import types

from ... import _compat
from ....agents._streaming_mode import StreamingMode
from ....agents.run_config import RunConfig
from ....events.event import Event
from ....platform import time as platform_time
from ....utils.content_utils import extract_text_from_content
from ...converters.to_adk_event import _merge_event_actions
from ...converters.to_adk_event import _TASK_RESPONSE_BOUNDARY_STATES
from ._items import artifact_update_in
from ._items import FAILED_STATES
from ._items import has_content
from ._items import is_adk_event
from ._items import Items
from ._items import parts_of
from ._items import Response
from ._items import state_in
from ._items import status_parts
from ._items import while_working

_Emitted = Iterator[tuple[Response, Event | None]]


async def whole_answers(items: Items, run_config: RunConfig | None) -> Items:
  """Replaces the events of artifact chunks by one event for each answer."""
  reply = _Reply(
      run_config is not None and run_config.streaming_mode == StreamingMode.SSE
  )
  last = None
  async for response, event in items:
    if not isinstance(response, tuple):
      yield response, event
      continue
    last, task = response, response[0]
    if update := artifact_update_in(response):
      emitted = reply.add_chunk(task, update, event)
    elif state_in(response) in _TASK_RESPONSE_BOUNDARY_STATES:
      emitted = reply.end(response, event)
    else:
      emitted = reply.add_progress(response, event)
    for item in emitted:
      yield item
  if last and reply.answers:
    for item in reply.end(last, None):
      yield item


class _Answer:
  """The artifacts that are to become one event."""

  def __init__(self, first: Event):
    # An artifact's id can come again in one invocation, and an event's cannot.
    self.fields = first.model_copy(update={"id": Event.new_id()})
    # For each artifact, the chunks of each of its parts.
    self.parts: dict[str, list[list[types.Part]]] = {}
    self.unfinished: set[str] = set()

  def add(self, update: TaskArtifactUpdateEvent, event: Event | None) -> None:
    artifact_id, new = update.artifact.artifact_id, list(parts_of(event))
    if update.last_chunk:
      self.unfinished.discard(artifact_id)
    else:
      self.unfinished.add(artifact_id)
    if event:
      _take_fields(self.fields, event)
    if not update.append:
      self.parts[artifact_id] = []
    parts = self.parts.setdefault(artifact_id, [])
    if parts and new and _continues(parts[-1][-1], new[0]):
      parts[-1].append(new.pop(0))
    parts += ([part] for part in new)

  def absorb(self, later: _Answer) -> None:
    _take_fields(self.fields, later.fields)
    self.parts |= later.parts

  def to_event(self, *, as_thoughts: set[str] | None = None) -> Event:
    parts = [
        part.model_copy(update={"thought": True})
        if artifact_id in (as_thoughts or ())
        else part
        for artifact_id, artifact_parts in self.parts.items()
        for part in map(_joined, artifact_parts)
        if part.text != ""
    ]
    return _with_parts(self.fields, parts)


class _Reply:
  """What has been held back of one reply."""

  def __init__(self, is_streaming: bool):
    self._is_streaming = is_streaming
    self._last_progress: Event | None = None
    # A node takes one output, so one that the application set waits too.
    self._output: Any = None
    # An ADK peer's events stay apart. Any other peer's artifacts share a key.
    self.answers: dict[str, _Answer] = {}

  def add_chunk(
      self, task: Task, update: TaskArtifactUpdateEvent, event: Event | None
  ) -> _Emitted:
    artifact = update.artifact
    if has_content(artifact.parts):
      self._last_progress = None
    if event and event.output is not None:
      self._output, event.output = event.output, None
    key = artifact.artifact_id if is_adk_event(artifact) else ""
    is_tool_use = (
        update.last_chunk and not update.append and _has_tool_use(event)
    )
    if is_tool_use or (key and _text_of(event)):
      yield from self._release_finished(task, but=None if is_tool_use else key)
    if event and key not in self.answers:
      self.answers[key] = _Answer(event)
    if answer := self.answers.get(key):
      # A chunk that replaces others has been shown already, as they were.
      is_new = update.append or artifact.artifact_id not in answer.parts
      answer.add(update, event)
      if is_tool_use:
        yield (task, update), self.answers.pop(key).to_event()
      elif event and is_new and self._is_streaming:
        fields = {"id": answer.fields.id, "partial": True}
        yield (while_working(task), None), event.model_copy(update=fields)
    yield (task, update), None

  def add_progress(
      self, response: _compat.A2AClientEvent, event: Event | None
  ) -> _Emitted:
    if event and status_parts(response[0]):
      self._last_progress = _as_answer(response[0], event)
    yield response, event

  def end(
      self, response: _compat.A2AClientEvent, event: Event | None
  ) -> _Emitted:
    """Yields what was held back, then the outcome."""
    task, state = response[0], response[0].status.state
    answers, self.answers = list(self.answers.values()), {}
    answer, self._last_progress = self._last_progress, None
    if state != _compat.TS_COMPLETED or _has_tool_use(event):
      answer = None
    elif (whole := _pop_last_said(answers)) and (parts_of(whole) or not answer):
      answer = whole
    elif parts_of(event):
      answer = None
    output, self._output = self._output, None
    if event:
      output = event.output if output is None else output
      event.output = None
    if result := answer or event:
      result.output = output

    # With no event to follow, the last one has to record the task's state.
    earlier = (while_working(task), None) if event or answer else response
    # As thoughts, fragments are kept and nobody takes them for an answer.
    for other in answers:
      fragments = set(other.parts) if state in FAILED_STATES else set()
      if state not in _TASK_RESPONSE_BOUNDARY_STATES:
        fragments = other.unfinished
      yield earlier, other.to_event(as_thoughts=fragments)

    if answer and event and (remark := parts_of(event)):
      if not _text_of(answer):
        answer = _with_parts(answer, parts_of(answer) + remark)
      elif event.content != answer.content:
        # A closing remark goes first: a caller's result is the last content.
        yield (while_working(task), None), _with_parts(event, remark)
        event = None
      event = event and event.model_copy(update={"content": None})
    for outcome in (answer, event) if answer else (event,):
      yield response, outcome and _dated_now(outcome)

  def _release_finished(self, task: Task, but: str | None) -> _Emitted:
    for key, answer in list(self.answers.items()):
      if key != but and not answer.unfinished:
        yield (while_working(task), None), self.answers.pop(key).to_event()


def _pop_last_said(answers: list[_Answer]) -> Event | None:
  """Takes the last text, with any files and thoughts that came after it."""
  while answers:
    answer = answers.pop()
    event = answer.to_event()
    if _text_of(event) or not answers:
      return event
    answers[-1].absorb(answer)
  return None


def _text_of(event: Event | None) -> str:
  return extract_text_from_content(event.content) if event else ""


def _has_tool_use(event: Event | None) -> bool:
  return any(p.function_call or p.function_response for p in parts_of(event))


def _continues(last: types.Part, new: types.Part) -> bool:
  are_texts = last.text is not None and new.text is not None
  return are_texts and bool(last.thought) == bool(new.thought)


def _joined(chunks: list[types.Part]) -> types.Part:
  if len(chunks) == 1:
    return chunks[0]
  text = "".join(chunk.text or "" for chunk in chunks)
  return chunks[0].model_copy(update={"text": text})


def _as_answer(task: Task, progress: Event) -> Event | None:
  """Returns the progress as the answer of a task that gives no other."""
  thoughts = {
      _compat.part_text(part)
      for part in status_parts(task)
      if _compat.is_text_part(part)
      and _compat.part_metadata(part).get("adk_thought")
  }
  parts = [
      part.model_copy(update={"thought": None})
      for part in parts_of(progress)
      if part.thought and part.text not in thoughts
  ]
  if not parts or _has_tool_use(progress):
    return None
  return _with_parts(progress.model_copy(update={"id": Event.new_id()}), parts)


def _take_fields(target: Event, source: Event) -> None:
  """Adds what a later event says beside its content, such as its usage."""
  for name in source.model_fields_set - {"id", "content", "actions"}:
    value = getattr(source, name)
    if name == "custom_metadata":
      value = {**(target.custom_metadata or {}), **(value or {})}
    if value is not None:
      setattr(target, name, value)
  if source.actions != target.actions:
    target.actions = _merge_event_actions(target.actions, source.actions)


def _with_parts(event: Event, parts: list[types.Part]) -> Event:
  """Returns a whole event with these parts."""
  role = event.content.role if event.content else "model"
  update = {
      "content": types.Content(role=role, parts=parts),
      "custom_metadata": dict(event.custom_metadata or {}),
      "partial": False,
  }
  return _dated_now(event.model_copy(update=update))


def _dated_now(event: Event) -> Event:
  """Stores reload events by their time, which must follow the order emitted."""
  event.timestamp = platform_time.get_time()
  return event
