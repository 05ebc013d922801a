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

"""Finds the failures that a reply holds beside a `failed` task."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from a2a.types import Message
from a2a.types import Part

from ... import _compat
from ....events.event_actions import EventActions
from ....utils.content_utils import extract_text_from_content
from ...converters.part_converter import convert_a2a_part_to_genai_part
from ...converters.utils import A2A_CLIENT_ERROR_CODE
from ...converters.utils import A2A_TASK_FAILED_ERROR_CODE
from ._items import artifact_update_in
from ._items import has_content
from ._items import Items
from ._items import parts_of
from ._items import Response
from ._items import state_in
from ._items import status_parts

if TYPE_CHECKING:
  from .._remote_a2a_agent import RemoteA2aAgent

_EMPTY = "The A2A reply is empty."
_NOTICES = {
    _compat.TS_CANCELED: "Remote agent task was canceled",
    _compat.TS_REJECTED: "Remote agent task was rejected",
}


class BrokenReplyError(Exception):
  """A reply is neither an answer, a question nor a reported failure."""


async def with_failures(
    items: Items, agent: RemoteA2aAgent, request: Message
) -> Items:
  """Marks a rejected or canceled task as a failed one is marked.

  Raises:
    BrokenReplyError: After the last item, if a part cannot be converted, or if
      the reply is empty and there is a delegation to close or no event to mark.
  """
  # What the application's own converters drop, they may drop on purpose.
  checks_parts = agent._has_default_part_converters()
  # A task that goes on may have given its result before it paused.
  is_empty, problem, state = not request.task_id, None, None
  has_items = False
  async for response, event in items:
    has_items, state, parts = True, state_in(response), _parts_in(response)
    if has_content(parts) or any(part.text != "" for part in parts_of(event)):
      is_empty = False
    elif event and event.actions != EventActions(
        skip_summarization=event.actions.skip_summarization
    ):
      is_empty = False
    if checks_parts and not problem:
      problem = next(filter(None, map(_conversion_problem, parts)), None)
    if event and state in _NOTICES:
      event.error_code = A2A_TASK_FAILED_ERROR_CODE
      text = extract_text_from_content(event.content)
      event.error_message = event.error_message or text or _NOTICES[state]
    if is_empty and event and state == _compat.TS_COMPLETED and not agent.mode:
      is_empty = False
      event.error_code = A2A_CLIENT_ERROR_CODE
      event.error_message = f"{_EMPTY} (remote agent '{agent.name}')"
    yield response, event

  if problem:
    raise BrokenReplyError(
        f"A part of the reply cannot be converted: {problem}"
    )
  if not has_items or (is_empty and state == _compat.TS_COMPLETED):
    raise BrokenReplyError(_EMPTY)


def _parts_in(response: Response) -> Sequence[Part]:
  if not isinstance(response, tuple):
    return list(response.parts)
  if update := artifact_update_in(response):
    return list(update.artifact.parts)
  task, status_update = response
  artifacts = () if status_update else task.artifacts or ()
  return [*status_parts(task), *(p for a in artifacts for p in a.parts)]


def _conversion_problem(part: Part) -> str | None:
  """Tries the part again, as the converters only log what they skip."""
  if _compat.is_text_part(part) or _compat.file_part_uri(part) is not None:
    return None  # Whether a URI may pass is for the file policy to say.
  try:
    return None if convert_a2a_part_to_genai_part(part) else "it has no content"
  except Exception as e:  # pylint: disable=broad-except
    return str(e)
