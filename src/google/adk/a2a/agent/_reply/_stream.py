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

"""Reads the stream of a reply, with a deadline that can be set at any time."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator
from typing import Any


class Stream:
  """The raw items of one reply. It ends where the client's stream raises."""

  def __init__(self, raw_items: AsyncGenerator[Any, None]):
    self._raw_items = raw_items
    self._deadline: float | None = None
    self._waiting: asyncio.Timeout | None = None
    self.has_begun = False
    self.is_closed = False
    self.was_left = False
    """Whether the deadline passed while the stream was still open."""
    self.error: Exception | None = None

  def leave_in(self, seconds: float | None) -> None:
    """Stops waiting for items after that time, or with None, waits on."""
    now = asyncio.get_running_loop().time()
    self._deadline = None if seconds is None else now + seconds
    if self._waiting and not self._waiting.expired():
      self._waiting.reschedule(self._deadline)

  def __aiter__(self) -> Stream:
    return self

  async def __anext__(self) -> Any:
    waiting = asyncio.timeout_at(self._deadline)
    try:
      async with waiting as self._waiting:
        raw_item = await anext(self._raw_items)
    except StopAsyncIteration:
      raise
    except Exception as e:  # pylint: disable=broad-except
      self.was_left = waiting.expired()
      self.error = None if self.was_left else e
      raise StopAsyncIteration from e
    finally:
      self._waiting = None
    self.has_begun = True
    return raw_item

  async def aclose(self) -> None:
    self.is_closed = True
    await self._raw_items.aclose()
