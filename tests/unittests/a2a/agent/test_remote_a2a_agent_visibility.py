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

"""Tests that a remote peer is sent no more than a local agent would see."""

import asyncio

from google.adk.agents import LoopAgent
from google.adk.agents import ParallelAgent
from google.adk.events.event import Event
from google.adk.workflow import JoinNode
from google.adk.workflow import node
from google.adk.workflow import Workflow
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import approval_agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import content
from tests.unittests.a2a.agent.peer_testing_utils import context_for
from tests.unittests.a2a.agent.peer_testing_utils import event
from tests.unittests.a2a.agent.peer_testing_utils import every_setup
from tests.unittests.a2a.agent.peer_testing_utils import plain_peer
from tests.unittests.a2a.agent.peer_testing_utils import reply
from tests.unittests.a2a.agent.peer_testing_utils import result
from tests.unittests.a2a.agent.peer_testing_utils import sent_for
from tests.unittests.a2a.agent.peer_testing_utils import transfer


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_SCOPED_HISTORY', '1')


async def test_finished_task_shares_only_its_result():
  """What the user told a local task agent does not reach the next peer."""
  finish = call('finish_task', result='eligible')
  intake = agent('intake', 'Your salary?', finish, mode='task')
  with plain_peer() as peer:
    steps = [call('intake', request='check'), transfer('peer')]
    chat = Chat(agent('boss', *steps, sub_agents=[intake, peer.remote()]))
    await chat.say('Go.')

    await chat.say('PRIVATE')

  (message,) = peer.messages
  assert 'eligible' in message.text
  assert 'PRIVATE' not in message.text
  assert 'salary' not in message.text


async def test_parallel_sibling_is_withheld_and_the_context_kept():
  """A stateful peer gets each new user turn and nothing from its sibling."""

  def lookup():
    return {'card': 'PRIVATE'}

  local = agent('local', call('lookup'), 'Booked.', tools=[lookup])
  with plain_peer('completed') as peer:
    chat = Chat(ParallelAgent(name='desk', sub_agents=[local, peer.remote()]))

    for text in ['One.', 'Two.']:
      await chat.say(text)

  assert [m.texts for m in peer.messages] == [['One.'], ['Two.']]
  assert peer.messages[1].context_id == 'context-1'


@pytest.mark.parametrize(
    'branch, hidden',
    [
        ('desk.peer', event('local', 'PRIVATE', branch='desk.local')),
        ('desk.peer', event('local', 'PRIVATE', branch='desk.peer.helper')),
        (None, event('boss', 'PRIVATE', branch='lookup@c1')),
        (None, event('user', 'PRIVATE', isolation_scope='other')),
        (None, event('user', 'PRIVATE', node_path='flow@1/other@1')),
    ],
    ids=['sibling', 'descendant', 'tool', 'task', 'node_input'],
)
async def test_event_hidden_from_a_local_agent_is_withheld(branch, hidden):
  """The contents processor's branch and scope rules apply."""
  history = [event('boss', call('lookup', 'c1')), hidden, event('user', 'Go.')]

  message = await sent_for(history, context={'branch': branch})

  assert 'PRIVATE' not in message.text
  assert 'lookup' in message.text


@pytest.mark.parametrize('name', ['approve', 'adk_request_input'])
async def test_answer_to_a_hidden_call_is_withheld(name):
  """The response follows its call, whatever branch its message was given."""
  history = [
      event('user', 'Go.'),
      event('local', call(name, 'c1'), branch='desk.local'),
      event('user', result(name, 'c1', pin='PRIVATE')),
  ]

  message = await sent_for(history, context={'branch': 'desk.peer'})

  assert message.texts == ['Go.']


async def test_same_peer_on_another_branch_keeps_its_own_context():
  """Parallel runs of one remote agent do not continue each other."""
  history = [
      event('user', 'Go.'),
      reply('Which day?', branch='peer@1', context_id='mine'),
      reply(call('approve', 'p1'), branch='peer@2', context_id='other'),
      event('user', result('approve', 'p1'), branch='peer@2'),
      event('user', 'Monday.'),
  ]

  message = await sent_for(history, context={'branch': 'peer@1'})

  assert (message.context_id, message.task_id) == ('mine', 'task-of-peer')
  assert message.texts == ['Monday.']


async def test_delegation_on_another_branch_is_not_the_tasks_input():
  """Parallel coordinators can use the same call id."""
  history = [
      event('a', call('peer', 'call_0', request='ALPHA'), branch='desk.a'),
      event('b', call('other', 'call_0', request='PRIVATE'), branch='desk.b'),
  ]
  context = {'branch': 'desk.a.peer@call_0', 'isolation_scope': 'call_0'}

  message = await sent_for(history, mode='task', context=context)

  assert 'ALPHA' in message.text
  assert 'PRIVATE' not in message.text


@pytest.mark.parametrize(
    'scope, task_input', [('c1', 'ALPHA'), ('root@1', 'BETA')]
)
async def test_peer_inside_a_task_gets_that_tasks_input_and_turns(
    scope, task_input
):
  """The input is the delegating call or, without one, the user's content."""
  history = [
      event('user', 'PRIVATE'),
      event('boss', call('intake', 'c1', request='ALPHA')),
      event('intake', 'Over to you.', isolation_scope=scope),
  ]
  context = {'isolation_scope': scope, 'user_content': content('user', 'BETA')}

  message = await sent_for(history, context=context)

  assert task_input in message.text
  assert 'Over to you.' in message.text
  assert 'PRIVATE' not in message.text


async def test_users_message_is_not_repeated_inside_a_scope():
  """A node that hands the user's message on does not get it quoted as well."""
  with plain_peer() as peer:

    @node(rerun_on_resume=True)
    async def relay(ctx):
      await ctx.run_node(
          peer.remote(), ctx.user_content, override_isolation_scope='own'
      )

    await Chat(Workflow(name='flow', edges=[('START', relay)])).say('Go.')

  assert peer.messages[0].texts == ['Go.']


@every_setup
async def test_peer_gets_its_turn_when_all_news_is_withheld(setup):
  """A loop calls it in every round, with one line that is not the user's."""
  has_replied = asyncio.Event()

  async def wait_for_peer(callback_context):
    await has_replied.wait()
    has_replied.clear()

  slow = agent('local', 'PRIVATE', before_agent_callback=wait_for_peer)
  with adk_peer(agent('peer', 'Noted.')) as peer:
    remote = setup.remote(
        peer, after_agent_callback=lambda callback_context: has_replied.set()
    )
    both = ParallelAgent(name='desk', sub_agents=[slow, remote])
    loop = LoopAgent(name='loop', sub_agents=[both], max_iterations=3)

    await setup.chat(loop).say('Go.')

  assert [m.texts for m in peer.messages] == [
      ['Go.'],
      ['Continue.'],
      ['Continue.'],
  ]
  assert peer.messages[1].user_texts == []


@pytest.mark.parametrize(
    'state, news',
    [
        ('input-required', event('local', 'Hi.', branch='desk.local')),
        (
            'TASK_STATE_AUTH_REQUIRED',
            event('local', 'Hi.', branch='desk.local'),
        ),
        ('completed', Event(author='local', branch='desk.local')),
    ],
)
async def test_peer_is_not_prompted_while_paused_or_without_news(state, news):
  """A paused peer would take the line for the user's answer."""
  last = reply('Which day?')
  last.custom_metadata['a2a:response']['status']['state'] = state
  with plain_peer() as peer:
    remote = peer.remote()
    ctx = await context_for(remote, [last, news], branch='desk.peer')

    async for _ in remote.run_async(ctx):
      pass

  assert peer.messages == []


async def test_answer_to_a_call_in_sight_is_sent_from_any_branch():
  """One message can answer several agents, yet is filed under one branch."""
  history = [
      event('boss', call('approve', 'c1')),
      event('user', result('approve', 'c1', day='Monday'), branch='desk.local'),
  ]

  message = await sent_for(history, context={'branch': 'desk.peer'})

  assert 'Monday' in message.text


@every_setup
@pytest.mark.parametrize('paused', ['local', 'peer'])
async def test_resumed_parallel_agent_runs_only_the_one_that_paused(
    setup, paused
):
  """A peer that has answered is not asked to go on."""
  runs = []
  local, served = (
      approval_agent(name, runs) if name == paused else agent(name, 'Done.')
      for name in ('local', 'peer')
  )
  with adk_peer(served) as peer:
    desk = ParallelAgent(name='desk', sub_agents=[local, setup.remote(peer)])
    chat = setup.chat(desk, resumable=True)
    await chat.say('Go.')

    await chat.approve()

  assert runs == [paused]
  assert len(peer.messages) == 1 + (paused == 'peer')


@pytest.mark.parametrize(
    'paused_in, branch, is_sent',
    [
        ('now', 'desk.local', False),
        ('past', 'desk.local', True),
        ('now', 'desk', True),
    ],
)
async def test_answer_for_another_branch_leaves_the_peer_paused(
    paused_in, branch, is_sent
):
  """What else is new waits, as the peer would take it for its own answer."""
  history = [
      reply(call('approve', 'p1'), invocation_id=paused_in),
      event('local', call('approve', 'c1'), branch=branch),
      event('user', result('approve', 'c1'), branch=branch),
      event('boss', 'News.'),
  ]
  with plain_peer() as peer:
    remote = peer.remote()
    ctx = await context_for(remote, history, branch='desk.peer')

    async for _ in remote.run_async(ctx):
      pass

  assert bool(peer.messages) == is_sent


async def test_task_peer_is_not_prompted_by_what_is_outside_its_task():
  """It was never sent those events."""
  done = reply('Which day?', isolation_scope='c1')
  done.custom_metadata['a2a:response']['status']['state'] = 'completed'
  history = [event('boss', call('peer', 'c1')), done, event('other', 'Hi.')]
  with plain_peer() as peer:
    remote = peer.remote(mode='task')

    async for _ in remote.run_async(
        await context_for(remote, history, isolation_scope='c1')
    ):
      pass

  assert peer.messages == []


@pytest.mark.parametrize(
    'state, is_done', [('completed', True), ('failed', False)]
)
async def test_only_an_answer_marks_the_peer_as_done(state, is_done):
  """A resumed ParallelAgent tries a failed peer again."""
  with plain_peer(state) as peer:
    desk = ParallelAgent(name='desk', sub_agents=[peer.remote()])

    events = await Chat(desk, resumable=True).say('Go.')

  assert (
      any(e.author == 'peer' and e.actions.end_of_agent for e in events)
      == is_done
  )


async def test_peer_alone_in_a_loop_runs_in_every_round():
  """A local agent does too, although nobody else has spoken."""
  with plain_peer('completed') as peer:
    loop = LoopAgent(name='loop', sub_agents=[peer.remote()], max_iterations=3)

    await Chat(loop).say('Go.')

  assert [m.text for m in peer.messages] == ['Go.', 'Continue.', 'Continue.']


async def test_node_after_a_fan_in_gets_the_branches_only_as_its_input():
  """Their answers arrive once, and a branch that runs beside it not at all."""
  branches = (agent('left', 'ALPHA'), agent('right', 'BETA'))
  inner = Workflow(
      name='inner', edges=[('START', branches, JoinNode(name='join'))]
  )
  end = JoinNode(name='end')
  with plain_peer() as peer:
    edges = [
        ('START', inner, peer.remote(), end),
        ('START', agent('other', 'GAMMA'), end),
    ]

    await Chat(Workflow(name='flow', edges=edges)).say('Go.')

  text = peer.messages[0].text
  assert [text.count(word) for word in ('ALPHA', 'BETA', 'GAMMA')] == [1, 1, 0]
