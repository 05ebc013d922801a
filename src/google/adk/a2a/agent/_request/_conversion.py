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

"""Converts the parts of a message to A2A, whatever values they hold."""

from __future__ import annotations

from collections.abc import Iterable
import logging
from typing import Any
from typing import TypeAlias
from typing import TypeVar

from a2a.types import Part as A2APart
from google.genai import types
from pydantic import BaseModel

from ... import _compat
from ...converters.part_converter import convert_genai_part_to_a2a_part
from ...converters.part_converter import GenAIPartToA2APartConverter

logger = logging.getLogger("google_adk." + __name__)

_Model = TypeVar("_Model", bound=BaseModel)

OutgoingPart: TypeAlias = tuple[types.Part, bool]
"""A part to send, and whether it is the user's own input."""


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


def escaped(model: _Model) -> _Model:
  """Returns the model with its lone surrogates escaped, as UTF-8 has none."""
  update: dict[str, object] = {}
  for name in model.model_fields_set:
    value = getattr(model, name)
    if isinstance(value, str) and not value.isascii():
      update[name] = value.encode(errors="backslashreplace").decode()
    elif isinstance(value, BaseModel):
      update[name] = escaped(value)
  return model.model_copy(update=update) if update else model
