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

"""Tests that a peer gets each event once, wherever its reply has landed."""

import contextlib

from google.adk.events._internal_metadata import add_unstored_event
from google.adk.events._internal_metadata import public_event
from google.adk.events._internal_metadata import remove_unstored_event
from google.adk.events.event import Event
from google.adk.flows.llm_flows.context._fencing import quote_untrusted
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import approval_agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import context_for
from tests.unittests.a2a.agent.peer_testing_utils import event
from tests.unittests.a2a.agent.peer_testing_utils import every_setup
from tests.unittests.a2a.agent.peer_testing_utils import plain_peer
from tests.unittests.a2a.agent.peer_testing_utils import reply
from tests.unittests.a2a.agent.peer_testing_utils import result
from tests.unittests.a2a.agent.peer_testing_utils import transfer


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_SCOPED_HISTORY', '1')


@every_setup
async def test_what_was_said_during_a_pause_comes_with_the_next_history(setup):
  """The reply to a resume has read no history."""
  runs = []
  with adk_peer(approval_agent('peer', runs)) as peer:
    steps = [transfer('peer'), 'Noted.', transfer('peer')]
    remote = setup.remote(peer, rerun_on_resume=True)
    chat = setup.chat(agent('boss', *steps, sub_agents=[remote]))
    await chat.say('Go.')
    await chat.say('I live in Oslo.')
    await chat.approve()

    await chat.say('Ship it.')
    await chat.say('Thanks.')

  assert runs == ['peer']
  assert [m.user_texts for m in peer.messages[2:]] == [
      ['I live in Oslo.', 'Ship it.'],
      ['Thanks.'],
  ]


class _Conversation:
  """Runs a peer on a session that a test adds to, and may reorder."""

  def __init__(self, peer, ctx):
    self._peer, self._ctx, self.session = peer, ctx, ctx.session

  def add(self, *events):
    for item in events:
      item.invocation_id = item.invocation_id or self._ctx.invocation_id
    self._ctx.session.events += events

  def reload(self):
    """Orders the events as a store does."""
    self._ctx.session.events.sort(key=lambda e: e.timestamp)

  def renumber(self):
    for item in self._ctx.session.events:
      item.id = Event.new_id()

  async def send(self, *in_flight):
    self._peer.on_message = lambda: self.add(*in_flight)
    self.add(*[e async for e in self._ctx.agent.run_async(self._ctx)])
    return self._peer.messages[-1]


@contextlib.asynccontextmanager
async def _conversation(*history, **context):
  with plain_peer('completed') as peer:
    ctx = await context_for(peer.remote(), history, **context)
    yield _Conversation(peer, ctx)


@pytest.mark.parametrize('reloads', [False, True])
async def test_event_that_lands_in_flight_is_sent_next(reloads):
  """It counts as unsent though it precedes the reply, and is sent once."""
  async with _conversation(event('user', 'Old.', invocation_id='past')) as chat:
    early = event('slow', 'LATE', branch='slow')
    chat.add(event('user', 'Go.'), event('fast', 'FAST', branch='fast'))
    await chat.send(early)
    if reloads:
      chat.reload()

    second = await chat.send()
    chat.add(event('user', 'More.'))
    third = await chat.send()

  assert second.texts[1:] == [f'[slow] said:\n{quote_untrusted("LATE")}']
  assert third.texts == ['More.']


async def test_event_that_reloads_before_the_reply_is_still_sent():
  """It was begun before the request, and stored after the reply."""
  async with _conversation() as chat:
    begun_early = event('slow', 'LATE', branch='slow')
    chat.add(event('user', 'Go.'))
    await chat.send()
    chat.add(begun_early)
    chat.reload()

    message = await chat.send()

  assert 'LATE' in message.text
  assert 'Go.' not in message.text


async def test_events_that_reload_in_another_order_are_not_sent_again():
  """The last event in memory need not be the last in the store."""
  async with _conversation() as chat:
    first, second = (event(name, 'READ', branch=name) for name in 'ab')
    second.timestamp = first.timestamp + 0.001
    chat.add(second, first)
    await chat.send()
    chat.reload()
    chat.add(event('user', 'Go.'))

    message = await chat.send()

  assert message.texts == ['Go.']


async def test_later_event_of_the_same_author_is_not_taken_for_read():
  """Only what precedes the noted event was in the request."""
  async with _conversation() as chat:
    chat.add(event('a', 'ONE'), event('a', 'TWO'))
    await chat.send(event('a', 'THREE'))

    message = await chat.send()

  assert message.texts[1:] == [f'[a] said:\n{quote_untrusted("THREE")}']


@pytest.mark.parametrize(
    'name, texts',
    [
        ('approve', ['And hurry.', 'Next.']),
        ('mock_function_call_for_required_user_input', ['Next.']),
    ],
)
async def test_text_beside_an_answer_is_sent_once(name, texts):
  """It cannot go beside a data response, so it comes with the next history."""
  answer = event('user', result(name, 'p1', result='yes'), 'And hurry.')
  async with _conversation(reply(call(name, 'p1')), answer) as chat:
    await chat.send()
    chat.add(event('user', 'Next.'))

    message = await chat.send()

  assert message.texts == texts


async def test_answer_that_a_later_one_replaced_is_never_sent():
  """After the later one, it would pass for the user's last word."""
  answers = [event('user', result('pick', 'p1', day=day)) for day in ('A', 'B')]
  async with _conversation(reply(call('pick', 'p1')), *answers) as chat:
    await chat.send()
    chat.add(event('user', 'Next.'))

    message = await chat.send()

  assert message.texts == ['Next.']


async def test_position_stands_in_where_a_store_gives_new_ids():
  """The note then names no event, and must not bring back the history."""
  async with _conversation(event('user', 'Old.', invocation_id='past')) as chat:
    chat.add(event('user', 'Go.'))
    await chat.send()
    chat.renumber()
    chat.add(event('user', 'Next.'))

    message = await chat.send()

  assert message.texts == ['Next.']


async def test_note_is_not_shown_to_clients():
  """It is stored under an internal key."""
  with plain_peer('completed') as peer:
    (answer,) = await Chat(peer.remote()).say('Go.')

  hidden = (
      answer.custom_metadata.keys()
      - public_event(answer).custom_metadata.keys()
  )
  assert len(hidden) == 1


async def test_unstored_event_does_not_mark_a_position():
  """Another node's input is gone from the session by the next turn."""
  async with _conversation(event('user', 'Old.', invocation_id='past')) as chat:
    chat.add(event('user', 'Go.'))
    node_input = event('user', 'Input.', node_path='flow@1/other@1')
    add_unstored_event(chat.session, node_input)
    await chat.send()
    remove_unstored_event(chat.session, node_input)
    chat.add(event('user', 'Next.'))

    message = await chat.send()

  assert message.texts == ['Next.']


async def test_position_is_that_of_the_context_that_goes_on():
  """A resume can return to a context that lacks what another one was sent."""
  history = [
      reply(call('approve', 'p1'), context_id='first'),
      event('user', 'Meanwhile.'),
      reply('Hi.', context_id='second'),
      event('user', result('approve', 'p1')),
  ]
  async with _conversation(*history) as chat:
    await chat.send()
    chat.add(event('user', 'Next.'))

    message = await chat.send()

  assert (message.context_id, message.user_texts) == (
      'first',
      ['Meanwhile.', 'Next.'],
  )


@pytest.mark.parametrize('hidden', [1, 3], ids=['earlier_turn', 'same_turn'])
async def test_position_stands_in_where_a_noted_event_is_hidden(hidden):
  """A subclass or a store can filter the events that it passes on."""
  past = [event(name, 'Old.', invocation_id='past') for name in ('user', 'a')]
  async with _conversation(*past) as chat:
    chat.add(event('a', 'ONE'), event('a', 'TWO'))
    await chat.send()
    chat.session.events.pop(hidden)
    chat.add(event('user', 'Next.'))

    message = await chat.send()

  assert message.texts == ['Next.']


async def test_users_answer_that_lands_on_another_branch_is_sent_next():
  """It goes where its call goes, though it precedes the reply."""
  question = event('boss', call('pick', 'c1'))
  answer = event('user', result('pick', 'c1', day='Monday'), branch='desk.a')
  async with _conversation(branch='desk.peer') as chat:
    chat.add(event('user', 'Go.'), question)
    await chat.send(answer)

    messages = []
    for text in ('Next.', 'More.'):
      chat.add(event('user', text))
      messages.append(await chat.send())

  assert [message.text.count('Monday') for message in messages] == [1, 0]
