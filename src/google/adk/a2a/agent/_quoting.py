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

"""Turns the history into text, in the name of whoever said it.

A message is either a pure resume, or holds no function call or response at all.
The receiving runner takes any response for a resume: it refuses one that stands
beside text, and one whose call it never made.
"""

from __future__ import annotations

from collections.abc import Callable
from collections.abc import Iterator
import contextlib
import logging
from typing import Any
from typing import TypeVar

from google.genai import types
from pydantic import BaseModel

from ...flows.llm_flows.context._contents import _build_task_input_user_content
from ...flows.llm_flows.context._fencing import _is_other_agent_reply
from ...flows.llm_flows.context._fencing import _quote_parts
from ...flows.llm_flows.context._fencing import _text_part
from ...flows.llm_flows.context._fencing import elide_quote_markers
from ...flows.llm_flows.context._fencing import OTHER_AGENT_CONTEXT_PREAMBLE
from ...tools.tool_confirmation import ToolConfirmation
from ...utils._function_call_names import REQUEST_CONFIRMATION_FUNCTION_CALL_NAME
from ...utils._function_call_names import REQUEST_INPUT_FUNCTION_CALL_NAME
from ...utils.content_utils import extract_text_from_content
from ..converters.to_adk_event import MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_INPUT
from ._peer_view import metadata_of
from ._peer_view import PeerView
from ._records import Record
from ._stand_ins import StandInPart

logger = logging.getLogger("google_adk." + __name__)

_Model = TypeVar("_Model", bound=BaseModel)
_QUESTION_NAMES = (
    MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_INPUT,
    REQUEST_INPUT_FUNCTION_CALL_NAME,
)


def attributed(
    records: list[Record], view: PeerView, context_id: str | None
) -> list[Record]:
  """Says whom each record is quoted from, less thoughts and confirmations."""
  result = []
  records = [record for record in records if not record.part.thought]
  for record in records:
    part, event = record.part, record.event
    item = record.call or part.function_call or part.function_response
    # The user only posts a result, or is named for ADK ending a task.
    author = (event.author == "user" and record.call_event or event).author
    if not item:
      # A new context knows nothing of the peer's own earlier replies.
      is_quoted = _is_other_agent_reply(view.agent.name, event) or (
          metadata_of(event, "context_id") not in (None, context_id)
      )
    elif item.name in _QUESTION_NAMES and author != event.author:
      # If the human has just answered, the peer is to act on it.
      is_quoted = event is not records[-1].event
    else:
      is_quoted = not view.opens_scope(event)
    if is_quoted:
      record.quoted_from = "unknown_agent" if author == "user" else author
    if not item or item.name != REQUEST_CONFIRMATION_FUNCTION_CALL_NAME:
      result.append(record)
    elif payload := _typed_payload(part):
      record.part = payload
      result.append(record)
  return result


def quoted(
    records: list[Record], render_answer: Callable[[Any], str | None]
) -> Iterator[tuple[types.Part, bool]]:
  """Yields each part to send, and whether it is the user's own input."""
  has_preamble = False
  for record in records:
    is_user_input = record.event.author == "user" and not record.quoted_from
    if (
        isinstance(record.part, StandInPart)
        and not record.part.function_response
    ):
      yield record.part.mock, is_user_input
      continue
    try:
      parts = _as_text(record, render_answer)
    except Exception as e:  # pylint: disable=broad-except
      parts = [placeholder(e)]  # A value's `__repr__` can raise anything.
    for part in parts:
      if record.quoted_from and not has_preamble:
        yield _text_part(OTHER_AGENT_CONTEXT_PREAMBLE), False
      has_preamble = bool(record.quoted_from)
      is_ascii = part.text and part.text.isascii()
      yield part if is_ascii else _escaped(part), is_user_input


def placeholder(error: Exception) -> types.Part:
  """Returns what a peer is sent in place of a value that has no wire form."""
  text = f"[A value could not be sent: {type(error).__name__}]"
  logger.warning("Sending a remote A2A agent a placeholder: %s", text)
  return _text_part(text)


def _as_text(
    record: Record, render_answer: Callable[[Any], str | None]
) -> list[types.Part]:
  part = record.part
  if record.quoted_from:
    return _quote_parts(record.quoted_from, [part])
  if part.function_response:
    text = render_answer(part.function_response.response)
  elif call := part.function_call:
    request = _build_task_input_user_content([record.event], call.id or "")
    text = extract_text_from_content(request) or "{}"
  else:
    return [part]
  return [_text_part(elide_quote_markers(text))] if text else []


def _escaped(model: _Model) -> _Model:
  """Escapes lone surrogates, in text and in the names of files."""
  update: dict[str, object] = {}
  for name in model.model_fields_set:
    value = getattr(model, name)
    if isinstance(value, str) and not value.isascii():
      update[name] = value.encode(errors="backslashreplace").decode()
    elif isinstance(value, BaseModel):
      update[name] = _escaped(value)
  return model.model_copy(update=update) if update else model


def _typed_payload(part: types.Part) -> types.Part | None:
  """Returns what the human entered with a confirmation, without the verdict."""
  response = part.function_response and part.function_response.response
  with contextlib.suppress(ValueError, RecursionError):
    payload = ToolConfirmation.from_response_dict(response or {}).payload
    if payload is not None:
      return types.Part.from_function_response(
          name="human_input", response={"payload": payload}
      )
  return None
