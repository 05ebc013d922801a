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

"""Tests that a peer's failure keeps the next step from running."""

import contextlib

from google.adk.agents import BaseAgent
from google.adk.agents import LoopAgent
from google.adk.agents import ParallelAgent
from google.adk.agents import SequentialAgent
from google.adk.agents.remote_a2a_agent import A2AClientError
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.apps.app import ResumabilityConfig
from google.adk.tools.agent_tool import AgentTool
from google.adk.workflow import RetryConfig
from google.adk.workflow import Workflow
import pytest
from starlette.responses import Response

from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import approval_agent
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import calling
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import delegating_to
from tests.unittests.a2a.agent.reply_testing_utils import errors_of
from tests.unittests.a2a.agent.reply_testing_utils import from_python
from tests.unittests.a2a.agent.reply_testing_utils import from_yaml
from tests.unittests.a2a.agent.reply_testing_utils import Gate
from tests.unittests.a2a.agent.reply_testing_utils import intercepting
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import scripted
from tests.unittests.a2a.agent.reply_testing_utils import status
from tests.unittests.a2a.agent.reply_testing_utils import texts_of
from tests.unittests.a2a.executor.server_testing_utils import Bank


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_WHOLE_REPLIES', '1')


_FAILED = [status('failed', 'No.')]


def _router(remote):
  transfer = calling('transfer_to_agent', agent_name='peer')
  return scripted('boss', transfer, sub_agents=[remote])


def _parallel(remote):
  return ParallelAgent(name='checks', sub_agents=[remote])


def _as_tool(remote):
  return scripted(
      'boss', calling('peer', request='Go.'), 'Over.', tools=[AgentTool(remote)]
  )


def _sequence(*steps):
  return SequentialAgent(name='steps', sub_agents=list(steps))


def _loop(*steps):
  return LoopAgent(name='steps', sub_agents=list(steps), max_iterations=1)


def _flow(*steps):
  return Workflow(name='steps', edges=[('START', *steps)])


def _custom(*steps):
  class Custom(BaseAgent):

    async def _run_async_impl(self, ctx):
      for step in steps:
        async for event in step.run_async(ctx):
          yield event

  return Custom(name='steps')


_every_holder = pytest.mark.parametrize(
    'holder', [_sequence, _loop, _flow, _custom]
)


@_every_holder
@pytest.mark.parametrize(
    'inner',
    [lambda r: r, _router, _parallel],
    ids=['direct', 'transfer', 'parallel'],
)
async def test_failure_is_emitted_and_then_raised(holder, inner):
  pay, events = scripted('pay', 'Paid.'), []
  async with replying(True, _FAILED) as remote:
    async with Caller(holder(inner(remote), pay)).running() as run:
      with pytest.raises(A2AClientError, match="'peer' failed: No."):
        async for event in run:
          events.append(event)

  assert errors_of(events)[0] == 'No.'
  assert 'Paid.' not in texts_of(events)


@both_transports
async def test_failure_that_an_interceptor_hides_still_raises(streaming):
  async def hide(ctx, response, event):
    return None

  async with replying(streaming, _FAILED, config=intercepting(hide)) as remote:
    with pytest.raises(A2AClientError):
      await Caller(_sequence(remote)).say()


async def test_peer_that_cannot_be_found_raises():
  remote = RemoteA2aAgent('peer', 'no-such-card.json')

  with pytest.raises(A2AClientError, match='no-such-card.json'):
    await Caller(_sequence(remote)).say()


@pytest.mark.parametrize(
    'place', [lambda r: r, _router, _parallel, _as_tool, delegating_to]
)
async def test_failure_raises_nothing_where_no_step_follows(place):
  mode = 'task' if place is delegating_to else None
  async with replying(True, _FAILED, mode=mode) as remote:
    events = await Caller(place(remote)).say()

  assert 'No.' in str(events)


@_every_holder
async def test_continue_on_error_lets_the_next_step_run(holder):
  async with replying(True, _FAILED, continue_on_error=True) as remote:
    events = await Caller(holder(remote, scripted('pay', 'Paid.'))).say()

  assert (errors_of(events), texts_of(events)[-1]) == (['No.'], 'Paid.')


async def _resume(caller):
  first = (await caller.session()).events[0]
  run = caller.runner.run_async(
      user_id='u', session_id='s', invocation_id=first.invocation_id
  )
  return [event async for event in run]


async def test_peer_that_may_fail_is_not_run_again_on_a_resume():
  requests, tries = [], []

  def pay():
    tries.append('pay')
    if len(tries) == 1:
      raise ConnectionError('The bank is closed.')

  async with replying(
      True, _FAILED, requests=requests, continue_on_error=True
  ) as remote:
    caller = Caller(_flow(remote, pay))
    caller.runner.resumability_config = ResumabilityConfig(is_resumable=True)
    with pytest.raises(ConnectionError):
      await caller.say()

    resumed = await _resume(caller)

  assert (len(requests), len(tries)) == (1, 2)
  assert not any(event.author == 'peer' for event in resumed)


async def test_parallel_peer_that_may_fail_lets_a_resumable_sequence_go_on():
  requests, runs = [], []
  async with replying(
      True, _FAILED, requests=requests, continue_on_error=True
  ) as remote:
    chat = Chat(
        _sequence(_parallel(remote), approval_agent('pay', runs)),
        resumable=True,
    )
    await chat.say('Go.')

    await chat.approve()

  assert (len(requests), runs) == (1, ['pay'])


@both_transports
async def test_resume_does_not_skip_a_check_that_has_failed(streaming):
  """There is nothing new to send, and the state holds an earlier verdict."""
  pay, allowed = agent('pay', 'Paid.'), [status('completed', 'ALLOW')]
  async with replying(
      streaming, allowed, _FAILED, output_key='verdict'
  ) as remote:
    chat = Chat(_sequence(remote, pay), resumable=True)
    await chat.say('Pay 5.')
    with pytest.raises(A2AClientError):
      await chat.say('Pay 900.')
    session = await chat.runner.session_service.get_session(
        app_name='app', user_id='u', session_id='s'
    )

    with pytest.raises(A2AClientError):
      async for _ in chat.runner.run_async(
          user_id='u',
          session_id='s',
          invocation_id=session.events[-1].invocation_id,
      ):
        pass

  assert len(pay.model.requests) == 1


async def test_node_that_was_cancelled_at_work_is_not_taken_for_done():
  """Its progress looks like the last event of a node that returned nothing."""
  gate, has_run = Gate(), []

  def note_run(callback_context):
    has_run.append('peer')

  slow = [status('working', 'Checking.'), gate]
  fine = [status('completed', 'Fine.')]
  async with replying(
      True, slow, fine, before_agent_callback=note_run
  ) as remote:
    caller = Caller(_flow(remote))
    async with caller.running() as run:
      await anext(run)

    with contextlib.suppress(A2AClientError):  # It may have nothing to send.
      await _resume(caller)

  assert has_run == ['peer', 'peer']


@pytest.mark.parametrize('build', [from_python, from_yaml])
def test_continue_on_error_takes_only_a_boolean(build, tmp_path):
  assert build(tmp_path, continue_on_error=True).continue_on_error is True
  with pytest.raises(ValueError, match='continue_on_error\n.*valid boolean'):
    build(tmp_path, continue_on_error='sometimes')


@both_transports
@pytest.mark.parametrize('is_first', [True, False], ids=['first', 'later'])
@pytest.mark.parametrize('trouble', ['outage', 'lost_reply', 'failed_task'])
async def test_node_is_retried_with_its_input(
    streaming, is_first, trouble, monkeypatch
):
  """The order acts once, even if only its reply was lost."""
  monkeypatch.setenv('ADK_ENABLE_A2A_SCOPED_HISTORY', '1')
  bank, outputs = Bank(), []

  def order():
    return 'wire 5'

  def after(node_input):
    outputs.append(node_input)

  def fail_once(callback_context):
    if trouble == 'failed_task' and len(peer.messages) == 1:
      raise ConnectionError('The model is down.')

  bank.agent.before_agent_callback = fail_once
  with adk_peer(bank.agent) as peer:
    if trouble == 'outage':
      peer.refuses = lambda _: len(peer.messages) == 1 and Response(
          status_code=503
      )
    peer.loses_reply = trouble == 'lost_reply'
    retry = RetryConfig(max_attempts=2, initial_delay=0)
    remote = peer.remote(streaming=streaming, retry_config=retry)

    await Chat(_flow(*[order] * (not is_first), remote, after)).say('wire 5')

  assert ['wire 5' in message.text for message in peer.messages] == [True, True]
  assert (bank.ledger, outputs) == ([5], ["{'sent': 5}"])


async def test_node_that_timed_out_is_retried_in_the_same_context(monkeypatch):
  """There the peer knows what it has done so far."""
  monkeypatch.setenv('ADK_ENABLE_A2A_SCOPED_HISTORY', '1')
  requests, retry = [], RetryConfig(max_attempts=9, initial_delay=0)
  slow, fine = [chunk('Hal'), Gate()], [status('completed', 'Fine.')]

  def order():
    return 'Wire 5.'

  async with replying(
      True, fine, slow, fine, requests=requests, retry_config=retry
  ) as remote:
    await Caller(remote).say()  # The card is fetched outside the time limit.
    remote.timeout = 1

    events = await Caller(_flow(order, remote)).say()

  assert requests[-1]['params']['message'].get('contextId') == 'context'
  assert texts_of(events)[-1] == 'Fine.'


@both_transports
@pytest.mark.parametrize('holder', [_sequence, _flow])
@pytest.mark.parametrize('as_stock', [False, True], ids=['keyed', 'stock'])
async def test_run_goes_on_when_an_approval_is_given_again(
    streaming, holder, as_stock, monkeypatch
):
  """Nothing follows the approval that met an outage."""
  monkeypatch.setenv('ADK_ENABLE_A2A_SCOPED_HISTORY', '1')
  runs, book = [], agent('book', 'Booked.')
  with adk_peer(approval_agent('peer', runs), as_stock=as_stock) as peer:
    chat = Chat(holder(peer.remote(streaming=streaming), book), resumable=True)
    await chat.say('Go.')
    peer.is_down = True
    with pytest.raises(A2AClientError):
      await chat.approve()
    peer.is_down = False
    assert (runs, book.model.requests) == ([], [])

    await chat.approve()

  assert (runs, chat.last_text) == (['peer'], 'Booked.')
