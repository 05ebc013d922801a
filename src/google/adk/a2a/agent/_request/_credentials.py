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

"""Looks for a credential in a value that one node hands to the next."""

from __future__ import annotations

from collections.abc import Mapping
import dataclasses
from typing import Any

from google.genai import types
from pydantic import BaseModel
from pydantic.alias_generators import to_snake

from ....auth.auth_credential import AuthCredential
from ....auth.auth_credential import AuthCredentialTypes
from ....auth.auth_tool import AuthConfig

_CONFIG_SECRETS = ("raw_auth_credential", "exchanged_auth_credential")
_CREDENTIAL_SECRETS = ("api_key", "http", "oauth2", "service_account")
_AUTH_TYPES = (*AuthCredentialTypes, *(t.value for t in AuthCredentialTypes))


def holds_credential(value: object) -> bool:
  """Whether there is an AuthCredential or an AuthConfig at any depth.

  A workflow turns a node's output into dicts, so those are known by their shape.
  """
  if _has_config_key(value):
    return True
  unread, seen = [value], set()
  while unread:
    item = unread.pop()
    if isinstance(item, (AuthConfig, AuthCredential)):
      return True
    # A value can contain itself. The parts of a content are checked one by one.
    if id(item) in seen or isinstance(item, types.Content):
      continue
    seen.add(id(item))
    if isinstance(item, Mapping):
      if _is_credential(item):
        return True
      unread += item.values()
    elif isinstance(item, BaseModel):
      unread += dict(item).values()
    elif dataclasses.is_dataclass(item):
      unread += (getattr(item, f.name, None) for f in dataclasses.fields(item))
    elif isinstance(item, (list, tuple, set, frozenset)):
      unread += item
  return False


def _has_config_key(value: object) -> bool:
  """Whether the value as a whole could be the answer to a credential request."""
  if isinstance(value, dict) and value.keys() == {"result"}:
    value = value["result"]
  keys = value if isinstance(value, dict) else ()
  names = {to_snake(key) for key in keys if isinstance(key, str)}
  return not names.isdisjoint(("auth_scheme", *_CONFIG_SECRETS))


def _is_credential(mapping: Mapping[Any, Any]) -> bool:
  if not any(isinstance(key, str) and "auth" in key.lower() for key in mapping):
    return False
  # `to_snake` would put an underscore before the digit of `oauth2`.
  fields = {
      key if key.islower() else to_snake(key): item
      for key, item in mapping.items()
      if isinstance(key, str) and item is not None
  }
  if isinstance(fields.get("auth_scheme"), (Mapping, BaseModel)):
    return True
  auth_type = fields.get("auth_type")
  is_typed = isinstance(auth_type, str) and auth_type in _AUTH_TYPES
  secrets = _CONFIG_SECRETS + (_CREDENTIAL_SECRETS if is_typed else ())
  return any(name in fields for name in secrets)
