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

"""Decides what to emit for each item of a reply, and how the reply ends."""

from __future__ import annotations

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
from ._artifacts import Artifacts
from ._artifacts import is_whole_tool_use
from ._completion import choose_answer
from ._ending import Ending
from ._events import with_parts
from ._failures import Failures
from ._items import FAILED_STATES
from ._items import has_content
from ._items import Item
from ._items import PAUSED_STATES
from ._items import status_parts
from ._items import while_working
from ._nested_tasks import NestedTasks
from ._outcome import Failure
from ._outcome import Outcome
from ._pauses import Pauses
from ._pauses import show_question_as_text
from ._pauses import take_sign_in_link
from ._progress import Progress
from ._progress import spoken_parts
from ._recorder import Recorder
from ._settings import ReplySettings


class Reader:
  """Reads one reply. Call `add` for each item, and then `close` once."""

  def __init__(
      self, settings: ReplySettings, ctx: InvocationContext, request: Message
  ):
    self._settings = settings
    self._ctx = ctx
    mode = ctx.run_config and ctx.run_config.streaming_mode
    self._shows_chunks = mode == StreamingMode.SSE
    self._recorder = Recorder(request, ctx.session.state)
    self._artifacts = Artifacts()
    self._progress = Progress()
    # A node takes only one output, so one that is set on a chunk is held too.
    self._output: Any = None
    self.task: Task | None = None
    self.ending: Ending | None = None
    """The item that ends the reply, unless the stream still brings another."""
    self._pauses = Pauses()
    self._failures = Failures(settings, is_resumed=bool(request.task_id))
    is_scoped = bool(ctx.isolation_scope)
    self._nested = NestedTasks(ctx, request.task_id) if is_scoped else None
    self._shows_chunks = self._shows_chunks or _relaying.serves(ctx.session.id)
    self._has_shown_relayed_chunks = False

  def add(self, item: Item, event: Event | None) -> list[Event]:
    """Returns the events to emit now.

    Args:
      item: The next item of the reply.
      event: What the handlers and interceptors made of it, if anything.
    """
    self._failures.check(item, event)
    if event:
      self._recorder.take_state_delta(event)
    if event and self._nested:
      self._nested.take_finishes(item, event)
    self.task = item.task or self.task
    if chunk := item.chunk:
      return self._add_chunk(item, chunk, event)
    if item.task and _relaying.is_partial_status(item.update):
      return self._show_relayed_chunk(item.task, event)
    # A message is the whole reply, unless it comes in the midst of a task.
    if item.is_ending and (item.task or not self.task):
      return self._add_ending(item, event)
    return self._add_progress(item, event)

  def _add_chunk(
      self, item: Item, chunk: TaskArtifactUpdateEvent, event: Event | None
  ) -> list[Event]:
    if has_content(chunk.artifact.parts):
      self._progress.forget()
    if event and event.output is not None:
      self._output, event.output = event.output, None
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
    if item.task and self.ending and self.ending.item.state in PAUSED_STATES:
      events = self._withdraw_ending(item)
    if event and item.task and status_parts(item.task):
      self._progress.add(item.task, event)
    return events + (self._emit_or_finish(item, event) if event else [])

  def _add_ending(self, item: Item, event: Event | None) -> list[Event]:
    if self.ending and self.ending.is_repeated_by(item):
      self.ending.merge(item, event)
      return []
    events = self._withdraw_ending(item)
    self.ending = Ending(item, event, finishes_task=self._is_finish(event))
    return events

  def _withdraw_ending(self, next_item: Item) -> list[Event]:
    """Emits the ending that is held as an ordinary event, as more has come."""
    ending, self.ending = self.ending, None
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
    ending = self.ending
    if not ending or not ending.awaits_sign_in or ending.has_shown_link:
      return []
    if not (link := ending.event and take_sign_in_link(ending.event)):
      return []
    ending.has_shown_link = True
    self._progress.forget()
    return [self._recorder.record(link, ending.item.source)]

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
      self.ending = Ending(item, event, finishes_task=True)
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
    return [self._recorder.record(event, source) for event in events]

  def close(self, error: Exception | None) -> tuple[list[Event], Outcome]:
    """Returns the events that are still held, and the outcome of the reply.

    Args:
      error: The error that stopped the reading, if any.
    """
    if self.ending:
      events, outcome = self._close_with(self.ending)
      if error:
        outcome = Failure(outcome.event, error=error)
    else:
      events = self.emit_fragments()
      outcome = Failure(self._event_for_state(), error=error)
      if self.task:
        outcome.reason = (
            f"A2A response stream ended before task {self.task.id} reached a"
            " terminal state."
        )
    if not (self.ending and self.ending.finishes_task):
      outcome = self._failures.review(outcome)
    if isinstance(outcome, Failure) and outcome.error and outcome.event:
      outcome.event.output = None
    return events, outcome

  def _close_with(self, ending: Ending) -> tuple[list[Event], Outcome]:
    item, event = ending.item, ending.event
    output = self._output
    if event:
      output, event.output = event.output if output is None else output, None
    events, event = self._last_events(ending)
    if event:
      event.output = output
    if events and not event:
      event = events.pop()  # One event has to store the task's final state.
    events = self._emit(events, while_working(item.source))
    event = self._pauses.add_calls(item, event)
    if event:
      self._recorder.record(event, ending.source, is_closing=True)
    return events, ending.outcome(event or self._event_for_state())

  def _last_events(self, ending: Ending) -> tuple[list[Event], Event | None]:
    """Returns the held events that go before the closing one, and that one."""
    item, event = ending.item, ending.event
    if item.state != _compat.TS_COMPLETED:
      has_failed = item.state in FAILED_STATES
      return self._artifacts.pop_all(thoughts=has_failed), event
    if finish := self._nested and self._nested.held_finish:
      events = self._artifacts.pop_all()
      ending.finishes_task = self._is_finish(finish)
      if ending.finishes_task:
        return events, finish
      return [*events, finish], event
    return choose_answer(item, event, self._artifacts, self._progress)

  def emit_fragments(self) -> list[Event]:
    """Returns what is held of a reply that has no ending."""
    fragments = self._artifacts.pop_fragments()
    return self._emit(fragments, self.task) if self.task else []

  def _event_for_state(self) -> Event | None:
    """Returns an event for a change of state that no other event has stored."""
    if self.task and self._recorder.unstored_delta:
      return self.bare_event(self.task)
    return None

  def bare_event(self, task: Task) -> Event:
    """Returns a reply that holds the ids of the task, and no content."""
    ids = {"a2a:task_id": task.id, "a2a:context_id": task.context_id}
    event = Event(
        author=self._settings.name,
        invocation_id=self._ctx.invocation_id,
        branch=self._ctx.branch,
        custom_metadata=ids,
    )
    return self._recorder.record(event, while_working(task))
