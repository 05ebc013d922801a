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

"""The values that `include_sibling_final_responses` takes."""

from __future__ import annotations

from typing import Annotated
from typing import Final
from typing import Literal

from pydantic import BeforeValidator
from pydantic import TypeAdapter
from pydantic import ValidationError

ANY_BRANCH: Final = 'any_branch'


def parse_setting(value: object) -> bool | Literal['any_branch']:
  """Returns True, False or 'any_branch' for a value given to the field.

  Anything that pydantic reads as a bool, such as 'yes' or 0, is accepted.

  Raises:
    ValueError: For any other value. The message names the valid ones.
  """
  if isinstance(value, bool):
    return value
  if value == ANY_BRANCH:
    return ANY_BRANCH
  try:
    return TypeAdapter(bool).validate_python(value)
  except ValidationError:
    raise ValueError(
        'include_sibling_final_responses must be True, False or'
        f' {ANY_BRANCH!r}, not {value!r}.'
    ) from None


SiblingResponsesSetting = Annotated[
    bool | Literal['any_branch'], BeforeValidator(parse_setting)
]
