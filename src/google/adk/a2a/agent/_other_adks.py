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

"""Finds the events of a run in the artifacts of adk-js, adk-go and adk-java.

None of them names its events, as ADK's Python executors do. adk-js makes an
artifact of each event, and the other two append a whole run to one artifact.
All three send a model's tokens first, and then the same text again in full.
"""

from __future__ import annotations

import itertools

from a2a.types import Artifact
from a2a.types import Part
from a2a.types import TaskArtifactUpdateEvent

from .. import _compat

_PARTIAL = "adk_partial"


def is_token(chunk: TaskArtifactUpdateEvent) -> bool:
  """Whether the chunk is a partial event, which a whole one will repeat."""
  if _compat.metadata_get(chunk.metadata, _PARTIAL) is True:
    return True
  parts = chunk.artifact.parts
  return bool(parts) and all(map(_is_partial, parts))


def is_whole_event(chunk: TaskArtifactUpdateEvent) -> bool:
  """Whether the peer says that the chunk continues no earlier text."""
  return _compat.metadata_get(chunk.metadata, _PARTIAL) is False


def author_of(chunk: TaskArtifactUpdateEvent) -> str | None:
  """Returns who said the chunk, unless the peer is ADK for Python."""
  author = _compat.metadata_get(chunk.metadata, "adk_author")
  if author and not _compat.metadata_get(chunk.metadata, "adk_event_id"):
    return str(author)
  return None


def holds_events(artifact: Artifact) -> bool:
  """Whether a whole artifact has tokens, or parts of several events."""
  return any(map(_is_partial, artifact.parts)) or len(events_in(artifact)) > 1


def events_in(artifact: Artifact) -> list[Artifact]:
  """Returns a whole artifact in pieces, divided at tokens and tool results."""
  has_call = "function_call" in map(_type_of, artifact.parts)

  def kind(part: Part) -> tuple[bool, bool]:
    return _is_partial(part), has_call and _type_of(part) == "function_response"

  runs = [list(run) for _, run in itertools.groupby(artifact.parts, kind)]
  if len(runs) < 2:
    return [artifact]
  return [
      _compat.make_artifact(
          artifact_id=artifact.artifact_id,
          parts=run,
          metadata=artifact.metadata,
      )
      for run in runs
  ]


def _is_partial(part: Part) -> bool:
  return _compat.part_metadata(part).get(_PARTIAL) is True


def _type_of(part: Part) -> object:
  return _compat.part_metadata(part).get("adk_type")
