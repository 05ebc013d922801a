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

"""Gives a delegation its result when the peer knows no `finish_task`."""

from __future__ import annotations

from typing import Any
from typing import TYPE_CHECKING

from ... import _compat
from ....agents.llm.task._finish_task_tool import FINISH_TASK_DEFAULT_WRAPPER_KEY
from ....events.event import Event
from ....utils._schema_utils import SchemaType
from ._answer_value import answer_before
from ._answer_value import answer_value
from ._items import parts_of
from ._items import Response
from ._items import state_in

if TYPE_CHECKING:
  from ....agents.invocation_context import InvocationContext


def latest_answer(
    answer: Event | None, response: Response, event: Event | None
) -> Event | None:
  """Returns the reply's answer so far. A bare completion does not replace it."""
  if state_in(response) != _compat.TS_COMPLETED or not event:
    return answer
  return event if not answer or parts_of(event) else answer


def is_from_adk(response: Response) -> bool:
  """An ADK task agent completes an A2A task each turn, to ask the user."""
  source = response[0] if isinstance(response, tuple) else response
  return bool(_compat.metadata_get(source.metadata, "adk_app_name"))


def task_result(
    answer: Event, ctx: InvocationContext, schema: SchemaType | None
) -> Any:
  """Returns the result for the delegating call.

  Raises:
    ValueError: If there is no answer, or none that fits the schema.
  """
  value = answer_value(answer_before(answer, ctx) or answer, schema)
  if value is None:
    raise ValueError("The answer holds neither text nor data.")
  return {FINISH_TASK_DEFAULT_WRAPPER_KEY: value} if schema is None else value
