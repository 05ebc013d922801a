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

"""Decides which events of other branches an agent may read as answers.

A branch hides an agent's tool calls and results from other agents, and its
answers too. An agent that sets `include_sibling_final_responses`, the receiver,
is shown the answers of its siblings: the branches with the same parent.

This is no privacy boundary, because an answer may repeat a tool's result.
"""

from __future__ import annotations

import functools
import logging
from typing import Literal
from typing import Protocol

from google.genai import types

from ....agents._sibling_responses_setting import ANY_BRANCH
from ....agents._sibling_responses_setting import parse_setting
from ....agents._sibling_responses_setting import SiblingResponsesSetting
from ....events._branch_path import _BranchPath
from ....events.event import Event
from ....utils._agent_mode import AgentMode
from ....utils._function_call_names import AF_FUNCTION_CALL_ID_PREFIX

logger = logging.getLogger('google_adk.' + __name__)

_OWN_BRANCH = 'own branch'

# Every field but these four counts, so a new kind of part is never shared.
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


class Receiver(Protocol):
  """What the filter reads of an agent that may ask for shared answers."""

  name: str
  include_contents: Literal['default', 'none']
  include_sibling_final_responses: SiblingResponsesSetting
  _sibling_warning_names: set[str]

  @property
  def mode(self) -> str | None:
    """The agent's delegation mode."""


def _is_failure(event: Event) -> bool:
  """Whether the event reports an error, an interruption or blocked output."""
  if event.interrupted or event.finish_reason not in _ANSWER_FINISH_REASONS:
    return True
  if not event.error_code and not event.error_message:
    return False
  # Some models report the token limit as an error next to the text.
  return event.error_code != types.FinishReason.MAX_TOKENS


def _is_text_only(part: types.Part) -> bool:
  fields = part.model_fields_set & _NON_TEXT_PART_FIELDS
  return not fields or all(getattr(part, field) is None for field in fields)


def text_parts(event: Event) -> list[types.Part]:
  """Returns the event's text parts that are neither thoughts nor blank."""
  parts = event.content.parts if event.content else None
  return [p for p in parts or () if p.text and not p.thought and p.text.strip()]


def _why_no_answer(event: Event) -> str | None:
  """Returns why the event is not a final answer, or None if it is one.

  `Event.is_final_response` is too wide here: it also accepts errors, pending
  long-running calls and tool results marked `skip_summarization`.
  """
  content = event.content
  if event.isolation_scope is not None:
    return 'inside a task'
  if _is_failure(event):
    return 'failure'
  if not content or not content.parts:
    return 'no text'
  if not all(map(_is_text_only, content.parts)):
    return 'tool data or media'
  if content.role != 'model' or event.author == 'user':
    return 'not from a model'
  if event.partial or event.long_running_tool_ids:
    return 'not final'
  if event.actions.compaction:
    return 'summary'
  return None


def log_withheld(agent_name: str, event: Event, rule: str) -> None:
  """Logs at DEBUG that an agent is not shown an event, without its content."""
  logger.debug(
      "Withheld from agent '%s': event %s by '%s' (%s).",
      agent_name,
      event.id,
      event.author,
      rule,
  )


def _warn_if_ineligible(agent: Receiver, is_stateful: bool) -> bool:
  """Returns whether the agent cannot get answers. If so, it is warned once."""
  if agent.mode == AgentMode.TASK:
    cause = "it runs in 'task' mode"
  elif agent.mode == AgentMode.SINGLE_TURN:
    cause = (
        "it runs in 'single_turn' mode, the default of a Workflow node. Set"
        " mode='chat', and unless it follows START, run it with"
        ' ctx.run_node(agent, use_sub_branch=True)'
    )
  elif agent.include_contents != 'default':
    cause = f"it has include_contents='{agent.include_contents}'"
  elif is_stateful:
    cause = 'it continues a stateful interaction (previous_interaction_id)'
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

  def __init__(
      self,
      agent_name: str,
      branch: _BranchPath,
      events: list[Event],
      *,
      any_branch: bool = False,
  ):
    self._any_branch = any_branch
    self._agent_name = agent_name
    self._branch = branch
    self._parent = branch.parent
    self._events = events
    # A session has many events and few branches, so each is parsed once.
    self._rule_by_branch: dict[str | None, str | None] = {}

  @classmethod
  def prepare(
      cls,
      agent: Receiver,
      *,
      branch: str | None,
      isolation_scope: str | None,
      events: list[Event],
      is_stateful: bool = False,
  ) -> SiblingResponseFilter | None:
    """Returns the filter, or None if the agent is to get no shared answers.

    Args:
      agent: The receiver.
      branch: The branch that the receiver runs on.
      isolation_scope: The task that the receiver runs in, if any.
      events: The session's events, read only to recognize a tool's branch.
      is_stateful: Whether the model's server keeps the history.
    """
    setting = agent.include_sibling_final_responses
    if isinstance(setting, str):
      # Assignment and clone() do not validate, and a typo must not mean off.
      setting = parse_setting(setting)
    if setting not in (True, ANY_BRANCH):
      return None
    if _warn_if_ineligible(agent, is_stateful) or isolation_scope is not None:
      return None
    return cls.for_branch(
        agent.name, branch, events, any_branch=setting == ANY_BRANCH
    )

  @classmethod
  def for_branch(
      cls,
      agent_name: str,
      branch: str | None,
      events: list[Event],
      *,
      any_branch: bool = False,
  ) -> SiblingResponseFilter | None:
    """Returns the filter, or None if there is no branch or it is a tool's."""
    if not branch:
      return None
    path = _BranchPath.from_string(branch)
    sibling_filter = cls(agent_name, path, events, any_branch=any_branch)
    if any(map(sibling_filter._is_tool_segment, path.segments)):
      return None
    return sibling_filter

  def is_own_branch(self, branch: str | None) -> bool:
    """Whether `branch` is the receiver's own, or one of its ancestors."""
    return self._rule_for(branch) == _OWN_BRANCH

  def answer_parts(self, event: Event) -> list[types.Part]:
    """Returns the text parts to share, or [] if the event is no answer.

    An event that the receiver sees anyway also gives []. The parts are the
    stored objects, so pass on only their text, and do not change them.
    """
    if self._rule_for(event.branch) or event.author == self._agent_name:
      return []
    parts = text_parts(event)
    return parts if parts and not _why_no_answer(event) else []

  def why_withheld(self, event: Event) -> str:
    """Returns a few words on why `answer_parts` does not share the event."""
    if event.isolation_scope is not None:
      return 'inside a task'
    if rule := self._rule_for(event.branch) or _why_no_answer(event):
      return rule
    return 'own event' if event.author == self._agent_name else 'no text'

  def _rule_for(self, branch: str | None) -> str | None:
    if branch not in self._rule_by_branch:
      path = _BranchPath.from_string(branch)
      self._rule_by_branch[branch] = self._why_not_shared(path)
    return self._rule_by_branch[branch]

  def _why_not_shared(self, path: _BranchPath) -> str | None:
    """Returns why a branch's answers are not shared, or None if they are."""
    if path == self._branch or self._branch.is_descendant_of(path):
      return _OWN_BRANCH
    if self._any_branch:
      common = len(_BranchPath.common_prefix([path, self._branch]).segments)
      is_tool = any(map(self._may_be_tool_segment, path.segments[common:]))
      return 'tool branch' if is_tool else None
    if path.parent != self._parent:
      return 'not a sibling'
    return 'tool branch' if self._is_tool_segment(path.segments[-1]) else None

  def _may_be_tool_segment(self, segment: str) -> bool:
    """Whether a tool call made this part of a branch, or may have made it.

    The call may not be among the loaded events, so any run id that is not a
    number is taken to be a call's id.
    """
    run_id = segment.partition('@')[2]
    return self._is_tool_segment(segment) if run_id.isdigit() else bool(run_id)

  def _is_tool_segment(self, segment: str) -> bool:
    """Whether a tool call made this part of a branch, as `name@<call id>`."""
    name, _, run_id = segment.partition('@')
    if not run_id:
      return False
    # An id that ADK made belongs to a call, even if that call is not loaded.
    if run_id.startswith(AF_FUNCTION_CALL_ID_PREFIX):
      return True
    names = self._call_names_by_id.get(run_id, set())
    # A number may be a node's run id or a call id, so the name must match too.
    return name in names if run_id.isdigit() else bool(names)

  @functools.cached_property
  def _call_names_by_id(self) -> dict[str | None, set[str | None]]:
    names: dict[str | None, set[str | None]] = {}
    for event in self._events:
      for call in event.get_function_calls():
        names.setdefault(call.id, set()).add(call.name)
    return names
