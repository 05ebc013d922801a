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

"""Reads what RemoteA2aAgent has stored on an event about its exchange."""

from __future__ import annotations

from typing import Any

from ...events.event import Event
from .interceptors.new_integration_extension import _NEW_A2A_ADK_INTEGRATION_EXTENSION

# Each state as A2A 0.3 and 1.x spell it. A session can hold both spellings.
_COMPLETED = ("completed", "TASK_STATE_COMPLETED")
_FAILED = ("failed", "TASK_STATE_FAILED")
_AUTH_REQUIRED = ("auth-required", "TASK_STATE_AUTH_REQUIRED")
_INPUT_REQUIRED = ("input-required", "TASK_STATE_INPUT_REQUIRED")


class StoredReply:
  """The `a2a:` metadata of one event. Any other event reads as empty."""

  def __init__(self, event: Event | None):
    self._metadata = (event.custom_metadata if event else None) or {}

  @property
  def task_id(self) -> str | None:
    return self._metadata.get("a2a:task_id")

  @property
  def context_id(self) -> str | None:
    return self._metadata.get("a2a:context_id")

  @property
  def request(self) -> dict[str, Any]:
    """The message that was sent to the peer."""
    return self._dict("a2a:request")

  @property
  def response(self) -> dict[str, Any]:
    """The peer's task as it was at the time, or the peer's message."""
    return self._dict("a2a:response")

  @property
  def is_completed(self) -> bool:
    return self._state() in _COMPLETED

  @property
  def is_failed(self) -> bool:
    return self._state() in _FAILED

  @property
  def needs_sign_in(self) -> bool:
    return self._state() in _AUTH_REQUIRED

  @property
  def is_paused(self) -> bool:
    """Whether the peer's task was waiting for the user."""
    return self._state() in _INPUT_REQUIRED + _AUTH_REQUIRED

  def _state(self) -> object:
    return self.response.get("status", {}).get("state")

  def _dict(self, key: str) -> dict[str, Any]:
    value = self._metadata.get(key)
    return value if isinstance(value, dict) else {}

  @property
  def is_from_adk(self) -> bool:
    """Whether the peer is served by either of ADK's executors."""
    return bool(self.response.get("metadata", {}).get("adk_app_name"))

  @property
  def is_from_new_executor(self) -> bool:
    metadata = self.response.get("metadata", {})
    return bool(metadata.get(_NEW_A2A_ADK_INTEGRATION_EXTENSION))
