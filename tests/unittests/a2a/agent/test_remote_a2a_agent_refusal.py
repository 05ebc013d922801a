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

"""Tests that a message which the peer refuses does not fail every later turn."""

from google.genai import types
import pytest
from starlette.responses import Response

from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import rpc_error


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_SCOPED_HISTORY', '1')


@pytest.mark.parametrize('streaming', [True, False], ids=['streamed', 'unary'])
@pytest.mark.parametrize(
    'large, kept',
    [
        (
            types.Part.from_bytes(data=b'1' * 5000, mime_type='image/png'),
            ['Look.'],
        ),
        ('x' * 5000, []),
    ],
    ids=['file', 'text'],
)
async def test_what_is_too_large_is_left_behind(streaming, large, kept):
  """It stays behind when a rewind has the history sent again, too."""
  with adk_peer(agent('peer', 'Noted.')) as peer:
    peer.refuses = lambda m: len(str(m.wire)) > 5000 and Response(
        status_code=413
    )
    chat = Chat(peer.remote(streaming=streaming))
    await chat.say('Look.', large)
    await chat.say('One.')
    await chat.rewind_before(await chat.say('Two.'))

    await chat.say('Three.')

  (error,) = chat.errors
  assert '413' in error and 'will not be sent again' in error
  assert peer.messages[-1].user_texts == [*kept, 'One.', 'Three.']


@pytest.mark.parametrize('streaming', [True, False], ids=['streamed', 'unary'])
async def test_expired_context_gives_way_to_a_new_one(streaming):
  error = {'code': -32602, 'message': 'Unknown context'}
  with adk_peer(agent('peer', 'Noted.'), as_stock=True) as peer:
    chat = Chat(peer.remote(streaming=streaming))
    first = (await chat.say('One.'))[-1].custom_metadata['a2a:context_id']
    refusal = rpc_error(error, streaming)
    peer.refuses = lambda m: m.context_id == first and refusal
    await chat.say('Two.')

    await chat.say('Three.')
    await chat.say('Four.')

  assert len(chat.errors) == 1 and 'new context' in chat.errors[0]
  assert [m.user_texts for m in peer.messages[2:]] == [
      ['One.', 'Two.', 'Three.'],
      ['Four.'],
  ]
