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

"""Finds the request of a task that no function call delegated."""

from __future__ import annotations

from google.genai import types

from ....events._rewind_events import get_active_events
from ....events.event import Event


def find_task_request(
    events: list[Event], user_content: types.Content
) -> types.Content | None:
  """Returns the task's first turn, given the input that it was run with.

  A message that joins a paused task becomes the input of the root node, and so
  of a task that is the root or follows START. It takes the place of the message
  that opened the invocation, which is the request.

  Args:
    events: The events that the model's request is built from.
    user_content: The task's input in this run.

  Returns:
    The request, or None if the input is a follow-up and the request is not
    among `events`.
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
  """Whether one content was made from the other, and is not merely equal.

  A node's output may equal what the user types later. Taking it for the
  follow-up would show the task a request that the node was there to rewrite.
  """
  return bool(a.parts and b.parts and a.parts[0] is b.parts[0])
