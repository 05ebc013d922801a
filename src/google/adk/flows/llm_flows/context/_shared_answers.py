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

"""Puts siblings' answers into a model request, changing no stored event.

The answers go through compaction like any other event. They are then set aside
while ADK pairs each tool call with its result, because that step drops the
events between the two. Afterwards they are quoted and put back.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import Any

from google.genai import types

from ....events.event import Event
from ._answers_read import answers_missed_by
from ._answers_read import order_as_read
from ._fencing import _text_part
from ._fencing import OTHER_AGENT_CONTEXT_PREAMBLE
from ._fencing import quote_untrusted
from ._sibling_responses import SiblingResponseFilter


class SharedAnswers:
  """Collects the answers for one request, and places them in its contents."""

  def __init__(self, sibling_filter: SiblingResponseFilter):
    self.filter = sibling_filter
    # The contents of the request that quote answers.
    self.contents: list[types.Content] = []
    # The answers that no earlier request held. See `order_as_read`.
    self.new_answers: tuple[tuple[str, str], ...] = ()
    self._event_ids: dict[int, str] = {}
    # Event ids of the user's latest message: by invocation, and for any (None).
    self._questions: dict[str | None, str] = {}
    self._question_of: dict[int, str | None] = {}
    self._parts: dict[int, list[types.Part]] = {}
    self._unplaced: list[Event] = []
    # Each answer, with the position in the history of the event it precedes.
    self._answers: list[tuple[int, Event]] = []

  @classmethod
  def prepare(
      cls,
      agent: Any,
      *,
      branch: str | None,
      isolation_scope: str | None,
      events: list[Event],
      is_stateful: bool = False,
  ) -> SharedAnswers | None:
    """Returns a collector if `SiblingResponseFilter.prepare` gives a filter."""
    sibling_filter = SiblingResponseFilter.prepare(
        agent,
        branch=branch,
        isolation_scope=isolation_scope,
        events=events,
        is_stateful=is_stateful,
    )
    return cls(sibling_filter) if sibling_filter else None

  def select(self, events: list[Event]) -> Iterator[Event]:
    """Yields the events of the receiver's own branch, and the answers."""
    for event in events:
      if self.filter.is_own_branch(event.branch):
        yield event
      elif parts := self.filter.answer_parts(event):
        self._parts[id(event)] = parts
        yield event

  def holds(self, event: Event) -> bool:
    """Whether `select` yielded the event as an answer."""
    return id(event) in self._parts

  def missed_by(self, events: list[Event], index: int) -> list[Event]:
    """Returns the answers before the reply at `index` that it did not read."""
    return answers_missed_by(events, index, self.filter)

  def set_aside(self, event: Event, position: int) -> bool:
    """Returns whether the event is an answer. If so, remembers its place.

    Args:
      event: The next event of the conversation.
      position: The index that it takes in the history, if it is no answer.
    """
    if self.holds(event):
      self._unplaced.append(event)
      self._question_of[id(event)] = self._questions.get(
          event.invocation_id, self._questions.get(None)
      )
      return True
    if event.author == 'user' and not event.get_function_responses():
      self._questions[event.invocation_id] = self._questions[None] = event.id
    self._event_ids[position] = event.id
    if self._unplaced and not event.get_function_responses():
      self._place_before(position)
    return False

  def insert_into(
      self,
      contents: list[types.Content],
      history: list[Event],
      paired: list[Event],
  ) -> list[types.Content]:
    """Returns the contents with the answers, in conversation order.

    An answer that fell between a call and its result follows the result.

    Args:
      contents: The content of each event in `paired` that has one.
      history: The conversation without the answers.
      paired: What is left of `history` once calls and results are paired.
    """
    self._place_before(len(history))
    positions = {event.id: i for i, event in enumerate(history)}
    answers, self.new_answers = order_as_read(
        self._answers_with_a_question(history, paired), history, self._event_ids
    )
    waiting = deque(answers)

    result = []
    for event, content in zip((e for e in paired if e.content), contents):
      due = []
      while (
          waiting
          and waiting[0][0] <= positions[event.id]
          and not event.get_function_responses()
      ):
        due.append(waiting.popleft()[1])
      if due:
        result.append(self._quote(due))
      result.append(content)
    if waiting:
      result.append(self._quote([answer for _, answer in waiting]))
    return result

  def _answers_with_a_question(
      self, history: list[Event], paired: list[Event]
  ) -> list[tuple[int, Event]]:
    """Returns the answers, except those whose question pairing has dropped.

    The request that resumes a paused call lacks what the user said during the
    pause. An answer to that would make no sense there. The next one holds both.
    """
    dropped_ids = {e.id for e in history} - {e.id for e in paired}
    return [
        (position, answer)
        for position, answer in self._answers
        if self._question_of[id(answer)] not in dropped_ids
    ]

  def _place_before(self, position: int) -> None:
    self._answers += [(position, answer) for answer in self._unplaced]
    self._unplaced.clear()

  def _quote(self, answers: list[Event]) -> types.Content:
    """Quotes adjacent answers as any other agent's text, under one preamble."""
    parts = [_text_part(OTHER_AGENT_CONTEXT_PREAMBLE)]
    for answer in answers:
      for part in self._parts[id(answer)]:
        quote = quote_untrusted(part.text or '')
        parts.append(_text_part(f'[{answer.author}] said:\n{quote}'))
    content = types.Content(role='user', parts=parts)
    self.contents.append(content)
    return content
