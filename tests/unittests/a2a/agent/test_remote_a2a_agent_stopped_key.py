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

"""Tests for a keyed message that the user stops, with both features on."""

import asyncio

from google.adk.agents import LlmAgent
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import content
from tests.unittests.a2a.executor.server_testing_utils import Teller


@pytest.fixture(autouse=True)
def _features_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_SCOPED_HISTORY', '1')
  monkeypatch.setenv('ADK_ENABLE_A2A_WHOLE_REPLIES', '1')


@pytest.mark.parametrize('new_executor', [False, True], ids=['legacy', 'new'])
async def test_rewind_leaves_the_context_if_a_stop_has_hidden_no_call(
    new_executor,
):
  """The peer is then made to forget the rewound turn."""
  abort = asyncio.Event()

  async def wire(amount: int):
    if len(peer.messages) == 1:
      await asyncio.Event().wait()

  served = LlmAgent(name='peer', model=Teller(), tools=[wire])
  with adk_peer(served, new_executor=new_executor) as peer:
    chat = Chat(peer.remote(streaming=True))
    async for event in chat.runner.run_async(
        user_id='u',
        session_id='s',
        new_message=content('user', 'wire 5'),
        abort_signal=abort,
    ):
      if event.get_function_calls():
        abort.set()
    await chat.rewind_before(await chat.say('A secret.'))

    await chat.say('Thanks.')

  first, *_, last = peer.messages
  assert last.context_id != first.context_id
  assert 'called tool `wire`' in last.text and 'secret' not in last.text
