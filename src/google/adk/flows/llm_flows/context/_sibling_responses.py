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

"""Shares the final answers of sibling branches with an agent that opts in.

Branches keep agents from reading each other's tool calls and results, and hide
their answers along with them. This module lets the answers through. It builds
a view for one request and never changes a stored event.

It only adds context and is no privacy boundary: an answer says whatever its
author's model chose to repeat from a tool result.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
import functools
import logging
from typing import cast
from typing import TYPE_CHECKING

from google.genai import types

from ....events._branch_path import _BranchPath
from ....events.event import Event
from ....utils._agent_mode import DELEGATED_TASK_MODES
from ....utils._function_call_names import AF_FUNCTION_CALL_ID_PREFIX

if TYPE_CHECKING:
  from ....agents.llm_agent import LlmAgent
  from ....workflow._base_node import BaseNode

logger = logging.getLogger('google_adk.' + __name__)

# Derived by exclusion, so a kind of part that google-genai adds stays private.
_NON_TEXT_PART_FIELDS = frozenset(types.Part.model_fields) - {
    'text',
    'thought',
    'thought_signature',
    'part_metadata',
}

# Text cut short by the token limit is still the answer that the user saw.
_ANSWER_FINISH_REASONS = (
    None,
    types.FinishReason.FINISH_REASON_UNSPECIFIED,
    types.FinishReason.STOP,
    types.FinishReason.MAX_TOKENS,
)


def _is_failure(event: Event) -> bool:
  """Whether the event reports an error, an interruption or blocked output."""
  if event.interrupted or event.finish_reason not in _ANSWER_FINISH_REASONS:
    return True
  # Some models report the token limit as an error next to the text.
  if event.error_code == types.FinishReason.MAX_TOKENS:
    return False
  return bool(event.error_code or event.error_message)


def _is_text_only(part: types.Part) -> bool:
  fields = part.model_fields_set & _NON_TEXT_PART_FIELDS
  return all(getattr(part, field) is None for field in fields)


def _as_answer(event: Event) -> Event | None:
  """Returns the event without its thoughts, or None if it is no answer.

  `Event.is_final_response` is too wide here: it also accepts errors, pending
  long-running calls and tool results marked `skip_summarization`.
  """
  content = event.content
  if not content or content.role != 'model' or not content.parts:
    return None
  parts = [p for p in content.parts if p.text and not p.thought]
  if (
      not parts
      or not all(map(_is_text_only, content.parts))
      or event.partial
      or event.long_running_tool_ids
      or event.isolation_scope is not None
      or event.actions.compaction
      or _is_failure(event)
  ):
    return None
  if len(parts) == len(content.parts):
    return event
  return event.model_copy(
      update={'content': types.Content(role='model', parts=parts)}
  )


def _warn_if_never_eligible(agent: LlmAgent) -> bool:
  """Returns whether the agent's own settings rule sharing out, warning once."""
  if agent.mode in DELEGATED_TASK_MODES:
    cause = (
        f"it runs in '{agent.mode}' mode. Set mode='chat'; a Workflow node"
        " defaults to 'single_turn'"
    )
  elif agent.include_contents != 'default':
    cause = f"it has include_contents='{agent.include_contents}'"
  else:
    return False
  if agent.name not in agent._sibling_warning_names:
    agent._sibling_warning_names.add(agent.name)
    logger.warning(
        "include_sibling_final_responses has no effect on agent '%s' because"
        ' %s.',
        agent.name,
        cause,
    )
  return True


class SiblingResponseFilter:
  """Picks out the answers of one receiver's siblings, for one request."""

  def __init__(self, agent_name: str, branch: _BranchPath, events: list[Event]):
    self._agent_name = agent_name
    self._branch = branch
    self._parent = branch.parent
    self._events = events
    # A session has many events and few branches, so each is parsed once.
    self._sibling_by_branch: dict[str | None, bool] = {}

  @classmethod
  def prepare(
      cls,
      agent: BaseNode,
      *,
      branch: str | None,
      isolation_scope: str | None,
      events: list[Event],
  ) -> SiblingResponseFilter | None:
    """Returns the filter, or None unless the agent opted in and is eligible."""
    # is True rather than truthiness: mocked agents return a truthy Mock.
    if getattr(agent, 'include_sibling_final_responses', False) is not True:
      return None
    # Only an LlmAgent has that field.
    if _warn_if_never_eligible(cast('LlmAgent', agent)):
      return None
    if not branch or isolation_scope is not None:
      return None
    path = _BranchPath.from_string(branch)
    sibling_filter = cls(agent.name, path, events)
    if any(map(sibling_filter._is_tool_segment, path.segments)):
      return None
    return sibling_filter

  def without_siblings(self, events: list[Event]) -> list[Event]:
    """Spares the usual, costlier filters the events that they would reject."""
    return [event for event in events if not self._is_sibling(event.branch)]

  def add_answers(
      self, visible_events: list[Event], all_events: list[Event]
  ) -> list[Event]:
    """Returns `visible_events` plus the answers, in `all_events` order."""
    visible = set(map(id, visible_events))
    result = []
    for event in all_events:
      if id(event) in visible:
        result.append(event)
      elif (
          self._is_sibling(event.branch)
          and event.author not in (self._agent_name, 'user')
          and (answer := _as_answer(event))
      ):
        result.append(answer)
    return result

  def pair_around_answers(
      self,
      events: list[Event],
      pair_calls: Callable[[list[Event]], list[Event]],
  ) -> list[Event]:
    """Applies `pair_calls` as if the answers were absent, then restores them.

    Pairing drops what lies between a call and its latest result, and any extra
    event changes what else it drops. Holding the answers back keeps them, and
    leaves the rest of the request as it is without them.

    Args:
      events: The presented history, answers included.
      pair_calls: Moves each function response next to its call.

    Returns:
      The paired history. An answer that fell between a call and its result
      follows the result.
    """
    others: list[Event] = []
    answers: deque[tuple[int, Event]] = deque()
    position_by_id: dict[str, int] = {}
    for position, event in enumerate(events):
      if self._is_sibling(event.branch):
        answers.append((position, event))
      else:
        others.append(event)
        position_by_id[event.id] = position

    result = []
    for event in pair_calls(others):
      if answers and not event.get_function_responses():
        while answers and answers[0][0] < position_by_id[event.id]:
          result.append(answers.popleft()[1])
      result.append(event)
    return result + [answer for _, answer in answers]

  def _is_sibling(self, branch: str | None) -> bool:
    """Whether `branch` is another agent branch under the receiver's parent."""
    if branch not in self._sibling_by_branch:
      path = _BranchPath.from_string(branch)
      self._sibling_by_branch[branch] = (
          bool(branch)
          and path != self._branch
          and path.parent == self._parent
          and not self._is_tool_segment(path.segments[-1])
      )
    return self._sibling_by_branch[branch]

  def _is_tool_segment(self, segment: str) -> bool:
    """Whether `segment` is `name@<call id>` rather than `name@<run id>`."""
    name, _, run_id = segment.partition('@')
    if not run_id:
      return False
    # ADK's own ids give a tool away even when its call was not loaded.
    if run_id.startswith(AF_FUNCTION_CALL_ID_PREFIX):
      return True
    names = self._call_names_by_id.get(run_id, set())
    # Run ids count from 1, and so do some models' call ids.
    return name in names if run_id.isdigit() else bool(names)

  @functools.cached_property
  def _call_names_by_id(self) -> dict[str | None, set[str | None]]:
    names: dict[str | None, set[str | None]] = {}
    for event in self._events:
      for call in event.get_function_calls():
        names.setdefault(call.id, set()).add(call.name)
    return names
