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


def empty_files(stored: dict[str, Any]) -> None:
  """Empties, in place, each file of a message, task or artifact.

  Each file keeps its key, name and type, so that the copy still parses.
  """
  for key, value in stored.items():
    if key == "parts":
      for part in value:
        if "raw" in part:  # A file part of A2A 1.x.
          part["raw"] = ""
        elif "bytes" in part.get("file", ()):  # A file part of A2A 0.3.
          part["file"]["bytes"] = ""
    elif key in ("status", "message"):
      empty_files(value)
    elif key in ("artifacts", "history"):
      for item in value:
        empty_files(item)
