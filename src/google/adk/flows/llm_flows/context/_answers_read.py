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

A sibling's answer can arrive while the receiver's model is writing a reply. In
the session it then comes before a reply that never saw it. If later requests
showed it there, their beginning would change: a prompt cache would miss, and a
provider that ties thinking blocks to the earlier messages may refuse them.

So each reply carries a note that lists the answers that were new in its
request. The note gives the id of each answer and of the event before it,
because a session store sorts by timestamp, which may not be the order of
arrival.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ....events._internal_metadata import INTERNAL_METADATA_PREFIX
from ....events.event import Event

if TYPE_CHECKING:
  from ....models.llm_request import LlmRequest
  from ._sibling_responses import SiblingResponseFilter

_ANSWERS_READ_KEY = INTERNAL_METADATA_PREFIX + 'answers_read'


def _note_of(event: Event) -> list[dict[str, str]] | None:
  """Returns the note of new answers that the event carries, if any."""
  metadata = event.custom_metadata
  note = metadata.get(_ANSWERS_READ_KEY) if metadata else None
  return note if isinstance(note, list) else None


def note_answers_read(
    event: Event, llm_request: LlmRequest, base_event: Event
) -> None:
  """Lists the request's new answers on the event, if it is the model's reply.

  Args:
    event: An event that the request led to. After a transfer or a tool call, it
      may come from another agent or from a later request, and is left alone.
    llm_request: The request that was sent to the model.
    base_event: An event with the author and branch of this request's replies.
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


def with_their_questions(
    answers: list[tuple[int, Event]],
    conversation: list[Event],
    dropped_ids: set[str],
) -> list[tuple[int, Event]]:
  """Returns the answers, except those whose question the request lacks.

  The request that resumes a paused call lacks what the user said during the
  pause. An answer to that would make no sense there. The next one holds both.

  Args:
    answers: Each answer, with the position of the event that it precedes.
    conversation: The events that the receiver may read, with the answers.
    dropped_ids: The events that pairing calls with results has dropped.
  """
  if not dropped_ids:
    return answers
  latest_question = None
  question_by_invocation: dict[str, str] = {}
  too_early = set()
  for event in conversation:
    if event.author == 'user' and not event.get_function_responses():
      latest_question = question_by_invocation[event.invocation_id] = event.id
    question = question_by_invocation.get(event.invocation_id, latest_question)
    if question in dropped_ids:
      too_early.add(event.id)
  return [(at, answer) for at, answer in answers if answer.id not in too_early]


def order_as_read(
    answers: list[tuple[int, Event]], history: list[Event]
) -> tuple[list[tuple[int, Event]], tuple[tuple[str, str], ...]]:
  """Gives each answer the position at which the receiver first read it.

  An answer that no reply has read goes after the last reply with a note. A
  reply without a note is taken to have read all the answers before it.

  Args:
    answers: Each answer, with the position of the event that it precedes.
    history: The receiver's conversation, without the answers.

  Returns:
    All the answers with their positions, in the order of reading. Then, for
    each answer that no reply has read, its id and that of the event before it.
  """
  position_after = {event.id: i + 1 for i, event in enumerate(history)}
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
  new_ids = tuple((a.id, history[at - 1].id if at else '') for at, a in new)
  return read + new, new_ids


def answers_missed_by(
    events: list[Event], index: int, sibling_filter: SiblingResponseFilter
) -> list[Event]:
  """Returns the answers that came too late for the reply at `events[index]`."""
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
