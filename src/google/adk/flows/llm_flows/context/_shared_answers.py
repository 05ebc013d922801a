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

The answers go through compaction like any other event. They are left out while
ADK pairs each tool call with its result, because that step drops the events
between the two. Afterwards they are quoted and put back.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import TYPE_CHECKING

from google.genai import types

from ....events.event import Event
from ._answers_read import answers_missed_by
from ._answers_read import order_as_read
from ._answers_read import with_their_questions
from ._fencing import _present_other_agent_message
from ._sibling_responses import SiblingResponseFilter
from ._sibling_responses import text_parts

if TYPE_CHECKING:
  from ....workflow import BaseNode


class SharedAnswers:
  """Places the answers of one receiver's siblings in one request."""

  def __init__(self, sibling_filter: SiblingResponseFilter):
    self.filter = sibling_filter
    # The contents of the request that quote answers.
    self.contents: list[types.Content] = []
    # The answers that no earlier request held. See `order_as_read`.
    self.new_answers: tuple[tuple[str, str], ...] = ()

  @classmethod
  def prepare(
      cls,
      agent: BaseNode,
      *,
      branch: str | None,
      isolation_scope: str | None,
      events: list[Event],
      is_stateful: bool = False,
  ) -> SharedAnswers | None:
    """Returns an instance if `SiblingResponseFilter.prepare` gives a filter."""
    # Deferred import: the agent's module imports the flows.
    from ....agents.llm_agent import LlmAgent

    if not isinstance(agent, LlmAgent):
      return None
    sibling_filter = SiblingResponseFilter.prepare(
        agent,
        branch=branch,
        isolation_scope=isolation_scope,
        events=events,
        is_stateful=is_stateful,
    )
    return cls(sibling_filter) if sibling_filter else None

  def includes(self, event: Event) -> bool:
    """Whether the event is an answer that the receiver is to read."""
    return bool(self.filter.answer_parts(event))

  def missed_by(self, events: list[Event], index: int) -> list[Event]:
    """Returns the answers before the reply at `index` that it did not read."""
    return answers_missed_by(events, index, self.filter)

  def insert_into(
      self,
      contents: list[types.Content],
      *,
      conversation: list[Event],
      history: list[Event],
      paired: list[Event],
  ) -> list[types.Content]:
    """Returns the contents with the answers, in conversation order.

    An answer that fell between a call and its result follows the result.

    Args:
      contents: The content of each event in `paired` that has one.
      conversation: The events that the receiver may read, with the answers.
      history: The conversation without the answers, as the model reads it.
      paired: What is left of `history` once calls and results are paired.
    """
    answers = self._locate(conversation, history)
    dropped_ids = {e.id for e in history} - {e.id for e in paired}
    answers = with_their_questions(answers, conversation, dropped_ids)
    answers, self.new_answers = order_as_read(answers, history)

    preamble, quotes = self._quote([answer for _, answer in answers])
    waiting = deque(zip((position for position, _ in answers), quotes))
    positions = {event.id: i for i, event in enumerate(history)}
    result: list[types.Content] = []

    def add_answers_up_to(position: int) -> None:
      parts = [preamble[0].model_copy()]
      while waiting and waiting[0][0] <= position:
        parts += waiting.popleft()[1]
      self.contents.append(types.Content(role='user', parts=parts))
      result.append(self.contents[-1])

    for event, content in zip((e for e in paired if e.content), contents):
      if (
          waiting
          and waiting[0][0] <= positions[event.id]
          and not event.get_function_responses()
      ):
        add_answers_up_to(positions[event.id])
      result.append(content)
    if waiting:
      add_answers_up_to(len(history))
    return result

  def _locate(
      self, conversation: list[Event], history: list[Event]
  ) -> list[tuple[int, Event]]:
    """Returns each answer with the index in `history` that it goes before."""
    located: list[tuple[int, Event]] = []
    unplaced: list[Event] = []
    position = 0
    for event in conversation:
      if not self.filter.is_own_branch(event.branch):
        unplaced.append(event)
        continue
      if unplaced and not event.get_function_responses():
        located += [(position, answer) for answer in unplaced]
        unplaced.clear()
      if position < len(history) and history[position].id == event.id:
        position += 1
    return located + [(position, answer) for answer in unplaced]

  def _quote(
      self, answers: list[Event]
  ) -> tuple[list[types.Part], list[list[types.Part]]]:
    """Returns the presenter's preamble, and the quoted parts of each answer.

    The presenter builds an event for each call, which is slow in a long
    session. So it gets all of an author's text at once. It gives back its
    preamble, and then one part for each part of text.
    """
    texts = [text_parts(answer) for answer in answers]
    by_author: dict[str, list[types.Part]] = {}
    for answer, parts in zip(answers, texts):
      by_author.setdefault(answer.author, []).extend(parts)

    preamble: list[types.Part] = []
    quoted: dict[str, Iterator[types.Part]] = {}
    for author, parts in by_author.items():
      said = Event(author=author, content=types.Content(parts=parts))
      shown = _present_other_agent_message(said)
      if shown and shown.content and shown.content.parts:
        preamble = shown.content.parts[:1]
        quoted[author] = iter(shown.content.parts[1:])
    return preamble, [
        [next(quoted[answer.author]) for _ in parts]
        for answer, parts in zip(answers, texts)
    ]
