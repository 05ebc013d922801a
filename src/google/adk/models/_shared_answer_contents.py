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

from collections.abc import Callable

from google.genai import types

from .llm_request import _is_transient_user_content
from .llm_request import LlmRequest


def shared_answer_test(
    llm_request: LlmRequest | None,
) -> Callable[[types.Content], bool]:
  """Returns a function that says whether a content holds shared answers.

  A content is recognized by its text, because a callback may have copied it.
  """
  contents = llm_request._shared_answer_contents if llm_request else []
  shared = set(map(_texts, contents))
  return lambda content: bool(shared) and _texts(content) in shared


def _texts(content: types.Content) -> tuple[str | None, ...]:
  return tuple(part.text for part in content.parts or ())


def without_shared_answers(llm_request: LlmRequest) -> list[types.Content]:
  """Returns the contents as they would be if no answer had been shared."""
  if not llm_request._shared_answer_contents:
    return llm_request.contents
  is_shared_answer = shared_answer_test(llm_request)
  return [c for c in llm_request.contents if not is_shared_answer(c)]


def last_turn_content(llm_request: LlmRequest) -> types.Content | None:
  """Returns the last content that is neither transient nor a shared answer."""
  for content in reversed(without_shared_answers(llm_request)):
    if not _is_transient_user_content(llm_request, content):
      return content
  return None
