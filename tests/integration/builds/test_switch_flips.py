"""A switch can be flipped between two turns of a stored session."""

import asyncio
import itertools

from google.adk.agents import ParallelAgent
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.workflow import Workflow
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import approval_agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import plain_peer
from tests.unittests.a2a.agent.peer_testing_utils import read_by
from tests.unittests.a2a.agent.peer_testing_utils import transfer

pytestmark = pytest.mark.filterwarnings(r'ignore:\w+Agent is deprecated')

_SETTINGS = {
    'both': {'history': True, 'replies': True},
    'history': {'history': True, 'replies': False},
    'replies': {'history': False, 'replies': True},
    'neither': {'history': False, 'replies': False},
}

every_flip = pytest.mark.parametrize(
    'before, after', list(itertools.permutations(_SETTINGS, 2))
)
both_transports = pytest.mark.parametrize(
    'streaming', [True, False], ids=['streamed', 'unary']
)


@pytest.fixture
def only(switch):
  """Leaves on only the switches of the named setting."""
  return lambda setting: switch(**_SETTINGS[setting])


@pytest.fixture
def chat_with(tmp_path):
  """Returns a chat whose every turn loads its session from a SQLite file."""
  sessions = SqliteSessionService(str(tmp_path / 'sessions.db'))
  return lambda root, **options: Chat(root, sessions=sessions, **options)


@both_transports
async def test_peer_gets_each_turn_once_in_one_context(
    only, chat_with, streaming
):
  """No flip repeats a turn, loses one or leaves the peer's context."""
  # Each setting follows each other one, once.
  walk = [list(_SETTINGS)[int(digit)] for digit in '0102031213230']
  turns = [f'Turn {number}.' for number in range(len(walk))]
  with adk_peer(agent('peer', 'Noted.')) as peer:
    chat = chat_with(peer.remote(streaming=streaming))
    for setting, text in zip(walk, turns):
      only(setting)
      await chat.say(text)

  assert [message.texts for message in peer.messages] == [[t] for t in turns]
  (context_id,) = {message.context_id for message in peer.messages[1:]}
  assert context_id and not chat.errors


@every_flip
@pytest.mark.parametrize(
    'mode, streaming',
    [(None, False), ('task', True)],
    ids=['unary_transfer', 'streamed_task'],
)
async def test_approval_reaches_a_peer_that_paused_before_the_flip(
    only, chat_with, before, after, streaming, mode
):
  """The tool runs once, and a delegation closes with the peer's result."""
  runs = []
  first = call('peer', request='Count.') if mode else transfer('peer')
  with adk_peer(approval_agent('peer', runs, mode=mode)) as peer:
    remote = peer.remote(streaming=streaming, mode=mode)
    chat = chat_with(agent('boss', first, 'Over.', sub_agents=[remote]))
    only(before)
    await chat.say('Go.')
    only(after)
    await chat.approve()

  assert (runs, chat.errors) == (['peer'], [])
  assert chat.last_text == ('Over.' if mode else '3 rows')


@every_flip
async def test_text_continues_a_task_that_paused_before_the_flip(
    only, chat_with, before, after
):
  """The typed answer goes to the task that asked the question."""
  with plain_peer('input-required', 'completed') as peer:
    chat = chat_with(peer.remote())
    only(before)
    await chat.say('Go.')
    only(after)
    await chat.say('Paris.')

  answer = peer.messages[-1]
  assert (answer.texts, answer.task_id) == (['Paris.'], 'task-1')


@pytest.mark.parametrize('after, is_sent', [('both', False), ('replies', True)])
async def test_turning_history_off_sends_what_was_withheld(
    only, chat_with, after, is_sent
):
  """Another branch's answer from the turn before is sent with the next one."""
  has_replied = asyncio.Event()

  async def wait_for_the_peer(callback_context):
    await has_replied.wait()
    has_replied.clear()

  clerk = agent('clerk', 'Kyoto.', before_agent_callback=wait_for_the_peer)
  with plain_peer('completed') as peer:
    remote = peer.remote(
        after_agent_callback=lambda callback_context: has_replied.set()
    )
    chat = chat_with(ParallelAgent(name='desk', sub_agents=[remote, clerk]))
    only('both')
    await chat.say('One.')
    only(after)
    await chat.say('Two.')

  assert ['Kyoto.' in m.text for m in peer.messages] == [False, is_sent]


@pytest.mark.parametrize(
    'after, is_remembered', [('both', False), ('replies', True)]
)
async def test_turning_history_off_reuses_a_context_with_a_rewound_turn(
    only, chat_with, after, is_remembered
):
  """The peer's model then reads the turn that the user took back."""
  served = agent('peer', 'Noted.')
  with adk_peer(served) as peer:
    chat = chat_with(peer.remote())
    only('both')
    await chat.say('One.')
    await chat.rewind_before(await chat.say('A mistake.'))
    only(after)
    await chat.say('Two.')

  assert ('A mistake.' in read_by(served)) == is_remembered


@pytest.mark.parametrize(
    'after, is_closed', [('both', True), ('history', False)]
)
async def test_turning_replies_off_leaves_a_paused_workflows_delegation_open(
    only, chat_with, after, is_closed
):
  """The task's result came before the pause, and only Replies keeps it."""
  runs = []
  task = agent('count', call('finish_task', result='3 rows'), mode='task')
  flow = Workflow(
      name='peer', edges=[('START', task, approval_agent('check', runs))]
  )
  with adk_peer(flow) as peer:
    remote = peer.remote(streaming=True, mode='task')
    first = call('peer', request='Count.')
    chat = chat_with(agent('boss', first, 'Over.', sub_agents=[remote]))
    only('both')
    await chat.say('Go.')
    only(after)
    await chat.approve()

  assert runs == ['check']
  assert (chat.last_text == 'Over.') == is_closed


@pytest.mark.parametrize('before, calls', [('both', 1), ('replies', 2)])
async def test_turning_history_on_during_a_pause_calls_a_finished_peer_again(
    only, chat_with, before, calls
):
  """Only History records that a peer under a ParallelAgent has finished."""
  runs = []
  with plain_peer('completed') as peer:
    agents = [peer.remote(), approval_agent('clerk', runs)]
    desk = ParallelAgent(name='desk', sub_agents=agents)
    chat = chat_with(desk, resumable=True)
    only(before)
    await chat.say('Go.')
    only('both')
    await chat.approve()

  assert (runs, len(peer.messages)) == (['clerk'], calls)
