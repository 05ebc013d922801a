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

"""Tests that each answer acts once, at servers that remember no message."""

import asyncio
import contextlib
import threading

from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.tools.function_tool import FunctionTool
from google.adk.tools.long_running_tool import LongRunningFunctionTool
import pytest
from starlette.responses import JSONResponse

from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import approval_agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import plain_peer
from tests.unittests.a2a.agent.peer_testing_utils import result
from tests.unittests.a2a.agent.peer_testing_utils import transfer

_every_way = pytest.mark.parametrize(
    'new_executor, streaming',
    [(False, True), (False, False), (True, True), (True, False)],
    ids=['legacy-streamed', 'legacy-unary', 'new-streamed', 'new-unary'],
)


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_SCOPED_HISTORY', '1')


class _Bank:
  """A served agent whose payments need approval, and a chat with it."""

  def __init__(self):
    self.paid = []
    self.is_paying = threading.Event()
    self.may_finish = threading.Event()
    self.may_finish.set()

  @contextlib.contextmanager
  def open(self, new_executor, streaming, *turns, is_task=False):
    async def pay(amount: int):
      self.paid.append(amount)
      self.is_paying.set()
      await asyncio.to_thread(self.may_finish.wait, 30)
      return {'paid': amount}

    mode = {'mode': 'task'} if is_task else {}
    done = call('finish_task', result='Paid.') if is_task else 'Paid.'
    tool = FunctionTool(pay, require_confirmation=True)
    served = agent('peer', *turns, done, tools=[tool], **mode)
    with adk_peer(served, new_executor=new_executor, as_stock=True) as peer:
      root = peer.remote(streaming=streaming, **mode)
      if is_task:
        root = agent(
            'boss', call('peer', request='Pay.'), 'Over.', sub_agents=[root]
        )
      self.peer, self.chat = peer, Chat(root, resumable=True)
      try:
        yield self.chat
      finally:
        self.may_finish.set()

  def answer(self, amount, confirmed=True):
    (asked,) = {
        c.id
        for event in self.chat.events
        for c in event.get_function_calls()
        if c.args.get('originalFunctionCall', {}).get('args')
        == {'amount': amount}
    }
    return result('adk_request_confirmation', asked, confirmed=confirmed)

  def arrivals(self, answer):
    ids = [
        data['id'] for message in self.peer.messages for data in message.data
    ]
    return ids.count(answer.function_response.id)


_TWO = [call('pay', amount=40), call('pay', amount=50)]


@_every_way
async def test_approvals_of_one_pause_can_come_one_at_a_time(
    new_executor, streaming
):
  bank = _Bank()
  with bank.open(new_executor, streaming, _TWO) as chat:
    await chat.say('Pay both.')

    await chat.say(bank.answer(40))
    await chat.say(bank.answer(50))

  assert (bank.paid, chat.errors) == ([40, 50], [])


@_every_way
@pytest.mark.parametrize('first, paid', [(False, [50]), (True, [80, 50])])
async def test_each_approval_decides_its_own_call(
    new_executor, streaming, first, paid
):
  bank = _Bank()
  turns = call('pay', amount=80), call('pay', amount=50)
  with bank.open(new_executor, streaming, *turns) as chat:
    await chat.say('Pay 80.')
    await chat.say('No, pay 50.')

    await chat.say(bank.answer(80, confirmed=first))
    await chat.say(bank.answer(50))

  assert (bank.paid, chat.errors) == (paid, [])


@_every_way
async def test_approval_outlives_a_side_question_whose_reply_is_lost(
    new_executor, streaming
):
  bank = _Bank()
  with bank.open(new_executor, streaming, _TWO[0], 'Three days.') as chat:
    await chat.say('Pay 40.')
    bank.peer.loses_reply = True
    await chat.say('How long does it take?')

    await chat.say(bank.answer(40))

  assert (bank.paid, chat.last_text) == ([40], 'Paid.')


@_every_way
@pytest.mark.parametrize('loses_reply', [False, True], ids=['twice', 'lost'])
async def test_repeated_approval_arrives_once(
    new_executor, streaming, loses_reply
):
  """A second click is an error event. A lost reply is fetched from the task."""
  bank = _Bank()
  with bank.open(new_executor, streaming, _TWO[0]) as chat:
    await chat.say('Pay 40.')
    bank.peer.loses_reply = loses_reply
    await chat.say(bank.answer(40))

    again = await chat.say(bank.answer(40))

  assert (bank.paid, bank.arrivals(bank.answer(40))) == ([40], 1)
  assert chat.last_text == 'Paid.'
  errors = [event.error_message for event in again if event.error_message]
  assert ['may have run' in error for error in errors] == [True] * (
      not loses_reply
  )


@_every_way
@pytest.mark.parametrize(
    'has_left', [False, True], ids=['own_task', 'new_task']
)
async def test_approval_is_not_repeated_while_its_tool_runs(
    new_executor, streaming, has_left
):
  """The run is cancelled, and is then resumed by its invocation's id."""
  bank = _Bank()
  with bank.open(new_executor, streaming, _TWO) as chat:
    await chat.say('Pay both.')
    if has_left:
      await chat.say(bank.answer(40, confirmed=False))
    bank.may_finish.clear()
    run = asyncio.create_task(chat.say(bank.answer(50)))
    assert await asyncio.to_thread(bank.is_paying.wait, 30)
    run.cancel()
    await asyncio.wait([run])

    resumed = chat.runner.run_async(
        user_id='u', session_id='s', invocation_id=chat.events[0].invocation_id
    )
    errors = [
        event.error_message async for event in resumed if event.error_message
    ]

  assert (bank.paid, bank.arrivals(bank.answer(50))) == ([50], 1)
  assert len(errors) == 1 and 'The answer was not sent' in errors[0]


@_every_way
async def test_delegation_stays_open_when_its_approval_meets_an_outage(
    new_executor, streaming
):
  bank = _Bank()
  with bank.open(new_executor, streaming, _TWO[0], is_task=True) as chat:
    await chat.say('Go.')
    bank.peer.is_down = True
    failed = await chat.say(bank.answer(40))
    bank.peer.is_down = False

    await chat.say(bank.answer(40))

  assert {event.author for event in failed} == {'peer'}
  assert (bank.paid, chat.last_text) == ([40], 'Over.')


@_every_way
async def test_text_after_an_outage_leaves_the_delegation_open(
    new_executor, streaming
):
  bank = _Bank()
  with bank.open(new_executor, streaming, _TWO[0], is_task=True) as chat:
    await chat.say('Go.')
    bank.peer.is_down = True
    await chat.say(bank.answer(40))
    bank.peer.is_down = False
    await chat.say('Did it work?')

    await chat.say(bank.answer(40))

  assert 'Send that answer again' in chat.errors[1]
  assert (bank.paid, chat.last_text) == ([40], 'Over.')


@_every_way
async def test_side_question_that_fails_leaves_the_other_approval_open(
    new_executor, streaming
):
  bank = _Bank()
  both = [call('pay', amount=40), call('pay', amount=50)]
  with bank.open(
      new_executor, streaming, both, 'One more.', is_task=True
  ) as chat:
    await chat.say('Go.')
    await chat.say(bank.answer(40))
    bank.peer.is_down = True
    await chat.say('Did it work?')
    bank.peer.is_down = False

    await chat.say(bank.answer(50))

  assert '503' in chat.errors[0]
  assert (bank.paid, chat.last_text) == ([40, 50], 'Over.')


async def test_refused_answer_says_that_nothing_has_run():
  error = {'code': -32001, 'message': 'Task not found'}
  bank = _Bank()
  with bank.open(False, False, _TWO[0]) as chat:
    await chat.say('Pay 40.')
    bank.peer.refuses = lambda _: JSONResponse(
        {'jsonrpc': '2.0', 'id': None, 'error': error}
    )

    await chat.say(bank.answer(40))

  assert chat.errors[0].endswith('Nothing has run.')


@_every_way
async def test_long_running_tool_can_report_twice(new_executor, streaming):
  def export():
    return {'status': 'pending'}

  tool = LongRunningFunctionTool(export)
  served = agent(
      'peer', call('export'), 'Started.', 'Half.', 'Done.', tools=[tool]
  )
  with adk_peer(served, new_executor=new_executor, as_stock=True) as peer:
    chat = Chat(peer.remote(streaming=streaming))
    await chat.say('Export.')

    await chat.say(chat.answer_to(status='half'))
    await chat.say(chat.answer_to(status='done'))

  assert (chat.errors, chat.last_text) == ([], 'Done.')


async def test_second_yes_does_not_answer_the_next_question():
  with plain_peer('input-required') as peer:
    chat = Chat(peer.remote())
    await chat.say('Book a room.')
    yes = chat.answer_to(result='yes')
    await chat.say(yes)

    await chat.say(yes)

  assert [m.texts for m in peer.messages] == [['Book a room.'], ['yes']]
  assert 'answered already' in chat.errors[0]


@pytest.mark.parametrize('state', ['working', 'input-required', 'completed'])
async def test_other_stack_is_not_sent_an_answer_that_it_has_taken(state):
  """Its task is looked up. If that has moved on, it is the lost reply."""
  with plain_peer('input-required', state) as peer:
    chat = Chat(peer.remote())
    await chat.say('Book a room.')
    yes = chat.answer_to(result='yes')
    peer.loses_reply = True
    await chat.say(yes)

    again = await chat.say(yes)

  assert len(peer.messages) == 2
  if state == 'working':
    assert 'still working' in chat.errors[-1]
  else:
    assert 'Reply 2' in str(again[-1].content)


async def test_task_that_finished_after_a_sign_in_gives_its_result():
  error = {'code': -32602, 'message': 'Task task-1 is in terminal state'}
  with plain_peer('auth-required') as peer:
    chat = Chat(peer.remote())
    await chat.say('Go.')
    status = peer.tasks['task-1']['status']
    status['state'], status['message']['parts'][0]['text'] = (
        'completed',
        'Hello.',
    )
    peer.refuses = lambda _: JSONResponse(
        {'jsonrpc': '2.0', 'id': None, 'error': error}
    )

    await chat.say(chat.answer_to(result='Done.'))

  assert (chat.errors, chat.last_text) == ([], 'Hello.')


@_every_way
async def test_answer_passes_a_relays_router(new_executor, streaming):
  """It reaches the peer that asked, and not the router's model."""
  with plain_peer('input-required', 'completed') as inner:
    router = agent(
        'router', transfer('inner'), 'Lost.', sub_agents=[inner.remote('inner')]
    )
    with adk_peer(router, new_executor=new_executor) as peer:
      chat = Chat(peer.remote(streaming=streaming))
      await chat.say('Book a room.')

      await chat.say(chat.answer_to(result='Monday'))

  assert (inner.messages[-1].texts, inner.messages[-1].task_id) == (
      ['Monday'],
      'task-1',
  )
  assert chat.last_text == 'Reply 2'


async def test_approval_that_an_override_drops_is_an_error_event():
  class NeverResumes(RemoteA2aAgent):

    def _create_a2a_request_for_user_function_response(self, ctx):
      return None

  with adk_peer(approval_agent('peer', [])) as peer:
    chat = Chat(NeverResumes('peer', peer.card_url))
    await chat.say('Go.')

    await chat.approve()

  assert 'was not sent' in chat.errors[0]
