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

"""Keeps a shared answer where its receiver first read it.

An answer can land while the receiver's model call is in flight. In the session
it then stands before a reply that never saw it. Presented there, it would
rewrite the past: a prompt cache misses, and a provider that binds thinking
blocks to the messages before them may refuse the request.

So a reply notes the answers that its request was the first to hold. It names
each one and the event that it followed, because stores reload by timestamp, and
that order can differ from the order of arrival.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from ....events._internal_metadata import INTERNAL_METADATA_PREFIX
from ....events.event import Event

if TYPE_CHECKING:
  from ....models.llm_request import LlmRequest
  from ._sibling_responses import SiblingResponseFilter

_ANSWERS_READ_KEY = INTERNAL_METADATA_PREFIX + 'answers_read'


def _note_of(event: Event) -> list[dict[str, str]] | None:
  metadata = event.custom_metadata
  note = metadata.get(_ANSWERS_READ_KEY) if metadata else None
  return note if isinstance(note, list) else None


def note_answers_read(
    event: Event, llm_request: LlmRequest, base_event: Event
) -> None:
  """Notes the request's new answers on the event, if it is the model's reply.

  Args:
    event: An event that the request led to. After a transfer or a tool call,
      that includes other agents' events and those of later requests.
    llm_request: The request.
    base_event: Has the author and branch of the request's own replies.
  """
  if (
      llm_request._new_answers is not None
      and not event.partial
      and (event.author, event.branch) == (base_event.author, base_event.branch)
      and event.content
      and event.content.role == 'model'
      and _note_of(event) is None
  ):
    event.custom_metadata = {
        **(event.custom_metadata or {}),
        _ANSWERS_READ_KEY: [
            {'id': answer_id, 'after': after}
            for answer_id, after in llm_request._new_answers
        ],
    }


def order_as_read(
    answers: list[tuple[int, Event]],
    history: list[Event],
    event_ids: Mapping[int, str],
) -> tuple[list[tuple[int, Event]], tuple[tuple[str, str], ...]]:
  """Puts each answer where it was read, or past the replies that missed it.

  A reply without a note moves nothing: its position says what it read.

  Args:
    answers: Each answer, with the position of the event that it precedes.
    history: The receiver's history, with other agents' events presented.
    event_ids: The id of the stored event behind each position in `history`.

  Returns:
    The answers in the order of reading, and for each that is not yet read, its
    id and that of the event it follows.
  """
  position_after = {event_id: i + 1 for i, event_id in event_ids.items()}
  indexes = {answer.id: i for i, (_, answer) in enumerate(answers)}
  unread = dict(enumerate(answers))
  read = []
  earliest = 0
  for latest, event in enumerate(history):
    if (note := _note_of(event)) is None:
      continue
    for entry in note:
      if (index := indexes.pop(entry['id'], None)) is not None:
        position, answer = unread.pop(index)
        position = position_after.get(entry['after'], position)
        read.append((min(position, latest), answer))
    earliest = latest + 1
  new = [(max(at, earliest), answer) for at, answer in unread.values()]
  return read + new, tuple((a.id, event_ids.get(at - 1, '')) for at, a in new)


def answers_missed_by(
    events: list[Event], index: int, sibling_filter: SiblingResponseFilter
) -> list[Event]:
  """Returns the answers that landed while `events[index]` was in flight."""
  reply = events[index]
  if (note := _note_of(reply)) is None:
    return []
  read, missed = {entry['id'] for entry in note}, []
  for event in reversed(events[:index]):
    if event.actions.compaction or (
        event.author == reply.author and _note_of(event) is not None
    ):
      break
    if event.id not in read and sibling_filter.answer_parts(event):
      missed.append(event)
  return missed[::-1]
