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

"""Sends one request to a peer, and reads the reply to its end."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator
from collections.abc import Awaitable
from collections.abc import Callable
import functools
import logging

from a2a.client import Client
from a2a.client.base_client import BaseClient
from a2a.types import Message
from a2a.types import Task

from ... import _compat
from ....agents.invocation_context import InvocationContext
from ....events.event import Event
from ....utils.context_utils import Aclosing
from ..config import ParametersConfig
from ._abort import cancel_task
from ._abort import leave_on_abort
from ._abort import let_delegation_end
from ._abort import without_interruption
from ._items import Item
from ._items import Response
from ._outcome import Outcome
from ._outcome import Stopped
from ._reader import Reader
from ._running_task import RunningTask
from ._settings import ReplySettings
from ._stream import Stream
from ._whole_tasks import stored_artifacts
from ._whole_tasks import TaskSplitter

logger = logging.getLogger("google_adk." + __name__)

# How long a stream is still read after the peer has said that it is done.
_LINGER_SECONDS = 2.0


class Exchange:
  """One request and its reply."""

  outcome: Outcome
  """How the reply ended. It is set once `events` has run to its end."""

  annotate: Callable[[Event], None]
  """Adds the caller's note to a reply that is stored without being emitted."""

  def __init__(
      self,
      settings: ReplySettings,
      ctx: InvocationContext,
      client: Client,
      request: Message,
      parameters: ParametersConfig,
  ):
    self._settings = settings
    self._ctx = ctx
    self._client = client
    self._request = request
    self._parameters = parameters
    self._running_task = RunningTask(copies=settings.sees_tasks)
    self._splitter = TaskSplitter(
        stored_artifacts(ctx.session.events, request.task_id),
        is_resumed=bool(request.task_id),
        keeps_whole=settings.converts_whole_tasks,
    )
    self._reader = Reader(settings, ctx, request)
    self._task: Task | None = None
    self._stream = Stream(
        _compat.send_message(
            client,
            request=request,
            request_metadata=parameters.request_metadata,
            context=parameters.client_call_context,
        )
    )

  async def events(
      self, convert: Callable[[Response], Awaitable[Event | None]]
  ) -> AsyncGenerator[Event, None]:
    """Yields the events that come before the outcome.

    Args:
      convert: Runs the agent's handler and its interceptors on one response.
    """
    cancels = self._settings.cancels_on_abort
    watcher = asyncio.create_task(
        leave_on_abort(self._ctx, self._stream, cancels=cancels)
    )
    try:
      async with Aclosing(self._read(convert)) as events:
        async for event in events:
          yield event
    finally:
      watcher.cancel()
      if self._is_stopped():
        await without_interruption(self._clean_up_after_abort())

  async def _read(
      self, convert: Callable[[Response], Awaitable[Event | None]]
  ) -> AsyncGenerator[Event, None]:
    error = None
    try:
      async with Aclosing(self._items()) as items:
        async for item in items:
          for event in self._reader.add(item, await convert(item.response)):
            yield event
          if self._reader.ending and self._reader.ending.finishes_task:
            break
          if item.is_ending and self._may_go_on():
            for event in self._reader.show_sign_in_link():
              yield event
    except Exception as e:  # pylint: disable=broad-except
      error = e  # What is held back is emitted before the error is reported.
    events, self.outcome = self._close(error)
    for event in events:
      yield event

  async def _items(self) -> AsyncGenerator[Item, None]:
    is_lingering = False
    try:
      async for raw_item in self._stream:
        response = self._running_task.apply(raw_item)
        self._task = Item.of(response).task or self._task
        for item in self._splitter.split(response):
          yield item
        if self._ctx.is_aborted:
          if self._reader.task:
            break
          # The task that opens a resumed reply is held, and may be all of it.
          self._stream.leave_in(0)
          continue
        ending = self._reader.ending
        is_over = ending is not None and not ending.awaits_sign_in
        if is_over != is_lingering:
          is_lingering = is_over
          self._stream.leave_in(_LINGER_SECONDS if is_over else None)
    finally:
      await self._stream.aclose()
    is_cut_short = bool(self._stream.error) or self._stream.was_left
    for item in self._splitter.rest(is_cut_short=is_cut_short):
      yield item

  def _may_go_on(self) -> bool:
    """Whether the reply is a stream, and that stream has not closed."""
    client = self._client
    if self._stream.is_closed or not isinstance(client, BaseClient):
      return not self._stream.is_closed
    # pylint: disable-next=protected-access
    return bool(
        client._config.streaming and client._card.capabilities.streaming
    )

  def _close(self, error: Exception | None) -> tuple[list[Event], Outcome]:
    stream = self._stream
    if self._is_stopped() and not error and not stream.error:
      events = [*self._reader.emit_fragments(), self._bare_reply]
      return [event for event in events if event], Stopped(None)
    if not self._reader.ending:
      return self._reader.close(error or stream.error)
    if stream.error or stream.was_left:
      logger.warning(
          "RemoteA2aAgent '%s' stopped reading after its peer had replied: %s",
          self._settings.name,
          stream.error or "the stream stayed open",
      )
    return self._reader.close(error)

  def _is_stopped(self) -> bool:
    ending = self._reader.ending
    # A peer that waits for a sign-in on an open stream has not ended.
    return self._ctx.is_aborted and (not ending or ending.has_shown_link)

  @functools.cached_property
  def _bare_reply(self) -> Event | None:
    """The event with the task's ids that closes a stopped reply.

    It lets the next turn go on in the same context. In a new one, the peer
    would do its work a second time.
    """
    return self._reader.bare_event(self._task) if self._task else None

  async def _clean_up_after_abort(self) -> None:
    name, task, session = self._settings.name, self._task, self._ctx.session
    reply = self._bare_reply
    if reply and not any(e.id == reply.id for e in reversed(session.events)):
      # The Runner has cancelled this run, and takes no more events from it.
      reply.isolation_scope = self._ctx.isolation_scope
      self.annotate(reply)
      await self._ctx.session_service.append_event(session, reply)
    let_delegation_end(self._ctx, name)
    if self._settings.cancels_on_abort:
      task_id = task.id if task else self._request.task_id
      call_context = self._parameters.client_call_context
      await cancel_task(self._client, task_id, call_context, name)
