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

"""Decides what to emit for each item of a reply, and what to hold back."""

from __future__ import annotations

import enum
from typing import Any

from a2a.types import Message
from a2a.types import Task
from a2a.types import TaskArtifactUpdateEvent

from ... import _compat
from ... import _relaying
from ....agents._streaming_mode import StreamingMode
from ....agents.invocation_context import InvocationContext
from ....agents.llm.task._finish_task_tool import is_finish_task_terminal_fr
from ....events.event import Event
from ...converters.to_adk_event import _TASK_RESPONSE_BOUNDARY_STATES
from .._parts import parts_of
from ._answer import Artifacts
from ._answer import choose_answer
from ._answer import is_whole_tool_use
from ._answer import Progress
from ._answer import spoken_parts
from ._delegation import NestedTasks
from ._items import empty_files
from ._items import FAILED_STATES
from ._items import has_content
from ._items import Item
from ._items import PAUSED_STATES
from ._items import ReplySettings
from ._items import status_parts
from ._items import while_working
from ._items import with_parts
from ._outcome import decide
from ._outcome import Defects
from ._outcome import Ending
from ._outcome import Outcome
from ._outcome import with_notice
from ._pauses import Pauses
from ._pauses import show_question_as_text
from ._pauses import take_sign_in_link


class Stage(enum.Enum):
  """Whether a reply is over."""

  WORKING = enum.auto()
  SIGNING_IN = enum.auto()
  """The stream may stay open until the user has signed in."""
  ENDED = enum.auto()
  """The peer has finished, failed or paused, but the stream may say more."""
  FINISHED = enum.auto()
  """A task agent has called `finish_task`, and nothing after that counts."""


class Reader:
  """Reads one reply. Call `add` for each item, and then `close` once."""

  def __init__(
      self,
      settings: ReplySettings,
      ctx: InvocationContext,
      request: Message,
      *,
      is_streamed: bool,
  ):
    self._settings = settings
    self._ctx = ctx
    self._request = request
    self._is_streamed = is_streamed
    self._task: Task | None = None
    self._ending: Ending | None = None
    self._unstored_delta: dict[str, Any] = {}
    mode = ctx.run_config and ctx.run_config.streaming_mode
    self._shows_chunks = mode == StreamingMode.SSE
    self._artifacts = Artifacts()
    self._progress = Progress()
    # A node takes only one output, so one that is set on a chunk is held too.
    self._output: Any = None
    self._pauses = Pauses()
    self._defects = Defects(settings, is_resumed=bool(request.task_id))
    is_scoped = bool(ctx.isolation_scope)
    self._nested = NestedTasks(ctx, request.task_id) if is_scoped else None
    self._shows_chunks = self._shows_chunks or _relaying.serves(ctx.session.id)
    self._has_shown_relayed_chunks = False

  @property
  def stage(self) -> Stage:
    if not (ending := self._ending):
      return Stage.WORKING
    if ending.finishes_task:
      return Stage.FINISHED
    if self._is_streamed and ending.item.state == _compat.TS_AUTH_REQUIRED:
      return Stage.SIGNING_IN
    return Stage.ENDED

  def add(self, item: Item, event: Event | None) -> list[Event]:
    """Returns the events to emit now.

    Args:
      item: The next item of the reply.
      event: What the handlers and interceptors made of it, if anything.
    """
    self._task = item.task or self._task
    self._defects.observe(item, event)
    if event:
      event = with_notice(item, event)
      self._take_state_delta(event)
    if event and self._nested:
      self._nested.take_finishes(item, event)
    if chunk := item.chunk:
      return self._add_chunk(item, chunk, event)
    if item.task and _relaying.is_partial_status(item.update):
      return self._show_relayed_chunk(item.task, event)
    # A message is the whole reply, unless it comes in the midst of a task.
    if item.is_ending and (item.task or not self._task):
      return self._add_ending(item, event)
    return self._add_progress(item, event)

  def _add_chunk(
      self, item: Item, chunk: TaskArtifactUpdateEvent, event: Event | None
  ) -> list[Event]:
    if has_content(chunk.artifact.parts):
      self._progress.forget()
    if event and event.output is not None:
      self._output = event.output
      event.output = None
    steps = self._artifacts.pop_earlier_steps(chunk, event)
    events = self._emit(steps, while_working(item.source)) if steps else []
    # A last chunk that replaces the others only repeats what they have shown.
    is_repeat = self._artifacts.replaces(chunk) and (
        chunk.last_chunk or item.is_derived
    )
    is_repeat = is_repeat or self._has_shown_relayed_chunks
    self._artifacts.add(chunk, event)
    if is_whole_tool_use(chunk, event):
      events += self._emit_or_finish(item, self._artifacts.pop(chunk))
    elif event and self._shows_chunks and not is_repeat:
      events += self._show(item.source, event, self._artifacts.event_id(chunk))
    return events

  def _add_progress(self, item: Item, event: Event | None) -> list[Event]:
    events = []
    if item.task and self._ending and self._ending.item.state in PAUSED_STATES:
      events = self._withdraw_ending(item)
    if event and item.task and status_parts(item.task):
      self._progress.add(item.task, event)
    return events + (self._emit_or_finish(item, event) if event else [])

  def _add_ending(self, item: Item, event: Event | None) -> list[Event]:
    if self._ending and self._ending.is_repeated_by(item):
      self._ending.merge(item, event)
      return []
    events = self._withdraw_ending(item)
    self._ending = Ending(item, event, finishes_task=self._is_finish(event))
    return events

  def _withdraw_ending(self, next_item: Item) -> list[Event]:
    """Emits the ending that is held as an ordinary event, as more has come."""
    ending, self._ending = self._ending, None
    if not ending or not ending.event:
      return []
    if ending.has_shown_link:
      return []
    show_question_as_text(ending.event)
    if next_item.state not in PAUSED_STATES:
      ending.event.long_running_tool_ids = None
    return self._emit([ending.event], while_working(ending.item.source))

  def show_sign_in_link(self) -> list[Event]:
    """Returns the link of a peer that waits for a sign-in on an open stream.

    The user cannot sign in without it, so it cannot wait for the outcome.
    """
    ending = self._ending
    if not ending or ending.has_shown_link:
      return []
    if not (link := ending.event and take_sign_in_link(ending.event)):
      return []
    ending.has_shown_link = True
    self._progress.forget()
    return [self._record(link, ending.item.source)]

  def _show_relayed_chunk(self, task: Task, event: Event | None) -> list[Event]:
    """Shows a chunk that ADK's legacy executor has relayed as a status."""
    if not event or not self._shows_chunks:
      return []
    self._has_shown_relayed_chunks = True
    event = with_parts(event, spoken_parts(task, event) or parts_of(event))
    return self._show(task, event, self._artifacts.next_event_id)

  def _show(
      self, source: Task | Message, chunk: Event, event_id: str
  ) -> list[Event]:
    """Returns a partial event, with the id of the whole event to come."""
    partial = chunk.model_copy(update={"id": event_id, "partial": True})
    _relaying.note_partial_event(partial)
    return self._emit([partial], while_working(source))

  def _is_finish(self, event: Event | None) -> bool:
    is_task = self._settings.is_task
    return is_task and event is not None and is_finish_task_terminal_fr(event)

  def _emit_or_finish(self, item: Item, event: Event) -> list[Event]:
    """A task agent's `finish_task` ends the reply, whatever the task's state."""
    if self._is_finish(event):
      self._ending = Ending(item, event, finishes_task=True)
      return []
    return self._emit([event], item.source)

  def _emit(self, events: list[Event], source: Task | Message) -> list[Event]:
    """Returns events that come before the outcome, ready for the session."""
    if (
        isinstance(source, Task)
        and source.status.state in _TASK_RESPONSE_BOUNDARY_STATES
    ):
      source = while_working(source)
    events = [e for event in events for e in self._pauses.hold_calls(event)]
    return [self._record(event, source) for event in events]

  def close(self, error: Exception | None) -> tuple[list[Event], Outcome]:
    """Returns the events that are still held, and the outcome of the reply.

    Args:
      error: The error that stopped the reading, if any.
    """
    events: list[Event] = []
    event = None
    if ending := self._ending:
      events, event = self._last_events(ending)
      event = self._pauses.add_calls(ending.item, event)
      if event:
        self._record(event, ending.source, is_closing=True)
    else:
      events = self.emit_fragments()
    if not event and self._task and self._unstored_delta:
      event = self.bare_event(self._task)
    return events, decide(
        event,
        ending=ending,
        task=self._task,
        error=error,
        defects=self._defects,
        settings=self._settings,
        ctx=self._ctx,
    )

  def _last_events(self, ending: Ending) -> tuple[list[Event], Event | None]:
    """Returns the held events that go before the closing one, and that one."""
    item, event, output = ending.item, ending.event, self._output
    if event:
      if output is None:
        output = event.output
      event.output = None
    if item.state != _compat.TS_COMPLETED:
      events = self._artifacts.pop_all(thoughts=item.state in FAILED_STATES)
    elif finish := self._nested and self._nested.last_finish(item):
      events = self._artifacts.pop_all()
      ending.finishes_task = self._is_finish(finish)
      if ending.finishes_task:
        event = finish
      else:
        events.append(finish)
    else:
      events, event = choose_answer(
          item, event, self._artifacts, self._progress
      )
    if event:
      event.output = output
    elif events:
      event = events.pop()  # One event has to store the task's final state.
    return self._emit(events, while_working(item.source)), event

  def emit_fragments(self) -> list[Event]:
    """Returns what is held of a reply that has no ending."""
    fragments = self._artifacts.pop_fragments()
    return self._emit(fragments, self._task) if self._task else []

  def bare_event(self, task: Task | None) -> Event:
    """Returns an event without content that holds the request and the task."""
    event = Event(
        author=self._settings.name,
        invocation_id=self._ctx.invocation_id,
        branch=self._ctx.branch,
    )
    if not task:
      request = _compat.a2a_to_dict(self._request)
      empty_files(request)
      event.custom_metadata = {"a2a:request": request}
      return event
    ids = {"a2a:task_id": task.id, "a2a:context_id": task.context_id}
    event.custom_metadata = ids
    return self._record(event, while_working(task))

  def _take_state_delta(self, event: Event) -> None:
    """Applies an event's change of state now, as the event may be held back.

    An interceptor that builds on the state has to see its earlier changes. The
    change is stored with the next whole event.
    """
    if delta := event.actions.state_delta:
      self._ctx.session.state.update(delta)
      self._unstored_delta.update(delta)
      event.actions = event.actions.model_copy(update={"state_delta": {}})

  def _record(
      self, event: Event, source: Task | Message, *, is_closing: bool = False
  ) -> Event:
    """Returns the event, with the request and `source` in its metadata."""
    request = _compat.a2a_to_dict(self._request)
    response = _compat.a2a_to_dict(source)
    if not is_closing:
      empty_files(request)
      empty_files(response)
    event.custom_metadata = {
        **(event.custom_metadata or {}),
        "a2a:request": request,
        "a2a:response": response,
    }
    if not event.partial:
      # Copies of an event share its actions, and callers add to the delta.
      delta, self._unstored_delta = self._unstored_delta, {}
      event.actions = event.actions.model_copy(update={"state_delta": delta})
    return event
