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

"""Tests for RemoteA2aAgent.include_sibling_final_responses."""

import asyncio
import logging
import re
import threading

from google.adk.agents import ParallelAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.events.event import Event
from google.adk.flows.llm_flows.context._fencing import quote_untrusted
from google.genai import types
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import context_for
from tests.unittests.a2a.agent.peer_testing_utils import event
from tests.unittests.a2a.agent.peer_testing_utils import every_setup
from tests.unittests.a2a.agent.peer_testing_utils import plain_peer
from tests.unittests.a2a.agent.peer_testing_utils import read_by
from tests.unittests.a2a.agent.peer_testing_utils import result
from tests.unittests.a2a.agent.peer_testing_utils import sent_for


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_SCOPED_HISTORY', '1')


_FIELD = 'include_sibling_final_responses'
_CONTEXT = {'branch': 'desk.peer'}


def _bookings(**fields):
  def look_up():
    return {'card': 'PRIVATE'}

  return agent(
      'bookings', call('look_up'), 'ONE', 'TWO', tools=[look_up], **fields
  )


@every_setup
async def test_answer_that_lands_during_a_request_arrives_once(setup):
  """It comes with the next request, without the tool data behind it."""
  has_arrived, has_answered = threading.Event(), threading.Event()

  async def wait_for_request(callback_context):
    await asyncio.to_thread(has_arrived.wait)
    has_arrived.clear()

  def wait_for_answer():
    has_arrived.set()
    has_answered.wait()
    has_answered.clear()

  bookings = _bookings(
      before_agent_callback=wait_for_request,
      after_agent_callback=lambda callback_context: has_answered.set(),
  )
  served = agent('peer', 'Enjoy.')
  with adk_peer(served) as peer:
    peer.on_message = wait_for_answer
    remote = setup.remote(peer, **{_FIELD: True})
    chat = setup.chat(ParallelAgent(name='desk', sub_agents=[bookings, remote]))

    for text in ('First.', 'Second.', 'Third.'):
      await chat.say(text)

  assert f'[bookings] said:\n{quote_untrusted("ONE")}' in peer.messages[1].texts
  read = read_by(served)
  assert [read.count(word) for word in ('ONE', 'TWO', 'PRIVATE')] == [1, 1, 0]


async def test_answer_is_sent_when_only_recent_events_are_loaded():
  """They can begin on an event of the turn before that has no content."""
  past = [
      event('user', 'Old.', invocation_id='past'),
      Event(author='desk', state={'turns': 1}, invocation_id='past'),
  ]
  answer = event(
      'bookings', 'Kyoto', branch='desk.bookings', invocation_id='now'
  )
  with plain_peer('completed') as peer:
    remote = peer.remote(**{_FIELD: True})
    ctx = await context_for(remote, past, **_CONTEXT)
    events, in_flight = ctx.session.events, [answer]
    peer.on_message = lambda: in_flight and events.append(in_flight.pop())

    for text in ('One.', 'Two.', 'Three.'):
      events.append(event('user', text, invocation_id='now'))
      events += [e async for e in remote.run_async(ctx)]
      del events[0]  # As `num_recent_events` does, when the session grows.

  assert [m.text.count('Kyoto') for m in peer.messages] == [0, 1, 0]


@pytest.mark.parametrize(
    'value, branch, is_sent',
    [
        (True, 'desk.bookings', True),
        (True, 'first.bookings', False),
        ('any_branch', 'first.bookings', True),
        ('any_branch', 'first.look_up@adk-1', False),
        (False, 'desk.bookings', False),
    ],
)
async def test_value_says_which_branches_are_shared(value, branch, is_sent):
  """Thoughts are never shared."""
  thought = types.Part(text='PRIVATE', thought=True)
  history = [
      event('bookings', thought, 'Kyoto', branch=branch),
      event('user', 'Go.'),
  ]

  message = await sent_for(history, context=_CONTEXT, **{_FIELD: value})

  assert ('Kyoto' in message.text) == is_sent
  assert 'PRIVATE' not in message.text


def test_unknown_value_is_refused():
  """The error names the valid ones."""
  with pytest.raises(ValueError, match="True, False or 'any_branch'"):
    RemoteA2aAgent('peer', 'never-read.json', **{_FIELD: 'all'})


@pytest.mark.parametrize(
    'fields, withheld, advice',
    [
        ({}, event('a', 'Kyoto', branch='desk.a'), [f'{_FIELD}=True']),
        ({}, event('a', 'Kyoto', branch='first.a'), [f"{_FIELD}='any_branch'"]),
        ({}, event('a', call('look_up'), branch='desk.a'), []),
        ({_FIELD: False}, event('a', 'Kyoto', branch='desk.a'), []),
    ],
)
async def test_answer_withheld_by_default_is_warned_of_once(
    fields, withheld, advice, caplog
):
  """The warning names the value that would send it."""
  with plain_peer() as peer:
    remote = peer.remote(**fields)
    for _ in range(2):
      ctx = await context_for(
          remote, [withheld, event('user', 'Go.')], **_CONTEXT
      )
      async for _ in remote.run_async(ctx):
        pass

  assert re.findall(r'Set (\S+) to send', caplog.text) == advice


@pytest.mark.parametrize(
    'value, withheld, rule',
    [
        (False, event('a', 'PRIVATE', branch='desk.a'), 'another branch'),
        (True, event('a', 'PRIVATE', branch='first.a'), 'not a sibling'),
        (True, event('a', 'PRIVATE', isolation_scope='c1'), 'another task'),
        (True, event('a', types.Part(text='PRIVATE', thought=True)), 'thought'),
        (
            True,
            event('a', call('adk_request_credential', key='PRIVATE')),
            'credential',
        ),
    ],
)
async def test_debug_log_says_what_was_withheld_and_why(
    value, withheld, rule, caplog
):
  """It names the author, the event and the rule, and never the content."""
  caplog.set_level(logging.DEBUG, 'google_adk')

  await sent_for(
      [withheld, event('user', 'Go.')], context=_CONTEXT, **{_FIELD: value}
  )

  (line,) = [text for text in caplog.messages if text.startswith('Withheld')]
  assert f"event {withheld.id} by 'a' ({rule}" in line
  assert 'PRIVATE' not in line


async def test_what_preceded_the_last_reply_is_not_reported_again(caplog):
  """Nor is an answer to the peer's question, filed on another branch, resent."""
  caplog.set_level(logging.DEBUG, 'google_adk')
  history = [
      event('a', 'PRIVATE', branch='first.a', invocation_id='now'),
      event('boss', call('pick', 'c1'), invocation_id='now'),
      event(
          'user',
          result('pick', 'c1', day='Monday'),
          branch='desk.a',
          invocation_id='now',
      ),
  ]
  with plain_peer('completed') as peer:
    remote = peer.remote(**{_FIELD: True})
    ctx = await context_for(remote, history, **_CONTEXT)
    for text in ('One.', 'Two.'):
      ctx.session.events.append(event('user', text, invocation_id='now'))
      ctx.session.events += [e async for e in remote.run_async(ctx)]

  assert caplog.text.count('Withheld') == 1
  assert ['Monday' in m.text for m in peer.messages] == [True, False]
