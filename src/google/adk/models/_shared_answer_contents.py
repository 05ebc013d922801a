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

"""Helps tools and plugins to skip the shared answers in a model request.

A sibling's shared answer has the role `user` and may be the last content, but
it is neither the user's message nor a tool's result. It is not marked as
transient, because it is part of the history that a prompt cache should cover.
"""

from __future__ import annotations

from google.genai import types

from .llm_request import _is_transient_user_content
from .llm_request import LlmRequest


def shared_answer_ids(llm_request: LlmRequest) -> set[int]:
  """Returns the `id()` of each content that holds shared answers.

  If a callback has replaced one by a copy, the copy is recognized by its text.
  """
  if not (shared := llm_request._shared_answer_contents):
    return set()
  ids, contents = set(map(id, shared)), llm_request.contents
  present = set(map(id, contents))
  if replaced := {_texts(c) for c in shared if id(c) not in present}:
    ids.update(id(c) for c in contents if _texts(c) in replaced)
  return ids


def _texts(content: types.Content) -> tuple[str | None, ...]:
  return tuple(part.text for part in content.parts or ())


def without_shared_answers(llm_request: LlmRequest) -> list[types.Content]:
  """Returns the contents as they would be if no answer had been shared."""
  if not (shared := shared_answer_ids(llm_request)):
    return llm_request.contents
  return [c for c in llm_request.contents if id(c) not in shared]


def last_turn_content(llm_request: LlmRequest) -> types.Content | None:
  """Returns the last content that is neither transient nor a shared answer."""
  for content in reversed(without_shared_answers(llm_request)):
    if not _is_transient_user_content(llm_request, content):
      return content
  return None
