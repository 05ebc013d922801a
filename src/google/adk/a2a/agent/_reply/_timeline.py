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

"""Gives the events of one run strictly increasing timestamps.

Session stores reload events by their time. Events that were held back, or that
a coarse clock dates alike, would come back in another order than they were
emitted in, and a pause that is no longer the last reply is lost.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator
from collections.abc import Callable
import functools
from typing import TypeVar

from ....agents.invocation_context import InvocationContext
from ....events.event import Event
from ....platform import time as platform_time
from ....utils.context_utils import Aclosing

_Agent = TypeVar("_Agent")
_Run = Callable[[_Agent, InvocationContext], AsyncGenerator[Event, None]]

# Ten times the microsecond to which the stores round a timestamp.
_STEP_SECONDS = 1e-5
# One tick of the coarsest common clock, that of Windows.
_TICK_SECONDS = 0.016


def dating_events(
    *, when: Callable[[_Agent], bool]
) -> Callable[[_Run[_Agent]], _Run[_Agent]]:
  """Decorates a run method, for the agents of which `when` is true."""

  def decorate(run: _Run[_Agent]) -> _Run[_Agent]:
    @functools.wraps(run)
    async def dated_run(
        self: _Agent, ctx: InvocationContext
    ) -> AsyncGenerator[Event, None]:
      events = _dated(run(self, ctx)) if when(self) else run(self, ctx)
      async with Aclosing(events):
        async for event in events:
          yield event

    return dated_run

  return decorate


async def _dated(
    events: AsyncGenerator[Event, None],
) -> AsyncGenerator[Event, None]:
  last = platform_time.get_time()
  async with Aclosing(events):
    async for event in events:
      last = max(platform_time.get_time(), last + _STEP_SECONDS)
      event.timestamp = last
      yield event
  if platform_time.get_time() <= last:
    # The next agent's events have to be later than these.
    await asyncio.sleep(_TICK_SECONDS)
