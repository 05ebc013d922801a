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

"""Tells a remote agent's answer from the other events of its reply."""

from __future__ import annotations

from typing import Any

from google.genai import types

from ..events.event import Event
from ..utils.content_utils import extract_text_from_content

# RemoteA2aAgent's metadata. Its module needs the a2a extra.
_METADATA_PREFIX = 'a2a:'
# As A2A 0.3 and 1.x spell them.
_RUNNING_STATES = (
    'submitted',
    'working',
    'TASK_STATE_SUBMITTED',
    'TASK_STATE_WORKING',
)
_COMPLETED_STATES = ('completed', 'TASK_STATE_COMPLETED')


def is_peer_side_event(event: Event, *, has_output: bool) -> bool:
  """Whether a remote agent's event must not become the node's output.

  A local agent ends on one event that has no calls. A peer's reply has many:
  progress as thoughts, tool results, a failure's notice, a closing remark. The
  answer is the first text that comes with an artifact or ends the exchange.

  Args:
    event: An event of the node's run.
    has_output: Whether the node has its output already.
  """
  metadata = event.custom_metadata or {}
  if not any(key.startswith(_METADATA_PREFIX) for key in metadata):
    return False
  # A finish reason, such as MAX_TOKENS, still leaves an answer.
  is_failure = event.error_code not in (None, *types.FinishReason)
  return (
      has_output
      or is_failure
      or not extract_text_from_content(event.content)
      or not _has_answer(metadata.get(_METADATA_PREFIX + 'response', {}))
  )


def _has_answer(response: dict[str, Any]) -> bool:
  """Whether it is a message, or a task that completed or sent an artifact."""
  if 'status' not in response:
    return True
  state = response['status'].get('state')
  if state in _RUNNING_STATES:
    return bool(response.get('artifacts'))
  return state in _COMPLETED_STATES
