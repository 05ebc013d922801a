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

"""Turns a peer's answer into the value that its caller gets."""

from __future__ import annotations

import contextlib
import json
from typing import Any

from google.genai import types

from .. import _compat
from ...events._rewind_events import get_active_events
from ...events.event import Event
from ...utils._schema_utils import _strip_json_code_fence
from ...utils._schema_utils import annotation_expects_str
from ...utils._schema_utils import SchemaType
from ...utils._schema_utils import validate_node_data
from ...utils.content_utils import extract_text_from_content
from ..converters.part_converter import A2A_DATA_PART_END_TAG
from ..converters.part_converter import A2A_DATA_PART_START_TAG
from ..converters.utils import A2A_CLIENT_ERROR_CODE
from ._parts import is_tool_use
from ._parts import parts_of
from ._parts import text_of
from ._stored_reply import StoredReply


class MisfitError(ValueError):
  """A peer's result does not fit the agent's `output_schema`."""


def answer_value(answer: Event, schema: SchemaType | None) -> Any:
  """Returns the answer's text, or its data or JSON text if a schema asks.

  Returns:
    The value, or None if the answer holds neither text nor data.

  Raises:
    MisfitError: If nothing in the answer fits the schema.
  """
  stored = StoredReply(answer)
  if problem := stored.response.get("metadata", {}).get("adk_output_error"):
    raise MisfitError(problem)
  if stored.output is not None:
    return _workflow_output(stored.output, schema)
  text, data = text_of(answer), data_in(parts_of(answer))
  if schema is None or annotation_expects_str(schema):
    return text or (fitted(data[-1], schema) if data else None)
  if text:
    try:
      data.append(json.loads(_strip_json_code_fence(text)))
    except (ValueError, RecursionError) as e:
      # A JSON schema is not checked further, so prose would pass for its value.
      if (
          isinstance(schema, dict)
          and schema.get("type") != "string"
          and not data
      ):
        raise MisfitError(f"The result does not fit output_schema: {e}") from e
      data.append(text)
  errors = []
  for value in data:
    try:
      return fitted(value, schema)
    except MisfitError as e:
      errors.append(e)
  if errors:
    raise errors[0]
  return None


def _workflow_output(text: str, schema: SchemaType | None) -> Any:
  value: Any = text  # An interceptor may have put its own words in its place.
  with contextlib.suppress(ValueError, RecursionError):
    value = json.loads(text)
  if isinstance(value, str) and schema and not annotation_expects_str(schema):
    # The workflow's last node has said its result as JSON text.
    with contextlib.suppress(ValueError, RecursionError):
      value = json.loads(_strip_json_code_fence(value))
  return None if value is None else fitted(value, schema)


def fitted(value: Any, schema: SchemaType | None) -> Any:
  """Returns the value as the schema has it, or raises `MisfitError`."""
  try:
    return validate_node_data(schema, value)
  except ValueError as e:
    raise MisfitError(f"The result does not fit output_schema: {e}") from e


def data_in(parts: list[types.Part]) -> list[Any]:
  """Returns the values of the A2A data parts, which ADK stores as blobs."""
  values = []
  for part in parts:
    blob = (part.inline_data and part.inline_data.data) or b""
    if blob.startswith(A2A_DATA_PART_START_TAG) and not part.thought:
      blob = blob.removeprefix(A2A_DATA_PART_START_TAG)
      # A blob that does not parse is a file that only begins like data.
      with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError):
        value = json.loads(blob.removesuffix(A2A_DATA_PART_END_TAG))
        values.append(value if _compat.IS_A2A_V1 else value["data"])
  return values


def answer_before(completion: Event, events: list[Event]) -> Event | None:
  """Returns what a task last said, if it completes with nothing more to say.

  A task can give its result and then ask for consent, or end on a tool's
  result. If it completes with a file, that file answers this request, so what
  it said to earlier requests does not count.

  Args:
    completion: Any event. Only one that completes a task has such an answer.
    events: The session's events.
  """
  end = StoredReply(completion)
  metadata = end.response.get("metadata", {})
  if end.output is not None or "adk_output_error" in metadata:
    return None if completion.error_code else completion
  if not end.task_id or not end.is_completed or _has_value(completion):
    return None
  is_open = completion.error_code or completion.long_running_tool_ids
  if is_open or completion.output is not None:
    return None
  has_file = not all(map(is_tool_use, parts_of(completion)))
  for event in reversed(get_active_events(events)):
    reply = StoredReply(event)
    if reply.task_id != end.task_id or event.id == completion.id:
      continue
    is_earlier = reply.request.get("messageId") != end.request.get("messageId")
    if reply.is_completed or (has_file and is_earlier):
      return None
    is_question = reply.needs_sign_in or event.get_function_calls()
    if _has_value(event) and not is_question:
      return event
  return None


def checked_value(
    event: Event, answer: Event, schema: SchemaType | None
) -> Any:
  """Returns the answer's value, or marks `event` as an error if it misfits."""
  try:
    return answer_value(answer, schema)
  except MisfitError as e:
    event.error_code = A2A_CLIENT_ERROR_CODE
    event.error_message = f"{e} (remote agent '{event.author}')"
    return None


def set_output(event: Event, answer: Event, schema: SchemaType | None) -> bool:
  """Makes the answer's value the output of `event`. Returns whether it did."""
  event.output = checked_value(event, answer, schema)
  if event.output is not None and event.output == text_of(event):
    event.node_info.message_as_output = True
  return event.output is not None


def tool_result(last_event: Event | None, content: types.Content | None) -> Any:
  """Returns a broken reply's error, or an answer that is not text, or None."""
  if not last_event:
    return None
  if last_event.error_code == A2A_CLIENT_ERROR_CODE:
    return last_event.error_message
  if (output := StoredReply(last_event).output) not in (None, "null"):
    return _workflow_output(output or "", None)
  if (
      not content
      or last_event.error_message
      or extract_text_from_content(content)
  ):
    return None
  values = data_in(content.parts or [])
  return values[-1] if values else None


def _has_value(event: Event) -> bool:
  return bool(text_of(event) or data_in(parts_of(event)))
