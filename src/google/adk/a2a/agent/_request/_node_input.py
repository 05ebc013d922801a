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

"""Carries a workflow node's input to the message for its peer.

The input is often in no event's content: a function node's result is only an
`output`. So it is kept beside the session. Nothing is stored, and neither
another agent nor a `context_builder` finds one event more.
"""

from __future__ import annotations

from collections.abc import Callable
import contextlib
import json
import logging

from google.genai import types

from ....agents.context import Context
from ....events.event import Event
from ....utils.content_utils import to_user_content
from ....workflow.utils._rehydration_utils import _unwrap_response
from .._parts import parts_of
from ._conversion import placeholder
from ._credentials import holds_credential
from ._peer_view import PeerView
from ._plan import private_metadata
from ._records import Record

logger = logging.getLogger("google_adk." + __name__)

_KEY = "_remote_a2a_node_input_{}"
AUTHOR = "workflow_input"


def hold(ctx: Context, node_input: object) -> None:
  """Keeps the input of a node that is about to run, for `find`."""
  metadata = private_metadata(ctx.get_invocation_context())
  metadata[_KEY.format(ctx.node_path)] = node_input


def find(
    view: PeerView,
    last_reply: Event | None,
    is_credential: Callable[[types.Part], bool],
) -> Event:
  """Returns the input as an event, which is empty if there is none to send."""
  value = private_metadata(view.ctx).get(_KEY.format(view.node_path))
  # A task's input is its delegating call.
  if value is None or view.is_task:
    return Event(author=AUTHOR)
  # The user's own message is in the history, until the peer has replied to it.
  is_in_history = value is view.ctx.user_content
  if last_reply and last_reply.invocation_id == view.invocation_id:
    if last_reply.node_info.path == view.node_path:
      return Event(author=AUTHOR)
    is_in_history = False
  if holds_credential(value):
    logger.warning(
        "RemoteA2aAgent '%s' is not sent its input, which holds an AuthConfig"
        " or an AuthCredential.",
        view.name,
    )
    if view.sends_current_turn:
      # With no input at all, the peer would be sent the turn in its place.
      return Event(author=AUTHOR, content=types.UserContent("[Withheld]"))
    return Event(author=AUTHOR)
  parts = [p for p in _to_content(value).parts or () if not is_credential(p)]
  content = types.Content(role="user", parts=parts)
  return Event(author="user" if is_in_history else AUTHOR, content=content)


def with_node_input(records: list[Record], event: Event) -> list[Record]:
  """Returns the records with the input at their end, but only once.

  The input is quoted, because it can hold the text of a tool or another agent.
  """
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
      answer = _parsed(_unwrap_response(response.response))
      values = _no_nulls(answer), _no_nulls(_parsed(text))
      return str(answer) == text or _typed(values[0]) == _typed(values[1])
    value = _typed(_parsed("".join(part.text or "" for part in said)))
    return _typed(_parsed(text)) in (value, _no_nulls(value))
  return False


def _parsed(value: object) -> object:
  with contextlib.suppress(ValueError, RecursionError):
    return json.loads(value) if isinstance(value, str) else value
  return value


def _typed(value: object) -> object:
  """Returns the value in a form in which `True` is not equal to `1`."""
  if isinstance(value, dict):
    return {key: _typed(item) for key, item in value.items()}
  if isinstance(value, list):
    return [_typed(item) for item in value]
  return (bool, value) if isinstance(value, bool) else value


def _no_nulls(value: object) -> object:
  if isinstance(value, dict):
    return {key: item for key, item in value.items() if item is not None}
  return value
