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

"""Keeps the tool data of a branch on that branch when events are compacted.

A branch hides an agent's tool calls and results from the agents on other
branches, but every agent reads a summary. So the shared summary of a range is
written without them, and each branch with tool data in the range gets a branch
summary besides. That is stored on its branch, which decides who reads it.

Only a shared summary replaces events. A branch summary is read along with a
shared one that covers its range, and is ignored without one.
"""

from __future__ import annotations

from collections.abc import Container
import math

from google.genai import types

from ..events._branch_path import _BranchPath
from ..events.event import Event
from ..events.event_actions import EventCompaction

# Not an internal key, because an exported session has to keep it.
_BRANCH_SUMMARY_KEY = 'adk_branch_summary'

# Every field but these four counts, so a new kind of part stays on its branch.
_TOOL_DATA_FIELDS = frozenset(types.Part.model_fields) - {
    'text',
    'thought',
    'thought_signature',
    'part_metadata',
}

# The other fields of an event, such as its actions, may hold tool data.
_PLAIN_EVENT_FIELDS = (
    'id',
    'invocation_id',
    'author',
    'branch',
    'isolation_scope',
    'timestamp',
)


def is_branch_summary(event: Event) -> bool:
  """Whether the event holds the summary of one branch's tool data."""
  return bool(
      event.actions.compaction
      and event.custom_metadata
      and event.custom_metadata.get(_BRANCH_SUMMARY_KEY)
  )


def as_branch_summary(
    summary: Event, branch: str, shared: EventCompaction
) -> Event:
  """Returns a copy of the summary, on the branch and with the shared range."""
  event = summary.model_copy(deep=True)
  event.branch = branch
  event.custom_metadata = {
      **(event.custom_metadata or {}),
      _BRANCH_SUMMARY_KEY: True,
  }
  if compaction := event.actions.compaction:
    compaction.start_timestamp = shared.start_timestamp
    compaction.end_timestamp = shared.end_timestamp
  return event


def current_branch_summaries(events: list[Event]) -> dict[int, EventCompaction]:
  """Returns the branch summaries that are to be read, by index in `events`.

  A summary gives way to one of the same branch whose range contains its own.
  One that no shared summary covers is left from an interrupted compaction.
  """
  summaries = {
      index: event.actions.compaction
      for index, event in enumerate(events)
      if event.actions.compaction and event.actions.compaction.compacted_content
  }
  of_branches = {i for i in summaries if is_branch_summary(events[i])}
  if not of_branches:
    return {}

  def containing_ranges_first(index: int) -> tuple[float, float, bool, int]:
    summary = summaries[index]
    start, end = summary.start_timestamp, summary.end_timestamp
    return start, -end, index in of_branches, -index

  current = {}
  shared_end = -math.inf
  end_by_branch: dict[str | None, float] = {}
  for index in sorted(summaries, key=containing_ranges_first):
    branch, end = events[index].branch, summaries[index].end_timestamp
    if index not in of_branches:
      shared_end = max(shared_end, end)
    elif end_by_branch.get(branch, -math.inf) < end <= shared_end:
      end_by_branch[branch] = end
      current[index] = summaries[index]
  return current


def shared_input(events_to_compact: list[Event]) -> list[Event]:
  """Returns the events with only the plain text of those that have a branch.

  Thoughts go too, and so does text beside a call or a result, because both
  often repeat tool data. So does all that is said on a tool call's own branch.
  """
  tool_branches = _tool_branches(events_to_compact)
  return [
      _plain(event, tool_branches) if event.branch else event
      for event in events_to_compact
  ]


def branch_inputs(
    events_to_compact: list[Event], events: list[Event], shared: EventCompaction
) -> dict[str, list[Event]]:
  """Returns what to summarize for each branch with tool data in the range.

  That is the branch's earlier summaries that the new one will replace, its
  events, and the user's messages. A tool call's own branch gets no summary,
  because nothing reads it once the call has ended.

  Args:
    events_to_compact: The events that the shared summary was written from.
    events: The session's events, which hold the earlier summaries.
    shared: The new shared summary.
  """
  start, end = shared.start_timestamp, shared.end_timestamp
  tool_branches = _tool_branches(events_to_compact)
  inputs: dict[str, list[Event]] = {
      event.branch: []
      for event in events_to_compact
      if event.branch
      and event.branch not in tool_branches
      and start <= event.timestamp <= end
      and _has_tool_data(event)
  }
  for index, earlier in current_branch_summaries(events).items():
    branch = events[index].branch
    is_replaced = (
        start <= earlier.start_timestamp <= earlier.end_timestamp <= end
    )
    if branch in inputs and is_replaced:
      inputs[branch].append(
          Event(
              author='model',
              invocation_id=Event.new_id(),
              branch=branch,
              timestamp=start,
              content=earlier.compacted_content,
          )
      )
  for event in events_to_compact:
    is_users = event.author == 'user' and not event.branch
    emptied = _emptied(event)
    for branch, branch_input in inputs.items():
      is_shown = is_users or event.branch == branch
      branch_input.append(event if is_shown else emptied)
  return inputs


def _tool_branches(events: list[Event]) -> set[str]:
  """Returns the branches at or below `<name>@<id>` of a call among `events`."""
  names = {c.id: c.name for e in events for c in e.get_function_calls()}

  def is_of_a_call(segment: str) -> bool:
    name, _, run_id = segment.partition('@')
    if not run_id or run_id not in names:
      return False
    # A number may be a node's run id or a call id, so the name must match too.
    return not run_id.isdigit() or names[run_id] == name

  return {
      branch
      for branch in {event.branch for event in events if event.branch}
      if any(map(is_of_a_call, _BranchPath.from_string(branch).segments))
  }


def _has_tool_data(event: Event) -> bool:
  """Whether the event has a part that is neither text nor a thought."""
  parts = event.content.parts if event.content else None
  return any(
      getattr(part, field) is not None
      for part in parts or ()
      for field in _TOOL_DATA_FIELDS
  )


def _plain(event: Event, tool_branches: Container[str | None]) -> Event:
  """Returns a copy of the event that holds only what was said in it."""
  plain = _emptied(event)
  if event.branch in tool_branches or _has_tool_data(event):
    return plain
  plain.input_transcription = event.input_transcription
  plain.output_transcription = event.output_transcription
  if event.content and event.content.parts:
    if parts := [p for p in event.content.parts if p.text and not p.thought]:
      plain.content = types.Content(role=event.content.role, parts=parts)
  return plain


def _emptied(event: Event) -> Event:
  """Returns an event without content to stand in the place of this one.

  A summarizer takes its range from the events that it is given, and may count
  them, so none is dropped.
  """
  return Event(**{name: getattr(event, name) for name in _PLAIN_EVENT_FIELDS})
