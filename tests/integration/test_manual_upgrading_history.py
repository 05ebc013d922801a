"""Each change of History on the upgrading page has a way back that works.

`builds/` compares the build with stock ADK at large, and flips the switches in
stored sessions.
"""

import asyncio

from google.adk.a2a.agent import A2aRemoteAgentConfig
from google.adk.agents import ParallelAgent
from google.adk.agents import SequentialAgent
from google.adk.events.event import Event
from google.adk.workflow import node
from google.adk.workflow import Workflow
from manual import host  # noqa: F401
from manual import turn_off
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import approval_agent
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import event
from tests.unittests.a2a.agent.peer_testing_utils import plain_peer
from tests.unittests.a2a.agent.peer_testing_utils import read_by
from tests.unittests.a2a.agent.peer_testing_utils import sent_for


def _flow(*nodes):
  return Workflow(name='flow', edges=[('START', *nodes)])


# Each of these runs a conversation, and says whether it went as on stock ADK.


async def _other_branch_is_sent(host, **fields):
  await host.serve(agent('peer', 'Noted.'))
  stages = [
      ParallelAgent(name='first', sub_agents=[agent('local', 'Mine.')]),
      ParallelAgent(name='second', sub_agents=[host.remote(**fields)]),
  ]
  await Chat(SequentialAgent(name='desk', sub_agents=stages)).say('Go.')
  return 'Mine.' in host.messages[0].text


async def _rewound_turn_is_remembered(host):
  await host.serve(served := agent('peer', 'Noted.'))
  chat = Chat(host.remote())
  await chat.say('One.')
  await chat.rewind_before(await chat.say('A mistake.'))
  await chat.say('Two.')
  return 'A mistake.' in read_by(served)


async def _context_outlives_a_branch(host, **fields):
  await host.serve(served := agent('peer', 'REMEMBERED', 'Again.'))
  remote = host.remote(**fields)

  @node(rerun_on_resume=True)
  async def twice(ctx):
    for text in ('One.', 'Two.'):
      yield Event(message=text)
      await ctx.run_node(remote, text, use_sub_branch=True)

  await Chat(_flow(twice)).say('Go.')
  assert len(host.messages) == 2
  return 'REMEMBERED' in read_by(served)


async def _node_input_stays_local(host):
  def secret():
    return 'PRIVATE'

  await host.serve(agent('peer', 'Noted.'))
  await Chat(_flow(secret, host.remote())).say('Go.')
  return 'PRIVATE' not in host.messages[0].text


async def _other_delegation_is_sent(host):
  history = [
      event('task', 'PRIVATE', isolation_scope='c0'),
      event('user', 'Go.'),
  ]
  return 'PRIVATE' in (await sent_for(history)).text


async def _each_quote_has_a_preamble(host):
  history = [event('user', 'Go.'), event('a', 'One.'), event('b', 'Two.')]
  texts = (await sent_for(history)).texts
  return len(set(texts)) < len(texts)


async def _words_during_a_request_are_lost(host):
  await host.serve(agent('peer', 'Noted.'))
  chat = Chat(host.remote(streaming=False))
  loop, sessions = asyncio.get_running_loop(), chat.runner.session_service

  async def interject():
    session = await sessions.get_session(
        app_name='app', user_id='u', session_id='s'
    )
    await sessions.append_event(session, event('clerk', 'MEANWHILE'))

  host.on_message = lambda: asyncio.run_coroutine_threadsafe(
      interject(), loop
  ).result()
  await chat.say('One.')
  host.on_message = lambda: None
  await chat.say('Two.')
  return 'MEANWHILE' not in host.messages[1].text


async def _side_question_loses_the_approval(host):
  runs = []
  await host.serve(approval_agent('peer', runs), use_legacy=True)
  chat = Chat(host.remote())
  await chat.say('Go.')
  await chat.say('How long does it take?')
  await chat.approve()
  return not runs


async def _sign_in_sends_nothing(host):
  with plain_peer('auth-required', 'completed') as peer:
    chat = Chat(peer.remote())
    await chat.say('Go.')
    await chat.say(chat.answer_to(token='PRIVATE'))
  return len(peer.messages) == 1


@pytest.mark.parametrize(
    'is_as_on_stock',
    [
        _other_branch_is_sent,
        _other_delegation_is_sent,
        _rewound_turn_is_remembered,
        _context_outlives_a_branch,
        _each_quote_has_a_preamble,
        _node_input_stays_local,
        _words_during_a_request_are_lost,
        _side_question_loses_the_approval,
        _sign_in_sends_nothing,
    ],
)
async def test_switch_undoes_the_change(host, monkeypatch, is_as_on_stock):
  """The conversation goes as on stock only once History is off."""
  assert not await is_as_on_stock(host)

  turn_off(monkeypatch, 'History')

  assert await is_as_on_stock(host)


@pytest.mark.parametrize(
    'is_as_on_stock, fields',
    [
        (
            _other_branch_is_sent,
            {'include_sibling_final_responses': 'any_branch'},
        ),
        (
            _context_outlives_a_branch,
            {
                'config': A2aRemoteAgentConfig(
                    forward_session_id_as_context_id=True
                )
            },
        ),
    ],
)
async def test_setting_is_a_narrower_way_back(host, is_as_on_stock, fields):
  """The setting undoes one change while both switches stay on."""
  assert await is_as_on_stock(host, **fields)
