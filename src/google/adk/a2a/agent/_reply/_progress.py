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

"""Finds the answer of a peer that only speaks in `working` statuses."""

from __future__ import annotations

import copy
import itertools

from a2a.types import Message
from a2a.types import Part
from a2a.types import Task
from google.genai import types

from ... import _compat
from ....events.event import Event
from .._parts import parts_of
from ._events import has_tool_use
from ._events import with_parts
from ._items import status_parts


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
