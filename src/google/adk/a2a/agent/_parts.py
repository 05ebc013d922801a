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

"""Reads the parts of an event that may be missing or have no content."""

from __future__ import annotations

from google.genai import types

from ...events.event import Event
from ...utils.content_utils import extract_text_from_content


def parts_of(event: Event | None) -> list[types.Part]:
  return (event.content.parts if event and event.content else None) or []


def text_of(event: Event | None) -> str:
  """Returns the event's text, without its thoughts."""
  return extract_text_from_content(event.content) if event else ""


def is_tool_use(part: types.Part) -> bool:
  """Whether the part is a function call or a function response."""
  return bool(part.function_call or part.function_response)
