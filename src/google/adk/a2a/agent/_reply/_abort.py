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

"""Stops waiting for a peer when the run is aborted, and cancels its task."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
import logging
from typing import Any

from a2a import types as a2a_types
from a2a.client import Client

from ... import _compat
from ....agents.invocation_context import InvocationContext
from ....events._internal_metadata import add_unstored_event
from ....events._node_path_builder import NodePathBuilder
from ....events.event import Event
from ....platform import time as platform_time
from ...converters.to_adk_event import _TASK_RESPONSE_BOUNDARY_STATES
from .._answer_value import answer_before
from .._answer_value import set_output
from .._stored_reply import store_unemitted
from .._stored_reply import StoredReply
from ._items import ReplySettings
from ._updates import Stream

logger = logging.getLogger("google_adk." + __name__)

_PATIENCE_SECONDS = 1.0
_RETRY_SECONDS = 0.05
_LOOKS = 3


async def leave_on_abort(
    ctx: InvocationContext,
    stream: Stream,
    *,
    cancels: bool | None,
    is_named: bool,
) -> None:
  """Waits for the abort signal, and then makes the stream end.

  A stream that has not begun is not left, because its first item names the
  context. Without that, the next turn would have the peer repeat its work.

  Args:
    ctx: The agent's context.
    stream: The reply.
    cancels: The agent's `cancel_on_abort`. True gives the first item a second.
    is_named: Whether the request names its task, which can then be canceled.
  """
  await ctx._abort_signal.wait()  # pylint: disable=protected-access
  if stream.has_begun or (is_named and cancels is None):
    stream.leave_in(0)
  elif cancels:
    stream.leave_in(_PATIENCE_SECONDS)


def is_deaf(ctx: InvocationContext) -> bool:
  """Whether the Runner takes no more events, as with a node after an abort."""
  return ctx.is_aborted and ctx._event_queue is not None


def wake_runner(ctx: InvocationContext, name: str) -> Event:
  """Returns an event that is not stored, and at which the Runner ends the run.

  The Runner looks for an abort after each event. Without one, a loop would go
  round for ever, and a sequence would start its next step.
  """
  return Event(
      author=name,
      invocation_id=ctx.invocation_id,
      branch=ctx.branch,
      partial=True,
  )


async def is_stored(ctx: InvocationContext, event: Event | None) -> bool:
  """Whether an emitted event is in the session, or arrives there in a moment.

  The Runner may still be writing it, or may have dropped it.
  """
  if not event:
    return False
  for _ in range(_LOOKS):
    if any(e.id == event.id for e in reversed(ctx.session.events)):
      return True
    await asyncio.sleep(_RETRY_SECONDS)
  return False


async def store_late(ctx: InvocationContext, event: Event) -> None:
  """Stores an event of an interrupted run, or warns that this has failed.

  It tries twice, because a parallel branch may be writing at the same moment.
  An error must not take the place of the cancellation, or the run would hang.
  """
  event.isolation_scope = ctx.isolation_scope
  stored = StoredReply(event)
  if stored.response and not stored.has_ended:
    # A node that is run again then knows the exchange as its own.
    event.node_info.path = ctx.node_path or ""
  for is_last_try in (False, True):
    event.timestamp = platform_time.get_time()
    try:
      await store_unemitted(ctx, event)
      return
    except Exception as e:  # pylint: disable=broad-except
      if is_last_try:
        logger.warning(
            "RemoteA2aAgent '%s' could not store its interrupted exchange, so"
            " the next turn may repeat the request: %s",
            event.author,
            e,
        )
      else:
        await asyncio.sleep(_RETRY_SECONDS)


def finish_node(
    ctx: InvocationContext, event: Event, settings: ReplySettings
) -> None:
  """Makes an answer that is stored late the output of the agent's own node.

  A workflow that is resumed would otherwise ask again, or go on with None.
  """
  path = NodePathBuilder.from_string(ctx.node_path or "")
  if path.node_name == settings.name and not settings.is_task:
    answer = answer_before(event, ctx.session.events) or event
    if event.output is not None or set_output(
        event, answer, settings.output_schema
    ):
      event.node_info.path = str(path)


def let_delegation_end(ctx: InvocationContext, name: str) -> None:
  """Lets the Runner close the delegation in which an aborted agent ran.

  The Runner leaves a delegation open if its last event looks like a final
  response, taking it for a question to the user. A peer's progress looks like
  one. So an unstored event outside the delegation is made the last event.
  """
  if ctx.isolation_scope:
    event = Event(author=name, invocation_id=ctx.invocation_id)
    add_unstored_event(ctx.session, event)


async def without_interruption(work: Coroutine[Any, Any, None]) -> None:
  """Finishes short work, and only then passes on a cancellation.

  On an abort, the Runner and each workflow around this run may cancel it.
  """
  task, interruption = asyncio.create_task(work), None
  while not task.done():
    try:
      await asyncio.shield(task)
    except asyncio.CancelledError as e:
      interruption = e
  if interruption:
    raise interruption


async def cancel_task(
    client: Client, task_id: str | None, call_context: Any, name: str
) -> None:
  """Asks the peer to cancel its task, and warns if that does not succeed."""
  cause = "the peer had not named it yet"
  if task_id:
    kind = "CancelTaskRequest" if _compat.IS_A2A_V1 else "TaskIdParams"
    request = getattr(a2a_types, kind)(id=task_id)
    try:
      async with asyncio.timeout(_PATIENCE_SECONDS):
        task = await client.cancel_task(request, context=call_context)
      if task.status.state in _TASK_RESPONSE_BOUNDARY_STATES:
        return
      cause = "the peer agreed, but says that the task is still working"
    except Exception as e:  # pylint: disable=broad-except
      cause = str(e) or "the peer did not reply within one second"
  logger.warning(
      "RemoteA2aAgent '%s' could not cancel its peer's task, which may still"
      " be running: %s",
      name,
      cause,
  )
