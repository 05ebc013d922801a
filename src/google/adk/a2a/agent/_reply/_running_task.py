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

"""Keeps the peer's task up to date as the items of a stream arrive."""

from __future__ import annotations

import copy
from typing import Any

from a2a.types import Task

from ... import _compat
from ._items import Response


class RunningTask:
  """Does what `_compat.make_stream_normalizer` does, with fewer copies.

  That function copies the whole task for each update, so a long stream takes
  quadratic time. A copy is only needed if the application's code can keep it.
  """

  def __init__(self, *, copies: bool):
    self._copies = copies
    self._task: Any = None

  def apply(self, raw_item: Any) -> Response:
    """Returns the item as handlers get it, with the task as it now is."""
    if not _compat.IS_A2A_V1:
      # The 0.3 client has applied the update already.
      response: Response = raw_item
      return response
    kind, payload = _compat.stream_item_kind(raw_item)
    if kind == "message":
      message: Response = payload
      return message
    if kind == "task":
      self._replace_task(payload)
      return payload, None
    if self._task is None:
      self._task = Task(id=payload.task_id, context_id=payload.context_id)
    if kind == "artifact_update":
      self._add_chunk(payload)
    else:
      self._set_status(payload)
    return (copy.deepcopy(self._task) if self._copies else self._task), payload

  def _replace_task(self, task: Any) -> None:
    """Takes over a whole task, and keeps the artifacts that it lacks."""
    earlier = self._task.artifacts if self._task else ()
    self._task = copy.deepcopy(task)
    ids = {artifact.artifact_id for artifact in task.artifacts}
    self._task.artifacts.extend(a for a in earlier if a.artifact_id not in ids)

  def _add_chunk(self, update: Any) -> None:
    # Imported late, as upstream does: only 1.x has the function there.
    from a2a.server.tasks.task_manager import append_artifact_to_task

    if update.HasField("artifact"):
      append_artifact_to_task(self._task, update)

  def _set_status(self, update: Any) -> None:
    if update.HasField("status"):
      if update.status.HasField("message"):
        self._task.history.append(update.status.message)
      self._task.status.CopyFrom(update.status)
    if update.HasField("metadata"):
      self._task.metadata.MergeFrom(update.metadata)
