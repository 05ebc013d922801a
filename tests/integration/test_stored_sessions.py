"""A session stored by stock ADK, a release or this build goes on with another."""

import asyncio
import contextlib
import operator
import re
import sqlite3
import threading

from a2a.client.client_factory import ClientFactory
from a2a.server.tasks import DatabaseTaskStore
from google.adk.a2a import _compat
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import ParallelAgent
from google.adk.agents import SequentialAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.apps.app import App
from google.adk.apps.app import EventsCompactionConfig
from google.adk.apps.llm_event_summarizer import LlmEventSummarizer
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import Runner
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.workflow import Workflow
from google.genai import types
import httpx
import pytest
from sqlalchemy import NullPool
from sqlalchemy.ext.asyncio import create_async_engine

from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import approval_agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import Peer
from tests.unittests.a2a.agent.peer_testing_utils import read_by
from tests.unittests.a2a.agent.reply_testing_utils import answer_to
from tests.unittests.a2a.agent.reply_testing_utils import pauses_of


def _remote(name, card_url, streaming, **fields):
  # The peer speaks plain HTTP, and certificates take long to load.
  client = httpx.AsyncClient(
      verify=False, timeout=60, headers=_compat.a2a_version_headers()
  )
  config = _compat.make_client_config(httpx_client=client, streaming=streaming)
  return RemoteA2aAgent(
      name, card_url, a2a_client_factory=ClientFactory(config), **fields
  )


async def _continue(path, root, reply_to):
  """Adds one turn to the stored session, and returns the chat."""
  sessions = SqliteSessionService(path)
  chat = Chat(root, sessions=sessions)
  stored = await sessions.get_session(
      app_name='app', user_id='u', session_id='s'
  )
  chat.events += stored.events if stored else []
  await chat.say(*reply_to(chat))
  return chat


def _stored_events(path):
  sessions = SqliteSessionService(path)
  session = asyncio.run(
      sessions.get_session(app_name='app', user_id='u', session_id='s')
  )
  return [event.model_dump(mode='json') for event in session.events]


def _delegate(path, card_url, streaming):
  remote = _remote('trades', card_url, streaming, mode='task')
  boss = agent('boss', call('trades', request='Count.'), sub_agents=[remote])
  asyncio.run(_continue(path, boss, lambda chat: ['Go.']))


def _approve(path, card_url, streaming):
  remote = _remote('trades', card_url, streaming, mode='task')
  boss = agent('boss', 'Done.', sub_agents=[remote])
  chat = asyncio.run(
      _continue(path, boss, lambda chat: [chat.answer_to(confirmed=True)])
  )
  return chat.errors, chat.last_text


def _ask_desk(path, answer, guide_fields):
  guide = agent('guide', 'Enjoy.', **guide_fields)
  desk = ParallelAgent(
      name='desk', sub_agents=[agent('bookings', answer), guide]
  )
  asyncio.run(_continue(path, desk, lambda chat: ['Where am I?']))
  return str(guide.model.requests[-1])


def _chat_with_peer(path, card_url, streaming, *parts):
  """Sends the parts to a peer. With none, approves the call that it waits on."""

  def message(chat):
    return parts or [chat.answer_to(confirmed=True)]

  root = _remote('peer', card_url, streaming)
  return asyncio.run(_continue(path, root, message)).errors


def _marks(text):
  return set(re.findall(r'(?:CODE|SAID)_\d', text))


class _Summarizer(BaseLlm):
  """Summarizes by listing the marked words in its prompt."""

  model: str = 'scripted'

  async def generate_content_async(self, llm_request, stream=False):
    marks = sorted(_marks(llm_request.contents[0].parts[0].text))
    parts = [types.Part(text=f'Summary: {marks}')]
    yield LlmResponse(content=types.Content(parts=parts))


def _compacted_turn(path, turn, rolling):
  """Adds a turn in which bookings looks up a code, and compacts after it.

  Returns the marked words that bookings and guide read as the turn began.
  """

  def lookup():
    return f'CODE_{turn}'

  answer = f'SAID_{turn}' + ' and so on' * 1000
  bookings = agent('bookings', call('lookup'), answer, tools=[lookup])
  guide = agent('guide', 'Enjoy.')
  trigger = {'compaction_interval': 1, 'overlap_size': 0}
  if rolling:
    trigger = {'token_threshold': 1000, 'event_retention_size': 0}
  app = App(
      name='app',
      root_agent=SequentialAgent(
          name='root',
          sub_agents=[
              ParallelAgent(name='first', sub_agents=[guide]),
              ParallelAgent(name='second', sub_agents=[bookings]),
          ],
      ),
      events_compaction_config=EventsCompactionConfig(
          summarizer=LlmEventSummarizer(_Summarizer()), **trigger
      ),
  )
  runner = Runner(app=app, session_service=SqliteSessionService(path))
  asyncio.run(runner.run_debug('Go.', user_id='u', session_id='s', quiet=True))
  return [_marks(str(a.model.requests[0])) for a in (bookings, guide)]


@pytest.fixture(params=[True, False], ids=['streamed', 'unary'])
def streaming(request):
  return request.param


@pytest.fixture(
    params=['on_stock', 'on_first_release', 'on_second_release', 'on_release']
)
def other(request):
  return request.getfixturevalue(request.param)


@pytest.fixture(params=[1, -1], ids=['theirs_first', 'ours_first'])
def builds(request, other):
  return [other, operator.call][:: request.param]


def test_paused_task_resumes_on_the_other_build(
    other, builds, streaming, tmp_path
):
  """The tool runs once, and both builds load the same events afterwards."""
  path, runs = str(tmp_path / 'sessions.db'), []
  first, second = builds
  with adk_peer(approval_agent('trades', runs, mode='task')) as peer:
    first(_delegate, path, peer.card_url, streaming)

    outcome = second(_approve, path, peer.card_url, streaming)

  assert (outcome, runs) == (([], 'Done.'), ['trades'])
  assert other(_stored_events, path) == _stored_events(path)


def test_peer_gets_each_turn_once_as_the_builds_alternate(
    builds, streaming, tmp_path
):
  """Each build finds the peer's context, and what the other has sent to it."""
  path = str(tmp_path / 'sessions.db')
  turns = ['One.', 'Two.', 'Three.', 'Four.']
  with adk_peer(agent('peer', 'Noted.')) as peer:
    errors = [
        build(_chat_with_peer, path, peer.card_url, streaming, text)
        for build, text in zip(builds * 2, turns)
    ]

  assert errors == [[]] * 4
  assert [m.texts for m in peer.messages] == [[text] for text in turns]
  assert len({m.context_id for m in peer.messages[1:]} - {None}) == 1


def test_pause_about_a_file_resumes_on_the_other_build(
    builds, streaming, tmp_path
):
  """The file is sent once, whichever events keep a copy of its bytes."""
  path, runs = str(tmp_path / 'sessions.db'), []
  photo = types.Part.from_bytes(data=b'a photo', mime_type='image/png')
  served = approval_agent('peer', runs)
  turns = [['Count these.', photo], [], ['Thanks.']]
  with adk_peer(served) as peer:
    errors = [
        build(_chat_with_peer, path, peer.card_url, streaming, *parts)
        for build, parts in zip(builds * 2, turns)
    ]

  assert (errors, runs) == ([[]] * 3, ['peer'])
  assert peer.messages[-1].texts == ['Thanks.']
  assert read_by(served).count('a photo') == 1


def test_answers_stored_by_stock_are_shared_but_never_stored_twice(
    on_stock, tmp_path
):
  """Sharing an answer changes a request, and leaves no trace for stock to read."""
  path = str(tmp_path / 'sessions.db')
  on_stock(_ask_desk, path, 'Kyoto.', {})

  shared = _ask_desk(path, 'Osaka.', {'include_sibling_final_responses': True})
  back_on_stock = on_stock(_ask_desk, path, 'Nara.', {})

  assert 'Kyoto.' in shared and 'Kyoto.' not in back_on_stock
  assert str(_stored_events(path)).count('Kyoto.') == 1


@pytest.mark.parametrize('rolling', [False, True], ids=['interval', 'tokens'])
def test_branch_summaries_survive_a_compaction_on_the_other_build(
    other, rolling, tmp_path
):
  """It reads only our shared summary, and we read its summary of everything."""
  path = str(tmp_path / 'sessions.db')
  _compacted_turn(path, 1, rolling)

  there = other(_compacted_turn, path, 2, rolling)
  bookings, guide = _compacted_turn(path, 3, rolling)

  assert there == [{'SAID_1'}, {'SAID_1'}]
  assert guide == {'SAID_1', 'SAID_2', 'CODE_2'}
  assert bookings == guide | {'CODE_1'}
  assert other(_stored_events, path) == _stored_events(path)


async def _approve_one_at_a_time(path, card_url):
  """Approves two calls of one pause, and then asks for a third."""
  root = _remote('peer', card_url, True)
  chat = await _continue(path, root, lambda chat: ['Count twice.'])
  for pause in pauses_of(chat.events):
    await chat.say(answer_to(pause, confirmed=True))
  await chat.say('Once more.')


@pytest.mark.parametrize('as_stock', [False, True], ids=['keyed', 'no_key'])
def test_pause_after_delivery_notes_resumes_there(other, as_stock, tmp_path):
  """Without keys, the second approval has left an event with only its note."""
  path, runs = str(tmp_path / 'sessions.db'), []
  served = approval_agent('peer', runs)
  query = call('query')
  twice = [query, call('query')]
  served.model.replies = [twice, 'One.', 'Two.', query, 'Three.']
  with adk_peer(served, as_stock=as_stock) as peer:
    asyncio.run(_approve_one_at_a_time(path, peer.card_url))
    keys = [list(e['custom_metadata'] or ()) for e in _stored_events(path)]

    errors = other(_chat_with_peer, path, peer.card_url, True)

  note = '__adk_internal_a2a_delivery'
  assert note in sum(keys, []) and ([note] in keys) == as_stock
  assert (errors, len(runs)) == ([], 3)
  assert other(_stored_events, path) == _stored_events(path)


def test_workflows_output_and_interrupted_request_open_there(other, tmp_path):
  """An event has only the request, and the next turn is answered."""
  path = str(tmp_path / 'sessions.db')
  has_arrived, may_go_on = threading.Event(), threading.Event()

  def total():
    return {'total': 3}

  def hold():
    has_arrived.set()
    may_go_on.wait(60)

  async def interrupt(root):
    turn = asyncio.create_task(_continue(path, root, lambda chat: ['Two.']))
    assert await asyncio.to_thread(has_arrived.wait, 60)
    turn.cancel()
    await asyncio.wait([turn])
    may_go_on.set()

  flow = Workflow(name='peer', edges=[('START', agent('a', 'Hi.'), total)])
  with adk_peer(flow) as peer:
    _chat_with_peer(path, peer.card_url, False, 'One.')
    peer.on_message = hold
    asyncio.run(interrupt(_remote('peer', peer.card_url, False)))
    *earlier, last, aborted = _stored_events(path)

    errors = other(_chat_with_peer, path, peer.card_url, False, 'Three.')

  assert any('a2a:output' in (e['custom_metadata'] or ()) for e in earlier)
  assert 'a2a:request' in last['custom_metadata'] and not last['content']
  assert errors == [aborted['error_message']]
  assert peer.messages[-1].texts[-1] == 'Three.'
  assert other(_stored_events, path) == _stored_events(path)


def _serve_a_turn(path, first_turn):
  """Serves a turn from the session store at `path`, as one build.

  The first turn asks for an approval, and the next gives it. Returns the errors,
  the runs of the tool, and all that the server has stored.
  """
  runs, sessions = [], SqliteSessionService(path)
  served = approval_agent('peer', runs)
  if not first_turn:
    del served.model.replies[0]
  runner = Runner(app_name='peer', agent=served, session_service=sessions)
  engine = create_async_engine(
      f'sqlite+aiosqlite:///{path}.tasks', poolclass=NullPool
  )
  options = {'runner': runner, 'task_store': DatabaseTaskStore(engine)}
  peer = Peer(
      lambda port: to_a2a(served, host='127.0.0.1', port=port, **options)
  )
  parts = ['Count.'] if first_turn else []
  with peer.serving():
    errors = _chat_with_peer(f'{path}.caller', peer.card_url, True, *parts)
  with contextlib.closing(sqlite3.connect(path)) as store:
    stored = str(store.execute('SELECT event_data FROM events').fetchall())
  return errors, runs, stored


def test_servers_pause_resumes_on_the_other_build(builds, tmp_path):
  """Both ends change build while the approval waits."""
  path = str(tmp_path / 'server.db')
  first, second = builds
  first(_serve_a_turn, path, True)

  errors, runs, stored = second(_serve_a_turn, path, False)

  assert (errors, runs) == ([], ['peer'])
  assert 'a2a_delivery_start' in stored and 'a2a_delivery_end' in stored
