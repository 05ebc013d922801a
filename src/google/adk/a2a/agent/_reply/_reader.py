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
import re
from typing import Any
from typing import Literal

from a2a.types import Artifact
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
from .._parts import text_of
from .._reply_limit import check_count
from .._reply_limit import checked_size
from .._reply_limit import ReplyLimitError
from ._answer import Artifacts
from ._answer import choose_answer
from ._answer import is_whole_tool_use
from ._answer import Progress
from ._answer import spoken_parts
from ._answer import with_private_tool_use
from ._delegation import NestedTasks
from ._items import abridged
from ._items import empty_files
from ._items import FAILED_STATES
from ._items import has_content
from ._items import has_tool_use
from ._items import Item
from ._items import PAUSED_STATES
from ._items import ReplySettings
from ._items import status_parts
from ._items import while_working
from ._items import with_parts
from ._outcome import decide
from ._outcome import Defects
from ._outcome import Ending
from ._outcome import Failure
from ._outcome import Outcome
from ._outcome import with_notice
from ._pauses import Pauses
from ._pauses import show_question_as_text
from ._pauses import take_sign_in_request

_REQUEST_IDS = ("kind", "role", "messageId", "taskId", "contextId")
# Each event slows a session store down, and some peers send a status a token.
_MAX_STORED_PROGRESS = 1000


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
    # Whether partial events have shown the text that artifacts then repeat.
    self._has_shown_tokens = False
    self._stored_request = _compat.a2a_to_dict(request)
    self._new_artifacts: list[Artifact] = []
    self._stored_count = 0

  @property
  def stage(self) -> Stage:
    if not (ending := self._ending):
      return Stage.WORKING
    if ending.finishes_task:
      return Stage.FINISHED
    if self._is_streamed and ending.item.state == _compat.TS_AUTH_REQUIRED:
      if not self._pauses.has_real_call(ending.event):
        return Stage.SIGNING_IN
    return Stage.ENDED

  def add(self, item: Item, event: Event | None) -> list[Event]:
    """Returns the events to emit now.

    Args:
      item: The next item of the reply.
      event: What the handlers and interceptors made of it, if anything.
    """
    check_count(
        "events", self._stored_count, self._settings.config.max_reply_bytes
    )
    self._task = item.task or self._task
    self._defects.observe(item, event)
    if event:
      checked_size(event.custom_metadata)
      event = with_notice(item, event)
      self._take_state_delta(event)
    if event and self._nested:
      self._nested.take_finishes(item, event)
    holder = item.chunk.artifact if item.chunk else item.update
    if (
        event
        and holder
        and not item.is_ending
        and _relaying.is_link(holder.metadata)
    ):
      return self._show_relayed_link(item, event)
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
    self._artifacts.begin(chunk)
    is_token = self._artifacts.is_token
    if is_token and chunk.last_chunk and not text_of(event):
      return []  # adk-go ends its tokens with empty data.
    if has_content(chunk.artifact.parts):
      self._progress.forget()
    if event and event.output is not None:
      self._output = event.output
      event.output = None
    event = event and with_private_tool_use(chunk.artifact, event)
    steps = self._artifacts.pop_earlier_steps(chunk, event)
    events = self._emit(steps, while_working(item.source)) if steps else []
    # A last chunk that replaces the others only repeats what they have shown.
    is_repeat = self._artifacts.replaces(chunk) and (
        chunk.last_chunk or item.is_derived
    )
    is_repeat = is_repeat or self._has_shown_tokens
    if is_token:
      is_repeat, self._has_shown_tokens = False, True
    self._artifacts.add(chunk, event)
    if chunk.last_chunk and not chunk.append:
      self._new_artifacts.append(chunk.artifact)
    if is_whole_tool_use(chunk, event):
      events += self._emit_or_finish(item, self._artifacts.pop())
    elif event and self._shows_chunks and not is_repeat:
      events += self._show(item.source, event, self._artifacts.event_id())
    return events

  def _add_progress(self, item: Item, event: Event | None) -> list[Event]:
    events = []
    if item.task and self._ending and self._ending.item.state in PAUSED_STATES:
      events = self._withdraw_ending(item)
    if event and item.task and status_parts(item.task):
      self._progress.add(item.task, event)
    if event and item.update and self._stored_count >= _MAX_STORED_PROGRESS:
      # The closing event stores it, in the task's history.
      if not has_tool_use(event) and not event.actions.escalate:
        event.partial = True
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
    if ending.has_shown_status:
      return []
    show_question_as_text(ending.event)
    if next_item.state not in PAUSED_STATES:
      ending.event.long_running_tool_ids = None
    return self._emit([ending.event], while_working(ending.item.source))

  def show_sign_in_link(self) -> list[Event]:
    """Returns the link of a peer that waits for a sign-in on an open stream.

    The user cannot sign in without it, so it cannot wait for the outcome. If
    the status has no URL, the link is taken to be in an artifact.
    """
    if not (ending := self._ending):
      return []
    events, source = [], ending.item.source
    if ending.event and not ending.has_shown_status:
      if request := take_sign_in_request(ending.event):
        ending.has_shown_status = True
        ending.has_shown_link = "://" in text_of(request)
        self._progress.forget()
        events.append(self._record(request, source))
    if not ending.has_shown_link:
      for link in self._artifacts.pop_links():
        # A URL at the end of the text may still grow.
        ending.has_shown_link = bool(re.search(r"://\S+\s", text_of(link)))
        events.append(self._record(link, while_working(source)))
    for event in events:
      _relaying.note_link(event)
    return events

  def _show_relayed_link(self, item: Item, event: Event) -> list[Event]:
    """Emits at once, and as plain text, what a relay's peer asked for."""
    parts = [p.model_copy(update={"thought": None}) for p in parts_of(event)]
    link = with_parts(event, parts)
    _relaying.note_link(link)
    return self._emit([link], while_working(item.source))

  def _show_relayed_chunk(self, task: Task, event: Event | None) -> list[Event]:
    """Shows a chunk that ADK's legacy executor has relayed as a status."""
    if not event or not self._shows_chunks:
      return []
    self._has_shown_tokens = True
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
    """A task agent's `finish_task` ends the reply, whatever its state."""
    if self._is_finish(event):
      self._ending = Ending(item, event, finishes_task=True)
      return []
    if item.chunk and item.task:
      # The task's status was said before, and is stored where it was said.
      source = while_working(item.task, metadata=item.task.metadata)
      return self._emit([event], source)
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
    if isinstance(error, ReplyLimitError):
      return [], Failure(None, error=error)
    if ending := self._ending:
      events, event = self._last_events(ending)
      event = self._pauses.add_calls(ending.item, event)
      if event:
        self._record(event, ending.source, "all")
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
    if not fragments or not self._task:
      return []
    task: Task | Message = self._task
    if self._task.status.state in _TASK_RESPONSE_BOUNDARY_STATES:
      task = while_working(task)  # A resumed task still has its pause.
    events = self._emit(fragments, task)
    self._record(events[-1], task, "text")
    return events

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
    return self._record(event, while_working(task), "text")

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
      self,
      event: Event,
      source: Task | Message,
      keeps: Literal["own", "text", "all"] = "own",
  ) -> Event:
    """Returns the event, with the request and `source` in its metadata.

    Args:
      event: The event to store.
      source: The peer's task as it is now, or its message.
      keeps: "all" is for the closing event. The last event of a reply that has
        none keeps the "text", without the bytes of files. Any other keeps its
        "own" share: the ids, the status, and the artifacts not yet stored.
    """
    request = self._stored_request
    if keeps == "own":
      request = {key: request[key] for key in _REQUEST_IDS if key in request}
      request["parts"] = []
    elif keeps == "text":
      request = _compat.a2a_to_dict(self._request)
    if keeps == "own" and isinstance(source, Task):
      source = abridged(source, [] if event.partial else self._new_artifacts)
      if not event.partial:
        self._new_artifacts = []
    response = _compat.a2a_to_dict(source)
    if keeps != "all":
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
      delta = event.actions.state_delta | delta
      self._stored_count += 1
      event.actions = event.actions.model_copy(update={"state_delta": delta})
    return event
