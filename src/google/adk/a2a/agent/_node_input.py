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
`output`. It is kept beside the session rather than in it, so that no other
agent sees it and nothing is stored.
"""

from __future__ import annotations

from collections.abc import AsyncIterator
import contextlib
import json
from typing import TYPE_CHECKING

from google.genai import types
from pydantic_core import PydanticSerializationError

from ...events.event import Event
from ...utils.content_utils import extract_text_from_content
from ...utils.content_utils import to_user_content

if TYPE_CHECKING:
  from ...agents.context import Context
  from ...agents.invocation_context import InvocationContext

# The input can hold a tool's or another agent's text, so it is quoted as theirs
# would be, under this name.
_AUTHOR = "workflow_input"


def _key(node_path: str) -> str:
  return f"_remote_a2a_node_input_{node_path}"


@contextlib.asynccontextmanager
async def holding_node_input(
    ctx: Context, node_input: object
) -> AsyncIterator[None]:
  """Makes `node_input` known to `unsent_node_input` while the node runs."""
  metadata = ctx.get_invocation_context()._private_metadata
  metadata.update({_key(ctx.node_path): node_input})
  try:
    yield
  finally:
    metadata.pop(_key(ctx.node_path), None)


def unsent_node_input(
    ctx: InvocationContext, outgoing: list[Event]
) -> Event | None:
  """Returns the node's input as an event, unless the peer gets it otherwise.

  Args:
    ctx: The invocation context, or a stand-in that is not a node's.
    outgoing: The events that the request already holds.
  """
  metadata = getattr(ctx, "_private_metadata", None)
  node_path = getattr(ctx, "node_path", None)
  if not isinstance(metadata, dict) or not node_path:
    return None
  node_input = metadata.get(_key(node_path))
  # The user's own message is in the history.
  if node_input is None or node_input is ctx.user_content:
    return None
  if any(_is_reply_to_this_run(event, ctx) for event in ctx.session.events):
    return None
  content = _to_content(node_input)
  for event in outgoing:
    if event.invocation_id == ctx.invocation_id and _says(event, content):
      return None
  return Event(author=_AUTHOR, content=content)


def _is_reply_to_this_run(event: Event, ctx: InvocationContext) -> bool:
  return (
      event.invocation_id == ctx.invocation_id
      and event.node_info.path == ctx.node_path
      and "a2a:response" in (event.custom_metadata or {})
  )


def _to_content(node_input: object) -> types.Content:
  try:
    return to_user_content(node_input)
  except (PydanticSerializationError, ValueError):
    # Nodes may hand each other objects that have no JSON form.
    return to_user_content(str(node_input))


def _says(event: Event, content: types.Content) -> bool:
  """Whether the event holds `content`, as an agent's answer holds its output."""
  parts = content.parts or []
  if event.content and event.content.parts == parts:
    return True
  if not all(part.text for part in parts):
    return False
  said = extract_text_from_content(event.content)
  text = extract_text_from_content(content)
  try:
    # An output that was parsed against a schema is formatted anew.
    return said == text or bool(json.loads(said) == json.loads(text))
  except ValueError:
    return False
