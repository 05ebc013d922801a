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

"""Chooses the answer of a completed task from all that the peer has said."""

from __future__ import annotations

from google.genai import types

from ....events.event import Event
from .._parts import parts_of
from .._parts import text_of
from ._artifacts import Artifacts
from ._events import as_thoughts
from ._events import has_tool_use
from ._events import take_fields
from ._events import with_parts
from ._items import has_content
from ._items import Item
from ._progress import Progress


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
      replaced = with_parts(answer, as_thoughts(said))
      return [*artifacts.pop_all(thoughts=True), replaced], event
    if text_of(answer):
      # The remark goes first, as callers take the last content for the result.
      return [*artifacts.pop_all(), with_parts(event, remark)], answer
    said = remark + said
  take_fields(answer, event)
  return artifacts.pop_all(), with_parts(answer, said)


def _is_only_text(parts: list[types.Part]) -> bool:
  return all(part.text and not part.thought for part in parts)
