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

"""Saves a peer's answer in the session state, as `LlmAgent.output_key` does."""

from __future__ import annotations

from typing import Annotated

from pydantic import BaseModel

from ....events.event import Event
from ....utils._schema_utils import SchemaType
from .._answer_value import answer_before
from .._answer_value import checked_value

_OWN_FIELD = "Declared by RemoteA2aAgent"
OutputKey = Annotated[str | None, _OWN_FIELD]


def key_of(agent: BaseModel) -> str | None:
  """Returns the agent's key, unless a subclass declares the field itself.

  Such a subclass saves the answer in its own way, which is left alone.
  """
  if "output_key" not in agent.model_fields_set:
    return None
  is_own = _OWN_FIELD in type(agent).model_fields["output_key"].metadata
  return getattr(agent, "output_key") if is_own else None


def save_answer(
    key: str, event: Event, events: list[Event], schema: SchemaType | None
) -> None:
  """Adds the answer to its event's state delta, or marks it as a misfit."""
  value = event.output
  if value is None:
    value = checked_value(event, answer_before(event, events) or event, schema)
  if value is not None:
    event.actions.state_delta[key] = value
