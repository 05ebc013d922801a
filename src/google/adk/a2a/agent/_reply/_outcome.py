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

"""The ways in which an exchange with a peer can end."""

from __future__ import annotations

import dataclasses

from ....events.event import Event
from ....workflow._relayed_events import Role


@dataclasses.dataclass
class Outcome:
  """How an exchange ended."""

  event: Event | None
  """The reply's closing event, which has not been emitted yet.

  It is None if the peer sent none, or if an interceptor dropped it.
  """

  @property
  def role(self) -> Role:
    """What the closing event is to a workflow node."""
    if isinstance(self, Failure):
      # An interceptor that clears a failure's code makes its text a fallback.
      is_error = self.error or (self.event and self.event.error_code)
      return "failure" if is_error else "other"
    return "answer" if isinstance(self, Answer) else "other"


@dataclasses.dataclass
class Answer(Outcome):
  """The peer completed its task, or replied with a message."""

  finishes_task: bool = False
  """Whether the event holds the `finish_task` response of a task agent."""


class Question(Outcome):
  """The peer's task is paused, and waits for the user."""


@dataclasses.dataclass
class Failure(Outcome):
  """The peer reported a failure, or its reply was broken."""

  reason: str = ""
  task_id: str | None = None
  """The id of the task, if the peer itself reported the failure."""
  error: Exception | None = None
  """The error to report, if one ended the exchange."""


class Stopped(Outcome):
  """The run was aborted while the peer was still at work."""
