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
from collections.abc import Iterable
import logging
from typing import NamedTuple

from google.genai import types

from . import _current_turn
from . import _node_input
from . import _quoting
from . import _visibility
from . import _withheld
from ....utils._function_call_names import REQUEST_EUC_FUNCTION_CALL_NAME
from ...converters.to_adk_event import MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_AUTH
from ...converters.to_adk_event import MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_INPUT
from .._parts import parts_of
from .._stored_reply import StoredReply
from ._conversion import OutgoingPart
from ._peer_view import PeerView
from ._plan import Plan
from ._records import Record
from ._resume import Resume
from ._unsent import find_unsent
from ._unsent import Unsent
from ._unsent import whole_history

logger = logging.getLogger("google_adk." + __name__)

_IsCredential = Callable[[types.Part], bool]
_CREDENTIAL_CALL_NAMES = (
    MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_AUTH,
    REQUEST_EUC_FUNCTION_CALL_NAME,
)


class History(NamedTuple):
  """The parts of one message, and the remote context that they go to."""

  parts: Iterable[OutgoingPart]
  context_id: str | None
  unsent: list[Record] | None = None
  """All that the peer lacked, with what was withheld from it."""


def build_history(plan: Plan, is_credential: _IsCredential) -> History:
  """Returns what to send. It has no parts if there is nothing to send.

  Args:
    plan: The plan of this send.
    is_credential: Whether a part holds a credential, which is never sent.
  """
  view = plan.view
  # An override can ask for the history without having asked for the resume.
  if plan.resume and (answers := _as_data(plan.resume, is_credential)):
    return History(answers, StoredReply(plan.resume.call_event).context_id)

  is_afresh = _current_turn.starts_afresh(view)
  unsent = whole_history(view) if is_afresh else find_unsent(view)
  context_id = StoredReply(unsent.last_reply).context_id
  _warn_of_state_only_event(unsent, view)
  if _visibility.is_still_waiting(unsent, view):
    return History([], context_id)

  records = _visibility.visible(unsent.records, view)
  # Credentials go before anything becomes text, as a quote inlines them.
  records = _without_credentials(records, is_credential)
  records = _quoting.attributed(records, view, context_id)
  node_input = _node_input.find(view, unsent.last_reply, is_credential)
  if view.sends_current_turn and not view.is_task:
    records = _current_turn.current_turn(records, node_input, view)
  records = _node_input.with_node_input(records, node_input)
  records = records or _visibility.go_on(unsent, view)
  _withheld.log_all(unsent.records, records, view)
  return History(_quoting.quoted(records), context_id, unsent.records)


def _as_data(
    resume: Resume, is_credential: _IsCredential
) -> list[OutgoingPart]:
  """Returns the answers, if every one is a result for a real call."""
  parts = [
      (record.part, True)
      for record in _without_credentials(resume.records, is_credential)
      if record.call
      and record.call.name != MOCK_FUNCTION_CALL_FOR_REQUIRED_USER_INPUT
  ]
  return parts if len(parts) == len(resume.records) else []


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
