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

"""What the reader needs to know about the agent whose reply it reads."""

from __future__ import annotations

import dataclasses


@dataclasses.dataclass(frozen=True)
class ReplySettings:
  """Plain values, so that this package does not depend on the agent's class."""

  name: str
  is_task: bool
  """Whether the agent runs in `task` mode."""
  converts_whole_tasks: bool
  """Whether the application has its own converter or handler for a task."""
  sees_tasks: bool
  """Whether any code of the application is given the task with each update."""
  checks_parts: bool
  """Whether parts are converted by ADK, so that a skipped one is a fault."""
  cancels_on_abort: bool
