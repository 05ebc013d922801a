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

"""Keeps of the unsent history what the peer may see."""

from __future__ import annotations

import logging

from google.genai import types

from ....agents.loop_agent import LoopAgent
from ....events._abort_events import is_abort_event
from ....events._node_path_builder import NodePathBuilder
from ....events.event import Event
from ....flows.llm_flows.context._contents import _is_direct_transfer
from ....flows.llm_flows.context._fencing import has_relayable_other_agent_parts
from ....flows.llm_flows.context._sibling_responses import log_withheld
from ....flows.llm_flows.context._sibling_responses import logger as debug_logger
from ....flows.llm_flows.context._sibling_responses import SiblingResponseFilter
from .._parts import is_tool_use
from .._parts import parts_of
from .._stored_reply import StoredReply
from ._delivery import starts_new_task
from ._node_input import AUTHOR
from ._node_input import has_own_input
from ._node_input import is_retry
from ._unsent import find_last_reply
from ._unsent import Unsent
from ._view import PeerView
from ._view import Record

logger = logging.getLogger("google_adk." + __name__)

_GO_ON = "Continue."


def visible(records: list[Record], view: PeerView) -> list[Record]:
  """Returns the records to send. A task's request comes first."""
  request: list[Record] = []
  if records and view.opens_scope(delegation := records[0].event):
    request = _request([r for r in records if r.event is delegation], view)
  # Of the user's answers to one call, a local agent reads only the last.
  answers = [(key, r) for r in records if r.call and (key := _answered_call(r))]
  latest = dict(answers)
  outdated = {record for key, record in answers if latest[key] is not record}
  return request + [
      record
      for record in records
      if record not in outdated and _is_visible(record, view)
  ]


def _is_visible(record: Record, view: PeerView) -> bool:
  # The Runner makes up results for the peer's calls, which may have succeeded.
  if is_abort_event(record.event) and record.event.author == view.name:
    return False
  # One message can answer several agents, yet has only one branch and scope.
  if record.call_event and record.event.author == "user":
    return view.sees(record.call_event)
  if view.siblings and record.part in view.siblings.answer_parts(record.event):
    return True
  return view.sees(record.event)


def _answered_call(record: Record) -> tuple[str, str] | None:
  call, call_event = record.call, record.call_event
  if call and call.id and call_event and record.event.author == "user":
    return call_event.id, call.id
  return None


def _request(records: list[Record], view: PeerView) -> list[Record]:
  """Returns the delegating call, and the text beside it if it stands alone.

  Text beside several calls could describe any of them.
  """
  calls = [(r, call.id) for r in records if (call := r.part.function_call)]
  own = [record for record, call_id in calls if call_id == view.scope]
  beside = [r for r in records if len(calls) == 1 and not r.part.function_call]
  return own + beside


def is_still_waiting(unsent: Unsent, view: PeerView) -> bool:
  """Whether a paused peer only runs because another branch was answered.

  It is sent nothing then, as it would take any history for its own answer.
  """
  reply = unsent.last_reply
  if not reply or reply.invocation_id != view.ctx.invocation_id:
    return False
  from_user = [r for r in unsent.records if r.event.author == "user"]
  return (
      StoredReply(reply).is_paused
      and any(record.call for record in from_user)
      and not any(_is_visible(record, view) for record in from_user)
  )


def go_on(unsent: Unsent, view: PeerView) -> list[Record]:
  """Returns a line that gives the peer its turn although it is told no news.

  That is when all news is withheld, in the next round of a loop, and when a run
  is resumed after the peer has failed. A paused peer gets no such line, as it
  would take it for its answer.
  """
  reply, stored = unsent.last_reply, StoredReply(unsent.last_reply)
  if view.is_task or stored.is_paused:
    return []
  runs_again = stored.is_failed or isinstance(view.parent, LoopAgent)
  if not (
      runs_again and reply and reply.invocation_id == view.ctx.invocation_id
  ):
    withheld = [r.part for r in unsent.records if not _is_visible(r, view)]
    if not has_relayable_other_agent_parts(withheld):
      return []
  return [Record(types.Part(text=_GO_ON), Event(author=view.name))]


def check_setting(name: str, value: object, **other_settings: object) -> None:
  """Checks the value of `include_contents`.

  Raises:
    ValueError: If the value is unknown, or if one of the other settings is set.
      Each of those would show the peer earlier turns all the same.
  """
  if value == "default":
    return
  if value != "none":
    raise ValueError("include_contents must be 'default' or 'none'.")
  for other, is_set in other_settings.items():
    if is_set:
      raise ValueError(
          f"RemoteA2aAgent '{name}' cannot have include_contents='none'"
          f" together with {other}, which decides what its peer reads."
      )


def starts_afresh(view: PeerView) -> bool:
  """Whether the request leaves the peer's last context behind.

  A task keeps its own turns, and a paused peer needs its context to go on. A
  node that is retried keeps it too, to know which of its tools have run.
  """
  if not view.sends_current_turn or view.is_task:
    return False
  reply = find_last_reply(view)
  if reply and has_own_input(view.ctx) and starts_new_task(reply):
    return True  # A new input answers no call, and the approval finds its task.
  return not StoredReply(reply).is_paused and not is_retry(view, reply)


def current_turn(
    records: list[Record], node_input: Event, view: PeerView
) -> list[Record]:
  """Returns a workflow node's input alone, or else the current turn."""
  # A sub-agent runs as a node too, but has the turn of a chat agent.
  path = None if view.parent else view.node_path
  if parts_of(node_input) and (path or node_input.author != "user"):
    return [_plain(part, node_input) for part in parts_of(node_input)]
  if path:
    # Without an input, a node still reads nothing that another has said.
    includes = NodePathBuilder.from_string(path).includes_node_path
    records = [r for r in records if includes(r.event.node_info.path)]
  start = _start_of_turn(records, view)
  request = [r for r in records[:start] if view.opens_scope(r.event)]
  return request + records[start:]


def _start_of_turn(records: list[Record], view: PeerView) -> int:
  """Returns the position of the last message of the user or another agent.

  A transfer starts no turn, and a result that the user posts goes with its call.
  """
  start, is_found, needed_calls = len(records), False, set()
  for record in reversed(records):
    event = record.event
    if is_found and event is not records[start].event:
      break
    start -= 1
    needed_calls.discard(event.id)
    if event.author == "user" and record.call_event:
      needed_calls.add(record.call_event.id)
    is_found = is_found or not (
        needed_calls or event.author == view.name or _is_direct_transfer(event)
    )
  return start


def _plain(part: types.Part, event: Event) -> Record:
  """A call or a response is still quoted, as a message cannot hold one."""
  author = AUTHOR if is_tool_use(part) else None
  return Record(part, event, quoted_from=author)


def warn_of_withheld_answer(unsent: list[Record], view: PeerView) -> None:
  """Warns, once for each agent, of an answer that the sibling field would send."""
  warned_names, ctx = view.warned_names, view.ctx
  if warned_names is None or view.name in warned_names:
    return
  if view.sends_current_turn or view.scope:
    return
  for value in (True, "any_branch"):
    answers = SiblingResponseFilter.for_branch(
        view.name, ctx.branch, ctx.session.events, any_branch=value is not True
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


def log_left_out(
    unsent: list[Record], sent: list[Record], view: PeerView
) -> None:
  """Logs at DEBUG each event that is left out, with the rule that did it."""
  if not debug_logger.isEnabledFor(logging.DEBUG):
    return
  # A confirmation is sent as another part, which holds only its payload.
  kept = {(r.event.id, id(r.call or r.part)) for r in sent}
  events = {
      (record.event.id, _rule(record, view)): record.event
      for record in unsent
      if (record.event.id, id(record.call or record.part)) not in kept
  }
  for (_, rule), event in events.items():
    log_withheld(view.name, event, rule)


def _rule(record: Record, view: PeerView) -> str:
  event = record.event
  if _is_visible(record, view):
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
