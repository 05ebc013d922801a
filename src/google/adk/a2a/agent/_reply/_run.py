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

"""Wraps a whole run of the agent, whatever way it takes to its end."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator
from collections.abc import Callable
import functools
from typing import TypeVar

from google.genai import types

from ....agents.base_agent import BaseAgent
from ....agents.invocation_context import InvocationContext
from ....agents.llm_agent import LlmAgent
from ....agents.parallel_agent import ParallelAgent
from ....events._node_path_builder import NodePathBuilder
from ....events._rewind_events import get_active_events
from ....events.event import Event
from ....platform import time as platform_time
from ....utils.context_utils import Aclosing
from ....workflow import _relayed_events
from ...converters.utils import A2A_CLIENT_ERROR_CODE
from .._stored_reply import StoredReply

_Agent = TypeVar("_Agent", bound=BaseAgent)
_Events = AsyncGenerator[Event, None]
_Run = Callable[[_Agent, InvocationContext], _Events]

# Ten times the microsecond to which the stores round a timestamp.
_STEP_SECONDS = 1e-5
# One tick of the coarsest common clock, that of Windows.
_TICK_SECONDS = 0.016


def wrapping_run(
    *,
    when: Callable[[_Agent], bool],
    error_type: Callable[[_Agent], type[Exception] | None],
) -> Callable[[_Run[_Agent]], _Run[_Agent]]:
  """Decorates a run method.

  Args:
    when: Whether the runs of an agent are to be wrapped.
    error_type: What an agent's failure raises, or None if the next step runs.
  """

  def decorate(run: _Run[_Agent]) -> _Run[_Agent]:
    @functools.wraps(run)
    def wrapped(self: _Agent, ctx: InvocationContext) -> _Events:
      events = run(self, ctx)
      if not when(self):
        return events
      events = _stopping(events, self, ctx, error_type(self))
      return _dated(events)

    return wrapped

  return decorate


async def _dated(events: _Events) -> _Events:
  """Gives the events strictly increasing timestamps.

  Session stores reload events by their time. Events that were held back, or
  that a coarse clock dates alike, would come back in another order than they
  were emitted in, and a pause that is no longer the last reply is lost.
  """
  last = platform_time.get_time()
  async with Aclosing(events):
    async for event in events:
      last = max(platform_time.get_time(), last + _STEP_SECONDS)
      event.timestamp = last
      yield event
  if platform_time.get_time() <= last:
    # The next agent's events have to be later than these.
    await asyncio.sleep(_TICK_SECONDS)


async def _stopping(
    events: _Events,
    agent: BaseAgent,
    ctx: InvocationContext,
    error_type: type[Exception] | None,
) -> _Events:
  """Yields the events, and then keeps any step from following a failure."""
  failure = None
  async with Aclosing(events):
    async for event in events:
      if error_type and _skips_unanswered_request(event, ctx):
        event.error_code = A2A_CLIENT_ERROR_CODE
        event.error_message = (
            "The last request was not answered, and there is nothing new to"
            f" send. Ask again in a new message. (remote agent '{agent.name}')"
        )
      yield event
      # A node checks its output while the event is out, so look only now.
      is_clients = event.error_code == A2A_CLIENT_ERROR_CODE
      if is_clients or _relayed_events.is_failure(ctx, event):
        failure = event
  if not failure or ctx.is_aborted:
    return
  if getattr(agent, "mode", None) and ctx.isolation_scope:
    return  # The agent that delegated is given the error, and decides.
  if error_type and _step_could_follow(agent, ctx):
    reason = failure.error_message or failure.error_code
    raise error_type(f"Remote agent '{agent.name}' failed: {reason}")
  if not error_type and ctx.is_resumable:
    # Like a local agent that returned an error, it is not run again.
    ctx.set_agent_state(agent.name, end_of_agent=True)
    yield agent._create_agent_state_event(ctx)


def _skips_unanswered_request(event: Event, ctx: InvocationContext) -> bool:
  """Whether the agent has nothing to send, and its last reply did not succeed.

  That is how a resumed run finds a peer that failed or was interrupted. The
  empty event that the agent then emits must not pass for an answer.
  """
  if event.custom_metadata or event.content != types.Content():
    return False
  for earlier in reversed(get_active_events(ctx.session.events)):
    reply = StoredReply(earlier)
    if reply.response and (earlier.author, earlier.branch) == (
        event.author,
        event.branch,
    ):
      return reply.is_failed or not reply.has_ended
  return False


def _step_could_follow(agent: BaseAgent, ctx: InvocationContext) -> bool:
  """Whether anything but an LlmAgent or a ParallelAgent runs the agent."""
  callers = []
  outer = ctx._outer_context
  while outer and outer._outer_context:
    callers.append(outer.agent)
    outer = outer._outer_context
  # A workflow is not an agent, so it shows only in the path of its nodes.
  path = NodePathBuilder.from_string(ctx.node_path or "").static_path
  callers += map(agent.root_agent.find_agent, path.split("/")[:-1])
  plain = (LlmAgent._run_async_impl, ParallelAgent._run_async_impl)
  return any(
      not isinstance(caller, BaseAgent)
      or type(caller)._run_async_impl not in plain
      for caller in callers
  )
