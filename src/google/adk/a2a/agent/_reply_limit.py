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

"""Ends a reply that is too large or too deeply nested for a session to hold.

The bytes of an HTTP response are counted as they arrive, because one line or
one body can be endless. Items are counted too, for the other transports.
"""

from __future__ import annotations

from collections.abc import AsyncGenerator
from collections.abc import AsyncIterator
import contextvars
from typing import Any

from a2a.client import Client
import httpx
from pydantic import BaseModel

from .. import _compat
from ...utils.context_utils import Aclosing

_MAX_DEPTH = 100
_TOO_DEEP = f"The reply is nested past the limit of {_MAX_DEPTH} levels."
# Small updates and events take far more memory than their bytes, so a reply may
# have only so many. A higher limit on its bytes raises these in proportion.
_MAX_COUNTS = {"updates": 100_000, "events": 10_000}
_BYTES_FOR_COUNTS = 100_000_000

# The limit of the reply that is being awaited. Agents can share an HTTP client.
_MAX_BYTES = contextvars.ContextVar[int | None]("adk_a2a_limit", default=None)


class ReplyLimitError(Exception):
  """A reply has passed a limit, and no more of it may be stored."""


async def limited(
    raw_items: AsyncGenerator[Any, None], client: Client, max_bytes: int
) -> AsyncGenerator[Any, None]:
  """Yields the client's items, until they pass a limit.

  Raises:
    ReplyLimitError: If they do.
  """
  _watch_responses(client)
  count = size = 0
  async with Aclosing(raw_items):
    while (item := await _next_item(raw_items, max_bytes)) is not None:
      count += 1
      check_count("updates", count, max_bytes)
      if _compat.IS_A2A_V1:
        size += item.ByteSize()  # Protobuf has limited the nesting itself.
      else:
        size += checked_size(_compat.stream_item_kind(item)[1])
      _check_size(size, max_bytes)
      yield item


def check_count(kind: str, count: int, max_bytes: int) -> None:
  """Raises `ReplyLimitError` if a reply has too many "updates" or "events"."""
  limit = int(_MAX_COUNTS[kind] * max(1, max_bytes / _BYTES_FOR_COUNTS))
  if count > limit:
    raise ReplyLimitError(
        f"The reply has more than {limit:,} {kind}, which is the limit for"
        f" max_reply_bytes={max_bytes}."
    )


def checked_size(value: Any, depth: int = 0) -> int:
  """Returns the length of all the text in a value.

  Raises:
    ReplyLimitError: If its lists and dicts are nested too deeply.
  """
  if isinstance(value, BaseModel):
    return sum(map(checked_size, vars(value).values()))
  if not isinstance(value, (dict, list)):
    return len(value) if isinstance(value, str) else 0
  if depth == _MAX_DEPTH:
    raise ReplyLimitError(_TOO_DEEP)
  items = value.values() if isinstance(value, dict) else value
  return sum(checked_size(item, depth + 1) for item in items)


async def _next_item(raw_items: AsyncIterator[Any], max_bytes: int) -> Any:
  token = _MAX_BYTES.set(max_bytes)
  try:
    return await anext(raw_items, None)
  except Exception as e:
    if isinstance(e.__cause__ or e, RecursionError):  # From the JSON parser.
      raise ReplyLimitError(_TOO_DEEP) from e
    raise
  finally:
    _MAX_BYTES.reset(token)


def _check_size(size: int, max_bytes: int) -> None:
  if size > max_bytes:
    raise ReplyLimitError(
        f"The reply is larger than max_reply_bytes={max_bytes}."
    )


def _watch_responses(client: Client) -> None:
  """Adds `_limit_body` to the HTTP client of the transport, if it has one."""
  transport = getattr(client, "_transport", None)
  # A transport for a tenant wraps the real one.
  http = getattr(getattr(transport, "_base", transport), "httpx_client", None)
  if http and _limit_body not in http.event_hooks["response"]:
    http.event_hooks["response"].insert(0, _limit_body)


async def _limit_body(response: httpx.Response) -> None:
  """Counts the decompressed bytes of a response, if it is a peer's reply."""
  if (max_bytes := _MAX_BYTES.get()) is None:
    return
  read = response.aiter_bytes

  async def counted(chunk_size: int | None = None) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in read(chunk_size):
      size += len(chunk)
      _check_size(size, max_bytes)
      yield chunk

  # Every way to read a response goes through this method.
  setattr(response, "aiter_bytes", counted)
