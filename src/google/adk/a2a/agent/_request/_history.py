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

"""Builds a message from the session's history, one step after another."""

from __future__ import annotations

from collections.abc import Callable
import logging

from a2a.types import Part as A2APart
from google.genai import types

from . import _delivery
from . import _node_input
from . import _quoting
from . import _visibility
from ....utils._function_call_names import REQUEST_EUC_FUNCTION_CALL_NAME
from ...converters.part_converter import GenAIPartToA2APartConverter
from ...converters.to_adk_event import MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_AUTH
from .._parts import parts_of
from .._stored_reply import StoredReply
from ._unsent import find_unsent
from ._unsent import Unsent
from ._unsent import whole_history
from ._view import PeerView
from ._view import Record

logger = logging.getLogger("google_adk." + __name__)

_IsCredential = Callable[[types.Part], bool]
_CREDENTIAL_CALL_NAMES = (
    MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_AUTH,
    REQUEST_EUC_FUNCTION_CALL_NAME,
)


def build_history(
    view: PeerView,
    convert: GenAIPartToA2APartConverter,
    is_credential: _IsCredential,
) -> tuple[list[A2APart], str | None]:
  """Returns the parts to send, if any, and the id of the context they go to.

  Args:
    view: The session.
    convert: The agent's converter, which is given every part.
    is_credential: Whether a part holds a credential, which is never sent.
  """
  records, context_id = _records_to_send(view, is_credential)
  return _quoting.to_a2a_parts(_quoting.quoted(records), convert), context_id


def _records_to_send(
    view: PeerView, is_credential: _IsCredential
) -> tuple[list[Record], str | None]:
  is_afresh = _visibility.starts_afresh(view)
  unsent = whole_history(view) if is_afresh else find_unsent(view)
  context_id = StoredReply(unsent.last_reply).context_id
  _warn_of_state_only_event(unsent, view)
  if _visibility.is_still_waiting(unsent, view):
    return [], context_id

  records = _visibility.visible(unsent.records, view)
  records = _delivery.without_refused(records, unsent.events, view)
  # Credentials go before anything becomes text, as a quote inlines them.
  records = _without_credentials(records, is_credential)
  records = _quoting.attributed(records, view, context_id)
  node_input = _node_input.find(view, unsent.last_reply, is_credential)
  if view.sends_current_turn and not view.is_task:
    records = _visibility.current_turn(records, node_input, view)
  is_retried = _node_input.is_retry(view, unsent.last_reply)
  records = _node_input.with_node_input(
      records, node_input, is_retried=is_retried
  )
  records = records or _visibility.go_on(unsent, view)
  _visibility.log_left_out(unsent.records, records, view)
  _visibility.warn_of_withheld_answer(unsent.records, view)
  return records, context_id


def _without_credentials(
    records: list[Record], is_credential: _IsCredential
) -> list[Record]:
  """A response is also known by its call, whatever it is named itself."""
  return [
      record
      for record in records
      if not is_credential(record.part)
      and not (record.call and record.call.name in _CREDENTIAL_CALL_NAMES)
  ]


def _warn_of_state_only_event(unsent: Unsent, view: PeerView) -> None:
  last = next(filter(view.sees, unsent.events), None)
  if last and last.actions.state_delta and not parts_of(last):
    logger.warning(
        "RemoteA2aAgent '%s' cannot forward the preceding state-only event"
        " across A2A. Session state is local to each agent; include the"
        " required values in event content instead.",
        view.name,
    )
