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
from typing import TYPE_CHECKING

from ... import _compat
from ....events._rewind_events import get_active_events
from ....events.event import Event
from ....utils._schema_utils import _strip_json_code_fence
from ....utils._schema_utils import annotation_expects_str
from ....utils._schema_utils import SchemaType
from ....utils._schema_utils import validate_node_data
from ....utils.content_utils import extract_text_from_content
from ...converters.part_converter import A2A_DATA_PART_END_TAG
from ...converters.part_converter import A2A_DATA_PART_START_TAG
from ._items import parts_of

if TYPE_CHECKING:
  from ....agents.context import Context
  from ....agents.invocation_context import InvocationContext


class MisfitError(ValueError):
  """A peer's result does not fit the agent's `output_schema`."""


def answer_value(answer: Event, schema: SchemaType | None) -> Any:
  """Returns the answer's text, or its data or JSON text if a schema asks.

  Returns:
    None if the answer holds neither text nor data.

  Raises:
    MisfitError: If nothing in the answer fits the schema.
  """
  text, data = extract_text_from_content(answer.content), _data_in(answer)
  if schema is None or annotation_expects_str(schema):
    return text or (fitted(data[-1], schema) if data else None)
  if text:
    try:
      data.append(json.loads(_strip_json_code_fence(text)))
    except (ValueError, RecursionError):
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


def answer_before(
    completion: Event, ctx: Context | InvocationContext
) -> Event | None:
  """Returns what a task last said, if it completes with nothing more to say.

  It can give its result and then ask for consent, or end on a tool's result.
  """
  task_id = _task_id(completion)
  if not task_id or not _is_completed(completion) or _has_value(completion):
    return None
  is_open = completion.error_code or completion.long_running_tool_ids
  if is_open or completion.output is not None:
    return None
  for event in reversed(get_active_events(ctx.session.events)):
    if _task_id(event) == task_id and event.id != completion.id:
      if _is_completed(event):
        return None  # That was the answer.
      if _has_value(event) and not event.get_function_calls():
        return event
  return None


def fitted(value: Any, schema: SchemaType | None) -> Any:
  """Returns the value as the schema has it, or raises `MisfitError`."""
  try:
    return validate_node_data(schema, value)
  except ValueError as e:
    raise MisfitError(f"The result does not fit output_schema: {e}") from e


def _data_in(answer: Event) -> list[Any]:
  """Returns the values of the A2A data parts, which are stored as blobs."""
  values = []
  for part in parts_of(answer):
    blob = (part.inline_data and part.inline_data.data) or b""
    if blob.startswith(A2A_DATA_PART_START_TAG) and not part.thought:
      blob = blob.removeprefix(A2A_DATA_PART_START_TAG)
      with contextlib.suppress(ValueError, KeyError):  # A file, after all.
        value = json.loads(blob.removesuffix(A2A_DATA_PART_END_TAG))
        values.append(value if _compat.IS_A2A_V1 else value["data"])
  return values


def _has_value(event: Event) -> bool:
  return bool(extract_text_from_content(event.content) or _data_in(event))


def _task_id(event: Event) -> str | None:
  return (event.custom_metadata or {}).get("a2a:task_id")


def _is_completed(event: Event) -> bool:
  task = (event.custom_metadata or {}).get("a2a:response")
  state = task.get("status", {}).get("state") if isinstance(task, dict) else ""
  return state in ("completed", "TASK_STATE_COMPLETED")
