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

from ...flows.llm_flows.context._sibling_responses import log_withheld
from ...flows.llm_flows.context._sibling_responses import logger as debug_logger
from ...flows.llm_flows.context._sibling_responses import SiblingResponseFilter
from ._peer_view import PeerView
from ._records import Record
from ._visibility import is_visible

logger = logging.getLogger("google_adk." + __name__)

_FIELD = "include_sibling_final_responses"


def report_withheld(
    unsent: list[Record], sent: list[Record], view: PeerView
) -> None:
  """Warns of an answer that is withheld by default, and logs all at DEBUG."""
  agent = view.agent
  if not (
      _FIELD in agent.model_fields_set
      or agent.name in agent._sibling_warning_names
      or agent.include_contents == "none"
      or view.scope
  ):
    _warn_of_answer(unsent, view)
  if debug_logger.isEnabledFor(logging.DEBUG):
    kept = {id(record) for record in sent}
    rules = {
        (record.event.id, _rule(record, view)): record.event
        for record in unsent
        if id(record) not in kept
    }
    for (_, rule), event in rules.items():
      log_withheld(agent.name, event, rule)


def _warn_of_answer(unsent: list[Record], view: PeerView) -> None:
  name, events = view.agent.name, view.stored_events
  for value in (True, "any_branch"):
    answers = SiblingResponseFilter.for_branch(
        name, view.place.branch, events, any_branch=value is not True
    )
    for record in unsent:
      if answers and answers.answer_parts(record.event):
        view.agent._sibling_warning_names.add(name)
        logger.warning(
            "RemoteA2aAgent '%s' is not sent what '%s' answered on another"
            " branch. Set %s=%r to send such answers, or False to say that"
            " they are to be withheld.",
            name,
            record.event.author,
            _FIELD,
            value,
        )
        return


def _rule(record: Record, view: PeerView) -> str:
  event = record.event
  if is_visible(record, view):
    if record.part.thought:
      return "thought"
    if view.agent.include_contents == "none":
      return "include_contents='none'"
    if record.part.function_call or record.part.function_response:
      return "credential, confirmation or another delegation"
    return "sent as the node's input"
  if record.call_event and event.author == "user":
    return "answers a call that is withheld"
  if view.place.sees_branch_of(event):
    return "another task's or node's"
  if view.place.siblings:
    return view.place.siblings.why_withheld(event)
  return "another branch"
