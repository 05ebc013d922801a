"""A session stored by stock ADK or by the series goes on with the other."""

import asyncio
import operator

from google.adk.agents import ParallelAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.sessions.sqlite_session_service import SqliteSessionService
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import approval_agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat


async def _continue(path, root, reply_to):
  """Adds one turn to the stored session, and returns the chat."""
  sessions = SqliteSessionService(path)
  chat = Chat(root, sessions=sessions)
  stored = await sessions.get_session(
      app_name='app', user_id='u', session_id='s'
  )
  chat.events += stored.events if stored else []
  await chat.say(reply_to(chat))
  return chat


def _stored_events(path):
  sessions = SqliteSessionService(path)
  session = asyncio.run(
      sessions.get_session(app_name='app', user_id='u', session_id='s')
  )
  return [event.model_dump(mode='json') for event in session.events]


def _delegate(path, card_url):
  remote = RemoteA2aAgent('trades', card_url, mode='task')
  boss = agent('boss', call('trades', request='Count.'), sub_agents=[remote])
  asyncio.run(_continue(path, boss, lambda chat: 'Go.'))


def _approve(path, card_url):
  remote = RemoteA2aAgent('trades', card_url, mode='task')
  boss = agent('boss', 'Done.', sub_agents=[remote])
  chat = asyncio.run(
      _continue(path, boss, lambda chat: chat.answer_to(confirmed=True))
  )
  return chat.errors, chat.last_text


def _ask_desk(path, answer, guide_fields):
  guide = agent('guide', 'Enjoy.', **guide_fields)
  desk = ParallelAgent(
      name='desk', sub_agents=[agent('bookings', answer), guide]
  )
  asyncio.run(_continue(path, desk, lambda chat: 'Where am I?'))
  return str(guide.model.requests[-1])


@pytest.mark.parametrize('starts_on_stock', [True, False])
def test_paused_task_resumes_on_the_other_build(
    on_stock, tmp_path, starts_on_stock
):
  path, runs = str(tmp_path / 'sessions.db'), []
  builds = [on_stock, operator.call]
  first, second = builds if starts_on_stock else builds[::-1]
  with adk_peer(approval_agent('trades', runs, mode='task')) as peer:
    first(_delegate, path, peer.card_url)

    outcome = second(_approve, path, peer.card_url)

  assert (outcome, runs) == (([], 'Done.'), ['trades'])
  assert on_stock(_stored_events, path) == _stored_events(path)


def test_answers_stored_by_stock_are_shared_but_never_stored_twice(
    on_stock, tmp_path
):
  path = str(tmp_path / 'sessions.db')
  on_stock(_ask_desk, path, 'Kyoto.', {})

  shared = _ask_desk(path, 'Osaka.', {'include_sibling_final_responses': True})
  back_on_stock = on_stock(_ask_desk, path, 'Nara.', {})

  assert 'Kyoto.' in shared and 'Kyoto.' not in back_on_stock
  assert str(_stored_events(path)).count('Kyoto.') == 1
