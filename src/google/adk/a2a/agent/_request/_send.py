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

"""Follows one message to a peer, from its plan to the events of its reply.

An answer goes to the task that paused. An ADK peer keeps the pause in its
session, which outlives that task, so if the task has ended, the answer goes to
a new one. Before an answer is repeated, the task is looked up. When in doubt,
the answer is not sent, because an approval must never act twice.
"""

from __future__ import annotations

from collections.abc import AsyncGenerator
import copy
import logging
from typing import Any

from a2a import types as a2a_types
from a2a.client import Client
from a2a.types import Message
from a2a.types import Task
from google.genai import types

from . import _delivery
from ... import _compat
from ....agents.llm.task._finish_task_tool import is_finish_task_terminal_fr
from ....agents.parallel_agent import ParallelAgent
from ....events.event import Event
from ....utils.context_utils import Aclosing
from ..._extensions import DELIVERY
from ..._extensions import params_of
from ...converters.to_adk_event import _TASK_RESPONSE_BOUNDARY_STATES
from ...converters.utils import A2A_CLIENT_ERROR_CODE
from .._stored_reply import awaits_user
from .._stored_reply import DELIVERY_KEY
from .._stored_reply import REFUSED_KEY
from .._stored_reply import store_unemitted
from .._stored_reply import StoredReply
from ._resume import find_resume
from ._resume import UnsendableAnswerError
from ._unsent import add_note
from ._unsent import make_note
from ._unsent import Note
from ._view import PeerView

logger = logging.getLogger("google_adk." + __name__)


class PeerIsBusyError(Exception):
  """The peer may still be at work on an earlier try. A later one is safe."""


class Send:
  """One message. It stands in for the agent's client, to see how that fares."""

  _client: Client

  def __init__(self, view: PeerView):
    self.view = view
    self._resume = find_resume(view)
    self._note: Note | None = None
    self._was_sent = False
    self._is_refused = False
    self._attempts: _delivery.Attempts | None = None
    self._delivery: dict[str, Any] = {}
    # Whether the user may yet have to answer a pause, or to do so again.
    self._is_answer_open = bool(self._resume)
    self._has_failed = False
    self._advice = ""

  def through(self, client: Client) -> Any:
    """Returns the client to send the message with."""
    self._client = client
    return self

  def __getattr__(self, name: str) -> Any:
    return getattr(object.__getattribute__(self, "_client"), name)

  def address(self, message: Message, *, is_resume: bool) -> Message:
    """Notes what the message holds, and returns it as it is to be sent.

    Call it as soon as the message is built, because other branches add events.

    Raises:
      UnsendableAnswerError: If the peer would take it for another answer.
    """
    resume = self._resume if is_resume else None
    self._note = make_note(self.view, resume, message)
    if not resume and self.view.is_task and _delivery.awaits_answer(self.view):
      # A local task takes no text either, while it waits for an approval.
      self._is_answer_open = True
      raise UnsendableAnswerError(
          "The message was not sent, because the last answer has had no reply."
          " Send that answer again."
      )
    if resume:
      attempts = self._attempts = _delivery.Attempts.at(resume, self.view)
      is_text = not any(map(_compat.is_data_part, message.parts))
      if (
          is_text
          and attempts.call_ids
          and attempts.call_ids <= attempts.replied_ids
      ):
        raise UnsendableAnswerError(
            "The answer was not sent, because its question has been answered"
            " already. The peer could take it for the answer to a later one."
        )
      if is_text and StoredReply(resume.call_event).is_from_new_executor:
        message = _in_new_task(message)  # It turns text away otherwise.
      self._delivery["answers"] = sorted(attempts.call_ids)
    card = getattr(self._client, "_card", None)
    if card and params_of(card, DELIVERY) is not None:
      message, note = _delivery.with_key(
          message, self.view, is_resume=bool(resume)
      )
      self._delivery |= note
    if self._delivery:
      self._delivery["try"] = message.message_id
    return message

  async def send_message(
      self, request: Any, **options: Any
  ) -> AsyncGenerator[Any, None]:
    """Yields the raw items of the reply, as the client would."""
    self._was_sent = True
    if self._attempts:
      items = self._send_answers(self._attempts, request, options)
    else:
      items = self._send(request, options)
    try:
      async with Aclosing(items):
        async for item in items:
          yield item
    except Exception as e:
      self._is_refused = _delivery.is_refusal(e)
      if self._is_refused and self._attempts:
        self._is_answer_open = False
        self._advice = f"The peer refused the answer. {self._attempts.outlook}"
      if self._is_refused and not self._attempts:
        leave = _delivery.what_to_leave(_message_in(request), e)
        self._delivery["leave"] = leave
        self._advice = _delivery.LEFT_BEHIND[leave]
      self._is_refused |= isinstance(e, UnsendableAnswerError)
      raise

  async def _send(
      self, request: Any, options: dict[str, Any]
  ) -> AsyncGenerator[Any, None]:
    self._delivery.pop("unsent", None)
    items: Any = self._client.send_message(request, **options)
    try:
      async with Aclosing(items):
        async for item in items:
          if "key" in self._delivery:
            _check_finished(item)
          yield item
    except Exception as e:
      if self._delivery and (
          _delivery.never_connected(e) or _delivery.is_refusal(e)
      ):
        self._delivery["unsent"] = True
      if isinstance(e, PeerIsBusyError):
        self._delivery.pop("parts", None)  # The peer has begun none of them.
      raise

  async def _send_answers(
      self, attempts: _delivery.Attempts, request: Any, options: dict[str, Any]
  ) -> AsyncGenerator[Any, None]:
    """Sends answers where they act once, or yields the reply that was lost."""
    pause, refusal = attempts.last_reply, None
    # Only an ADK peer keeps a pause that outlives its task.
    has_data = any(map(_compat.is_data_part, _message_in(request).parts))
    is_to_adk = pause.is_from_adk and has_data
    # Without a key, only its task shows whether such a peer has had the answer.
    is_keyed = "key" in self._delivery and attempts.is_key_honored
    has_to_look = not pause.is_paused if is_keyed else is_to_adk
    if not has_to_look and not attempts.notes:
      try:
        async with Aclosing(self._send(request, options)) as items:
          async for item in items:
            yield item
        return
      except Exception as e:  # pylint: disable=broad-except
        has_other_way = pause.needs_sign_in or is_keyed
        if not (has_other_way and _delivery.is_refusal(e)):
          raise
        refusal = e

    self._delivery["unsent"] = True
    task = await self._look_up(attempts.task_id, options.get("context"))
    if is_keyed:
      step = _step_with_key(attempts, request, task)
    elif is_to_adk:
      step = await self._step_without_key(attempts, request, task)
    else:
      step = _step_at_other_stack(attempts, request, task)
    if isinstance(step, Task):
      del self._delivery["unsent"]
      yield a2a_types.StreamResponse(task=step) if _compat.IS_A2A_V1 else (
          step,
          None,
      )
      return
    if refusal and step is request:
      raise refusal
    async with Aclosing(self._send(step, options)) as items:
      async for item in items:
        yield item

  async def _step_without_key(
      self, attempts: _delivery.Attempts, request: Any, task: Task | None
  ) -> Any:
    """Returns what to send a stock ADK server, or the task that has its reply.

    Such a server drops a repeated approval only once the tool's result is
    stored. So an answer is sent only if it cannot have arrived before.
    """
    _check_not_canceled(attempts, task)
    _check_not_working(task)
    arrived = attempts.may_have_arrived(task)
    if arrived == attempts.call_ids and arrived:
      has_left = any(note.get("left") for note in attempts.notes)
      is_elsewhere = (
          has_left and attempts.task_id == attempts.last_reply.task_id
      )
      if task and not is_elsewhere and not arrived <= attempts.replied_ids:
        return task
      raise UnsendableAnswerError(
          "The answer was not sent again, because the peer may have had it"
          " already. The tool may have run. Check that before you ask again."
      )
    if arrived:
      logger.warning(
          "RemoteA2aAgent '%s' does not repeat the answers to %s, which its"
          " peer may have had already. Their tools may have run.",
          self.view.name,
          sorted(arrived),
      )
      request = _without_answers(request, arrived)
      self._delivery["answers"] = sorted(attempts.call_ids - arrived)
    if not task or attempts.still_waits(task):
      return request
    # Nothing at the peer will show this try, so the session has to.
    del self._delivery["unsent"]
    self._delivery["left"] = True
    ctx = self.view.ctx
    record = Event(
        author=self.view.name,
        invocation_id=ctx.invocation_id,
        branch=ctx.branch,
        isolation_scope=ctx.isolation_scope,
        custom_metadata={DELIVERY_KEY: dict(self._delivery)},
    )
    await store_unemitted(ctx, record)
    return _in_new_task(request)

  async def _look_up(self, task_id: str | None, context: Any) -> Task | None:
    """Returns the task as it is now, or None if the peer cannot find it."""
    if not task_id:
      return None
    kind = "GetTaskRequest" if _compat.IS_A2A_V1 else "TaskQueryParams"
    try:
      query = getattr(a2a_types, kind)(id=task_id)
      return await self._client.get_task(query, context=context)
    except Exception as e:  # pylint: disable=broad-except
      if not _delivery.is_unknown_to_peer(e):
        raise
      return None

  def would_end_delegation_early(self, event: Event) -> bool:
    """Whether the event ends a delegation whose peer still waits for its answer.

    Such an event is left out, so that the user can send the answer again.
    """
    is_end = is_finish_task_terminal_fr(event) or event.actions.end_of_agent
    return bool(is_end) and self._is_answer_open and self._has_failed

  def annotate(self, event: Event) -> None:
    """Stores on an event of this send what the next one needs to know."""
    add_note(event, self._note)
    metadata = event.custom_metadata or {}
    if self._is_refused and "a2a:error" in metadata:
      event.custom_metadata = {**metadata, REFUSED_KEY: True}
    if (
        self._is_answer_open
        and not metadata
        and event.content == types.Content()
    ):
      # The agent has found nothing to send, which must not pass for a reply.
      event.error_code = A2A_CLIENT_ERROR_CODE
      event.error_message = (
          "The user's answer was not sent, as no message was made of it."
      )
    if StoredReply(event).has_ended:
      self._is_answer_open = False
    if event.error_code == A2A_CLIENT_ERROR_CODE:
      self._has_failed = True
      if self.view.is_task and not self._resume:
        # A side question that fails must not take an open approval with it.
        self._is_answer_open |= awaits_user(self.view.ctx, self.view.name)
      if self._is_answer_open and self.view.is_task:
        # The Runner takes an error without a reason for the end of the task.
        event.finish_reason = types.FinishReason.OTHER
      if self._advice:
        event.error_message = f"{event.error_message} {self._advice}"
    if self._delivery and "a2a:request" in metadata and not event.partial:
      noted = {DELIVERY_KEY: dict(self._delivery)}
      event.custom_metadata = (event.custom_metadata or {}) | noted
      if self.view.ctx.is_aborted:
        noted[DELIVERY_KEY]["stopped"] = True

  def has_to_say_it_is_done(self) -> bool:
    """Whether the peer has answered, and a resumable ParallelAgent must know.

    On a resume, that parent runs each sub-agent that has not said it is done.
    """
    view, ctx = self.view, self.view.ctx
    if not isinstance(view.parent, ParallelAgent) or not ctx.is_resumable:
      return False
    if not self._was_sent or ctx.is_aborted:
      return False
    for event in reversed(ctx.session.events):
      if event.author == view.name and view.sees(event):
        is_open = event.long_running_tool_ids or StoredReply(event).is_paused
        return view.is_reply(event) and not (is_open or event.error_code)
    return False


def _check_not_canceled(
    attempts: _delivery.Attempts, task: Task | None
) -> None:
  if task and task.status.state == _compat.TS_CANCELED:
    raise UnsendableAnswerError(
        "The answer was not sent, because the peer's task has been canceled."
        f" {attempts.outlook}"
    )


def _check_not_working(task: Task | None) -> None:
  if task and task.status.state not in _TASK_RESPONSE_BOUNDARY_STATES:
    raise PeerIsBusyError(
        "The answer was not sent, because the peer's task is still working. The"
        " tool may have run, or may be running. Send the answer again later."
    )


def _step_at_other_stack(
    attempts: _delivery.Attempts, request: Any, task: Task | None
) -> Any:
  """Returns the request, or the task if that has moved on and so is the reply."""
  _check_not_canceled(attempts, task)
  _check_not_working(task)
  return task if task and not attempts.is_same_question(task) else request


def _step_with_key(
    attempts: _delivery.Attempts, request: Any, task: Task | None
) -> Any:
  """Returns the request for a peer that acts once on it, in whichever task."""
  # The user's own Stop ends a run, and does not withdraw the other pauses.
  if not attempts.was_stopped:
    _check_not_canceled(attempts, task)
  return request if attempts.still_waits(task) else _in_new_task(request)


def _message_in(request: Any) -> Any:
  """Returns the message, which a2a-sdk 1.x wraps in a request."""
  return request if isinstance(request, Message) else request.message


def _in_new_task(request: Any) -> Any:
  request = copy.deepcopy(request)
  _message_in(request).task_id = "" if _compat.IS_A2A_V1 else None
  return request


def _without_answers(request: Any, call_ids: set[str]) -> Any:
  request = copy.deepcopy(request)
  parts = _message_in(request).parts
  for position in reversed(range(len(parts))):
    if _delivery.answered_id(_compat.a2a_to_dict(parts[position])) in call_ids:
      del parts[position]
  return request


def _check_finished(item: Any) -> None:
  """Raises if the peer says that it could not take the message yet.

  That is no reply, so it must not settle the message.
  """
  _, payload = _compat.stream_item_kind(item)
  outcome = _compat.metadata_get(payload.metadata, DELIVERY)
  if _compat.metadata_get(outcome, "unfinished"):
    raise PeerIsBusyError(
        "Nothing was run, because the peer has not finished an earlier request"
        " or cannot reach its store. An earlier try may still be running, or"
        " may have run. Try again later."
    )
