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

"""Leaves the bytes of inline files out of a stored copy of an A2A object."""

from __future__ import annotations

from typing import Any


def without_file_bytes(stored: dict[str, Any]) -> dict[str, Any]:
  """Returns a copy of a message, task or artifact whose files are empty.

  Each file keeps its key, name and type, so that the copy still parses.
  """
  copy = dict(stored)
  for key in stored.keys() & {"status", "message"}:
    copy[key] = without_file_bytes(stored[key])
  for key in stored.keys() & {"artifacts", "history", "parts"}:
    copy[key] = [without_file_bytes(item) for item in stored[key]]
  if "raw" in stored:  # A file part of A2A 1.x.
    copy["raw"] = ""
  elif "bytes" in stored.get("file", ()):  # A file part of A2A 0.3.
    copy["file"] = {**stored["file"], "bytes": ""}
  return copy
