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

"""Lets an agent that is served over A2A pass on its own peer's chunks.

A served run does not ask for streaming, because every model in it would then
stream. So a RemoteA2aAgent in it would hold its peer's answer back to the end,
and the server's own callers would get nothing until then.
"""

from __future__ import annotations

import contextvars
from typing import Any

from a2a.types import TaskStatusUpdateEvent

from . import _compat
from ..events._internal_metadata import INTERNAL_METADATA_PREFIX
from ..events.event import Event
from .converters.to_adk_event import _extract_all_metadata_fields

_SESSION_ID = contextvars.ContextVar[str | None]("adk_a2a_served", default=None)
_EVENT_KEY = INTERNAL_METADATA_PREFIX + "a2a_relayed_chunk"
_MESSAGE_KEY = "adk_partial"
_LINK_KEY = "a2a:sign_in"


def mark_run_as_served(session_id: str | None) -> None:
  """Marks the current asyncio task, and those it starts, as a served run."""
  _SESSION_ID.set(session_id)


def _is_served() -> bool:
  return _SESSION_ID.get() is not None


def serves(session_id: str) -> bool:
  """Whether that is the served session, and not one of a Runner inside it."""
  return _SESSION_ID.get() == session_id


def note_partial_event(event: Event) -> None:
  """Marks a peer's chunk in a served run, for `mark_partial_status`."""
  if _is_served():
    event.custom_metadata = {**(event.custom_metadata or {}), _EVENT_KEY: True}


def note_link(event: Event) -> None:
  """Marks a peer's request to sign in, which no caller may hold back."""
  if _is_served():
    event.custom_metadata = {**(event.custom_metadata or {}), _LINK_KEY: True}


def is_link(metadata: Any) -> bool:
  """Whether an executor made this A2A metadata of an event with that mark."""
  if not _compat.metadata_get(metadata, "adk_custom_metadata"):
    return False
  fields = _extract_all_metadata_fields(metadata)
  return _LINK_KEY in fields.get("custom_metadata", ())


def mark_partial_status(event: Event, update: Any) -> None:
  """Marks the status that the legacy executor has made of a relayed chunk.

  The caller could not otherwise tell it from a report of progress.
  """
  is_status = isinstance(update, TaskStatusUpdateEvent)
  if _is_served() and is_status and event.partial is True:
    message = _compat.normalize_message(update.status.message)
    if message and _EVENT_KEY in (event.custom_metadata or {}):
      metadata = {**_compat.meta_to_dict(message.metadata), _MESSAGE_KEY: True}
      _compat.set_struct_metadata(message, metadata)


def is_partial_status(update: Any) -> bool:
  """Whether a status update is a chunk that `mark_partial_status` marked."""
  if not update or update.status.state != _compat.TS_WORKING:
    return False
  message = _compat.normalize_message(update.status.message)
  return bool(message and _compat.metadata_get(message.metadata, _MESSAGE_KEY))
