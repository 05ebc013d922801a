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

"""The items of an A2A reply, on either a2a-sdk line."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from collections.abc import Sequence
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

Response: TypeAlias = _compat.A2AClientEvent | Message
Responses: TypeAlias = AsyncGenerator[Response, None]
Items: TypeAlias = AsyncGenerator[tuple[Response, Event | None], None]
"""Each response, with the event to emit for it, if any."""

PAUSED_STATES = (_compat.TS_INPUT_REQUIRED, _compat.TS_AUTH_REQUIRED)
FAILED_STATES = (_compat.TS_FAILED, _compat.TS_CANCELED, _compat.TS_REJECTED)


def parts_of(event: Event | None) -> list[types.Part]:
  return (event.content.parts if event and event.content else None) or []


def artifact_update_in(response: Response) -> TaskArtifactUpdateEvent | None:
  update = response[1] if isinstance(response, tuple) else None
  return update if isinstance(update, TaskArtifactUpdateEvent) else None


def state_in(response: Response) -> TaskState | None:
  """Returns the state that a response reports. A message is a whole answer."""
  if not isinstance(response, tuple):
    return _compat.TS_COMPLETED
  task, update = response
  return None if artifact_update_in(response) else (update or task).status.state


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


def while_working(task: Task, **fields: Any) -> Task:
  """Returns the bare task, for an event that comes before its outcome."""
  working: Task = _compat.make_task(
      id=task.id,
      context_id=task.context_id,
      status=_compat.make_task_status(_compat.TS_WORKING),
      **fields,
  )
  return working
