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

"""Logs at DEBUG which events a receiver of shared answers is not shown."""

from __future__ import annotations

import logging

from ....events._rewind_events import get_active_events
from ....events.event import Event
from ._sibling_responses import log_withheld
from ._sibling_responses import logger
from ._sibling_responses import SiblingResponseFilter


def log_withheld_since_last_reply(
    agent_name: str,
    events: list[Event],
    sibling_filter: SiblingResponseFilter,
) -> None:
  """Logs each event that was withheld since the agent's previous request.

  These are the events of other branches, of tasks and of rewound turns. The
  search goes back past the agent's last reply, to the event before it that the
  agent saw. What arrived while the model wrote that reply is not logged yet.
  """
  if not logger.isEnabledFor(logging.DEBUG):
    return
  active_ids = {event.id for event in get_active_events(events)}
  withheld = []
  has_replied = False
  for event in reversed(events):
    if not event.content and not event.error_code and not event.error_message:
      continue
    if event.id not in active_ids:
      withheld.append((event, 'rewound'))
    elif event.isolation_scope is None and sibling_filter.is_own_branch(
        event.branch
    ):
      if has_replied:
        break
      has_replied = (
          event.author == agent_name and not event.get_function_responses()
      )
    elif not sibling_filter.answer_parts(event):
      withheld.append((event, sibling_filter.why_withheld(event)))
  for event, rule in reversed(withheld):
    log_withheld(agent_name, event, rule)
