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

import asyncio
import contextlib

from google.adk.a2a._extensions import DELIVERY
from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
from google.adk.agents import LlmAgent
from google.adk.agents.remote_a2a_agent import A2AClientError
from google.adk.tools.function_tool import FunctionTool
from google.adk.workflow import Workflow
import httpx
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import content
from tests.unittests.a2a.agent.peer_testing_utils import plain_peer
from tests.unittests.a2a.agent.peer_testing_utils import rpc_error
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

  async def wire(amount: int):
    ledger.append(amount)
    await peer.while_wiring()
    return {'sent': amount}

  async def pay(amount: int):
    return await wire(amount)

  tools = [wire, FunctionTool(pay, require_confirmation=True)]
  served = LlmAgent(name='peer', model=Teller(), tools=tools)
  with adk_peer(served, new_executor=new_executor) as peer:
    peer.ledger = ledger
    peer.while_wiring = lambda: asyncio.sleep(0)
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


async def test_rewind_does_not_repeat_an_order_that_came_late(bank):
  """The order met a refused connection, and went with the rewound turn."""
  chat = bank.chat()
  await chat.say('Hello.')
  http = chat.runner.agent._httpx_client

  async def refuse(request):
    raise httpx.ConnectError('Refused.')

  http.event_hooks = {'request': [refuse]}
  await chat.say('wire 5')
  http.event_hooks = {}
  await chat.rewind_before(await chat.say('Did it work?'))

  await chat.say('Thanks.')

  assert (bank.ledger, len(chat.errors)) == ([5], 1)


async def test_new_context_is_told_what_a_lost_reply_had_done(bank):
  chat = bank.chat()
  bank.loses_reply = True
  await chat.say('wire 5')
  await chat.say('Did it work?')
  await chat.rewind_before(await chat.say('Thanks.'))

  await chat.say('Bye.')

  assert '`wire` tool returned' in bank.messages[-1].text


async def test_pause_of_a_reply_that_broke_off_comes_with_the_next(bank):
  chat = bank.chat()
  bank.cuts_reply = True
  await chat.say('pay 5')
  await chat.say('Well?')

  await chat.approve()

  assert (bank.ledger, len(chat.errors)) == ([5], 1)


async def test_parts_of_a_reply_that_has_begun_are_marked(bank, streaming):
  """A server that has restarted must not take them for new."""
  chat = bank.chat()
  bank.cuts_reply = True
  await chat.say('wire 5')

  await chat.say('Well?')

  parts = bank.messages[-1].wire['parts']
  marks = [part['metadata'].get(DELIVERY) for part in parts]
  assert marks == [{'begun': True} if streaming else None, None]


async def test_refused_text_is_left_behind(bank, streaming):
  refusal = rpc_error({'code': -32602, 'message': 'Not allowed.'}, streaming)
  bank.refuses = lambda message: 'Rude.' in message.texts and refusal
  chat = bank.chat()
  await chat.say('Rude.')

  await chat.say('wire 5')

  assert (bank.ledger, len(chat.errors)) == ([5], 1)


async def test_server_that_ignores_keys_gets_an_approval_once(
    bank, monkeypatch
):
  """It has been rolled back since its card was read."""
  chat = bank.chat()
  monkeypatch.setattr(
      A2aAgentExecutor, 'execute', A2aAgentExecutor.execute.__wrapped__
  )
  await chat.say('pay 5')
  bank.loses_reply = True
  await chat.approve()

  await chat.approve()

  assert DELIVERY in bank.messages[0].wire['metadata']
  assert (len(bank.messages), chat.last_text) == (2, "{'sent': 5}")


async def test_approval_passes_a_relay_once_its_peer_is_back(
    bank, new_executor, streaming
):
  with adk_peer(bank.remote(), new_executor=new_executor) as relay:
    chat = Chat(relay.remote(streaming=streaming))
    await chat.say('pay 5')
    bank.is_down = True
    await chat.approve()
    bank.is_down, bank.loses_reply = False, True
    await chat.approve()

    await chat.approve()

  assert (bank.ledger, chat.last_text) == ([5], "{'sent': 5}")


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


async def test_ignored_pause_does_not_keep_a_nodes_earlier_input(
    bank, streaming
):
  def clean(node_input: str):
    return node_input.lower()

  remote = bank.remote(streaming=streaming)
  chat = Chat(Workflow(name='flow', edges=[('START', clean, remote)]))
  await chat.say('PAY 5')
  approval = chat.answer_to(confirmed=True)

  await chat.say('WIRE 7')
  await chat.say(approval)

  assert bank.messages[0].context_id != bank.messages[1].context_id
  assert bank.ledger == [7, 5]


async def test_next_run_of_a_node_delivers_the_same_input(bank, streaming):
  """The node keeps its conversation, so both runs are under one key."""

  def order():
    return 'Order 66'

  remote = bank.remote(streaming=streaming, include_contents='default')
  chat = Chat(Workflow(name='flow', edges=[('START', order, remote)]))
  bank.loses_reply = True
  with contextlib.suppress(A2AClientError):  # With A2A_WHOLE_REPLIES on.
    await chat.say('Go.')

  await chat.say('Again.')

  assert 'Order 66' in chat.last_text and 'Go.' not in chat.last_text


async def test_stop_of_one_approval_does_not_withdraw_another(
    bank, monkeypatch
):
  """The Stop cancels the task in which both have paused."""
  monkeypatch.setenv('ADK_ENABLE_A2A_WHOLE_REPLIES', '1')
  chat, abort = bank.chat(), asyncio.Event()
  loop = asyncio.get_running_loop()
  await chat.say('pay 5', 'pay 7')
  seven = chat.answer_to(confirmed=True)
  five = seven.model_copy(deep=True)
  five.function_response.id = chat.events[-1].get_function_calls()[0].id

  async def press_stop():
    bank.while_wiring = lambda: asyncio.sleep(0)
    loop.call_soon_threadsafe(abort.set)
    await asyncio.Event().wait()

  bank.while_wiring = press_stop
  async for _ in chat.runner.run_async(
      user_id='u',
      session_id='s',
      new_message=content('user', five),
      abort_signal=abort,
  ):
    pass
  await chat.say(seven)

  assert (bank.ledger, chat.errors) == ([5, 7], [])


async def _stop_at_first_event(chat, text):
  """The caller has then read nothing of what the peer has done."""
  abort = asyncio.Event()
  async for _ in chat.runner.run_async(
      user_id='u',
      session_id='s',
      new_message=content('user', text),
      abort_signal=abort,
  ):
    abort.set()


async def test_stopped_order_keeps_its_key(bank, streaming, monkeypatch):
  """The peer may have finished it, or may not have taken it yet."""
  monkeypatch.setenv('ADK_ENABLE_A2A_WHOLE_REPLIES', '1')
  chat = bank.chat()
  await chat.say('Hello.')
  await _stop_at_first_event(chat, 'wire 5')

  await chat.say('Did it work?')

  stopped, following = bank.messages[1:]
  assert len(bank.ledger) <= 1
  if streaming:  # A unary reply has arrived whole by then.
    assert following.user_texts == ['wire 5', 'Did it work?']
    assert following.wire['metadata'] == stopped.wire['metadata']
