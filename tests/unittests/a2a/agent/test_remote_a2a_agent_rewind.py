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

"""Tests that a rewound turn is taken back from a remote peer too."""

import asyncio
import threading

from google.adk.a2a.agent.config import A2aRemoteAgentConfig
from google.adk.agents import ParallelAgent
from google.adk.agents import SequentialAgent
from google.adk.events.event import Event
from google.adk.events.event_actions import EventActions
from google.adk.flows.llm_flows.context._fencing import quote_untrusted
from google.genai import types
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import approval_agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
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


def _rewind(invocation_id):
  actions = EventActions(rewind_before_invocation_id=invocation_id)
  return Event(author='user', actions=actions)


async def test_rewound_turn_that_the_peer_never_got_keeps_the_context():
  """Only the turn is dropped."""
  message = await sent_for([
      reply('Hello.'),
      event('user', 'PRIVATE', invocation_id='i2'),
      event('boss', 'PRIVATE', invocation_id='i2'),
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


@pytest.mark.parametrize(
    'ending',
    [
        [],
        [event('boss', transfer('peer'))],
        [event('boss', 'Over to you.', actions={'transfer_to_agent': 'peer'})],
        [
            event('boss', 'Hi.'),
            Event(author='boss', error_code='INVOCATION_ABORTED'),
        ],
    ],
    ids=['user', 'call', 'transfer', 'abort'],
)
async def test_rewound_turn_that_was_cut_short_abandons_the_context(ending):
  """A request that was in flight when the run stopped has left no event."""
  turn = [
      e.model_copy(update={'invocation_id': 'i2'})
      for e in [event('user', 'PRIVATE'), *ending]
  ]

  message = await sent_for(
      [reply('Hi.'), *turn, _rewind('i2'), event('user', 'Go.')]
  )

  assert message.context_id is None


async def test_run_cancelled_after_an_earlier_step_abandons_the_context():
  """The turn looks finished, but a sequence runs every one of its agents."""
  served = agent('peer', 'Noted.')
  with adk_peer(served) as peer:
    steps = [agent('first', 'Done.'), peer.remote(streaming=False)]
    chat = Chat(SequentialAgent(name='steps', sub_agents=steps))
    await chat.say('One.')
    run = asyncio.create_task(chat.say('PRIVATE'))
    loop, has_stopped = asyncio.get_running_loop(), threading.Event()
    run.add_done_callback(lambda _: has_stopped.set())
    peer.on_message = lambda: (
        loop.call_soon_threadsafe(run.cancel),
        has_stopped.wait(),
    )
    await asyncio.wait([run])
    session = await chat.runner.session_service.get_session(
        app_name='app', user_id='u', session_id='s'
    )
    await chat.rewind_before(session.events[-1:])

    await chat.say('Two.')

  assert peer.messages[-1].user_texts == ['One.', 'Two.']
  assert peer.messages[-1].context_id != peer.messages[1].context_id


async def test_rewound_reply_from_another_context_keeps_this_one():
  """Only the context that got the turn is left."""
  message = await sent_for([
      reply('Hi.'),
      event('user', 'PRIVATE', invocation_id='i2'),
      reply('PRIVATE', context_id='other', invocation_id='i2'),
      _rewind('i2'),
      event('user', 'Go.'),
  ])

  assert (message.texts, message.context_id) == (['Go.'], 'ctx-1')


@every_setup
async def test_pause_that_survives_a_rewind_is_resumed(setup):
  """The tool runs. The next history then leaves the context all the same."""
  runs = []
  with adk_peer(approval_agent('peer', runs)) as peer:
    chat = setup.chat(setup.remote(peer))
    await chat.say('Go.')
    peer.is_down = True
    await chat.rewind_before(await chat.say('PRIVATE'))
    peer.is_down = False

    await chat.approve()
    await chat.say('Next.')

  assert runs == ['peer']
  assert peer.messages[-1].context_id != peer.messages[-2].context_id
  assert peer.messages[-1].user_texts == ['Go.', 'Next.']


@every_setup
@pytest.mark.parametrize('new_executor', [False, True])
async def test_new_context_gets_the_peers_own_tool_results(setup, new_executor):
  """They are quoted once each, and its thoughts stay out."""

  def book(city: str):
    return {'code': 'XK42'}

  thought = types.Part(text='PRIVATE', thought=True)
  served = agent(
      'peer', [thought, call('book', city='Oslo')], 'Booked.', tools=[book]
  )
  with adk_peer(served, new_executor=new_executor) as peer:
    chat = setup.chat(setup.remote(peer))
    await chat.say('Book it.')
    await chat.rewind_before(await chat.say('PRIVATE'))

    await chat.say('My code?')

  message = peer.messages[-1]
  assert [message.text.count(w) for w in ('Oslo', 'XK42', 'Booked.')] == [
      1,
      1,
      1,
  ]
  assert 'PRIVATE' not in message.text
  assert message.data == []


async def test_replayed_task_holds_no_credential():
  """What is read out of a stored task is scrubbed as any event is."""

  def message_of(kind, **data):
    part = {'data': data, 'metadata': {'adk_type': kind}}
    return {'role': 'agent', 'parts': [part]}

  first = reply('Done.')
  first.custom_metadata['a2a:response']['history'] = [
      message_of('function_call', id='a', name='adk_request_credential'),
      message_of(
          'function_response', id='a', name='x', response={'k': 'PRIVATE'}
      ),
      message_of('function_call', id='b', name='book'),
      # The user's answer has an event of its own, unless it was rewound.
      message_of('function_response', id='b', name='PRIVATE')
      | {'role': 'user'},
  ]

  message = await sent_for([
      first,
      reply('Hi.', invocation_id='i2'),
      _rewind('i2'),
      event('user', 'Go.'),
  ])

  assert '`book`' in message.text
  assert 'PRIVATE' not in message.text


async def test_rewind_before_the_last_reply_keeps_its_context():
  """A later rewind, of a turn that the peer never got, does not bring it up."""
  message = await sent_for([
      event('user', 'Cut short.', invocation_id='i1'),
      _rewind('i1'),
      reply('Hi.'),
      event('boss', 'PRIVATE', invocation_id='i2'),
      _rewind('i2'),
      event('user', 'Go.'),
  ])

  assert message.context_id == 'ctx-1'


async def test_turn_cut_short_in_another_context_keeps_this_one():
  """Its events show where its request went."""
  message = await sent_for([
      reply('Hi.'),
      reply(call('look_up', 'c1'), context_id='other', invocation_id='i2'),
      _rewind('i2'),
      event('user', 'Go.'),
  ])

  assert message.context_id == 'ctx-1'


async def test_forwarded_id_has_one_successor_for_each_rewind():
  """A peer that does not say its context back gets the history there once."""
  config = A2aRemoteAgentConfig(forward_session_id_as_context_id=True)
  with plain_peer() as peer:
    chat = Chat(peer.remote(config=config))
    await chat.say('One.')

    for text in ('Two.', 'Three.'):
      await chat.rewind_before(await chat.say('PRIVATE'))
      await chat.say(text)
    await chat.say('Four.')

  ids = [message.context_id for message in peer.messages]
  assert all(ids)
  assert [ids.index(context_id) for context_id in ids] == [0, 0, 2, 2, 4, 4]
  assert [message.user_texts for message in peer.messages[4:]] == [
      ['One.', 'Two.', 'Three.'],
      ['Four.'],
  ]


@pytest.mark.parametrize('new_executor', [False, True], ids=['legacy', 'new'])
@pytest.mark.parametrize('streaming', [True, False], ids=['streamed', 'unary'])
@pytest.mark.parametrize('has_branches', [False, True])
async def test_new_context_gets_only_tool_data_that_all_may_read(
    new_executor, streaming, has_branches
):
  """Its numbers stay whole. What one inner agent looked up is not sent."""

  def look_up():
    return {'code': 4711}

  root = agent('peer', call('look_up'), 'Found.', tools=[look_up])
  if has_branches:
    root = ParallelAgent(name='desk', sub_agents=[root, agent('guide', 'Hi.')])
  with adk_peer(root, new_executor=new_executor) as peer:
    chat = Chat(peer.remote(streaming=streaming))
    await chat.say('One.')
    await chat.rewind_before(await chat.say('Two.'))

    await chat.say('Three.')

  assert ("{'code': 4711}" in peer.messages[-1].text) != has_branches
  assert ('4711' in peer.messages[-1].text) != has_branches
