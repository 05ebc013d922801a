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

"""Reads and writes the extensions that an agent card lists.

Servers and callers both use this module, so it imports no server package.
"""

from __future__ import annotations

import logging
from typing import Any

from a2a.types import AgentCard

from . import _compat

logger = logging.getLogger("google_adk." + __name__)

DELIVERY = "urn:google-adk:a2a:delivery:1"
"""The server acts once on a message that is sent again under the same key."""


def params_of(card: AgentCard, uri: str) -> dict[str, Any] | None:
  """Returns an extension's parameters, or None if the card does not list it."""
  for extension in card.capabilities.extensions or ():
    if extension.uri == uri:
      return _compat.meta_to_dict(extension.params or None)
  return None


def with_extension(
    card: AgentCard, uri: str, params: dict[str, Any] | None = None
) -> AgentCard:
  """Returns a copy of the card that lists an optional extension.

  If the card lists the extension already, that entry stays and gains `params`.
  A signed card is returned as it is, because a change would void its signature.
  """
  if card.signatures:
    if params_of(card, uri) is None:
      logger.warning(
          "The agent card is signed, so %s was not added. To offer that"
          " extension, list it before signing the card.",
          uri,
      )
    return card
  data = _compat.a2a_to_dict(card)
  extensions = data.setdefault("capabilities", {}).setdefault("extensions", [])
  entry = next((e for e in extensions if e.get("uri") == uri), None)
  if entry is None:
    entry = {"uri": uri}
    extensions.append(entry)
  if params:
    entry["params"] = {**entry.get("params", {}), **params}
  return _compat.parse_agent_card(data)
