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

"""Tests that a served RemoteA2aAgent passes its peer's chunks on."""

from google.adk.agents import SequentialAgent
from google.adk.agents.run_config import StreamingMode
import pytest

from tests.unittests.a2a.agent.reply_testing_utils import both_executors
from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import calling
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import errors_of
from tests.unittests.a2a.agent.reply_testing_utils import Gate
from tests.unittests.a2a.agent.reply_testing_utils import node_output
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import scripted
from tests.unittests.a2a.agent.reply_testing_utils import served
from tests.unittests.a2a.agent.reply_testing_utils import SSE
from tests.unittests.a2a.agent.reply_testing_utils import status
from tests.unittests.a2a.agent.reply_testing_utils import texts_of


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_WHOLE_REPLIES', '1')


_CHUNKS = [
    chunk('One '),
    chunk('two ', append=True),
    chunk('three', append=True, last=True),
]
_DONE = status('completed')


def _printed(events):
  """Returns every text, thoughts too, and whether its event is partial."""
  return [
      (part.text, bool(event.partial))
      for event in events
      for part in (event.content.parts if event.content else ())
      if part.text
  ]


@both_executors
async def test_chunk_passes_a_gateway_before_the_peer_ends(new_executor):
  """The peer goes on only once the caller has seen its first chunk."""
  gate, events = Gate(), []
  updates = [_CHUNKS[0], gate, *_CHUNKS[1:], _DONE]
  async with replying(True, updates) as peer:
    async with served(peer, True, new_executor) as gateway:
      async with Caller(gateway).running(run_config=SSE) as run:
        async for event in run:
          events.append(event)
          if texts_of([event]) == ['One ']:
            gate.opened.set()

  assert texts_of(e for e in events if e.partial) == ['One ', 'two ', 'three']
  assert texts_of(e for e in events if not e.partial) == ['One two three']


@both_transports
@both_executors
async def test_gateway_prints_what_a_plain_peer_prints(streaming, new_executor):
  """A caller whose run does not stream is shown no chunk."""
  plain = scripted('peer', 'One two three')
  async with served(plain, streaming, new_executor) as remote:
    expected = _printed(await Caller(remote).say())

  async with replying(True, [*_CHUNKS, _DONE]) as peer:
    async with served(peer, streaming, new_executor) as gateway:
      printed = _printed(await Caller(gateway).say())

  assert printed == expected
  assert printed[-1] == ('One two three', False)


@both_executors
async def test_chunks_pass_two_gateways_once(new_executor):
  """The caller is shown what it is shown without them."""
  async with replying(True, [*_CHUNKS, _DONE]) as peer:
    direct = await Caller(peer).say(run_config=SSE)
    async with served(peer, True, new_executor) as inner:
      async with served(inner, True, new_executor) as outer:
        relayed = await Caller(outer).say(run_config=SSE)

  assert texts_of(relayed) == texts_of(direct)
  assert texts_of(e for e in relayed if e.partial) == ['One ', 'two ', 'three']


@both_executors
async def test_each_peer_behind_a_gateway_streams(new_executor):
  """The second one's chunks are not taken for repeats of the first one's."""
  second = [chunk('Four '), chunk('five', append=True, last=True), _DONE]
  async with replying(True, [*_CHUNKS, _DONE], name='a') as a:
    async with replying(True, second, name='b') as b:
      root = SequentialAgent(name='peer', sub_agents=[a, b])
      async with served(root, True, new_executor) as gateway:
        events = await Caller(gateway).say(run_config=SSE)

  chunks = texts_of(event for event in events if event.partial)
  assert chunks == ['One ', 'two ', 'three', 'Four ', 'five']
  assert texts_of(events[-1:]) == ['Four five']


@both_executors
async def test_model_beside_a_relay_is_not_made_to_stream(new_executor):
  """Only the peer's chunks are partial in a served run."""
  modes = []

  def note_mode(callback_context, llm_request):
    modes.append(callback_context.run_config.streaming_mode)

  local = scripted('local', 'Over.', before_model_callback=note_mode)
  async with replying(True, [*_CHUNKS, _DONE]) as peer:
    root = SequentialAgent(name='steps', sub_agents=[peer, local])
    async with served(root, True, new_executor) as gateway:
      await Caller(gateway).say(run_config=SSE)

  assert modes == [StreamingMode.NONE]


@both_executors
async def test_chunks_of_a_peer_that_breaks_off_are_no_answer(new_executor):
  """The gateway has passed them on already, and then reports the failure."""
  async with replying(True, _CHUNKS[:2]) as peer:
    async with served(peer, True, new_executor) as gateway:
      events = await Caller(gateway).say()
      output = await node_output(gateway)

  assert errors_of(events)
  assert output is None


@both_executors
async def test_runner_inside_a_served_tool_is_shown_no_chunks(new_executor):
  """Its events do not go to the server's caller, and it has not asked for any."""
  async with replying(True, [*_CHUNKS, _DONE]) as peer:
    texts = []

    async def ask():
      texts.extend(texts_of(await Caller(peer).say()))
      return {}

    root = scripted('desk', calling('ask'), 'Over.', tools=[ask])
    async with served(root, True, new_executor) as remote:
      await Caller(remote).say()

  assert texts == ['One two three']


@both_executors
async def test_sign_in_link_passes_two_gateways_while_the_peer_waits(
    new_executor,
):
  gate, events, link = Gate(), [], 'Open https://portal.example'
  updates = [status('auth-required', link), gate, *_CHUNKS, _DONE]
  async with replying(True, updates) as peer:
    async with served(peer, True, new_executor) as inner:
      async with served(inner, True, new_executor) as outer:
        async with Caller(outer).running() as run:
          async for event in run:
            events.append(event)
            if texts_of([event]) == [link]:
              gate.opened.set()

  assert texts_of(events) == [link, 'One two three']
