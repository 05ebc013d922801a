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

from google.adk.a2a.agent.config import A2aRemoteAgentConfig
from google.adk.agents import ParallelAgent
from google.adk.events.event import Event
from google.adk.events.event_actions import EventActions
from google.adk.flows.llm_flows.context._fencing import quote_untrusted
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import content
from tests.unittests.a2a.agent.peer_testing_utils import event
from tests.unittests.a2a.agent.peer_testing_utils import plain_peer
from tests.unittests.a2a.agent.peer_testing_utils import reply
from tests.unittests.a2a.agent.peer_testing_utils import result
from tests.unittests.a2a.agent.peer_testing_utils import sent_for
from tests.unittests.a2a.agent.peer_testing_utils import transfer


def _rewind(invocation_id):
  actions = EventActions(rewind_before_invocation_id=invocation_id)
  return Event(author='user', actions=actions)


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


async def test_rewound_turn_that_the_peer_never_got_keeps_the_context():
  """Only the turn is dropped."""
  message = await sent_for([
      reply('Hello.'),
      event('user', 'PRIVATE', invocation_id='i2'),
      _rewind('i2'),
      event('user', 'Go.'),
  ])

  assert (message.texts, message.context_id) == (['Go.'], 'ctx-1')


@pytest.mark.parametrize('forward', [False, True, 'namespaced'])
async def test_context_with_a_rewound_turn_is_left_for_a_new_one(forward):
  """The peer's model gets the surviving history, and later turns add to it."""
  worker = agent('peer', 'First.', 'Second.', 'Third.')
  config = A2aRemoteAgentConfig(forward_session_id_as_context_id=forward)
  with adk_peer(worker) as peer:
    chat = Chat(peer.remote(config=config))
    await chat.say('One.')
    await chat.rewind_before(await chat.say('PRIVATE'))

    await chat.say('Three.')
    await chat.say('Four.')

  restart, follow_up = peer.messages[2:]
  assert restart.user_texts == ['One.', 'Three.']
  assert f'[peer] said:\n{quote_untrusted("First.")}' in restart.texts
  assert follow_up.texts == ['Four.']
  assert 'One.' in str(worker.model.requests[-1])
  assert 'PRIVATE' not in str(worker.model.requests[-1])


async def test_failed_request_in_a_rewound_turn_abandons_the_context():
  """The peer may have stored the turn before the request failed."""
  failure = Event(
      author='peer',
      invocation_id='i2',
      error_message='Timed out',
      custom_metadata={'a2a:request': {'contextId': 'ctx-1'}},
  )

  message = await sent_for(
      [reply('Hi.'), failure, _rewind('i2'), event('user', 'Go.')]
  )

  assert message.context_id is None


async def test_answer_for_an_abandoned_context_is_sent_as_text():
  """A new context has no call to resume."""
  message = await sent_for([
      reply(call('approve', 'p1')),
      reply('PRIVATE', invocation_id='i2'),
      _rewind('i2'),
      event('user', result('approve', 'p1', ok=True)),
  ])

  assert (message.context_id, message.task_id, message.data) == (None, None, [])
  assert "{'ok': True}" in message.text
