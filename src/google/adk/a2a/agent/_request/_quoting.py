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

"""Turns the history into A2A parts, quoting each in the name of who said it.

A message is either a pure resume, or holds no function call or response at all.
The receiving runner takes any response for a resume: it refuses one that stands
beside text, and one whose call it never made.
"""

from __future__ import annotations

from collections.abc import Iterable
from collections.abc import Iterator
import logging
from typing import Any
from typing import TypeAlias
from typing import TypeVar

from a2a.types import Part as A2APart
from google.genai import types
from pydantic import BaseModel

from ... import _compat
from ....events.event import Event
from ....flows.llm_flows.context._contents import _build_task_input_user_content
from ....flows.llm_flows.context._fencing import _is_other_agent_reply
from ....flows.llm_flows.context._fencing import _is_relayable_other_agent_part
from ....flows.llm_flows.context._fencing import _present_other_agent_message
from ....flows.llm_flows.context._fencing import _text_part
from ....flows.llm_flows.context._fencing import elide_quote_markers
from ....flows.llm_flows.context._fencing import OTHER_AGENT_CONTEXT_PREAMBLE
from ....utils._function_call_names import REQUEST_CONFIRMATION_FUNCTION_CALL_NAME
from ....utils._function_call_names import REQUEST_INPUT_FUNCTION_CALL_NAME
from ....utils.content_utils import extract_text_from_content
from ...converters.part_converter import convert_genai_part_to_a2a_part
from ...converters.part_converter import GenAIPartToA2APartConverter
from ...converters.to_adk_event import MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_INPUT
from .._function_responses import typed_payload
from .._parts import parts_of
from .._stored_reply import StoredReply
from ._resume import render_answer
from ._view import PeerView
from ._view import Record

logger = logging.getLogger("google_adk." + __name__)

_Model = TypeVar("_Model", bound=BaseModel)

OutgoingPart: TypeAlias = tuple[types.Part, bool]
"""A part to send, and whether it is the user's own input."""

_BATCH_SIZE = 32
_QUESTION_NAMES = (
    MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_INPUT,
    REQUEST_INPUT_FUNCTION_CALL_NAME,
)


def attributed(
    records: list[Record], view: PeerView, context_id: str | None
) -> list[Record]:
  """Returns the records, each marked with whom it is to be quoted from.

  Thoughts are left out. So is a confirmation, but for what the user typed with
  it, because the peer could take the verdict for an approval of its own. A
  result whose call is not among the loaded events is quoted as `unknown_agent`.
  """
  result = []
  records = [record for record in records if not record.part.thought]
  for record in records:
    part, event = record.part, record.event
    item = record.call or part.function_call or part.function_response
    # The user only posts a result, or is named when ADK ends a task.
    author = (event.author == "user" and record.call_event or event).author
    if not item:
      # A new context knows nothing of the peer's own earlier replies.
      is_quoted = _is_other_agent_reply(view.name, event) or (
          bool(event.custom_metadata)
          and StoredReply(event).context_id not in (None, context_id)
      )
    elif item.name in _QUESTION_NAMES and author != event.author:
      # If the human has just answered, the peer is to act on it.
      is_quoted = event is not records[-1].event
    else:
      is_quoted = not view.opens_scope(event)
    if item and item.name == REQUEST_CONFIRMATION_FUNCTION_CALL_NAME:
      if not (payload := typed_payload(part)):
        continue
      part = payload
    if is_quoted or part is not record.part:
      name = "unknown_agent" if author == "user" else author
      call, call_event = record.call, record.call_event
      record = Record(
          part, event, call, call_event, name if is_quoted else None
      )
    result.append(record)
  return result


def quoted(records: list[Record]) -> Iterator[OutgoingPart]:
  """Yields the parts to send. One preamble opens each run of quotes."""
  records = [
      record
      for record in records
      if not record.quoted_from or _is_relayable_other_agent_part(record.part)
  ]
  # Each author's quotes are paired with that author's records by position.
  parts_by_author: dict[str, list[types.Part]] = {}
  for record in records:
    if record.quoted_from:
      parts_by_author.setdefault(record.quoted_from, []).append(record.part)
  quotes = {a: _quotes(a, parts) for a, parts in parts_by_author.items()}

  has_preamble = False
  for record in records:
    author = record.quoted_from
    if (part := next(quotes[author]) if author else _plain(record)) is None:
      continue
    if author and not has_preamble:
      yield _text_part(OTHER_AGENT_CONTEXT_PREAMBLE), False
    has_preamble = bool(author)
    is_ascii = part.text and part.text.isascii()
    is_user_input = record.event.author == "user" and not author
    yield part if is_ascii else _escaped(part), is_user_input


def _quotes(author: str, parts: list[types.Part]) -> Iterator[types.Part]:
  """Yields one quote for each part.

  Upstream's presenter builds an event each time that it is called, so it is
  given a batch of parts. All of a long history at once would take much memory.
  """
  for start in range(0, len(parts), _BATCH_SIZE):
    batch = _presented(author, parts[start : start + _BATCH_SIZE])
    while batch:
      yield batch.pop(0)


def _presented(author: str, parts: list[types.Part]) -> list[types.Part]:
  """Returns one quote for each part, without the preamble."""
  event = Event(
      author=author, content=types.Content.model_construct(parts=parts)
  )
  try:
    return parts_of(_present_other_agent_message(event))[1:]
  except Exception as e:  # pylint: disable=broad-except
    # A value's `__repr__` can raise anything. Only that value is replaced.
    if len(parts) == 1:
      return [placeholder(e)]
  return [quote for part in parts for quote in _presented(author, [part])]


def _plain(record: Record) -> types.Part | None:
  """Returns the part as it is, or a human's answer or task's request as text."""
  part = record.part
  try:
    if part.function_response:
      text = render_answer(part.function_response.response)
    elif call := part.function_call:
      request = _build_task_input_user_content([record.event], call.id or "")
      text = extract_text_from_content(request) or "{}"
    else:
      return part
  except Exception as e:  # pylint: disable=broad-except
    return placeholder(e)
  return _text_part(elide_quote_markers(text)) if text else None


def to_a2a_parts(
    parts: Iterable[OutgoingPart], convert: GenAIPartToA2APartConverter
) -> list[A2APart]:
  """Returns the A2A parts, with the user's own input flagged as such."""
  result: list[A2APart] = []
  for part, is_user_input in parts:
    try:
      converted = convert(part)
    except Exception as e:
      if convert is not convert_genai_part_to_a2a_part:
        raise  # The application's own converter may raise to stop the send.
      converted = convert(placeholder(e))
    if not isinstance(converted, list):
      converted = [] if converted is None else [converted]
    if not converted:
      logger.warning("Failed to convert part to A2A format: %s", part)
    for a2a_part in converted if is_user_input else ():
      _flag_as_user_input(a2a_part)
    result += converted
  return result


def _flag_as_user_input(part: Any) -> None:
  if _compat.IS_A2A_V1:
    # The general helper would parse the whole of the metadata again.
    part.metadata["is_user_input"] = True
  else:
    metadata = {**_compat.part_metadata(part), "is_user_input": True}
    _compat.set_part_metadata(part, metadata)


def placeholder(error: Exception) -> types.Part:
  """Returns what a peer is sent in place of a value that cannot be encoded."""
  text = f"[A value could not be sent: {type(error).__name__}]"
  logger.warning("Sending a remote A2A agent a placeholder: %s", text)
  return types.Part(text=text)


def _escaped(model: _Model) -> _Model:
  """Returns the model with its lone surrogates escaped, as UTF-8 has none."""
  update: dict[str, object] = {}
  for name in model.model_fields_set:
    value = getattr(model, name)
    if isinstance(value, str) and not value.isascii():
      update[name] = value.encode(errors="backslashreplace").decode()
    elif isinstance(value, BaseModel):
      update[name] = _escaped(value)
  return model.model_copy(update=update) if update else model
