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

"""Reads and copies session events without changing them."""

from __future__ import annotations

import copy

from google.genai import types

from ...events.event import Event


def parts_of(event: Event) -> list[types.Part]:
  """Returns the event's parts, which may be none."""
  return (event.content.parts if event.content else None) or []


def call_in(part: types.Part) -> types.FunctionCall | None:
  """Returns the part's function call, if it is one."""
  call = part.function_call
  return call if call and isinstance(call, types.FunctionCall) else None


def response_in(part: types.Part) -> types.FunctionResponse | None:
  """Returns the part's function response, if it is one."""
  response = part.function_response
  if response and isinstance(response, types.FunctionResponse):
    return response
  return None


def with_parts(event: Event, parts: list[types.Part]) -> Event:
  """Returns a copy of `event` that holds these very parts, not copies."""
  result = copy.copy(event)
  result.content = copy.copy(event.content) or types.Content()
  result.content.parts = parts
  return result


def context_id_of(event: Event) -> str | None:
  """Returns the remote context that a peer's event came from, if it has one."""
  context_id: str | None = (event.custom_metadata or {}).get("a2a:context_id")
  return context_id
