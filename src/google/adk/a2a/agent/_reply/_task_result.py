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

"""Gives a delegation to a task agent its result."""

from __future__ import annotations

import logging
from typing import Any

from ....agents.llm.task._finish_task_tool import FINISH_TASK_DEFAULT_WRAPPER_KEY
from ....agents.llm.task._finish_task_tool import FINISH_TASK_SUCCESS_RESULT
from ....agents.llm.task._finish_task_tool import FINISH_TASK_TOOL_NAME
from ....agents.llm.task._finish_task_tool import get_output_wrapper_key
from ....events.event import Event
from ....utils._schema_utils import annotation_expects_str
from ....utils._schema_utils import SchemaType
from .._answer_value import answer_before
from .._answer_value import answer_value
from .._answer_value import fitted
from .._answer_value import MisfitError
from .._parts import text_of
from ._outcome import Answer
from ._outcome import Failure
from ._outcome import Outcome

logger = logging.getLogger("google_adk." + __name__)


def with_finish_result(
    event: Event, args: dict[str, Any] | None, schema: SchemaType | None
) -> Outcome:
  """Returns the outcome of a reply that ends on a `finish_task` response.

  Args:
    event: The event with that response. The result becomes its output.
    args: The arguments of the `finish_task` call, if the peer sent the call.
    schema: The agent's `output_schema`.
  """
  if args is None:
    event.output = _result_without_call(event, schema)
  else:
    key = get_output_wrapper_key(schema)
    event.output = args[key] if key and key in args else args
  try:
    fitted(event.output, schema)
  except MisfitError as e:
    # The task stays in the metadata, and the error ends the delegation.
    event.output = event.content = None
    return Failure(event, error=e)
  return Answer(event, finishes_task=True)


def _result_without_call(event: Event, schema: SchemaType | None) -> Any:
  """Returns the text beside a successful response, or else an empty result."""
  text = text_of(event)
  if text and any(
      (response.response or {}).get("result") == FINISH_TASK_SUCCESS_RESULT
      for response in event.get_function_responses()
      if response.name == FINISH_TASK_TOOL_NAME
  ):
    if schema is None:
      return {FINISH_TASK_DEFAULT_WRAPPER_KEY: text}
    if annotation_expects_str(schema):
      return text
  logger.warning(
      "Could not find finish_task arguments for remote agent '%s'. Completing"
      " the task with an empty output.",
      event.author,
  )
  return {}


def result_of_answer(
    answer: Event, events: list[Event], schema: SchemaType | None
) -> Any:
  """Returns the result of a peer that answers without calling `finish_task`.

  Raises:
    ValueError: If there is no answer, or none that fits the schema.
  """
  value = answer_value(answer_before(answer, events) or answer, schema)
  if value is None:
    raise ValueError("The answer holds neither text nor data.")
  return {FINISH_TASK_DEFAULT_WRAPPER_KEY: value} if schema is None else value
