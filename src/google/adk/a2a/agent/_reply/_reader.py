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

"""Reads one exchange's reply, from A2A responses to the events to emit."""

from __future__ import annotations

from collections.abc import AsyncGenerator
import contextlib
from typing import Any
from typing import TYPE_CHECKING
from typing import TypeVar

from a2a.types import Message

from ... import _compat
from ._failures import with_failures
from ._items import Items
from ._items import Responses
from ._nested_tasks import held_finish
from ._nested_tasks import without_nested_finishes
from ._pauses import asking_once
from ._pauses import without_stale_opening
from ._task_updates import as_streamed
from ._task_updates import as_updates
from ._task_updates import stored_artifacts
from ._whole_answers import whole_answers

if TYPE_CHECKING:
  from ....agents.invocation_context import InvocationContext
  from .._remote_a2a_agent import RemoteA2aAgent

_Stream = TypeVar("_Stream", bound=AsyncGenerator[Any, None])


async def read_reply(
    agent: RemoteA2aAgent,
    ctx: InvocationContext,
    request: Message,
    raw_responses: AsyncGenerator[Any, None],
) -> Items:
  """Yields each response of the peer, with the event to emit for it, if any.

  The steps before `_converted` see A2A responses. Those after it see what the
  application's converters and interceptors have made of them.
  """
  async with contextlib.AsyncExitStack() as stack:

    def step(stream: _Stream) -> _Stream:
      stack.push_async_callback(stream.aclose)
      return stream

    responses = step(_normalized(step(raw_responses)))
    if request.task_id:
      responses = step(without_stale_opening(responses))
    # The application's own converter or handler is given the task as it came.
    if not agent._has_custom_task_conversion():
      known = stored_artifacts(ctx.session.events, request.task_id)
      responses = step(as_updates(responses, known))

    items = step(_converted(responses, agent, ctx))
    items = step(with_failures(items, agent, request))
    if getattr(ctx, "isolation_scope", None):
      held = held_finish(ctx, request.task_id)
      items = step(without_nested_finishes(items, held))

    # What the later steps hold back is emitted before an error is reported.
    errors: list[Exception] = []
    items = step(_until_error(items, errors))
    items = step(whole_answers(items, getattr(ctx, "run_config", None)))
    items = step(asking_once(items))
    async for item in items:
      yield item
    if errors:
      raise errors[0]


async def _normalized(raw_responses: AsyncGenerator[Any, None]) -> Responses:
  # A single stateful normalizer per stream, so that incremental updates are
  # aggregated into a running task, as the 0.3.x client does.
  normalize = _compat.make_stream_normalizer()
  async for raw_response in raw_responses:
    yield normalize(raw_response)


async def _converted(
    responses: Responses, agent: RemoteA2aAgent, ctx: InvocationContext
) -> Items:
  async for response in responses:
    event = await agent._convert_a2a_response(response, ctx)
    yield as_streamed(response), event


async def _until_error(items: Items, errors: list[Exception]) -> Items:
  try:
    async for item in items:
      yield item
  except Exception as e:  # pylint: disable=broad-except
    errors.append(e)
