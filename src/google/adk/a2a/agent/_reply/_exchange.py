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

"""Sends one request to a peer, and emits the events of its reply."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator
from collections.abc import Awaitable
from collections.abc import Callable
from collections.abc import Iterator
import logging

from a2a.client import Client
from a2a.types import Message
from a2a.types import Task
from a2a.types import TaskArtifactUpdateEvent
import httpx

from ... import _compat
from ....agents.invocation_context import InvocationContext
from ....events.event import Event
from ....utils.context_utils import Aclosing
from ....workflow import _relayed_events
from ..._extensions import params_of
from ...logs.log_utils import build_a2a_response_log
from .._answer_value import answer_before
from .._answer_value import checked_value
from .._parts import text_of
from .._stored_reply import OUTPUT_KEY
from ..config import ParametersConfig
from ..interceptors.new_integration_extension import _before_request
from ..interceptors.new_integration_extension import _NEW_A2A_ADK_INTEGRATION_EXTENSION
from ..utils import execute_after_request_interceptors
from ._abort import cancel_task
from ._abort import finish_node
from ._abort import is_deaf
from ._abort import is_stored
from ._abort import leave_on_abort
from ._abort import let_delegation_end
from ._abort import store_late
from ._abort import wake_runner
from ._abort import without_interruption
from ._delegation import finish_for_answer
from ._items import Item
from ._items import ReplySettings
from ._items import Response
from ._outcome import Answer
from ._outcome import Failure
from ._outcome import Outcome
from ._outcome import Question
from ._reader import Reader
from ._reader import Stage
from ._updates import RunningTask
from ._updates import stored_artifacts
from ._updates import Stream
from ._updates import TaskSplitter

logger = logging.getLogger("google_adk." + __name__)

_Handler = Callable[[Response, InvocationContext], Awaitable[Event | None]]

# How long a stream is still read after the peer has said that it is done.
_LINGER_SECONDS = 2.0
_OPEN_STAGES = (Stage.WORKING, Stage.SIGNING_IN)


class Exchange:
  """One request and its reply."""

  def __init__(
      self,
      settings: ReplySettings,
      ctx: InvocationContext,
      client: Client,
      request: Message,
      parameters: ParametersConfig,
      *,
      legacy_handler: _Handler,
      new_handler: _Handler,
      annotate: Callable[[Event], None] | None,
  ):
    self._settings = settings
    self._ctx = ctx
    self._request = request
    self._legacy_handler = legacy_handler
    self._new_handler = new_handler
    # Adds the caller's note to a reply that is stored without being emitted.
    self._annotate = annotate
    self._reader = Reader(settings, ctx, request, is_streamed=_streams(client))
    self._normalize = RunningTask(copies=settings.sees_tasks).apply
    self._splitter = TaskSplitter(
        stored_artifacts(ctx.session.events, request.task_id),
        is_resumed=bool(request.task_id),
        keeps_whole=settings.converts_whole_tasks,
    )
    self._client = client
    self._call_context = parameters.client_call_context
    self._task: Task | None = None
    self._outcome: Outcome | None = None
    self._last_emitted: Event | None = None
    self._output: str | None = None
    self._held: list[Event] = []
    raw_items = _compat.send_message(
        client,
        request=request,
        request_metadata=parameters.request_metadata,
        context=parameters.client_call_context,
    )
    self._stream = Stream(raw_items)
    self._stream.limit_to(settings.config.max_reply_bytes, client)

  async def events(self) -> AsyncGenerator[Event, None]:
    """Yields the reply's events, and then raises the error that ended it."""
    ctx = self._ctx
    if ctx.is_aborted:
      yield wake_runner(ctx, self._settings.name)
      return
    cancels = self._settings.cancels_on_abort
    is_named = bool(self._request.task_id)
    watcher = asyncio.create_task(
        leave_on_abort(ctx, self._stream, cancels=cancels, is_named=is_named)
    )
    interruption = None
    try:
      async with Aclosing(self._events()) as events:
        async for event in events:
          if is_deaf(ctx):
            self._held.insert(0, event)
            break
          if not event.partial:
            self._last_emitted = event
          yield event
    except (asyncio.CancelledError, GeneratorExit) as e:
      interruption = e
      raise
    finally:
      watcher.cancel()
      if interruption or ctx.is_aborted:
        has_left = isinstance(interruption, GeneratorExit)
        await without_interruption(self._clean_up(has_left=has_left))
    if ctx.is_aborted:
      yield wake_runner(ctx, self._settings.name)

  async def _events(self) -> AsyncGenerator[Event, None]:
    error = None
    try:
      async with Aclosing(self._items()) as items:
        async for item in items:
          await self._read_output(item)
          self._hold(self._reader.add(item, await self._convert(item)))
          is_signing_in = self._reader.stage is Stage.SIGNING_IN
          if is_signing_in and not self._stream.is_closed:
            self._hold(self._reader.show_sign_in_link())
          while self._held:
            yield self._held.pop(0)
          if self._reader.stage is Stage.FINISHED:
            break
    except Exception as e:  # pylint: disable=broad-except
      error = e  # What is held back is emitted before the error is reported.
    if (
        self._ctx.is_aborted
        and self._reader.stage in _OPEN_STAGES
        and not error
    ):
      self._hold(self._reader.emit_fragments())
      while self._held:
        yield self._held.pop(0)
      return
    outcome = self._close(error)
    while self._held:
      yield self._held.pop(0)
    if isinstance(outcome, Failure):
      for event in self._failure_events(outcome):
        yield event
    elif finish := self._finish(outcome):
      self._save_answer(finish)
      yield finish

  async def _items(self) -> AsyncGenerator[Item, None]:
    is_lingering = False
    has_read_task = False
    async with Aclosing(self._stream):
      async for raw_item in self._stream:
        response = self._normalize(raw_item)
        self._task = Item.of(response).task or self._task
        for item in self._splitter.split(response):
          has_read_task = has_read_task or bool(item.task)
          yield item
        if self._ctx.is_aborted:
          if has_read_task:
            break
          # The task that opens a resumed reply is held, and may be all of it.
          self._stream.leave_in(0)
          continue
        is_over = self._reader.stage is Stage.ENDED
        if is_over != is_lingering:
          is_lingering = is_over
          self._stream.leave_in(_LINGER_SECONDS if is_over else None)
    is_cut_short = bool(self._stream.error) or self._stream.was_left
    for item in self._splitter.rest(is_cut_short=is_cut_short):
      yield item

  async def _convert(self, item: Item) -> Event | None:
    """Returns the event that the handler and interceptors make of an item."""
    response = item.response
    # The log line holds the whole task, which grows with every chunk.
    if logger.isEnabledFor(logging.DEBUG):
      logger.debug(build_a2a_response_log(response))
    source = response[0] if isinstance(response, tuple) else response
    if _compat.metadata_get(
        source.metadata, _NEW_A2A_ADK_INTEGRATION_EXTENSION
    ):
      event = await self._new_handler(response, self._ctx)
    else:
      event = await self._legacy_handler(response, self._ctx)
    if not event:
      return None
    return await execute_after_request_interceptors(
        self._settings.config.request_interceptors, self._ctx, response, event
    )

  async def _read_output(self, item: Item) -> None:
    """Keeps a served workflow's own output, which comes with its completion.

    The output passes the converter and the interceptors, which may redact it.
    """
    task = item.task
    if self._output or not task or item.state != _compat.TS_COMPLETED:
      return
    text = _compat.metadata_get(task.metadata, "adk_output")
    if not isinstance(text, str):
      return
    if text != "null":
      parts = [_compat.make_text_part(text)]
      update = TaskArtifactUpdateEvent(
          task_id=task.id,
          context_id=task.context_id,
          artifact=_compat.make_artifact(artifact_id="adk_output", parts=parts),
          last_chunk=True,
      )
      text = text_of(await self._convert(Item.of((task, update))))
    self._output = text or "null"

  def _hold(self, events: list[Event]) -> None:
    """Lines up events that come before the outcome."""
    for event in events:
      _relayed_events.mark(self._ctx, event, "other")
    self._held += events

  def _close(self, error: Exception | None) -> Outcome:
    """Lines up the last events of the reply, and returns its outcome."""
    if self._reader.stage is Stage.WORKING:
      error = error or self._stream.error
    elif self._stream.error or self._stream.was_left:
      logger.warning(
          "RemoteA2aAgent '%s' stopped reading after its peer had replied: %s",
          self._settings.name,
          self._stream.error or "the stream stayed open",
      )
    events, outcome = self._reader.close(error)
    self._outcome = outcome
    self._hold(events)
    if event := outcome.event:
      self._held.append(event)
      _relayed_events.mark(self._ctx, event, outcome.role)
      if self._output:
        metadata = event.custom_metadata or {}
        event.custom_metadata = metadata | {OUTPUT_KEY: self._output}
      if isinstance(outcome, Answer):
        if outcome.finishes_task or not self._settings.is_task:
          self._save_answer(event)
    return outcome

  def _finish(self, outcome: Outcome) -> Event | None:
    """Returns the event that ends a delegation with the answer, if any."""
    event = outcome.event
    if not isinstance(outcome, Answer) or not self._settings.is_task:
      return None
    if not event or event.output is not None or outcome.finishes_task:
      return None
    return finish_for_answer(event, self._settings, self._ctx)

  def _failure_events(self, failure: Failure) -> Iterator[Event]:
    """Yields the events that report a failure, and that end a delegation."""
    if failure.error:
      raise failure.error
    settings, ctx = self._settings, self._ctx
    name, reason = settings.name, failure.reason
    if failure.task_id and failure.event and settings.is_task:
      logger.warning("Remote task did not complete. Releasing control.")
      yield from settings.make_task_failure_events(
          reason, ctx, name, failure.task_id, self._request
      )
    if (failure.task_id and failure.event) or not reason:
      return  # The reply's own event has reported it.
    logger.error(reason)
    yield settings.make_error_event(
        ctx=ctx,
        agent_name=name,
        error_message=f"{reason} (remote agent '{name}')",
        a2a_request=self._request,
    )
    if settings.is_task:
      yield settings.make_finish_event(
          ctx, name, error_message=reason, is_error=True
      )

  def _save_answer(self, event: Event) -> None:
    """Saves the answer under `output_key`, or marks its event as a misfit."""
    key, value = self._settings.output_key, event.output
    if not key or event.long_running_tool_ids:
      return
    if value is None:
      answer = answer_before(event, self._ctx.session.events) or event
      value = checked_value(event, answer, self._settings.output_schema)
    if value is not None:
      event.actions.state_delta[key] = value

  async def _clean_up(self, *, has_left: bool) -> None:
    """Stores what an interrupted run could not emit, and cancels the task.

    The next turn has to find a reply, or at least the request. Otherwise it
    would send the same again in a new context, and the peer would act twice.

    Args:
      has_left: Whether the caller has stopped taking events. It may have begun
        its next turn, whose session a needless write would make stale.
    """
    ctx, name, task = self._ctx, self._settings.name, self._task
    is_known = await is_stored(ctx, self._last_emitted)
    if is_known and has_left and not ctx.is_aborted:
      return
    is_open = self._reader.stage in _OPEN_STAGES
    if is_open:
      self._hold(self._reader.emit_fragments())
    elif not self._outcome:
      self._close(None)
    if isinstance(self._outcome, Answer) and self._outcome.event and self._held:
      finish_node(ctx, self._outcome.event, self._settings)
    events = [event for event in self._held if not event.partial]
    if (is_open and ctx.is_aborted) or not (is_known or events):
      events.append(self._reader.bare_event(task))
    for event in events:
      if self._annotate:
        self._annotate(event)
      await store_late(ctx, event)
    if ctx.is_aborted and not isinstance(self._outcome, Question):
      let_delegation_end(ctx, name)
    if (
        ctx.is_aborted
        and is_open
        and self._settings.cancels_on_abort is not False
    ):
      task_id = task.id if task else self._request.task_id
      await cancel_task(self._client, task_id, self._call_context, name)


def _streams(client: Client) -> bool:
  """Whether the client asks for a stream. One of another class is taken to."""
  config = getattr(client, "_config", None)
  card = getattr(client, "_card", None)
  if not config or not card:
    return True
  return bool(config.streaming and card.capabilities.streaming)


async def ask_for_new_executor(
    ctx: InvocationContext,
    client: Client,
    request: Message,
    parameters: ParametersConfig,
    httpx_client: httpx.AsyncClient | None,
) -> Message:
  """Adds that wish to `parameters`, if the card says that it bypasses nothing.

  Returns:
    The message to send.
  """
  card = getattr(client, "_card", None)
  offer = card and params_of(card, _NEW_A2A_ADK_INTEGRATION_EXTENSION)
  if not offer or not offer.get("default_executor"):
    return request
  message, _ = await _before_request(ctx, request, parameters, httpx_client)
  return request if isinstance(message, Event) else message
