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

"""Reads and writes what RemoteA2aAgent stores about an exchange."""

from __future__ import annotations

from typing import Any

from ...agents.invocation_context import InvocationContext
from ...events._internal_metadata import internal_metadata
from ...events._internal_metadata import INTERNAL_METADATA_PREFIX
from ...events._interrupts import index_open_interrupts
from ...events._rewind_events import get_active_events
from ...events.event import Event
from .interceptors.new_integration_extension import _NEW_A2A_ADK_INTEGRATION_EXTENSION

# Each state as A2A 0.3 and 1.x spell it. A session can hold both spellings.
_COMPLETED = ("completed", "TASK_STATE_COMPLETED")
_FAILED = ("failed", "TASK_STATE_FAILED")
_REJECTED = ("rejected", "TASK_STATE_REJECTED")
_CANCELED = ("canceled", "TASK_STATE_CANCELED")
_AUTH_REQUIRED = ("auth-required", "TASK_STATE_AUTH_REQUIRED")
_INPUT_REQUIRED = ("input-required", "TASK_STATE_INPUT_REQUIRED")
_WORKING = (
    "submitted",
    "working",
    "TASK_STATE_SUBMITTED",
    "TASK_STATE_WORKING",
)

OUTPUT_KEY = "a2a:output"
"""The output of a peer that is a workflow, as JSON text."""
REFUSED_KEY = INTERNAL_METADATA_PREFIX + "a2a_refused"
"""Set on the error event of a request that would fail again if repeated."""
DELIVERY_KEY = INTERNAL_METADATA_PREFIX + "a2a_delivery"
"""Says how the request was sent, so that sending it again does no harm."""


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
    return self._state() in _FAILED + _REJECTED + _CANCELED

  @property
  def needs_sign_in(self) -> bool:
    return self._state() in _AUTH_REQUIRED

  @property
  def is_paused(self) -> bool:
    """Whether the peer's task was waiting for the user."""
    return self._state() in _INPUT_REQUIRED + _AUTH_REQUIRED

  @property
  def has_ended(self) -> bool:
    """Whether the event closes a reply, as an answer, question or failure."""
    return bool(self.response) and self._state() not in _WORKING

  @property
  def delivery(self) -> dict[str, Any]:
    return self._dict(DELIVERY_KEY)

  @property
  def output(self) -> str | None:
    return self._metadata.get(OUTPUT_KEY)

  @property
  def is_refused(self) -> bool:
    return REFUSED_KEY in self._metadata

  @property
  def is_from_adk(self) -> bool:
    """Whether the peer is served by either of ADK's executors."""
    return bool(self.response.get("metadata", {}).get("adk_app_name"))

  @property
  def is_from_new_executor(self) -> bool:
    metadata = self.response.get("metadata", {})
    return bool(metadata.get(_NEW_A2A_ADK_INTEGRATION_EXTENSION))

  def _state(self) -> object:
    return self.response.get("status", {}).get("state")

  def _dict(self, key: str) -> dict[str, Any]:
    value = self._metadata.get(key)
    return value if isinstance(value, dict) else {}


def awaits_user(ctx: InvocationContext, name: str) -> bool:
  """Whether an agent has a call in this delegation that the user can answer."""
  events = get_active_events(ctx.session.events)
  open_ids = index_open_interrupts(events).keys()
  return any(
      (event.author, event.isolation_scope) == (name, ctx.isolation_scope)
      and open_ids & (event.long_running_tool_ids or set())
      for event in events
  )


async def store_unemitted(ctx: InvocationContext, event: Event) -> None:
  """Stores an event that the Runner is not given, once plugins have seen it."""
  changed = await ctx.plugin_manager.run_on_event_callback(
      invocation_context=ctx, event=event
  )
  if changed:
    # As in the Runner, a plugin changes neither the ids nor ADK's own notes.
    names = changed.model_fields_set - {"id", "invocation_id", "timestamp"}
    notes = internal_metadata(event.custom_metadata)
    event = event.model_copy(update={n: getattr(changed, n) for n in names})
    event.custom_metadata = {**(event.custom_metadata or {}), **notes}
  await ctx.session_service.append_event(ctx.session, event)
