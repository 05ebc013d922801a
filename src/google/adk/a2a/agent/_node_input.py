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

"""Carries a workflow node's input to the request for its remote peer.

The input is often in no event's content: a function node's result is only an
`output`. It is kept beside the session, so that nothing is stored and neither
another agent nor a `context_builder` finds an event more.
"""

from __future__ import annotations

from collections.abc import AsyncIterator
import contextlib
import json
from typing import TYPE_CHECKING

from google.genai import types

from ...events.event import Event
from ...utils.content_utils import to_user_content
from ...workflow.utils._rehydration_utils import _unwrap_response
from ._quoting import placeholder
from ._records import parts_of
from ._records import Record
from ._stand_ins import real

if TYPE_CHECKING:
  from ...agents.context import Context
  from ...agents.invocation_context import InvocationContext

_KEY = "_remote_a2a_node_input_{}"


@contextlib.asynccontextmanager
async def holding_node_input(
    ctx: Context, node_input: object
) -> AsyncIterator[None]:
  """Makes `node_input` known to `find_node_input` while the node runs."""
  metadata = ctx.get_invocation_context()._private_metadata
  metadata.update({_KEY.format(ctx.node_path): node_input})
  try:
    yield
  finally:
    metadata.pop(_KEY.format(ctx.node_path), None)


def find_node_input(ctx: InvocationContext, reply: Event | None) -> Event:
  """Returns the input as an event, empty if there is none or `reply` had it."""
  node_path = real(ctx, "node_path", str)
  value = (real(ctx, "_private_metadata", dict) or {}).get(
      _KEY.format(node_path)
  )
  if value is None:
    return Event(author="workflow_input")
  # The user's own message is in the history, until the peer has replied to it.
  is_unsent = value is ctx.user_content
  if reply and reply.invocation_id == ctx.invocation_id:
    if reply.node_info.path == node_path:
      return Event(author="workflow_input")
    is_unsent = False
  author = "user" if is_unsent else "workflow_input"
  return Event(author=author, content=_to_content(value))


def with_node_input(records: list[Record], event: Event) -> list[Record]:
  """Ends the records with the input, quoted: it can hold a tool's text."""
  parts = parts_of(event)
  if not parts or event.author == "user":
    return records
  ending = [record for record in records if record.event is records[-1].event]
  if _are_same([record.part for record in ending], parts):
    records = [r for r in records if r.event is not records[-1].event]
  else:
    ending = [Record(part, event, quoted_from=event.author) for part in parts]
  files = [part for part in parts if part.inline_data or part.file_data]
  return [record for record in records if record.part not in files] + ending


def _to_content(value: object) -> types.Content:
  # Nodes may hand each other objects that have no JSON form.
  with contextlib.suppress(Exception):
    return to_user_content(value)
  try:
    return to_user_content(str(value))
  except Exception as e:  # pylint: disable=broad-except
    return types.UserContent(placeholder(e))


def _are_same(said: list[types.Part], parts: list[types.Part]) -> bool:
  """Whether they hold one value, which a schema may have formatted anew."""
  with contextlib.suppress(RecursionError):
    if said == parts or not all(part.text for part in parts):
      return said == parts
    text = "".join(part.text or "" for part in parts)
    # The schema of a question adds nulls, and that of an agent drops them.
    if len(said) == 1 and (response := said[0].function_response):
      value = _parsed(_unwrap_response(response.response))
      return str(value) == text or _no_nulls(value) == _no_nulls(_parsed(text))
    value = _parsed("".join(part.text or "" for part in said))
    return _parsed(text) in (value, _no_nulls(value))
  return False


def _parsed(value: object) -> object:
  with contextlib.suppress(ValueError, RecursionError):
    return json.loads(value) if isinstance(value, str) else value
  return value


def _no_nulls(value: object) -> object:
  if isinstance(value, dict):
    return {key: item for key, item in value.items() if item is not None}
  return value
