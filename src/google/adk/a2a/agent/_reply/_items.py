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

"""One item of an A2A reply, read alike on either a2a-sdk line."""

from __future__ import annotations

from collections.abc import Sequence
import dataclasses
from typing import Any
from typing import TypeAlias

from a2a.types import Artifact
from a2a.types import Message
from a2a.types import Part
from a2a.types import Task
from a2a.types import TaskArtifactUpdateEvent
from a2a.types import TaskState

from ... import _compat
from ...converters.to_adk_event import _TASK_RESPONSE_BOUNDARY_STATES

Response: TypeAlias = _compat.A2AClientEvent | Message
"""What handlers and interceptors get: a task with its update, or a message."""

PAUSED_STATES = (_compat.TS_INPUT_REQUIRED, _compat.TS_AUTH_REQUIRED)
FAILED_STATES = (_compat.TS_FAILED, _compat.TS_CANCELED, _compat.TS_REJECTED)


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

  @classmethod
  def of(cls, response: Response) -> Item:
    if isinstance(response, tuple):
      return cls(response, *response)
    return cls(response, response)

  @property
  def task(self) -> Task | None:
    return self.source if isinstance(self.source, Task) else None

  @property
  def chunk(self) -> TaskArtifactUpdateEvent | None:
    """The update, if it brings a piece of an artifact."""
    is_chunk = isinstance(self.update, TaskArtifactUpdateEvent)
    return self.update if is_chunk else None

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


def is_adk_event(artifact: Artifact) -> bool:
  """Whether ADK's new executor made the artifact of one of its own events."""
  return bool(_compat.metadata_get(artifact.metadata, "adk_event_id"))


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
