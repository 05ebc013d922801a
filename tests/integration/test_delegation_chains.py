"""Delegation chains over loopback, in every configuration of the caller."""

import contextlib
import operator

from google.adk.agents import ParallelAgent
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.workflow import JoinNode
from google.adk.workflow import Workflow
import pytest
from served_agents import client_of
from served_agents import ServedAgent
from served_agents import start_nesting_task_agent
from served_agents import stop

from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import approval_agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import plain_peer
from tests.unittests.a2a.agent.peer_testing_utils import read_by
from tests.unittests.a2a.agent.peer_testing_utils import transfer
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import status


@pytest.fixture(params=['memory', 'sqlite'])
def sessions(request, tmp_path):
  if request.param == 'sqlite':
    return SqliteSessionService(str(tmp_path / 'sessions.db'))
  return None


@pytest.fixture(params=[False, True], ids=['plain', 'resumable'])
def chat_with(request, sessions):
  return lambda root: Chat(root, resumable=request.param, sessions=sessions)


@pytest.fixture(params=[True, False], ids=['legacy', 'current'])
def options(request):
  return {'use_legacy': request.param}


@pytest.fixture(params=['patched_peer', 'stock_peer'])
def serve(request, on_stock):
  invoke = on_stock if request.param == 'stock_peer' else operator.call
  with contextlib.ExitStack() as stack:
    yield lambda name, **kwargs: stack.enter_context(
        contextlib.closing(ServedAgent(invoke, name, **kwargs))
    )


def _private_agent(name, answer, **fields):
  def look_up():
    return {'card': 'PRIVATE'}

  return agent(name, call('look_up'), answer, tools=[look_up], **fields)


@pytest.mark.parametrize('mode', ['task', None])
async def test_approved_peer_is_followed_by_the_next(
    chat_with, options, serve, mode
):
  """The tool runs once, and the second specialist gets its result as text."""
  trades, math = serve('trades', mode=mode, needs_approval=True), serve('math')
  first = call('trades', request='Count.') if mode else transfer('trades')
  remotes = [trades.remote(**options), math.remote(**options)]
  chat = chat_with(agent('boss', first, transfer('math'), sub_agents=remotes))

  await chat.say('Go.')
  assert trades.tool_runs == 0
  await chat.approve()
  assert trades.tool_runs == 1
  if not mode:
    await chat.say('Now add them up.')

  _, resume = trades.messages
  (message,) = math.messages
  assert trades.tool_runs == 1
  assert resume.task_id and len(resume.data) == 1 and resume.texts == []
  assert (message.data, message.task_id) == ([], None)
  assert message.context_id != resume.context_id
  assert '3 rows' in message.text and '3 rows' not in str(message.user_texts)
  assert 'confirmed' not in message.text
  assert (chat.errors, chat.last_text) == ([], 'math is done')


@pytest.mark.parametrize('needs_approval', [False, True])
async def test_two_delegations_in_one_response(
    chat_with, options, serve, needs_approval
):
  """Each peer gets its own request alone, also when the first one pauses."""
  first = serve('first', mode='task', needs_approval=needs_approval)
  second = serve('second', mode='task')
  both = [call('first', request='ALPHA'), call('second', request='BETA')]
  remotes = [first.remote(**options), second.remote(**options)]
  chat = chat_with(agent('boss', both, 'Both done.', sub_agents=remotes))

  await chat.say('Go.')
  if needs_approval:
    await chat.approve()

  (message,) = second.messages
  assert (
      'ALPHA' in first.messages[0].text and 'BETA' not in first.messages[0].text
  )
  assert 'BETA' in message.text and 'ALPHA' not in message.text
  assert (message.data, message.task_id) == ([], None)
  assert first.tool_runs == needs_approval
  assert (chat.errors, chat.last_text) == ([], 'Both done.')


async def test_workflow_resumes_the_node_that_paused(chat_with, options, serve):
  """The next node gets the output, and neither the approval nor the ids."""
  a, b = serve('a', needs_approval=True), serve('b')
  edges = [('START', a.remote(**options), b.remote(**options))]
  chat = chat_with(Workflow(name='flow', edges=edges))

  await chat.say('Go.')
  await chat.approve()

  (message,) = b.messages
  assert a.tool_runs == 1
  assert message.text.count('3 rows') == 1
  assert (message.data, message.task_id) == ([], None)
  assert message.context_id != a.messages[-1].context_id
  assert (chat.errors, chat.last_text) == ([], 'b is done')


async def test_one_message_approves_two_parallel_peers(chat_with, options):
  """Each peer is resumed with its own response."""
  runs = []
  with (
      adk_peer(approval_agent('a', runs)) as a,
      adk_peer(approval_agent('b', runs)) as b,
  ):
    remotes = (a.remote('a', **options), b.remote('b', **options))
    edges = [('START', remotes, JoinNode(name='join'))]
    chat = chat_with(Workflow(name='flow', edges=edges))
    await chat.say('Go.')

    await chat.say(*(chat.answer_to(name, confirmed=True) for name in 'ab'))

  assert sorted(runs) == ['a', 'b']
  assert [len(peer.messages[-1].data) for peer in (a, b)] == [1, 1]
  assert chat.errors == []


async def test_text_after_a_failed_resume_is_accepted(chat_with, options):
  """The peer gets text alone, with no verdict that its tool never got."""
  with adk_peer(approval_agent('peer', [])) as peer:
    remote = peer.remote(**options)
    chat = chat_with(agent('boss', transfer('peer'), sub_agents=[remote]))
    await chat.say('Go.')
    peer.is_down = True
    await chat.approve()
    peer.is_down = False

    events = await chat.say('Did that work?')

  message = peer.messages[-1]
  assert (message.data, message.user_texts) == ([], ['Did that work?'])
  assert 'confirmed' not in message.text
  assert [e.error_message for e in events if e.error_message] == []


async def test_peer_without_adk_gets_its_answer_as_text(chat_with, options):
  """The answer carries the paused task's ids, and the next peer gets neither."""
  with plain_peer('input-required', 'completed') as a, plain_peer() as b:
    edges = [('START', a.remote('a', **options), b.remote('b', **options))]
    chat = chat_with(Workflow(name='flow', edges=edges))
    await chat.say('Go.')

    await chat.say(chat.answer_to(result='Kyoto'))

  _, answer = a.messages
  (message,) = b.messages
  assert (answer.texts, answer.data) == (['Kyoto'], [])
  assert (answer.task_id, answer.context_id) == ('task-1', 'context-1')
  assert (message.data, message.task_id, message.context_id) == ([], None, None)
  assert 'Reply 2' in message.text


async def test_task_dialogue_stays_in_the_task(chat_with, options):
  """The next peer gets the result, but not the salary that led to it."""
  steps = ['What do you earn?', call('finish_task', result='Eligible')]
  loans = agent('loans', *steps, mode='task')
  with plain_peer() as peer:
    plan = [call('loans', request='Check.'), transfer('peer')]
    chat = chat_with(
        agent('boss', *plan, sub_agents=[loans, peer.remote(**options)])
    )
    await chat.say('Can I borrow?')

    await chat.say('I earn PRIVATE.')

  (message,) = peer.messages
  assert 'Eligible' in message.text
  assert 'PRIVATE' not in message.text and 'earn' not in message.text


async def test_remote_sibling_shares_its_answer_and_gets_none(
    chat_with, options
):
  """Tool data stays private in both directions, over two turns."""
  guide = agent('guide', 'Enjoy.', include_sibling_final_responses=True)
  with adk_peer(_private_agent('peer', 'Remote answer.')) as peer:
    siblings = [
        _private_agent('local', 'Local answer.'),
        peer.remote(**options),
        guide,
    ]
    chat = chat_with(ParallelAgent(name='desk', sub_agents=siblings))

    await chat.say('One.')
    await chat.say('Two.')

  request = str(guide.model.requests[-1])
  assert [m.texts for m in peer.messages] == [['One.'], ['Two.']]
  assert peer.messages[1].context_id
  assert 'Local answer.' in request and 'PRIVATE' not in request
  assert 'Remote answer.' in request


async def test_rewound_turn_leaves_the_peers_model(chat_with, options):
  """A new context gets the surviving history, and is kept from then on."""
  served = agent('peer', 'Noted.')
  with adk_peer(served) as peer:
    chat = chat_with(peer.remote(**options))
    await chat.say('One.')
    await chat.rewind_before(await chat.say('PRIVATE'))

    await chat.say('Two.')
    await chat.say('Three.')

  request = str(served.model.requests[-1])
  assert 'One.' in request and 'PRIVATE' not in request
  assert peer.messages[-1].texts == ['Three.']


async def test_node_after_a_nested_fan_in_gets_its_input_once(
    chat_with, options
):
  """The branches' answers arrive as the input, without their tool data."""
  branches = (_private_agent('left', 'ALPHA'), _private_agent('right', 'BETA'))
  inner = Workflow(
      name='inner', edges=[('START', branches, JoinNode(name='join'))]
  )
  with plain_peer() as peer:
    other, remote = agent('other', 'GAMMA'), peer.remote(**options)
    end = JoinNode(name='end')
    edges = [('START', inner, remote, end), ('START', other, end)]

    await chat_with(Workflow(name='flow', edges=edges)).say('Go.')

  (message,) = peer.messages
  counts = [
      message.text.count(word) for word in ('ALPHA', 'BETA', 'GAMMA', 'PRIVATE')
  ]
  assert counts == [1, 1, 0, 0]


@pytest.mark.parametrize('streaming', [True, False])
@pytest.mark.parametrize('new_executor', [False, True])
async def test_nested_task_of_a_stock_peer_is_not_its_result(
    on_stock, streaming, new_executor
):
  url = on_stock(start_nesting_task_agent, new_executor)
  try:
    remote = client_of(url, 'math', streaming=streaming, mode='task')
    boss = agent(
        'boss', call('math', request='Sum.'), 'Done.', sub_agents=[remote]
    )

    await Chat(boss).say('Go.')
  finally:
    on_stock(stop, url)

  assert 'OUTER' in read_by(boss) and 'INNER' not in read_by(boss)


@pytest.mark.parametrize('streaming', [True, False])
@pytest.mark.parametrize(
    'state', ['completed', 'failed', 'rejected', 'canceled']
)
async def test_sibling_reads_only_a_completed_tasks_answer(streaming, state):
  guide = agent('guide', 'Enjoy.', include_sibling_final_responses=True)
  updates = [chunk('Kyo'), chunk('to', append=True), status(state, 'Notice')]
  async with replying(streaming, updates) as remote:
    chat = Chat(ParallelAgent(name='desk', sub_agents=[remote, guide]))

    await chat.say('One.')
    await chat.say('Two.')

  is_answer = state == 'completed'
  assert ('Kyoto' in read_by(guide)) == (is_answer and streaming)
  assert [word in read_by(guide) for word in ('Kyo', 'Notice')] == [
      is_answer
  ] * 2
