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

"""Tells the developer what a peer was not sent, and why."""

from __future__ import annotations

import logging

from ....flows.llm_flows.context._sibling_responses import log_withheld
from ....flows.llm_flows.context._sibling_responses import logger as debug_logger
from ....flows.llm_flows.context._sibling_responses import SiblingResponseFilter
from .._parts import is_tool_use
from ._peer_view import PeerView
from ._records import Record
from ._visibility import is_visible

logger = logging.getLogger("google_adk." + __name__)


def warn_of_answer(
    unsent: list[Record], view: PeerView, warned_names: set[str]
) -> None:
  """Warns, once for each agent, of an answer that the sibling field would send."""
  if view.name in warned_names or view.sends_current_turn or view.scope:
    return
  for value in (True, "any_branch"):
    answers = SiblingResponseFilter.for_branch(
        view.name, view.branch, view.stored_events, any_branch=value is not True
    )
    for record in unsent:
      if answers and answers.answer_parts(record.event):
        warned_names.add(view.name)
        logger.warning(
            "RemoteA2aAgent '%s' is not sent what '%s' answered on another"
            " branch. Set include_sibling_final_responses=%r to send such"
            " answers, or False to say that they are to be withheld.",
            view.name,
            record.event.author,
            value,
        )
        return


def log_all(unsent: list[Record], sent: list[Record], view: PeerView) -> None:
  """Logs at DEBUG each event that is left out, with the rule that did it."""
  if not debug_logger.isEnabledFor(logging.DEBUG):
    return
  kept = set(sent)
  events = {
      (record.event.id, _rule(record, view)): record.event
      for record in unsent
      if record not in kept
  }
  for (_, rule), event in events.items():
    log_withheld(view.name, event, rule)


def _rule(record: Record, view: PeerView) -> str:
  event = record.event
  if is_visible(record, view):
    if record.part.thought:
      return "thought"
    if view.sends_current_turn:
      return "include_contents='none'"
    if is_tool_use(record.part):
      return "credential, confirmation or another delegation"
    return "sent as the node's input"
  if record.call_event and event.author == "user":
    return "answers a call that is withheld"
  if view.sees_branch_of(event):
    return "another task's or node's"
  return (
      view.siblings.why_withheld(event) if view.siblings else "another branch"
  )
