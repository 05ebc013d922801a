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

"""Acts once on a keyed message, however often its caller has to send it.

`docs/guides/a2a/delivery_extension.md` describes the extension. Here, both
executors call `run_once` in place of `Runner.run_async`. It waits for its turn
in the session, and `_delivery_plan` compares the message with the notes that
`_delivery_notes` has stored. Then it runs what is new, replays a stored reply,
or refuses. All three are ADK events, which the executor converts as usual.
"""

from __future__ import annotations

import asyncio
import collections
from collections.abc import AsyncGenerator
from collections.abc import Callable
from collections.abc import Coroutine
from collections.abc import Iterator
import contextlib
import contextvars
import copy
import dataclasses
import functools
import logging
from typing import Any
from typing import ParamSpec
from typing import TypeVar
import weakref

from a2a.server.agent_execution import RequestContext
from a2a.server.events.event_queue import EventQueue
from a2a.types import Message
from a2a.types import Part
from google.genai import types

from .. import _compat
from ...errors._stale_session_error import StaleSessionError
from ...errors.already_exists_error import AlreadyExistsError
from ...events._rewind_events import get_active_events
from ...events.event import Event
from ...features import FeatureName
from ...features import is_feature_enabled
from ...platform import time as platform_time
from ...runners import Runner
from ...sessions.session import Session
from .._extensions import DELIVERY
from ._delivery_notes import close_run
from ._delivery_notes import keyed_runs
from ._delivery_notes import Outcome
from ._delivery_notes import Run
from ._delivery_notes import start_note
from ._delivery_notes import store
from ._delivery_plan import by_invocation
from ._delivery_plan import digest
from ._delivery_plan import earlier_calls
from ._delivery_plan import is_pause
from ._delivery_plan import MarkedPart
from ._delivery_plan import open_pause
from ._delivery_plan import plan_for
from ._delivery_plan import replay
from ._delivery_plan import take_marks
from ._delivery_plan import tool_use
from ._delivery_plan import unseen_runs
from ._delivery_plan import with_calls_of
from .config import A2aAgentExecutorConfig
from .utils import _require_request_context
from .utils import execute_before_agent_interceptors

logger = logging.getLogger("google_adk." + __name__)

_P = ParamSpec("_P")
_T = TypeVar("_T")
_Events = AsyncGenerator[Event, None]

_QUIET_SECONDS = 60
"""How long a run is waited for, and must be silent to be taken for dead."""


@dataclasses.dataclass
class _Request:
  """A keyed request that is being executed."""

  key: str
  context: RequestContext
  parts: list[MarkedPart]
  """The message's parts as they arrived, before an interceptor changed them."""
  locks: contextlib.AsyncExitStack
  """Holds the session's lock until the request's final status is published."""
  unfinished: bool | None = None
  """Whether the caller has to try again. None until the key has been used."""
  earlier_calls: list[str | None] | None = None
  """Lets the caller check whether it has missed any of an earlier reply."""


_request = contextvars.ContextVar[_Request | None]("adk_a2a_key", default=None)
_locks = weakref.WeakValueDictionary[tuple[object, ...], asyncio.Lock]()
# The unfinished runs about which this process has told a caller.
_reported = collections.deque[str](maxlen=1024)


def reads_delivery_key(
    execute: Callable[
        [Any, RequestContext, EventQueue], Coroutine[Any, Any, None]
    ],
) -> Callable[..., Coroutine[Any, Any, None]]:
  """Makes the key known to this module's other hooks while `execute` runs."""

  @functools.wraps(execute)
  async def wrapper(
      self: Any, context: RequestContext, event_queue: EventQueue
  ) -> None:
    async with contextlib.AsyncExitStack() as locks:
      request = None
      if context.message and (key := _key_of(context.message)):
        parts = [take_marks(part) for part in context.message.parts]
        request = _Request(digest(key), context, parts, locks)
      token = _request.set(request)
      try:
        await execute(self, context, event_queue)
      finally:
        _request.reset(token)

  return wrapper


def _key_of(message: Message) -> str | None:
  if not is_feature_enabled(FeatureName.A2A_SCOPED_HISTORY):
    return None
  metadata = _compat.meta_to_dict(message.metadata)
  if DELIVERY not in metadata:
    return None
  value = metadata[DELIVERY]
  key = value.get("key") if isinstance(value, dict) else None
  if not isinstance(key, str) or not key:
    raise _compat.make_invalid_params_error(
        f'The message metadata "{DELIVERY}" must be an object whose "key" is a'
        " string that is not empty. Nothing was run."
    )
  return key


def is_keyed() -> bool:
  """Whether the request that is being executed has a key."""
  return _request.get() is not None


def delivery_metadata() -> dict[str, Any]:
  """Returns what the final status must tell the caller about its key."""
  request = _request.get()
  if not request or request.unfinished is None:
    return {}
  fields: dict[str, Any] = {"unfinished": request.unfinished}
  if request.earlier_calls is not None:
    fields["earlierCalls"] = request.earlier_calls
  return {DELIVERY: fields}


def joins_new_session(
    get_or_create: Callable[_P, Coroutine[Any, Any, _T]],
) -> Callable[_P, Coroutine[Any, Any, _T]]:
  """Lets a keyed request use the session that its twin has just created."""

  @functools.wraps(get_or_create)
  async def wrapper(*args: _P.args, **kwargs: _P.kwargs) -> _T:
    if not (request := _request.get()):
      return await get_or_create(*args, **kwargs)
    with _unfinished_on_error(request):
      with contextlib.suppress(AlreadyExistsError):
        return await get_or_create(*args, **kwargs)
      return await get_or_create(*args, **kwargs)

  return wrapper


@contextlib.contextmanager
def _unfinished_on_error(request: _Request) -> Iterator[None]:
  """Has the caller keep its key if the store fails before anything has run."""
  try:
    yield
  except Exception:
    request.unfinished = True
    raise


def run_once(
    runner: Runner,
    config: A2aAgentExecutorConfig,
    abort_signal: asyncio.Event,
) -> Callable[..., _Events]:
  """Returns `runner.run_async`, or its stand-in if the request has a key."""
  request = _request.get()
  if request is None:
    return runner.run_async
  delivery = _Delivery(request, runner, config, abort_signal)

  # The executor reads the signature to learn which arguments it may pass.
  @functools.wraps(runner.run_async)
  def run_async(**arguments: Any) -> _Events:
    return delivery.deliver(arguments)

  return run_async


@dataclasses.dataclass
class _Delivery:
  """Delivers one keyed message to a Runner."""

  request: _Request
  runner: Runner
  config: A2aAgentExecutorConfig
  abort_signal: asyncio.Event

  async def deliver(self, arguments: dict[str, Any]) -> _Events:
    """Yields the reply. The arguments are those of `Runner.run_async`."""
    self.request.unfinished = False
    await self._wait_for_turn(arguments)
    with _unfinished_on_error(self.request):
      session = await self._session(arguments)
    key, runs = self.request.key, keyed_runs(session)
    plan = plan_for(self.request.parts, key, session, runs)
    unseen = unseen_runs(key, session, runs) + plan.takers

    if plan.has_forgotten:
      logger.warning(
          "Session %s has no record of a request that its caller saw begin. The"
          " request may have acted, so it is not run again.",
          session.id,
      )
    if plan.has_forgotten and not plan.new_parts:
      yield self._unfinished(None)
      return
    if not plan.new_parts:
      for event in self._repeat(plan.takers, unseen, session):
        yield event
      return
    if runs and _may_be_running(runs[-1], session):
      yield self._unfinished(runs[-1])
      return
    if not plan.is_whole:
      arguments["new_message"] = await self._convert(plan.new_parts)
    if missing := _missing_calls(arguments["new_message"], session):
      yield self._error(
          "A2A_CALL_NOT_FOUND",
          "This agent has no record of the call that the message answers"
          f" ({', '.join(missing)}). Its session may have been lost. Nothing"
          " was run.",
      )
      return

    self.request.earlier_calls = earlier_calls(plan, session)
    for event in tool_use(plan.takers, session):
      yield event
    # The legacy executor reports only the last pause, so each holds the others.
    pause = open_pause(unseen, session, but_for=arguments["new_message"])
    has_paused = False
    run = self._run(arguments, session, start_note(key, plan.digests))
    async with contextlib.aclosing(run):
      async for event in run:
        has_paused |= is_pause(event)
        yield with_calls_of(pause, event)
    if pause and not has_paused:
      yield pause

  async def _wait_for_turn(self, arguments: dict[str, Any]) -> None:
    """Waits for the run before this one, unless that seems to hang.

    It is then treated like a run in another process, and the lock is replaced.
    """
    name = (
        asyncio.get_running_loop(),
        id(self.runner.session_service),
        self.runner.app_name,
        arguments["user_id"],
        arguments["session_id"],
    )
    while True:
      lock = _locks.setdefault(name, asyncio.Lock())
      try:
        async with asyncio.timeout(_QUIET_SECONDS):
          await self.request.locks.enter_async_context(lock)
      except TimeoutError:
        if _locks.get(name) is lock:
          del _locks[name]
      if _locks.get(name) is lock:
        return

  async def _session(self, arguments: dict[str, Any]) -> Session:
    return await self.runner._get_or_create_session(
        user_id=arguments["user_id"], session_id=arguments["session_id"]
    )

  def _repeat(
      self, takers: list[Run], unseen: list[Run], session: Session
  ) -> Iterator[Event]:
    """Yields the reply to a message that holds nothing new."""
    if not takers:
      yield self._error("A2A_EMPTY_MESSAGE", "The message has nothing to run.")
      return
    last = max(takers, key=lambda run: run.start)
    if last.outcome is None:
      yield self._unfinished(last)
      return
    pause = open_pause((r for r in unseen if r.id != last.id), session)
    events = list(replay(last, session))
    yield from (with_calls_of(pause, event) for event in events)
    if pause and not any(map(is_pause, events)):
      yield pause
    if last.outcome == "canceled":
      self.abort_signal.set()
    elif last.outcome == "failed":
      raise RuntimeError("The message repeats one whose run has failed.")

  async def _run(
      self, arguments: dict[str, Any], session: Session, start: Event
  ) -> _Events:
    """Yields the Runner's events, between the two notes of a run."""
    service = self.runner.session_service
    outcome: Outcome = "failed"
    try:
      try:
        with _unfinished_on_error(self.request):
          await store(service, session, start)
      except StaleSessionError:
        yield self._unfinished(None)
        return
      for message in by_invocation(arguments["new_message"], session):
        arguments["new_message"] = message
        run = self.runner.run_async(**arguments)
        async with contextlib.aclosing(run):
          async for event in run:
            yield event
      outcome = "replied"
    finally:
      if self.abort_signal.is_set():
        outcome = "canceled"
      try:
        await close_run(service, session, start, outcome)
      except Exception:  # pylint: disable=broad-except
        # The reply is still good. Without the note, a repeat is refused.
        logger.exception("Could not note the end of a run in %s", session.id)

  async def _convert(self, parts: list[Part]) -> types.Content | None:
    """Returns what the interceptors and the converter make of these parts."""
    # The call's context can hold connections, so the copy shares it.
    shared = self.request.context.call_context
    context = copy.deepcopy(self.request.context, {id(shared): shared})
    message, _, _ = _require_request_context(context)
    del message.parts[:]
    message.parts.extend(parts)
    context = await execute_before_agent_interceptors(
        context, self.config.execute_interceptors
    )
    convert_part = self.config._effective_a2a_part_converter()
    return self.config.request_converter(context, convert_part).new_message

  def _unfinished(self, run: Run | None) -> Event:
    self.request.unfinished = True
    if run and run.id not in _reported:
      _reported.append(run.id)
    return self._error(
        "A2A_DELIVERY_UNFINISHED",
        "An earlier request in this conversation has not finished: its action"
        " may still be running, or may have run. Nothing was run for this"
        " message. Try again later.",
    )

  def _error(self, code: str, text: str) -> Event:
    return Event(
        author=self.runner.agent.name, error_code=code, error_message=text
    )


def _may_be_running(run: Run, session: Session) -> bool:
  """Whether new work has to wait for a run that is not in this process.

  Any write would end that run, if its store refuses stale sessions. But its
  process may have died. So it is given up once a caller has been told about
  it, and it has been silent for a while.
  """
  if run.outcome is not None:
    return False
  silence = platform_time.get_time() - session.events[-1].timestamp
  return run.id not in _reported or silence < _QUIET_SECONDS


def _missing_calls(
    message: types.Content | None, session: Session
) -> list[str]:
  """Returns the ids of the answered calls that are not in the session."""
  parts = (message.parts if message else None) or ()
  ids = {part.function_response.id for part in parts if part.function_response}
  for event in get_active_events(session.events) if ids else ():
    ids -= {call.id for call in event.get_function_calls()}
  return sorted(call_id or "no id" for call_id in ids)
