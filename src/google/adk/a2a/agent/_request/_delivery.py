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

"""Works out from the session how to send a message, so that it acts once.

A request that the peer has refused would be refused again, so it is not
repeated. After any other error, such as a gateway's 503, it is still to be sent.

It may have arrived all the same. So each event of a send has a delivery note,
a dict with these keys, of which a reader needs none:
  try: The id of the message.
  answers: The ids of the calls that the message answers.
  left: Whether those answers left their paused task for a new one.
  unsent: Whether the message is known not to have reached the peer.
  key: The message's key, if the peer offers the delivery extension.
  context: The id of the context that the keyed message went to.
  run: The run of the agent that sent the keyed message.
  parts: The number of parts in a keyed history, and a checksum of their text.
  stopped: Whether the user stopped that run, which may have canceled the task.
  leave: What a refusal makes later messages leave behind.
"""

from __future__ import annotations

from collections.abc import Iterable
from collections.abc import Sequence
import contextlib
import copy
import dataclasses
import importlib
import re
from typing import Any
import uuid
import zlib

from a2a.types import Message
from a2a.types import Part
from a2a.types import Task
import httpx

from ... import _compat
from ....events.event import Event
from ....utils._function_call_names import REQUEST_CONFIRMATION_FUNCTION_CALL_NAME
from ..._extensions import DELIVERY
from .._stored_reply import StoredReply
from ._node_input import is_quoted_input
from ._resume import relayed_ids
from ._resume import Resume
from ._rewinds import rewound_since
from ._rewinds import successor_of
from ._view import PeerView
from ._view import Record

# The A2A errors that are refusals, with their JSON-RPC codes.
_REFUSALS = {
    "InvalidRequestError": -32600,
    "InvalidParamsError": -32602,
    "TaskNotFoundError": -32001,
    "UnsupportedOperationError": -32004,
    "ContentTypeNotSupportedError": -32005,
}
_METHOD_NOT_FOUND = -32601
_PAUSED = (_compat.TS_INPUT_REQUIRED, _compat.TS_AUTH_REQUIRED)
# A gateway gives these for reasons that pass, whatever its message says.
_PASSING_STATUSES = (401, 403, 408, 429)


def is_refusal(error: Exception) -> bool:
  """Whether the request would fail again if it were repeated."""
  if isinstance(error, UnicodeError):
    return True
  if (response := _response_of(error)) is not None:
    if response.status_code == httpx.codes.REQUEST_ENTITY_TOO_LARGE:
      return True
    if _names_task_or_context(response):
      return True
  return _is_one_of(error, _REFUSALS)


def _is_one_of(error: Exception, codes: dict[str, int]) -> bool:
  if _compat.IS_A2A_V1:
    errors = importlib.import_module("a2a.utils.errors")
    return isinstance(error, tuple(getattr(errors, name) for name in codes))
  # Each transport of a2a-sdk 0.3 reports the peer's error in its own way.
  if callable(grpc_details := getattr(error, "details", None)):
    return str(grpc_details()).partition(":")[0] in codes
  return getattr(getattr(error, "error", None), "code", None) in codes.values()


def _response_of(error: Exception) -> httpx.Response | None:
  cause = error.__cause__
  return cause.response if isinstance(cause, httpx.HTTPStatusError) else None


def _names_task_or_context(response: httpx.Response) -> bool:
  """Whether a REST error, which may carry no error code, is about either."""
  if response.is_client_error and response.status_code not in _PASSING_STATUSES:
    with contextlib.suppress(
        httpx.StreamError, AttributeError, KeyError, TypeError, ValueError
    ):
      body = response.json()
      # A server on a2a-sdk 1.x nests the text.
      text = body.get("message") or body["error"]["message"]
      return bool(re.search(r"(?i)\b(task|context)\b", text))
  return False


def is_unknown_to_peer(error: Exception) -> bool:
  """Whether a task was not found, or the peer does not look tasks up."""
  method = {"MethodNotFoundError": _METHOD_NOT_FOUND}
  return is_refusal(error) or _is_one_of(error, method)


def never_connected(error: Exception) -> bool:
  return isinstance(error.__cause__, (httpx.ConnectError, httpx.ConnectTimeout))


@dataclasses.dataclass(frozen=True)
class Attempts:
  """What the session says about earlier tries at sending the same answers."""

  call_ids: frozenset[str]
  approval_ids: frozenset[str]
  """The calls that ask for a confirmation, which is given only once."""
  notes: list[dict[str, Any]]
  """The notes of the tries that may have arrived."""
  replied_ids: frozenset[str]
  """The calls whose answer has had its whole reply."""
  task_id: str | None
  """The task that took the last try, or else the paused one."""
  last_reply: StoredReply
  """The last whole reply from the paused task."""
  was_stopped: bool
  """Whether the user has stopped a run with answers since the pause."""
  is_key_honored: bool
  """Whether the paused task has said so. A card can outlive a rollback."""

  @classmethod
  def at(cls, resume: Resume, view: PeerView) -> Attempts:
    names = {
        r.call.id: r.call.name for r in resume.records if r.call and r.call.id
    }
    approval = REQUEST_CONFIRMATION_FUNCTION_CALL_NAME
    approval_ids = frozenset(i for i in names if names[i] == approval)
    pause = StoredReply(resume.call_event)
    last_reply, task_id = None, None
    notes, replied_ids, unsent = [], set(), set()
    was_stopped = is_key_honored = False
    for event in view.own_events():
      stored = StoredReply(event)
      if stored.has_ended and stored.task_id == pause.task_id:
        last_reply = last_reply or stored
        is_key_honored |= DELIVERY in stored.response.get("metadata", ())
      if event.id == resume.call_event.id:
        break
      note = stored.delivery
      was_stopped |= "stopped" in note and "answers" in note
      if not (ids := names.keys() & note.get("answers", ())):
        continue
      if note.get("unsent"):
        unsent.add(note["try"])
      if stored.has_ended:
        replied_ids |= ids
      # A long-running tool can report again once its last report has arrived.
      if note["try"] not in unsent and ids - (replied_ids - approval_ids):
        notes.append(note)
        task_id = task_id or stored.task_id
    return cls(
        frozenset(names),
        approval_ids,
        notes,
        frozenset(replied_ids),
        task_id or pause.task_id,
        last_reply or pause,
        was_stopped,
        is_key_honored,
    )

  @property
  def outlook(self) -> str:
    """What to tell the user about an answer that is not delivered."""
    return "The tool may have run." if self.notes else "Nothing has run."

  def still_waits(self, task: Task | None) -> bool:
    """Whether this is the paused task, and it can take an answer."""
    is_paused = task is not None and task.status.state in _PAUSED
    return is_paused and self.task_id == self.last_reply.task_id

  def may_have_arrived(self, task: Task | None) -> set[str]:
    """Returns the ids of the answers that an ADK peer has or may have had."""
    history = [_compat.a2a_to_dict(m) for m in task and task.history or ()]
    message_ids = {message.get("messageId") for message in history}
    ids = {
        call_id
        for note in self.notes
        if not task or note.get("left") or note["try"] in message_ids
        for call_id in note["answers"]
    }
    # A caller that died while it sent an approval has left no note.
    parts = [part for message in history for part in message.get("parts", ())]
    ids |= self.approval_ids.intersection(filter(None, map(answered_id, parts)))
    return ids & self.call_ids

  def is_same_question(self, task: Task) -> bool:
    """Whether the task still waits as it did when the peer last replied."""
    then = self.last_reply.response.get("status", {})
    now = _compat.a2a_to_dict(task.status)
    return self.last_reply.is_paused and all(
        then.get(key) == now.get(key) for key in ("state", "message")
    )


def awaits_answer(view: PeerView) -> bool:
  """Whether the last request answered a real call, and has had no reply."""
  sends = (s for s in map(StoredReply, view.own_events()) if s.request)
  last = next(sends, None)
  if not last or last.has_ended or last.is_refused:
    return False
  return any(map(answered_id, last.request.get("parts", ())))


def answered_id(part: dict[str, Any]) -> str | None:
  """Returns the id of the call that a part answers, in its stored form."""
  if part.get("metadata", {}).get("adk_type") != "function_response":
    return None
  call_id: str | None = part.get("data", {}).get("id")
  return call_id


def starts_new_task(pause: Event) -> bool:
  """Whether text for a paused peer goes to a task of its own.

  An ADK peer keeps its pause in its session. Text in the paused task would end
  that task, and so would a Stop, while the approval has yet to come.
  """
  stored = StoredReply(pause)
  return stored.is_from_new_executor or (
      stored.is_from_adk and bool(relayed_ids(pause))
  )


def unsettled_tries(
    view: PeerView, *, is_resume: bool = False
) -> tuple[list[Event], Event | None]:
  """Returns the events of keyed tries without a whole reply, and the last reply.

  History and answers are keyed apart. The reply to an answer does not show
  whether the peer has had the history.
  """
  tries: list[Event] = []
  reply = None
  for event in view.own_events():
    stored = StoredReply(event)
    note = stored.delivery
    is_same_kind = ("answers" in note) == is_resume
    # Without a key, a reply that has begun has to do.
    settles = stored.has_ended or (stored.response and "key" not in note)
    if settles and (is_same_kind or is_resume):
      # An error event can follow the reply, and is then of the same try.
      name = note.get("try")
      tries = [e for e in tries if StoredReply(e).delivery["try"] != name]
      reply = event
      break
    if is_same_kind and "key" in note and not stored.is_refused:
      tries.append(event)
  if tries and not is_resume and _has_missed_nothing(tries, view):
    return [], tries[0]
  return tries, reply


def _has_missed_nothing(tries: list[Event], view: PeerView) -> bool:
  """Whether a stopped try shows every call that it has led to at the peer.

  The next reply says so, and that holds even if its turn has been rewound. The
  history can then go to a new context, which will not repeat those calls.
  """
  last = StoredReply(tries[0])
  if "stopped" not in last.delivery or not last.response:
    return False
  seen = {call.id for event in tries for call in event.get_function_calls()}
  for stored in map(StoredReply, rewound_since(view, tries[0])):
    said = stored.response.get("metadata", {}).get(DELIVERY, {})
    if stored.delivery.get("key") == last.delivery["key"] and stored.has_ended:
      return "earlierCalls" in said and seen.issuperset(said["earlierCalls"])
  return False


def with_key(
    message: Message, view: PeerView, *, is_resume: bool
) -> tuple[Message, dict[str, Any]]:
  """Returns the message for a peer with the extension, and what to note of it."""
  tries, reply = unsettled_tries(view, is_resume=is_resume)
  key, context_id = _key_and_context(
      message, view, tries, reply, is_resume=is_resume
  )
  note: dict[str, Any] = {"key": key, "context": context_id, "run": view.run_id}
  keyed = copy.deepcopy(message) if tries else copy.copy(message)
  keyed.context_id = context_id
  if _compat.IS_A2A_V1:
    # The general helper would parse the whole of the metadata again.
    keyed.metadata[DELIVERY] = {"key": key}
  else:
    _compat.set_struct_metadata(
        keyed, {**(message.metadata or {}), DELIVERY: {"key": key}}
    )
  if is_resume:
    return keyed, note

  earlier = [s for s in map(StoredReply, tries) if s.delivery["key"] == key]
  for part in keyed.parts[: _count_begun(message, earlier)]:
    _mark(part, begun=True)
  if any(stored.delivery["run"] != view.run_id for stored in earlier):
    # An earlier run's input is not in the history, and may have been the same.
    for part in filter(is_quoted_input, keyed.parts):
      _mark(part, id=str(uuid.uuid5(uuid.NAMESPACE_URL, view.run_id)))
  return keyed, note | {"parts": _summary(message.parts)}


def _mark(part: Part, **fields: Any) -> None:
  metadata = _compat.part_metadata(part)
  marks = metadata.get(DELIVERY, {}) | fields
  _compat.set_part_metadata(part, metadata | {DELIVERY: marks})


def _count_begun(message: Message, tries: list[StoredReply]) -> int:
  """Returns how many of the message's first parts the peer has begun to answer.

  A peer that has lost its sessions since would otherwise act on them again.
  """
  notes: dict[str, dict[str, Any]] = {}
  for stored in tries:
    # The last note of a try says whether the peer has turned it away.
    note = notes.setdefault(stored.delivery["try"], stored.delivery)
    if stored.response and (summary := note.get("parts")):
      count = int(summary[0])
      return count if summary == _summary(message.parts[:count]) else 0
  return 0


def _summary(parts: Sequence[Part]) -> list[int]:
  checksum = 0
  for part in filter(_compat.is_text_part, parts):
    checksum = zlib.crc32(ascii(_compat.part_text(part)).encode(), checksum)
  return [len(parts), checksum]


def _key_and_context(
    message: Message,
    view: PeerView,
    tries: list[Event],
    reply: Event | None,
    *,
    is_resume: bool,
) -> tuple[str, str]:
  """Returns the key of a message, and the id of the context that it goes to.

  Both stay the same until a reply arrives. They depend only on the session, so
  that a caller that has died and left no note arrives at them again.
  """
  note = StoredReply(tries[0]).delivery if tries else None
  is_afresh = view.sends_current_turn and not view.is_task and not is_resume
  if note and (not is_afresh or note["run"] == view.run_id):
    return note["key"], message.context_id if is_resume else note["context"]
  ctx = view.ctx
  # The id of an invocation is random, so nobody can guess the context's.
  invocations = (event.invocation_id for event in ctx.session.events)
  first = next(
      (i for i in invocations if i.startswith("e-")), ctx.invocation_id
  )
  names = [ctx.app_name, ctx.user_id, ctx.session.id, view.name, view.scope]
  names += [ctx.branch, reply.id if reply else first]
  names += [view.run_id] if is_afresh else []

  def derived(purpose: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_URL, repr([purpose, *names])))

  key = derived("answers" if is_resume else "history")
  return key, message.context_id or successor_of(derived("context"), view)


LEFT_BEHIND = {
    "context": "The next message starts a new context, and holds the history.",
    "files": "The files of this message will not be sent again.",
    "all": "The content of this message will not be sent again.",
}


def what_to_leave(message: Message, error: Exception) -> str:
  """Returns the key in `LEFT_BEHIND` of what made the peer refuse a history."""
  response = _response_of(error)
  status = None if response is None else response.status_code
  may_have_expired = message.context_id and status != 413
  if may_have_expired and re.search(r"(?i)context|session", str(error)):
    return "context"
  if any(map(_compat.is_file_part, message.parts)):
    return "files"
  if _compat.metadata_get(message.metadata, DELIVERY):
    return "all"  # The caller chose this context, and would be refused in any.
  return "context" if may_have_expired else "all"


def without_refused(
    records: list[Record], events: Iterable[Event], view: PeerView
) -> list[Record]:
  """Returns the records, but for what made the peer refuse a message.

  Args:
    records: The records of `events`.
    events: The unsent events, newest first.
    view: The session.
  """
  left: dict[str, str] = {}
  rule = None
  for event in events if view.has_run else ():
    if event.author == view.name and view.sees(event):
      stored = StoredReply(event)
      leave = stored.delivery.get("leave")
      if stored.response:
        rule = None
      elif leave in ("files", "all") and rule != "all":
        rule = leave
    elif rule:
      left[event.id] = rule
  if not left:
    return records
  return [
      record
      for record in records
      if not (rule := left.get(record.event.id))
      or (
          rule == "files"
          and not (record.part.inline_data or record.part.file_data)
      )
  ]
