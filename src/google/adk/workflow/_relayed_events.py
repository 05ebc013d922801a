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

"""Tells a node which of the events that an agent relays is the answer.

A local agent ends on one event that has no calls. An agent that relays the
reply of another, as RemoteA2aAgent does, emits many: progress, tool results, a
failure's notice, a closing remark. So it says here what each event is. These
marks last for one invocation, and are not stored.
"""

from __future__ import annotations

from typing import Literal
from typing import TYPE_CHECKING

from google.genai import types

from ..events.event import Event
from ..utils.content_utils import extract_text_from_content

if TYPE_CHECKING:
  from ..agents.context import Context
  from ..agents.invocation_context import InvocationContext

Role = Literal['answer', 'failure', 'other']

_KEY = '_relayed_event_roles'


def mark(ctx: InvocationContext, event: Event, role: Role) -> None:
  """Records what a relayed event is. A partial event needs no mark."""
  if not event.partial:
    ctx._private_metadata.setdefault(_KEY, {})[event.id] = role


def role_of(ctx: Context, event: Event) -> Role | None:
  """Returns the mark of an event, or None if it was not relayed."""
  roles: dict[str, Role] = ctx._invocation_context._private_metadata.get(
      _KEY, {}
  )
  return roles.get(event.id)


def is_side_event(ctx: Context, event: Event) -> bool:
  """Whether a relayed event must not become the output of an LlmAgent node."""
  role = role_of(ctx, event)
  if role == 'answer':
    # A finish reason, such as MAX_TOKENS, still leaves an answer.
    is_error = event.error_code not in (None, *types.FinishReason)
    has_text = bool(extract_text_from_content(event.content))
    return is_error or ctx.output is not None or not has_text
  return role in ('failure', 'other')


def is_failure(ctx: InvocationContext, event: Event) -> bool:
  """Whether a relayed event reports that the other agent has failed."""
  return bool(ctx._private_metadata.get(_KEY, {}).get(event.id) == 'failure')
