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

"""Tests that a reply which is too large or too deep ends in one error."""

import importlib
import json
import zlib

from google.adk.a2a import _compat
from google.adk.a2a.agent.config import A2aRemoteAgentConfig
from google.adk.sessions.sqlite_session_service import SqliteSessionService
import pytest
from starlette.responses import StreamingResponse

from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import data
from tests.unittests.a2a.agent.reply_testing_utils import errors_of
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import status
from tests.unittests.a2a.agent.reply_testing_utils import texts_of


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_WHOLE_REPLIES', '1')


_DONE = status('completed')
_FINE = [status('completed', 'Fine.')]
_SMALL = A2aRemoteAgentConfig(max_reply_bytes=100_000)


async def _error_before_a_good_turn(streaming, reply, folder, **fields):
  async with replying(streaming, reply, _FINE, **fields) as remote:
    caller = Caller(remote, SqliteSessionService(str(folder / 'db')))
    failed = await caller.say()
    answered = await caller.say()

  (error,) = errors_of((await caller.session()).events)
  assert (texts_of(failed), texts_of(answered)) == ([], ['Fine.'])
  return error


@both_transports
async def test_reply_past_the_limit_is_one_error(streaming, tmp_path):
  reply = [*[chunk('x' * 10_000, append=True)] * 11, _DONE]

  error = await _error_before_a_good_turn(
      streaming, reply, tmp_path, config=_SMALL
  )

  assert 'max_reply_bytes=100000' in error


@both_transports
@pytest.mark.parametrize('encoding', ['identity', 'deflate'])
async def test_line_without_end_is_one_error(streaming, encoding, tmp_path):
  """No item ever comes of it, so its bytes have to be counted."""

  def pieces():
    packer, piece = zlib.compressobj(), b'x' * 50_000
    while True:
      packed = packer.compress(piece) + packer.flush(zlib.Z_SYNC_FLUSH)
      yield packed if encoding == 'deflate' else piece

  kind = 'text/event-stream' if streaming else 'application/json'
  reply = StreamingResponse(
      pieces(), headers={'content-encoding': encoding}, media_type=kind
  )

  error = await _error_before_a_good_turn(
      streaming, [reply], tmp_path, config=_SMALL
  )

  assert 'max_reply_bytes=100000' in error


@pytest.mark.parametrize('kind', ['updates', 'events'])
async def test_many_small_updates_are_one_error(kind, monkeypatch, tmp_path):
  limits = importlib.import_module('google.adk.a2a.agent._reply_limit')
  monkeypatch.setitem(limits._MAX_COUNTS, kind, 5)
  reply = [*[status('working', 'x')] * 7, _DONE]

  error = await _error_before_a_good_turn(True, reply, tmp_path)

  assert f'more than 5 {kind}' in error


@both_transports
async def test_limit_applies_to_each_reply_apart(streaming):
  async with replying(
      streaming, [chunk('x' * 90_000), _DONE], config=_SMALL
  ) as remote:
    caller = Caller(remote)
    events = await caller.say() + await caller.say()

  assert texts_of(events) == ['x' * 90_000] * 2


@both_transports
@pytest.mark.parametrize('has_ended', [False, True])
async def test_deep_data_is_one_error(streaming, has_ended, tmp_path):
  """On a2a-sdk 1.x, protobuf refuses it, and an answer before it stands."""
  if has_ended and streaming and _compat.IS_A2A_V1:
    pytest.skip('The error of a stream that has ended is only logged.')
  deep = json.loads('{"a":' * 195 + '1' + '}' * 195)
  reply = [
      chunk('One'),
      *[_DONE] * has_ended,
      chunk(data(deep), append=True),
      _DONE,
  ]

  assert '100' in await _error_before_a_good_turn(streaming, reply, tmp_path)


@pytest.mark.parametrize('value', [0, -1, 1.5, True, '100', None])
def test_bad_limit_is_refused(value):
  with pytest.raises(ValueError, match='max_reply_bytes'):
    A2aRemoteAgentConfig(max_reply_bytes=value)
