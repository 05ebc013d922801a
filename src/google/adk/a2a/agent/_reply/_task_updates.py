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

"""Takes a whole task apart into the updates that a stream would have held.

Converted in one go, a task mixes events that mean different things, and
repeats what an earlier reply has brought.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any
from typing import NamedTuple

from a2a.types import Task
from a2a.types import TaskArtifactUpdateEvent

from ... import _compat
from ....events.event import Event
from ...converters.to_adk_event import _TASK_RESPONSE_BOUNDARY_STATES
from ._items import artifact_update_in
from ._items import is_adk_event
from ._items import Response
from ._items import Responses
from ._items import status_parts
from ._items import while_working

# The parts of each artifact as they are stored, by its id.
_Known = dict[str, list[dict[str, Any]]]


class _Piece(NamedTuple):
  """One artifact, with the whole task for an interceptor that goes by it."""

  task: Task
  update: TaskArtifactUpdateEvent


def as_streamed(response: Response) -> Response:
  """Gives a piece the task as a stream would have had it, still at work."""
  if not isinstance(response, _Piece):
    return response
  task, update = response
  fields = {"metadata": task.metadata, "artifacts": [update.artifact]}
  return while_working(task, **fields), update


def stored_artifacts(events: list[Event], task_id: str | None) -> _Known:
  """Returns what earlier replies have brought of a task that goes on."""
  known: _Known = {}
  for event in reversed(events) if task_id else ():
    metadata = event.custom_metadata or {}
    task = metadata.get("a2a:response")
    if metadata.get("a2a:task_id") == task_id and isinstance(task, dict):
      known = _artifacts_in(task) | known
      if not metadata.get("a2a:request", {}).get("taskId"):
        break  # This request began the task.
  return known


async def as_updates(responses: Responses, known: _Known) -> Responses:
  """Replaces each task that is more than one plain answer by its updates."""
  streamed = reported = None
  async for response in responses:
    if not isinstance(response, tuple):
      yield response
      continue
    task, update = response
    is_repeat = reported == task.status
    if update is None and streamed:
      known = known | _artifacts_in(_compat.a2a_to_dict(streamed))
    if update is not None or (not is_repeat and _is_plain(task, known)):
      yield response
    else:
      for piece in _artifact_updates(task, known):
        yield piece
      if not is_repeat:
        yield task, _compat.make_task_status_update_event(
            task.id, task.context_id, task.status
        )
    streamed = task
    reported = reported if artifact_update_in(response) else task.status


def _artifacts_in(task: dict[str, Any]) -> _Known:
  artifacts = task.get("artifacts", ())
  return {a.get("artifactId"): a.get("parts", []) for a in artifacts}


def _is_plain(task: Task, known: _Known) -> bool:
  if not task.artifacts:
    # Converters fall back on the peer's last message, whatever it replied to.
    roles = [message.role for message in task.history or ()]
    is_stale = _compat.ROLE_AGENT in roles and roles[-1] != _compat.ROLE_AGENT
    return not is_stale or bool(status_parts(task))
  return (
      task.status.state == _compat.TS_COMPLETED
      and not status_parts(task)
      and not any(a.artifact_id in known for a in task.artifacts)
      and not any(map(is_adk_event, task.artifacts))
  )


def _artifact_updates(task: Task, known: _Known) -> Iterator[Response]:
  for artifact in task.artifacts or ():
    old = known.get(artifact.artifact_id, [])
    if old and old == _compat.a2a_to_dict(artifact).get("parts"):
      continue
    update = TaskArtifactUpdateEvent(
        task_id=task.id,
        context_id=task.context_id,
        artifact=artifact,
        last_chunk=task.status.state in _TASK_RESPONSE_BOUNDARY_STATES,
    )
    yield _Piece(task, update)
