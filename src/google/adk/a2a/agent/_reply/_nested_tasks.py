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

"""Keeps the end of a task inside the peer from ending the caller's own.

An ADK peer relays every event of its run, among them the `finish_task` of a
task that it delegated in turn. Stored in the caller's scope, that response
would close the scope, with the wrong agent's result.
"""

from __future__ import annotations

from google.genai import types

from ... import _compat
from ....agents.llm.task._finish_task_tool import FINISH_TASK_TOOL_NAME
from ....events._branch_path import _BranchPath
from ._items import artifact_update_in
from ._items import Items
from ._items import parts_of


async def without_nested_finishes(items: Items) -> Items:
  """Drops `finish_task` calls and responses made on a delegation's branch."""
  async for response, event in items:
    if isinstance(response, tuple) and event and event.content:
      parts = parts_of(event)
      if any(map(_is_finish, parts)) and _is_delegated(response):
        event.content.parts = [part for part in parts if not _is_finish(part)]
    yield response, event


def _is_finish(part: types.Part) -> bool:
  item = part.function_call or part.function_response
  return item is not None and item.name == FINISH_TASK_TOOL_NAME


def _is_delegated(response: _compat.A2AClientEvent) -> bool:
  """Reads the update's own metadata, as the task's is merged from older ones."""
  sources = [response[1]] if response[1] else []
  if update := artifact_update_in(response):
    sources.append(update.artifact)
  branches = [_compat.metadata_get(s.metadata, "adk_branch") for s in sources]
  # A workflow's run ids are numbers. A delegation's is the id of its call.
  return any(
      not run_id.isdigit()
      for branch in branches
      for run_id in _BranchPath.from_string(str(branch or "")).run_ids
  )
