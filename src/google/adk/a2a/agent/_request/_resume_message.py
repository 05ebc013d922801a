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

"""Makes the message that brings a paused peer the user's answers."""

from __future__ import annotations

from collections.abc import Callable
import json
from typing import Any

from a2a.types import Message
from google.genai import types

from ....events.event import Event
from ...converters.to_adk_event import MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_AUTH
from .._stored_reply import StoredReply
from ._plan import Plan
from ._records import with_parts
from ._refusals import UnsendableAnswerError
from ._side_questions import choose_task

_SIGNED_IN = "I have answered the request to sign in. Please continue."


def resume_message(
    plan: Plan, encode: Callable[[Event, Event], Message | None]
) -> Message | None:
  """Returns the message, or None if the history is to be sent instead.

  Args:
    plan: What is to be sent.
    encode: Makes a message of an event with calls and an event that answers
      them. It leaves out credentials, and returns None if nothing is left.

  Raises:
    UnsendableAnswerError: If an answer holds a value that cannot be encoded.
  """
  if not (resume := plan.resume):
    return None
  try:
    message = encode(resume.call_event, resume.answer_event)
  except Exception as e:
    raise UnsendableAnswerError(f"Failed to encode the answer: {e}") from e
  if not message and _asks_to_sign_in(resume.call_event):
    # The answer may hold a token, so the peer is only told to go on.
    line = with_parts(resume.answer_event, [types.Part(text=_SIGNED_IN)])
    message = encode(resume.call_event, line)
  if message:
    choose_task(message, resume, plan.view)
  return message


def _asks_to_sign_in(pause: Event) -> bool:
  """A relay passes the call on, but reports its task as requiring input."""
  names = [call.name for call in pause.get_function_calls()]
  is_relayed = MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_AUTH in names
  return is_relayed or StoredReply(pause).needs_sign_in


def render_answer(response: dict[str, Any] | None) -> str | None:
  """Returns a human's answer as text, or None if it is empty.

  Letters outside ASCII stay as they are, because a model reads escapes badly.
  """
  if not response:
    return None
  if response.keys() == {"result"}:
    return None if response["result"] is None else str(response["result"])
  try:
    return json.dumps(response, default=str, ensure_ascii=False)
  except TypeError:  # `default` does not apply to keys, such as a date.
    return str(response)
