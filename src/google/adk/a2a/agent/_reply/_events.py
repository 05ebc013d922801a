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

"""Makes new events from those that a reply's items were converted to."""

from __future__ import annotations

from google.genai import types

from ....events.event import Event
from ...converters.to_adk_event import _merge_event_actions
from .._parts import is_tool_use
from .._parts import parts_of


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


def as_thoughts(parts: list[types.Part]) -> list[types.Part]:
  """Marks parts as thoughts, so they are kept but never taken for an answer."""
  return [part.model_copy(update={"thought": True}) for part in parts]


def take_fields(target: Event, source: Event) -> None:
  """Adds what a later event says beside its content, such as its usage."""
  for name in source.model_fields_set - {"id", "content", "actions"}:
    value = getattr(source, name)
    if name == "custom_metadata":
      value = {**(target.custom_metadata or {}), **(value or {})}
    if value is not None:
      setattr(target, name, value)
  if source.actions != target.actions:
    target.actions = _merge_event_actions(target.actions, source.actions)
