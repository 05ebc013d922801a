"""Each way back on the upgrading page undoes the change that it stands beside.

`builds/` compares the build with stock ADK at large, and flips the switches in
stored sessions. The test of `rerun_on_resume` is with the troubleshooting page.
"""

import asyncio
import os
import shutil
import subprocess

from google.adk.a2a.agent import A2aRemoteAgentConfig
from google.adk.a2a.agent import RequestInterceptor
from google.adk.a2a.converters.event_converter import convert_event_to_a2a_events
from google.adk.a2a.converters.to_adk_event import convert_a2a_task_to_event
from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
from google.adk.a2a.executor.config import A2aAgentExecutorConfig
from google.adk.agents import ParallelAgent
from google.adk.agents import SequentialAgent
from google.adk.agents.run_config import RunConfig
from google.adk.agents.run_config import StreamingMode
from google.adk.events.event import Event
from google.adk.tools.agent_tool import AgentTool
from google.adk.workflow import node
from google.adk.workflow import Workflow
from manual import example
from manual import Host
from other_builds import running_on
import pytest
from series_base import apply_patch
from series_base import Base
from series_base import ROOT

from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import approval_agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import plain_peer
from tests.unittests.a2a.agent.peer_testing_utils import read_by
from tests.unittests.a2a.agent.peer_testing_utils import transfer
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import data
from tests.unittests.a2a.agent.reply_testing_utils import node_output
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import results_of
from tests.unittests.a2a.agent.reply_testing_utils import scripted
from tests.unittests.a2a.agent.reply_testing_utils import status
from tests.unittests.a2a.agent.reply_testing_utils import texts_of

PAGE = 'docs/upgrading.md'
_DONE = status('completed')


@pytest.fixture(scope='module')
def host():
  with Host().serving() as host:
    yield host


@pytest.fixture
def turn_off(monkeypatch):
  """Runs the page's line for a switch in a shell, and takes over its setting."""

  def run(switch):
    lines = example(PAGE, 'sh', 'export').splitlines()
    (line,) = [line for line in lines if line.endswith(f'# {switch} off')]
    output = subprocess.check_output(
        ['sh', '-c', f'{line}\nenv'], env={'PATH': os.defpath}, text=True
    )
    (setting,) = [s for s in output.splitlines() if s.startswith('ADK_')]
    monkeypatch.setenv(*setting.split('='))

  return run


def _flow(*nodes):
  return Workflow(name='flow', edges=[('START', *nodes)])


def _boss_of(remote):
  return agent(
      'boss', call('peer', request='Go.'), 'Over.', sub_agents=[remote]
  )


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


async def _side_question_loses_the_approval(host):
  runs = []
  await host.serve(approval_agent('peer', runs))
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


async def _pause_is_shown_twice(host):
  await host.serve(approval_agent('peer', []))
  events = await Chat(host.remote(streaming=True)).say('Go.')
  return sum(bool(e.long_running_tool_ids) for e in events) == 2


async def _nested_task_ends_the_delegation(host, **fields):
  worker = agent('worker', call('finish_task', result='42'), mode='task')
  turns = call('worker', request='Go.'), 'It is 42.'
  await host.serve(agent('peer', *turns, sub_agents=[worker]))
  boss = _boss_of(host.remote(mode='task', streaming=True, **fields))
  await Chat(boss).say('Go.')
  return "'response': {'result'" in read_by(boss)


@pytest.mark.parametrize(
    'switch, is_as_on_stock',
    [
        ('History', _other_branch_is_sent),
        ('History', _rewound_turn_is_remembered),
        ('History', _context_outlives_a_branch),
        ('History', _node_input_stays_local),
        ('History', _side_question_loses_the_approval),
        ('History', _sign_in_sends_nothing),
        ('Replies', _pause_is_shown_twice),
        ('Replies', _nested_task_ends_the_delegation),
    ],
)
async def test_switch_undoes_the_change(host, turn_off, switch, is_as_on_stock):
  """The conversation goes as on stock only once the switch is off."""
  assert not await is_as_on_stock(host)

  turn_off(switch)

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
        (_nested_task_ends_the_delegation, {'finish_on_answer': True}),
    ],
)
async def test_setting_is_a_narrower_way_back(host, is_as_on_stock, fields):
  """The setting undoes one change while both switches stay on."""
  assert await is_as_on_stock(host, **fields)


async def _texts(remote, **options):
  return texts_of(await Caller(remote).say(**options))


async def _error_count(remote):
  return sum(bool(e.error_message) for e in await Caller(remote).say())


async def _tool_result(remote):
  turns = call('peer', request='Go.'), 'Over.'
  boss = scripted('boss', *turns, tools=[AgentTool(remote)])
  await Caller(boss).say()
  return results_of(boss)[0]


_CHUNKS = [chunk('It '), chunk('is.', append=True, last=True), _DONE]
_REMARK = [chunk('Notes', last=True), status('completed', 'Bye.')]


@pytest.mark.parametrize(
    'updates, read, by_default, as_on_stock',
    [
        (_CHUNKS, _texts, ['It is.'], ['It ', 'is.']),
        (_REMARK, _texts, ['Bye.', 'Notes'], ['Notes', 'Bye.']),
        ([status('working', 'Sunny.'), _DONE], _texts, ['Sunny.'], []),
        (
            [chunk('Half', last=True), status('failed', 'Oops')],
            _texts,
            ['Oops'],
            ['Half', 'Oops'],
        ),
        ([status('rejected', 'No.')], _error_count, 1, 0),
        ([status('completed', '')], _error_count, 1, 0),
        ([status('auth-required', 'A link')], _texts, ['A link'], []),
        (
            [chunk(data({'a': 'b'}), last=True), _DONE],
            _tool_result,
            {'a': 'b'},
            {'result': ''},
        ),
    ],
)
async def test_replies_off_reads_a_reply_as_stock_does(
    turn_off, updates, read, by_default, as_on_stock
):
  """The same agent reads the same reply differently once Replies is off."""
  async with replying(True, updates) as remote:
    assert await read(remote) == by_default

    turn_off('Replies')

    assert await read(remote) == as_on_stock


async def test_streaming_mode_shows_chunks_at_once():
  """The chunks come as partial events, before the whole answer."""
  config = RunConfig(streaming_mode=StreamingMode.SSE)
  async with replying(True, _CHUNKS) as remote:
    assert await _texts(remote, run_config=config) == ['It ', 'is.', 'It is.']


async def test_streamed_output_takes_both_switches_to_undo(turn_off):
  """A node outputs its streamed answer as long as either switch is on."""
  async with replying(True, [chunk('Sunny.', last=True), _DONE]) as remote:
    turn_off('Replies')
    assert await node_output(remote) == 'Sunny.'

    turn_off('History')
    assert await node_output(remote) is None


@pytest.mark.parametrize('way_back', [None, 'converter', 'switch'])
async def test_unary_task_stays_whole_for_an_interceptor(turn_off, way_back):
  """By default the interceptor gets the artifact and the status as updates."""
  updates = []

  async def watch(ctx, response, event):
    updates.append(response[1])
    return event

  config = A2aRemoteAgentConfig(
      request_interceptors=[RequestInterceptor(after_request=watch)]
  )
  if way_back == 'converter':
    config.a2a_task_converter = lambda *args: convert_a2a_task_to_event(*args)
  elif way_back:
    turn_off('Replies')
  async with replying(False, _REMARK, config=config) as remote:
    await Caller(remote).say()

  is_whole = [update is None for update in updates]
  assert is_whole == ([True] if way_back else [False, False])


@pytest.mark.parametrize('fields', [{}, {'use_legacy': False}])
async def test_use_legacy_decides_what_the_server_runs(host, switch, fields):
  """The new executor skips the server's hooks, and shares its tool results."""
  hooks = set()

  class Executor(A2aAgentExecutor):

    async def _prepare_session(self, *args):
      hooks.add('_prepare_session')
      return await super()._prepare_session(*args)

  def convert(*args):
    hooks.add('event_converter')
    return convert_event_to_a2a_events(*args)

  def look_up():
    return 'TOOL_DATA'

  switch(history=False, replies=False)
  served = agent('peer', call('look_up'), 'Done.', tools=[look_up])
  config = A2aAgentExecutorConfig(event_converter=convert)
  await host.serve(served, Executor, config=config)
  steps = [host.remote(streaming=True, **fields), agent('next', 'Read.')]

  await Chat(SequentialAgent(name='desk', sub_agents=steps)).say('Go.')

  assert hooks == (set() if fields else {'_prepare_session', 'event_converter'})
  assert ('TOOL_DATA' in read_by(steps[1])) == bool(fields)


async def _stock_habits():
  """Says of each fix that has no switch whether stock's behaviour is there."""
  states = 'input-required', 'completed'
  with plain_peer(*states) as asking, plain_peer('auth-required') as locked:
    chat = Chat(_boss_of(asking.remote(mode='task')))
    await chat.say('Go.')
    await chat.say('Paris.')

    task = agent('task', call('finish_task', result='42'), mode='task')
    turns = call('task', request='Go.'), transfer('peer'), 'Over.'
    boss = agent('boss', *turns, sub_agents=[task, locked.remote()])
    chat = Chat(boss)
    await chat.say('Go.')
    await chat.say(chat.answer_to(token='TOKEN'))
    await chat.say('And now?')

  root_task = agent('task', 'Which currency?', mode='task')
  chat = Chat(root_task)
  await chat.say('REQUEST')
  await chat.say('EUR')
  return {
      'result is not quoted': 'Tool task returned:' in locked.messages[0].text,
      'typed answer is not sent': len(asking.messages) == 1,
      'request is forgotten': 'REQUEST' not in read_by(root_task),
      'model reads the token': 'TOKEN' in read_by(boss),
  }


def _run_stock_habits():
  return asyncio.run(_stock_habits())


def test_deleting_patches_undoes_the_fixes_without_a_switch(switch, tmp_path):
  """The remaining patches apply, and all four fixes are gone."""
  switch(history=False, replies=False)
  shutil.copytree(ROOT / 'patches', tmp_path / 'patches')
  removal = example(PAGE, 'sh', 'rm patches')
  subprocess.run(removal, shell=True, cwd=tmp_path, check=True)
  tree = Base.pinned().unpack(tmp_path)
  for patch in sorted(tmp_path.glob('patches/*.patch')):
    apply_patch(tree, patch)

  with running_on(tree) as on_fewer:
    fewer = on_fewer(_run_stock_habits)

  assert fewer == dict.fromkeys(fewer, True)
  assert _run_stock_habits() == dict.fromkeys(fewer, False)
