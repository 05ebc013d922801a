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

"""Chooses the task for an answer, if the user asked something in between.

An ADK peer keeps a paused call in its session, which outlives any A2A task. But
a task takes no message once it has completed, and that is what keeps an
approval from being used twice. So an approval only leaves its task in one case:
the user's text ended that task, and the approval has not been sent before.
Peers of other stacks always keep their task.
"""

from __future__ import annotations

import itertools
from typing import Any

from a2a.types import Message
from google.genai import types

from ... import _compat
from ....events.event import Event
from .._stored_reply import StoredReply
from ._peer_view import PeerView
from ._resume import Resume


def choose_task(message: Message, resume: Resume, view: PeerView) -> None:
  """Changes the task id of a resume, where the paused task would not take it."""
  pause = StoredReply(resume.call_event)
  if not pause.is_from_adk:
    return
  if not any(map(_compat.is_data_part, message.parts)):
    # The new executor turns away any text for a paused task.
    if pause.is_from_new_executor:
      _start_new_task(message)
    return
  later = _events_after(resume.call_event, view)
  if task_id := _task_that_asked_again(resume, later, view):
    message.task_id = task_id
  elif _was_ended_by_text(pause, later) and _is_first_try(resume, later):
    _start_new_task(message)


def _start_new_task(message: Message) -> None:
  no_id: Any = "" if _compat.IS_A2A_V1 else None
  message.task_id = no_id


def _events_after(pause: Event, view: PeerView) -> list[Event]:
  """Returns the user's and this agent's later events, oldest first."""
  later = itertools.takewhile(lambda e: e.id != pause.id, view.newest_first())
  return [
      event
      for event in later
      if event.author == "user"
      or (event.author == view.name and view.sees(event))
  ][::-1]


def _task_that_asked_again(
    resume: Resume, later: list[Event], view: PeerView
) -> str | None:
  """Returns the task of the last later pause for the same tool, if any.

  The user may have changed the request, as in "make it 50 instead". Both
  approvals then go to that one task, so that only the first can run the tool.
  A pause that came after the peer had the answer is another matter.
  """
  tools = {_tool_name(r.call) for r in resume.records if r.call}
  context_id = StoredReply(resume.call_event).context_id
  call_ids = {record.call.id for record in resume.records if record.call}
  unsettled = itertools.takewhile(
      lambda e: not view.is_reply(e)
      or call_ids.isdisjoint(_answered_ids(StoredReply(e))),
      later,
  )
  for event in reversed(list(unsettled)):
    stored, waiting = StoredReply(event), event.long_running_tool_ids or ()
    calls = [call for call in event.get_function_calls() if call.id in waiting]
    if view.is_reply(event) and stored.context_id == context_id:
      if not tools.isdisjoint(map(_tool_name, calls)):
        return stored.task_id
  return None


def _tool_name(call: types.FunctionCall) -> object:
  """Returns the name of the call, or of the call that it asks to confirm."""
  original = (call.args or {}).get("originalFunctionCall")
  return original.get("name") if isinstance(original, dict) else call.name


def _was_ended_by_text(pause: StoredReply, later: list[Event]) -> bool:
  return any(
      reply.task_id == pause.task_id
      and (reply.is_completed or reply.is_failed)
      and not _answered_ids(reply)
      for reply in map(StoredReply, later)
  )


def _answered_ids(reply: StoredReply) -> set[str | None]:
  """Returns the ids of the calls that the reply's request answered."""
  return {
      part.get("data", {}).get("id")
      for part in reply.request.get("parts", ())
      if part.get("metadata", {}).get("adk_type") == "function_response"
  }


def _is_first_try(resume: Resume, later: list[Event]) -> bool:
  """Whether each call has one answer, and no request has followed an answer."""
  call_ids = {record.call.id for record in resume.records if record.call}
  answered: set[str | None] = set()
  for event in later:
    if event.author == "user":
      ids = call_ids & {r.id for r in event.get_function_responses()}
      if ids & answered:
        return False
      answered |= ids
    elif answered and StoredReply(event).request:
      return False
  return True
