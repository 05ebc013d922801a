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

"""Tests that a message acts once at a server with the delivery extension."""

from google.adk.agents import LlmAgent
from google.adk.tools.function_tool import FunctionTool
import pytest
from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import plain_peer
from tests.unittests.a2a.agent.peer_testing_utils import transfer
from tests.unittests.a2a.executor.server_testing_utils import Teller

pytestmark = pytest.mark.parametrize(
    'new_executor, streaming',
    [(False, True), (False, False), (True, True), (True, False)],
    ids=['legacy-streamed', 'legacy-unary', 'new-streamed', 'new-unary'],
)


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_SCOPED_HISTORY', '1')


@pytest.fixture
def bank(new_executor, streaming):
  """A peer that wires at once, and pays after an approval."""
  ledger = []

  def wire(amount: int):
    ledger.append(amount)
    return {'sent': amount}

  def pay(amount: int):
    return wire(amount)

  tools = [wire, FunctionTool(pay, require_confirmation=True)]
  served = LlmAgent(name='peer', model=Teller(), tools=tools)
  with adk_peer(served, new_executor=new_executor) as peer:
    peer.ledger = ledger
    peer.chat = lambda: Chat(peer.remote(streaming=streaming))
    yield peer


@pytest.mark.parametrize(
    'then, ledger', [('Did it work?', [5]), ('wire 5', [5, 5])]
)
async def test_order_whose_reply_is_lost_acts_once(bank, then, ledger):
  """Saying it again on purpose acts again."""
  chat = bank.chat()
  bank.loses_reply = True
  await chat.say('wire 5')

  await chat.say(then)

  assert (bank.ledger, len(chat.errors)) == (ledger, 1)


async def test_approval_that_is_sent_again_gets_the_lost_reply(bank):
  chat = bank.chat()
  await chat.say('pay 5')
  bank.loses_reply = True
  await chat.approve()

  await chat.approve()

  assert (bank.ledger, chat.last_text) == ([5], "{'sent': 5}")


async def test_reply_to_an_approval_does_not_settle_a_lost_order(bank):
  chat = bank.chat()
  await chat.say('pay 5')
  bank.loses_reply = True
  await chat.say('wire 7')
  await chat.approve()

  await chat.say('Thanks.')

  assert bank.ledger == [7, 5]


async def test_rewind_does_not_repeat_an_earlier_lost_order(bank):
  chat = bank.chat()
  await chat.say('Hello.')
  bank.loses_reply = True
  await chat.say('wire 5')
  await chat.rewind_before(await chat.say('Did it work?'))

  await chat.say('Thanks.')

  assert bank.ledger == [5]


async def test_order_that_is_rewound_and_given_again_acts_again(bank):
  chat = bank.chat()
  bank.loses_reply = True
  await chat.rewind_before(await chat.say('wire 5'))

  await chat.say('wire 5')

  assert bank.ledger == [5, 5]


async def test_sessions_with_the_same_id_get_contexts_of_their_own(bank):
  for _ in range(2):
    await bank.chat().say('wire 5')

  first, second = [message.context_id for message in bank.messages]
  assert first and second and first != second


async def test_sign_in_passes_a_relays_router(new_executor, streaming):
  """The peer that asked is told to go on, and is not sent the token."""
  with plain_peer('auth-required', 'completed') as inner:
    router = agent(
        'router', transfer('inner'), 'Lost.', sub_agents=[inner.remote('inner')]
    )
    with adk_peer(router, new_executor=new_executor) as peer:
      chat = Chat(peer.remote(streaming=streaming))
      await chat.say('Go.')

      await chat.say(chat.answer_to(token='PRIVATE'))

  assert 'PRIVATE' not in str(peer.messages + inner.messages)
  assert (inner.messages[-1].task_id, chat.last_text) == ('task-1', 'Reply 2')
