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

"""Tests for which function responses resume a RemoteA2aAgent's peer."""

from google.adk.a2a.converters.part_converter import convert_a2a_part_to_genai_part
from google.adk.events.event import Event
from google.adk.events.request_input import RequestInput
from google.adk.workflow import Workflow
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import event
from tests.unittests.a2a.agent.peer_testing_utils import plain_peer
from tests.unittests.a2a.agent.peer_testing_utils import reply
from tests.unittests.a2a.agent.peer_testing_utils import result
from tests.unittests.a2a.agent.peer_testing_utils import sent_for
from tests.unittests.a2a.agent.peer_testing_utils import write_state


@pytest.mark.parametrize('second', ['first', 'second'])
async def test_two_delegations_in_one_response_each_get_their_request(second):
  """The second is not sent the first's result, and neither reads the other."""
  finish = call('finish_task', result='ok')
  with adk_peer(agent('worker', finish, mode='task')) as peer:
    remotes = [peer.remote(name, mode='task') for name in {'first', second}]
    both = [
        'Asking about ALPHA and BETA.',
        call('first', request='ALPHA'),
        call(second, request='BETA'),
    ]
    chat = Chat(agent('boss', both, 'Done.', sub_agents=remotes))

    await chat.say('Go.')

  seen = [('ALPHA' in m.text, 'BETA' in m.text) for m in peer.messages]
  assert seen == [(True, False), (False, True)]
  assert chat.errors == []


async def test_answer_to_another_peer_does_not_carry_its_ids():
  """One peer's task and context never go to the next."""
  message = await sent_for([
      event('user', 'Go.'),
      reply(call('approve', 'o1'), author='other'),
      event('user', result('approve', 'o1', ok=True)),
  ])

  assert (message.task_id, message.context_id) == (None, None)
  assert message.data == []


@pytest.mark.parametrize('order', [1, -1])
async def test_resume_holds_only_the_peers_own_responses(order):
  """One message can answer the coordinator and the peer, in either order."""
  answers = [result('approve', 'p1', ok=True), result('local', 'c1', ok=True)]

  message = await sent_for([
      event('boss', call('local', 'c1')),
      reply(call('approve', 'p1')),
      event('user', *answers[::order]),
      event('boss', 'Thanks.'),
  ])

  assert [data['id'] for data in message.data] == ['p1']
  assert (message.task_id, message.texts) == ('task-of-peer', [])


async def test_credential_for_an_earlier_streamed_call_is_dropped():
  """Every answered call is consulted, not only the first one's event."""
  message = await sent_for([
      reply(call('adk_request_credential', 'p1')),
      reply(call('approve', 'p2')),
      event(
          'user', result('approve', 'p2'), result('login', 'p1', key='PRIVATE')
      ),
  ])

  assert [data['id'] for data in message.data] == ['p2']


async def test_delivered_answer_is_not_sent_again():
  """Once the peer has replied, its next run gets what is new."""
  message = await sent_for([
      reply(call('approve', 'p1')),
      event('user', result('approve', 'p1', ok=True)),
      reply('Approved.'),
      event('boss', 'Once more.'),
  ])

  assert message.data == []
  assert 'Once more.' in message.text


async def test_new_delegation_does_not_resume_a_failed_one():
  """An undelivered answer stays with the task that asked for it."""
  history = [
      reply(call('approve', 'p1'), isolation_scope='old'),
      event('user', result('approve', 'p1', ok=True), isolation_scope='old'),
      Event(author='peer', error_message='Failed', isolation_scope='old'),
      event('boss', call('peer', 'new', request='BETA')),
  ]

  message = await sent_for(
      history, mode='task', context={'isolation_scope': 'new'}
  )

  assert message.data == []
  assert 'BETA' in message.text


async def test_input_reaches_its_task_after_a_callback_writes_state():
  """The answer is text with the task id, also with a custom converter."""
  with plain_peer('input-required', 'completed') as peer:
    chat = Chat(
        peer.remote(
            before_agent_callback=write_state,
            a2a_part_converter=lambda part: convert_a2a_part_to_genai_part(
                part
            ),
        )
    )
    await chat.say('Go.')

    await chat.say(chat.answer_to(result='Paris'))

  resume = peer.messages[-1]
  assert (resume.texts, resume.data) == (['Paris'], [])
  assert resume.task_id == 'task-1'


@pytest.mark.parametrize('callback', [None, write_state])
async def test_answer_to_a_local_question_reaches_the_peer_as_text(callback):
  """A workflow's RequestInput still feeds the remote node after it."""

  def ask():
    yield RequestInput(message='Which company?')

  with plain_peer() as peer:
    remote = peer.remote(before_agent_callback=callback)
    chat = Chat(Workflow(name='flow', edges=[('START', ask, remote)]))
    await chat.say('Go.')

    await chat.say(chat.answer_to(result='Okta'))

  (message,) = peer.messages
  assert message.texts[-1] == 'Okta'
  assert message.text.count('Okta') == 1
