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

"""Decides whether a send resumes the peer, rather than carrying history."""

from __future__ import annotations

from collections.abc import Callable
from collections.abc import Iterator
import contextlib
from typing import NamedTuple

from .. import _compat
from ...events._internal_metadata import INTERNAL_METADATA_PREFIX
from ...events.event import Event
from ._peer_view import metadata_of
from ._peer_view import PeerView
from ._records import parts_of
from ._records import Record
from ._records import to_records
from ._records import with_parts
from ._rewinds import has_task_moved_on

REFUSED_KEY = INTERNAL_METADATA_PREFIX + "a2a_refused"
"""Set on the error event of a request that would fail again if repeated."""


class Resume(NamedTuple):
  """The answered calls with their A2A ids, and what the user answered."""

  call_event: Event
  answer_event: Event
  records: list[Record]


class UnsendableResumeError(ValueError):
  """The user's answer holds a value that has no wire form."""


@contextlib.contextmanager
def encoding() -> Iterator[None]:
  try:
    yield
  except Exception as e:
    raise UnsendableResumeError(f"Failed to encode the answer: {e}") from e


def refusal_metadata(error: Exception) -> dict[str, bool]:
  is_unsendable = isinstance(error, (UnsendableResumeError, UnicodeError))
  return (
      {REFUSED_KEY: True} if is_unsendable or _compat.is_refusal(error) else {}
  )


def find_resume(
    view: PeerView, find_call: Callable[[list[Event]], Event | None]
) -> Resume | None:
  """Returns the user's answers to the peer's calls, if it has yet to get them.

  An answer need not be the last event: a callback, a failed attempt or another
  agent can add events before the peer runs. It stands until the peer replies
  or refuses it, or the user moves on.

  Args:
    view: The session.
    find_call: Finds the call that the last event answers.
  """
  answers = []
  for event in view.newest_first():
    if event.author != "user":
      if _ends_resume(event, view):
        break
    elif event.get_function_responses():
      answers.append(event)
    # With a node path, it is another node's input and not the user's turn.
    elif parts_of(event) and not event.node_info.path:
      break
  records = [
      record
      for record in to_records(answers, view.newest_first())
      if not record.part.function_response or _is_own(record.call_event, view)
  ]
  # A runner finds the invocation to resume by id, so one of them needs an id.
  calls = [
      r.call_event for r in records if r.call_event and r.call and r.call.id
  ]
  if calls:
    return _resume_with(records, _paused_in(calls, view))

  # The application itself can tie a call of this side to the peer's task.
  events = view.stored_events
  if events and events[-1].author == "user" and (call := find_call(events)):
    if metadata_of(call, "task_id") and not metadata_of(call, "response"):
      return Resume(call, events[-1], [])
  return None


def _paused_in(calls: list[Event], view: PeerView) -> Event:
  """Returns the answered call whose task this run is to resume.

  The peer's calls come before this side's request for a credential, and this
  node's before those of another run of the same agent.
  """
  calls = [event for event in calls if view.is_reply(event)] or calls
  node_path = getattr(view.ctx, "node_path", None)
  return ([e for e in calls if e.node_info.path == node_path] or calls)[-1]


def _resume_with(records: list[Record], call_event: Event) -> Resume:
  """Gathers the task's calls, as a streaming peer sends each on its own."""
  task_id = metadata_of(call_event, "task_id")
  records = [
      record
      for record in records
      if metadata_of(record.call_event or call_event, "task_id") == task_id
  ]
  parts = [p for r in records if r.call_event for p in parts_of(r.call_event)]
  # Of two answers to one call, the later one counts.
  latest = {(r.call and r.call.id) or i: r.part for i, r in enumerate(records)}
  answer_event = with_parts(records[-1].event, list(latest.values()))
  return Resume(with_parts(call_event, parts), answer_event, records)


def _ends_resume(event: Event, view: PeerView) -> bool:
  is_refusal = REFUSED_KEY in (event.custom_metadata or {})
  return view.is_reply(event) or (is_refusal and _is_own(event, view))


def _is_own(event: Event | None, view: PeerView) -> bool:
  return (
      event is not None
      and event.author == view.agent.name
      and view.sees(event)
      and not has_task_moved_on(view, event)
  )
