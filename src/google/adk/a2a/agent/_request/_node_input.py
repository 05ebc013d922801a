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
from collections.abc import Mapping
import contextlib
import dataclasses
import json
import logging
from typing import Any

from a2a.types import Part as A2APart
from google.genai import types
from pydantic import BaseModel
from pydantic.alias_generators import to_snake

from ... import _compat
from ....agents.context import Context
from ....agents.invocation_context import InvocationContext
from ....auth.auth_credential import AuthCredential
from ....auth.auth_credential import AuthCredentialTypes
from ....auth.auth_tool import AuthConfig
from ....events.event import Event
from ....utils.content_utils import to_user_content
from ....workflow.utils._rehydration_utils import _unwrap_response
from .._parts import parts_of
from .._stored_reply import StoredReply
from ._quoting import placeholder
from ._resume import UnsendableAnswerError
from ._view import PeerView
from ._view import Record

logger = logging.getLogger("google_adk." + __name__)

AUTHOR = "workflow_input"
_NO_INPUT = Event(author=AUTHOR)
_KEY = "_remote_a2a_node_input_{}"
_CONFIG_SECRETS = ("raw_auth_credential", "exchanged_auth_credential")
_CREDENTIAL_SECRETS = ("api_key", "http", "oauth2", "service_account")
_AUTH_TYPES = (*AuthCredentialTypes, *(t.value for t in AuthCredentialTypes))


def hold_node_input(ctx: Context, node_input: object) -> None:
  """Keeps the input of a node that is about to run, for `find`."""
  metadata = ctx.get_invocation_context()._private_metadata
  metadata[_KEY.format(ctx.node_path)] = node_input


def held_input(ctx: InvocationContext) -> object:
  """Returns the input of the node that runs in this context, if there is one."""
  path = getattr(ctx, "node_path", None)
  return ctx._private_metadata.get(_KEY.format(path)) if path else None


def has_own_input(ctx: InvocationContext) -> bool:
  """Whether a node runs with an input other than the user's own message."""
  value = held_input(ctx)
  return value is not None and value is not ctx.user_content


def is_retry(view: PeerView, last_reply: Event | None) -> bool:
  """Whether this run of a node has had a reply, which failed or broke off."""
  if not last_reply or last_reply.invocation_id != view.ctx.invocation_id:
    return False
  stored = StoredReply(last_reply)
  is_unanswered = stored.is_failed or not stored.has_ended
  return is_unanswered and last_reply.node_info.path == view.node_path


def find(
    view: PeerView,
    last_reply: Event | None,
    is_credential: Callable[[types.Part], bool],
) -> Event:
  """Returns the input as an event, which is empty if there is none to send."""
  value = held_input(view.ctx)
  # A task's input is its delegating call.
  if value is None or view.is_task:
    return _NO_INPUT
  # The user's own message is in the history, until the peer has replied to it.
  is_in_history = value is view.ctx.user_content
  if last_reply and last_reply.invocation_id == view.ctx.invocation_id:
    is_same_run = last_reply.node_info.path == view.node_path
    if is_same_run and not is_retry(view, last_reply):
      return _NO_INPUT
    is_in_history = is_in_history and is_same_run
  if _holds_credential(value):
    problem = (
        f"RemoteA2aAgent '{view.name}' is not sent its input, which holds an"
        " AuthConfig or an AuthCredential."
    )
    if view.sends_current_turn:
      raise UnsendableAnswerError(problem)  # The peer would have nothing else.
    logger.warning(problem)
    return _NO_INPUT
  parts = [p for p in _to_content(value).parts or () if not is_credential(p)]
  content = types.Content(role="user", parts=parts)
  return Event(author="user" if is_in_history else AUTHOR, content=content)


def with_node_input(
    records: list[Record], event: Event, *, is_retried: bool
) -> list[Record]:
  """Returns the records with the input at their end, but only once.

  The input is quoted, because it can hold the text of a tool or another agent.
  The user's own message is in the records already, unless the node is retried.
  """
  parts = parts_of(event)
  if event.author == "user" and is_retried:
    records = [record for record in records if record.event is not event]
    return records + [Record(part, event) for part in parts]
  if not parts or event.author == "user":
    return records
  ending = [record for record in records if record.event is records[-1].event]
  if _are_same([record.part for record in ending], parts):
    records = [r for r in records if r.event is not records[-1].event]
  else:
    ending = [Record(part, event, quoted_from=event.author) for part in parts]
  files = [part for part in parts if part.inline_data or part.file_data]
  return [record for record in records if record.part not in files] + ending


def is_quoted_input(part: A2APart) -> bool:
  """Whether a part of a message quotes a node's input."""
  text = _compat.part_text(part) if _compat.is_text_part(part) else ""
  return text.startswith(f"[{AUTHOR}] ")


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


def _holds_credential(value: object) -> bool:
  """Whether there is an AuthCredential or an AuthConfig at any depth.

  A workflow turns a node's output into dicts, so those are known by their shape.
  """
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
