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

"""Finds the original request of a task that no function call started."""

from __future__ import annotations

from google.genai import types

from ....events._rewind_events import get_active_events
from ....events.event import Event


def find_task_request(
    events: list[Event], user_content: types.Content
) -> types.Content | None:
  """Returns the content that the task's model should read as its first turn.

  Usually that is the task's input. But if the task is the root agent or follows
  START, the user's reply to its question becomes its input. The first turn is
  then the message that opened the invocation.

  Args:
    events: The events that the model's request is built from.
    user_content: The task's input in this run.

  Returns:
    The request, or None if the input is the user's reply and the message that
    opened the invocation is not among `events`.
  """
  requests: dict[str, types.Content] = {}
  for event in get_active_events(events):
    if event.author != 'user' or not event.content:
      continue
    if not event.isolation_scope:
      if not event.get_function_responses():
        requests.setdefault(event.invocation_id, event.content)
    elif _is_same_message(event.content, user_content):
      return requests.get(event.invocation_id)
  return user_content


def _is_same_message(a: types.Content, b: types.Content) -> bool:
  """Whether the two contents share their first part, as the same object.

  Comparing by value would be wrong. An earlier node may rewrite the user's
  request, and its output may equal what the user types later. If that output
  were taken for the user's reply, the task would read the unrewritten request.
  """
  return bool(a.parts and b.parts and a.parts[0] is b.parts[0])
