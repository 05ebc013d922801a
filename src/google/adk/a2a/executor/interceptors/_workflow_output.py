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

"""Puts a served Workflow's own output on the status that completes its task.

A node's output is not content, so no event converter sends it. It goes in
metadata, where a chat caller does not hear it. It goes as JSON text, because
structured metadata would turn integers into floats.
"""

from __future__ import annotations

import json
import logging
from typing import Any

from a2a.types import TaskStatusUpdateEvent
from google.genai import types
import pydantic_core

from ... import _compat
from ....events._interrupts import index_open_interrupts
from ....events._node_path_builder import NodePathBuilder
from ....events._rewind_events import get_active_events
from ....events.event import Event
from ....features import FeatureName
from ....features import is_feature_enabled
from ....runners import _find_active_task_scope
from ....utils._error_reporting import report_error
from ....utils.content_utils import extract_text_from_content
from ....workflow import Workflow
from ...converters.part_converter import GenAIPartToA2APartConverter
from ...converters.utils import _get_adk_metadata_key
from ..executor_context import ExecutorContext

logger = logging.getLogger("google_adk." + __name__)


class WorkflowOutput:
  """Watches one run for the root workflow's output."""

  def __init__(
      self, context: ExecutorContext, converter: GenAIPartToA2APartConverter
  ) -> None:
    self._context = context
    self._converter = converter
    self._is_on = is_feature_enabled(FeatureName.A2A_WHOLE_REPLIES)
    self._invocation_id: str | None = None
    self._output: Any = None

  def observe(self, event: Event) -> None:
    """Keeps the event's output, if it is the root's."""
    if not self._is_on or event.partial:
      return
    self._invocation_id = event.invocation_id
    paths = event.node_info.output_for or ()
    if any(NodePathBuilder.from_string(path).parent is None for path in paths):
      self._output = event.output
      # The Runner clears an output that only repeats the event's text.
      if event.output is None and event.node_info.message_as_output:
        self._output = extract_text_from_content(event.content)

  async def add_to(self, final_event: TaskStatusUpdateEvent) -> None:
    """Adds the output, why it cannot be sent, or that the workflow waits."""
    if not self._is_on or final_event.status.state != _compat.TS_COMPLETED:
      return
    workflow = self._context.runner.agent
    if not isinstance(workflow, Workflow):
      return
    is_waiting = self._output is None and not await self._read_earlier_runs()
    try:
      name = "waiting" if is_waiting else "output"
      text = "true" if is_waiting else self._as_json(workflow)
    except Exception as e:  # pylint: disable=broad-except
      # The workflow has acted, and what it said is still a good reply.
      name = "output_error"
      text = report_error(
          logger,
          e,
          summary="The workflow ran, but its output cannot be sent as JSON.",
          log_message="Error converting a workflow's output",
      )
    metadata = _compat.meta_to_dict(final_event.metadata)
    _compat.set_event_metadata(
        final_event, {**metadata, _get_adk_metadata_key(name): text}
    )

  async def _read_earlier_runs(self) -> bool:
    """Observes the stored invocation, and returns whether it has finished.

    A resumed run repeats neither an output that came before its pause, nor the
    pauses that are still open.
    """
    session = await self._context.runner._get_or_create_session(
        user_id=self._context.user_id, session_id=self._context.session_id
    )
    events = get_active_events(session.events)
    # A run that emitted nothing has stored only the user's message.
    invocation_id = self._invocation_id or next(
        (e.invocation_id for e in reversed(events) if e.content), None
    )
    events = [event for event in events if event.invocation_id == invocation_id]
    for event in events:
      self.observe(event)
    task = _find_active_task_scope(session)
    task_is_waiting = task is not None and task[1] == invocation_id
    return not task_is_waiting and not index_open_interrupts(events)

  def _as_json(self, workflow: Workflow) -> str:
    """Returns the output as JSON text that the part converter has passed."""
    if self._output is None:
      return "null"
    value = pydantic_core.to_jsonable_python(
        workflow._validate_output_data(self._output), bytes_mode="base64"
    )
    text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    converted = self._converter(types.Part(text=text))
    parts = converted if isinstance(converted, list) else [converted]
    text = "".join(
        _compat.part_text(part)
        for part in parts
        if part and _compat.is_text_part(part)
    )
    try:
      json.loads(text.encode())
    except ValueError as e:
      raise ValueError("gen_ai_part_converter returned no JSON text.") from e
    return text
