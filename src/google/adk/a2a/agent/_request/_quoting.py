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

from collections.abc import Iterator
import contextlib

from google.genai import types

from ....events.event import Event
from ....flows.llm_flows.context._contents import _build_task_input_user_content
from ....flows.llm_flows.context._fencing import _is_other_agent_reply
from ....flows.llm_flows.context._fencing import _is_relayable_other_agent_part
from ....flows.llm_flows.context._fencing import _present_other_agent_message
from ....flows.llm_flows.context._fencing import _text_part
from ....flows.llm_flows.context._fencing import elide_quote_markers
from ....flows.llm_flows.context._fencing import OTHER_AGENT_CONTEXT_PREAMBLE
from ....tools.tool_confirmation import ToolConfirmation
from ....utils._function_call_names import REQUEST_CONFIRMATION_FUNCTION_CALL_NAME
from ....utils._function_call_names import REQUEST_INPUT_FUNCTION_CALL_NAME
from ....utils.content_utils import extract_text_from_content
from ...converters.to_adk_event import MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_INPUT
from .._parts import parts_of
from .._stored_reply import StoredReply
from ._conversion import escaped
from ._conversion import OutgoingPart
from ._conversion import placeholder
from ._peer_view import PeerView
from ._records import Record
from ._resume_message import render_answer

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
  it, because the peer could take the verdict for an approval of its own.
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
    if is_quoted:
      record.quoted_from = "unknown_agent" if author == "user" else author
    if not item or item.name != REQUEST_CONFIRMATION_FUNCTION_CALL_NAME:
      result.append(record)
    elif payload := _typed_payload(part):
      record.part = payload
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
    yield part if is_ascii else escaped(part), is_user_input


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
