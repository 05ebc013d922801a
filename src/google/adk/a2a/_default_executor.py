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

"""Says on an agent card that the server runs ADK's executor as it comes.

Only then may a caller ask for the new executor unprompted. The new executor
ignores a custom `event_converter`, so it could bypass a server's redaction.
"""

from __future__ import annotations

from a2a.types import AgentCard

from ..features import FeatureName
from ..features import is_feature_enabled
from ._extensions import with_extension
from .agent.interceptors.new_integration_extension import _NEW_A2A_ADK_INTEGRATION_EXTENSION


def announce(card: AgentCard, *, is_default: bool) -> AgentCard:
  """Returns the card to serve, which says so if the executor is the default."""
  if is_default and is_feature_enabled(FeatureName.A2A_WHOLE_REPLIES):
    params = {"default_executor": True}
    return with_extension(card, _NEW_A2A_ADK_INTEGRATION_EXTENSION, params)
  return card
