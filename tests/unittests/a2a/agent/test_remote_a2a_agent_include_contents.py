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

"""Tests for RemoteA2aAgent(include_contents='none')."""

from google.adk.a2a.agent.config import A2aRemoteAgentConfig
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.workflow import Workflow
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import approval_agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import event
from tests.unittests.a2a.agent.peer_testing_utils import every_setup
from tests.unittests.a2a.agent.peer_testing_utils import plain_peer
from tests.unittests.a2a.agent.peer_testing_utils import read_by
from tests.unittests.a2a.agent.peer_testing_utils import reply
from tests.unittests.a2a.agent.peer_testing_utils import result
from tests.unittests.a2a.agent.peer_testing_utils import sent_for
from tests.unittests.a2a.agent.peer_testing_utils import transfer


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_SCOPED_HISTORY', '1')


_NONE = {'include_contents': 'none'}


@every_setup
async def test_each_turn_goes_alone_to_a_new_context(setup):
  """A transfer does not start the turn."""
  served = agent('peer', 'Noted.')
  with adk_peer(served) as peer:
    boss = agent(
        'boss', transfer('peer'), sub_agents=[setup.remote(peer, **_NONE)]
    )
    chat = setup.chat(boss)

    await chat.say('PRIVATE')
    await chat.say('Two.')

  assert peer.messages[1].user_texts == ['Two.']
  assert 'PRIVATE' not in read_by(served)
  assert 'Noted.' not in read_by(served)


async def test_another_agents_message_starts_the_turn():
  """The whole of that message is sent, and nothing before it."""
  history = [event('user', 'PRIVATE'), event('writer', 'ONE', 'TWO')]

  message = await sent_for(history, **_NONE)

  assert [message.text.count(w) for w in ('PRIVATE', 'ONE', 'TWO')] == [0, 1, 1]


async def test_posted_result_goes_with_its_call():
  """The turn reaches back past a message that lies between them."""
  message = await sent_for(
      [
          event('user', 'PRIVATE'),
          event('boss', call('export', 'c1')),
          event('user', 'Done yet?'),
          event('user', result('export', 'c1', rows=3)),
      ],
      **_NONE,
  )

  assert 'called tool `export`' in message.text
  assert 'PRIVATE' not in message.text


@every_setup
async def test_node_gets_its_input_alone_and_plain(setup):
  """The message that an earlier node has redacted stays here."""

  def redact():
    return 'Card ****'

  with adk_peer(agent('peer', 'Noted.')) as peer:
    edges = [('START', redact, setup.remote(peer, **_NONE))]

    await setup.chat(Workflow(name='flow', edges=edges)).say('Card 4111')

  (message,) = peer.messages
  assert (message.texts, message.user_texts) == (['Card ****'], [])


async def test_node_without_an_input_gets_no_earlier_nodes_message():
  """It gets the user's turn, as a local node does."""
  with plain_peer() as peer:

    def discard():
      return None

    edges = [('START', agent('a', 'PRIVATE'), discard, peer.remote(**_NONE))]

    await Chat(Workflow(name='flow', edges=edges)).say('Go.')

  assert peer.messages[0].texts == ['Go.']


@every_setup
async def test_approval_still_resumes(setup):
  """The paused task needs its context."""
  runs = []
  with adk_peer(approval_agent('peer', runs)) as peer:
    chat = setup.chat(setup.remote(peer, **_NONE))
    await chat.say('Go.')

    await chat.approve()

  assert runs == ['peer']


async def test_typed_answer_still_reaches_a_paused_task():
  """The turn after that starts anew."""
  with plain_peer('input-required', 'completed') as peer:
    chat = Chat(peer.remote(**_NONE))

    for text in ('Go.', 'Monday.', 'Next.'):
      await chat.say(text)

  assert [(m.texts, m.task_id, m.context_id) for m in peer.messages[1:]] == [
      (['Monday.'], 'task-1', 'context-1'),
      (['Next.'], None, None),
  ]


async def test_task_keeps_its_own_turns():
  """Its follow-up goes to the context that holds its request."""
  with plain_peer('completed') as peer:
    remote = peer.remote(mode='task', **_NONE)
    chat = Chat(
        agent('boss', call('peer', request='Book.'), sub_agents=[remote])
    )

    await chat.say('Go.')
    await chat.say('Monday.')

  follow_up = peer.messages[1]
  assert (follow_up.texts, follow_up.context_id) == (['Monday.'], 'context-1')


@pytest.mark.parametrize(
    'fields, cause',
    [
        ({'full_history_when_stateless': True}, 'full_history_when_stateless'),
        ({'context_builder': lambda *args: ([], None)}, 'context_builder'),
        (
            {
                'config': A2aRemoteAgentConfig(
                    forward_session_id_as_context_id=True
                )
            },
            'forward_session_id_as_context_id',
        ),
        ({'include_contents': 'all'}, "'default' or 'none'"),
    ],
)
def test_setting_that_defeats_it_is_refused(fields, cause):
  """The error names the setting."""
  with pytest.raises(ValueError, match=cause):
    RemoteA2aAgent('peer', 'never-read.json', **_NONE | fields)


async def test_own_reply_does_not_start_the_turn():
  """In a loop, the peer reads the request again, and what it has said."""
  done = reply('DRAFT')
  done.custom_metadata['a2a:response']['status']['state'] = 'completed'

  message = await sent_for([event('user', 'Write.'), done], **_NONE)

  assert message.user_texts == ['Write.']
  assert 'DRAFT' in message.text


async def test_peer_inside_a_task_keeps_that_tasks_request():
  """A local agent does too."""
  history = [
      event('boss', call('intake', 'c1', request='ALPHA')),
      event('intake', 'PRIVATE', isolation_scope='c1'),
      event('user', 'Monday.', isolation_scope='c1'),
  ]

  message = await sent_for(history, context={'isolation_scope': 'c1'}, **_NONE)

  assert message.texts == ['{"request": "ALPHA"}', 'Monday.']


async def test_transfer_target_reads_its_callers_message():
  """It runs as a node too, but has the turn of a chat agent."""

  def look_up():
    return 'FOUND'

  with plain_peer() as peer:
    steps = [call('look_up'), transfer('peer')]
    boss = agent(
        'boss', *steps, tools=[look_up], sub_agents=[peer.remote(**_NONE)]
    )

    await Chat(boss).say('Go.')

  assert 'FOUND' in peer.messages[0].text


@pytest.mark.parametrize(
    'value, texts',
    [
        ('Card ****', [['Card ****']]),
        ({'auth_scheme': {'token': 'PRIVATE'}}, []),
    ],
)
@pytest.mark.parametrize('has_parent', [False, True])
@pytest.mark.parametrize('fields', [{}, _NONE], ids=['unset', 'none'])
async def test_node_with_an_input_never_gets_the_raw_message(
    value, texts, has_parent, fields
):
  """Not as another agent's sub-agent, nor in place of a credential."""

  def redact():
    return value

  with plain_peer() as peer:
    remote = peer.remote(**fields)
    remote.continue_on_error = True
    agent('desk', sub_agents=[remote] if has_parent else [])
    flow = Workflow(name='flow', edges=[('START', redact, remote)])

    chat = Chat(flow)
    await chat.say('Card 4111')

  assert [message.texts for message in peer.messages] == texts
  assert bool(chat.errors) != bool(texts)


@pytest.mark.parametrize('is_first', [True, False])
async def test_only_the_first_node_keeps_its_conversation_by_default(is_first):
  """A later node starts a new context for each input."""

  def clean(node_input: str):
    return node_input.upper()

  with plain_peer('completed') as peer:
    nodes = [peer.remote()] if is_first else [clean, peer.remote()]
    chat = Chat(Workflow(name='flow', edges=[('START', *nodes)]))

    await chat.say('one')
    await chat.say('two')

  last = peer.messages[-1]
  assert (last.texts, last.context_id) == (
      (['two'], 'context-1') if is_first else (['TWO'], None)
  )
