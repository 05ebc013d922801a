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

"""The items of an A2A reply, and the events and settings that go with them."""

from __future__ import annotations

from collections.abc import Callable
from collections.abc import Sequence
import dataclasses
import itertools
from typing import Any
from typing import TypeAlias

from a2a.types import Artifact
from a2a.types import Message
from a2a.types import Part
from a2a.types import Task
from a2a.types import TaskArtifactUpdateEvent
from a2a.types import TaskState
from google.genai import types

from ... import _compat
from ....events.event import Event
from ....utils._schema_utils import SchemaType
from ...converters.part_converter import A2APartToGenAIPartConverter
from ...converters.part_converter import convert_a2a_part_to_genai_part
from ...converters.to_adk_event import _merge_event_actions
from ...converters.to_adk_event import _TASK_RESPONSE_BOUNDARY_STATES
from ...converters.to_adk_event import convert_a2a_task_to_event
from .._parts import is_tool_use
from .._parts import parts_of
from ..config import A2aRemoteAgentConfig
from ..interceptors.new_integration_extension import _NEW_A2A_ADK_INTEGRATION_EXTENSION

Response: TypeAlias = _compat.A2AClientEvent | Message
"""What handlers and interceptors get: a task with its update, or a message."""

PAUSED_STATES = (_compat.TS_INPUT_REQUIRED, _compat.TS_AUTH_REQUIRED)
FAILED_STATES = (_compat.TS_FAILED, _compat.TS_CANCELED, _compat.TS_REJECTED)

# The fields in which a later event of a reply overrules an earlier one.
_LATEST_WINS = (
    "author",
    "branch",
    "citation_metadata",
    "error_code",
    "error_message",
    "finish_reason",
    "grounding_metadata",
    "long_running_tool_ids",
    "model_version",
    "output",
    "turn_complete",
    "usage_metadata",
)

# What later turns read of a task's metadata on any event of its reply.
_MARKS = (
    "adk_app_name",
    "adk_author",
    "adk_branch",
    _NEW_A2A_ADK_INTEGRATION_EXTENSION,
)


@dataclasses.dataclass(frozen=True, kw_only=True)
class ReplySettings:
  """What this package needs of the agent, whose class it does not import."""

  name: str
  is_task: bool
  config: A2aRemoteAgentConfig
  output_schema: SchemaType | None
  find_finish_args: Callable[..., dict[str, Any] | None]
  """This and the next three are the agent's helpers, which both loops use."""
  make_finish_event: Callable[..., Event]
  make_task_failure_events: Callable[..., Sequence[Event]]
  make_error_event: Callable[..., Event]
  part_converter: A2APartToGenAIPartConverter
  finish_on_answer: bool | None
  """None if the application has not set the field."""
  warned_names: set[str]
  cancels_on_abort: bool | None
  output_key: str | None

  @property
  def converts_whole_tasks(self) -> bool:
    """Whether the application has its own converter for a task."""
    return self.config.a2a_task_converter is not convert_a2a_task_to_event

  @property
  def sees_tasks(self) -> bool:
    """Whether code of the application is given the task with each update."""
    hooks = [i.after_request for i in self.config.request_interceptors or []]
    return self.converts_whole_tasks or any(hooks)

  @property
  def checks_parts(self) -> bool:
    """Whether parts are converted by ADK, so that a skipped one is a fault."""
    converters = self.part_converter, self.config.a2a_part_converter
    return all(c is convert_a2a_part_to_genai_part for c in converters)


@dataclasses.dataclass(slots=True)
class Item:
  """A response, with what the reader needs to know about it."""

  response: Response
  source: Task | Message
  """What the item's event stores as `a2a:response`."""
  update: Any = None
  """The update of the task's status or of an artifact, if the item is one."""
  is_derived: bool = False
  """Whether the item was taken out of a whole task, and not sent as it is."""
  task: Task | None = dataclasses.field(init=False)
  chunk: TaskArtifactUpdateEvent | None = dataclasses.field(init=False)
  """The update, if it brings a piece of an artifact."""

  def __post_init__(self) -> None:
    self.task = self.source if isinstance(self.source, Task) else None
    is_chunk = isinstance(self.update, TaskArtifactUpdateEvent)
    self.chunk = self.update if is_chunk else None

  @classmethod
  def of(cls, response: Response) -> Item:
    if isinstance(response, tuple):
      return cls(response, *response)
    return cls(response, response)

  @property
  def state(self) -> TaskState | None:
    """The state that the item reports. A message counts as completed."""
    if not self.task:
      return _compat.TS_COMPLETED
    return None if self.chunk else (self.update or self.task).status.state

  @property
  def is_ending(self) -> bool:
    """Whether the peer has finished, failed or paused."""
    return self.state in _TASK_RESPONSE_BOUNDARY_STATES

  @property
  def parts(self) -> Sequence[Part]:
    """The A2A parts that this item brings."""
    if isinstance(self.source, Message):
      return list(self.source.parts)
    if chunk := self.chunk:
      return list(chunk.artifact.parts)
    artifacts = () if self.update else self.source.artifacts or ()
    return [
        *status_parts(self.source),
        *(p for a in artifacts for p in a.parts),
    ]


def status_parts(task: Task) -> Sequence[Part]:
  """Returns what the peer said with the task's status."""
  message = task.status.message
  return message.parts if message and message.role != _compat.ROLE_USER else []


def has_content(parts: Sequence[Part]) -> bool:
  """Whether there is more than empty text, with which some peers end."""
  return any(not _compat.is_text_part(p) or _compat.part_text(p) for p in parts)


def while_working(source: Task | Message, **fields: Any) -> Task | Message:
  """Returns the task with only its ids, for an event before the outcome.

  An event that stored the task's final state would pass for the outcome.
  """
  if isinstance(source, Message):
    return source
  working: Task = _compat.make_task(
      id=source.id,
      context_id=source.context_id,
      status=_compat.make_task_status(_compat.TS_WORKING),
      **fields,
  )
  return working


def merged(earlier: Event, later: Event) -> Event:
  """Returns the earlier event, with all but the content of a later one."""
  update = {
      name: value
      for name in _LATEST_WINS
      if (value := getattr(later, name)) is not None
  }
  if later.custom_metadata:
    metadata = earlier.custom_metadata or {}
    update["custom_metadata"] = metadata | later.custom_metadata
  if later.actions != earlier.actions:
    update["actions"] = _merge_event_actions(earlier.actions, later.actions)
  return earlier.model_copy(update=update)


def said_in_reply(task: Task) -> list[Message]:
  """Returns the messages of the task's history that follow the last request."""
  said = itertools.takewhile(
      lambda message: message.role == _compat.ROLE_AGENT,
      reversed(task.history or []),
  )
  return list(said)[::-1]


def is_adk_event(artifact: Artifact) -> bool:
  """Whether ADK's new executor made the artifact of one of its own events."""
  return bool(_compat.metadata_get(artifact.metadata, "adk_event_id"))


def has_tool_use(event: Event | None) -> bool:
  return any(map(is_tool_use, parts_of(event)))


def with_parts(event: Event, parts: list[types.Part]) -> Event:
  """Returns a copy of the event that is whole, and has these parts."""
  role = event.content.role if event.content else "model"
  return event.model_copy(
      update={
          "content": types.Content(role=role, parts=parts),
          "custom_metadata": dict(event.custom_metadata or {}),
          "node_info": event.node_info.model_copy(),
          "partial": False,
      }
  )


def event_beside(event: Event, parts: list[types.Part]) -> Event:
  """Returns a new event with these parts, from the same peer and task."""
  return Event(
      author=event.author,
      invocation_id=event.invocation_id,
      branch=event.branch,
      content=types.Content(role="model", parts=parts) if parts else None,
      custom_metadata=dict(event.custom_metadata or {}),
  )


def abridged(task: Task, artifacts: list[Artifact]) -> Task:
  """Returns the task's ids, status and marks, with just these artifacts."""
  marks = {
      key: value
      for key in _MARKS
      if (value := _compat.metadata_get(task.metadata, key)) is not None
  }
  short: Task = _compat.make_task(
      id=task.id,
      context_id=task.context_id,
      status=task.status,
      metadata=marks or None,
      artifacts=artifacts or None,
  )
  return short


def empty_files(stored: dict[str, Any]) -> None:
  """Empties, in place, each file of a stored message, task or artifact.

  Each file keeps its key, name and type, so that the copy still parses.
  """
  for key, value in stored.items():
    if key == "parts":
      for part in value:
        if "raw" in part:  # A file part of A2A 1.x.
          part["raw"] = ""
        elif "bytes" in part.get("file", ()):  # A file part of A2A 0.3.
          part["file"]["bytes"] = ""
    elif key in ("status", "message"):
      empty_files(value)
    elif key in ("artifacts", "history"):
      for item in value:
        empty_files(item)
