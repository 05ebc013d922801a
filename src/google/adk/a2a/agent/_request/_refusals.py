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

"""Tells a peer's refusal of a request from a fault that may pass.

A refused request would be refused again, so it is not repeated. After any other
error, such as a gateway's 404 or 503, the user's approval is still to be sent.
"""

from __future__ import annotations

import contextlib
import importlib
import re

import httpx

from ... import _compat
from ....events._internal_metadata import INTERNAL_METADATA_PREFIX

REFUSED_KEY = INTERNAL_METADATA_PREFIX + "a2a_refused"
"""Set on the error event of a request that would fail again if repeated."""

# The A2A errors that are refusals, with their JSON-RPC codes.
_REFUSALS = {
    "InvalidRequestError": -32600,
    "InvalidParamsError": -32602,
    "TaskNotFoundError": -32001,
    "UnsupportedOperationError": -32004,
    "ContentTypeNotSupportedError": -32005,
}
# A gateway gives these for reasons that pass, whatever its message says.
_PASSING_STATUSES = (401, 403, 408, 429)


class UnsendableAnswerError(ValueError):
  """The user's answer holds a value that cannot be encoded."""


def refusal_metadata(error: Exception) -> dict[str, bool]:
  """Returns what the error's event has to store about it."""
  is_unsendable = isinstance(error, (UnsendableAnswerError, UnicodeError))
  return {REFUSED_KEY: True} if is_unsendable or _is_refusal(error) else {}


def _is_refusal(error: Exception) -> bool:
  if _compat.IS_A2A_V1:
    errors = importlib.import_module("a2a.utils.errors")
    return isinstance(error, tuple(getattr(errors, name) for name in _REFUSALS))
  # Each transport of a2a-sdk 0.3 reports the peer's error in its own way.
  if rpc_error := getattr(error, "error", None):
    return getattr(rpc_error, "code", None) in _REFUSALS.values()
  if callable(grpc_details := getattr(error, "details", None)):
    return str(grpc_details()).partition(":")[0] in _REFUSALS
  cause = error.__cause__
  return isinstance(cause, httpx.HTTPStatusError) and _names_task(
      cause.response
  )


def _names_task(response: httpx.Response) -> bool:
  """Whether a REST error is about the task. It carries no error code."""
  if response.is_client_error and response.status_code not in _PASSING_STATUSES:
    with contextlib.suppress(
        httpx.StreamError, ValueError, KeyError, TypeError
    ):
      return bool(re.search(r"(?i)\btask\b", response.json()["message"]))
  return False
