"""Each way back that the manual names restores what stock gave.

The patches' own tests prove those of `rerun_on_resume` and of partial events.
"""

import asyncio
import shutil
import subprocess
from types import SimpleNamespace

from google.adk.a2a import _compat
from google.adk.a2a.agent import A2aRemoteAgentConfig
from google.adk.a2a.converters.to_adk_event import convert_a2a_task_to_event
from google.adk.agents import ParallelAgent
from google.adk.agents import SequentialAgent
from google.adk.events.event import Event
from google.adk.events.event_actions import EventActions
from google.adk.workflow import node
from google.adk.workflow import Workflow
from google.genai import types
from manual import example
from manual import run_example
from other_builds import running_on
import pytest
from series_base import apply_patch
from series_base import Base
from series_base import ROOT

from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import approval_agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import event
from tests.unittests.a2a.agent.peer_testing_utils import plain_peer
from tests.unittests.a2a.agent.peer_testing_utils import read_by
from tests.unittests.a2a.agent.peer_testing_utils import reply
from tests.unittests.a2a.agent.peer_testing_utils import result
from tests.unittests.a2a.agent.peer_testing_utils import sent_for
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import node_output
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import status

PAGE = 'docs/upgrading.md'


def _recipe(name):
  nowhere = SimpleNamespace(card_url='never-read.json')
  return run_example(example(PAGE, 'python', f'def {name}('), nowhere)


@pytest.fixture
def raw_history():
  return _recipe('raw_history')['raw_history']


async def test_any_branch_sends_an_earlier_stages_answer():
  with plain_peer() as peer:
    remote = peer.remote(include_sibling_final_responses='any_branch')
    stages = [
        ParallelAgent(name='first', sub_agents=[agent('local', 'Mine.')]),
        ParallelAgent(name='second', sub_agents=[remote]),
    ]

    await Chat(SequentialAgent(name='desk', sub_agents=stages)).say('Go.')

  assert 'Mine.' in peer.messages[0].text


async def test_raw_history_sends_what_is_withheld_in_stocks_words(raw_history):
  image = types.Part.from_bytes(data=b'1', mime_type='image/png')
  history = [
      event('user', 'Sent before.'),
      reply('Hi.', branch='elsewhere'),
      event('user', 'Rewound.', image, invocation_id='i2'),
      Event(
          author='user', actions=EventActions(rewind_before_invocation_id='i2')
      ),
      event('task', 'In a task.', isolation_scope='c0'),
      event('local', call('adk_request_credential', 'a1', key='PRIVATE')),
      event('user', result('login', 'a1', token='PRIVATE')),
      event('local', result('look_up', 'c1', n=1), branch='desk.local'),
  ]

  message = await sent_for(
      history, context={'branch': 'desk.peer'}, context_builder=raw_history
  )

  assert message.texts == [
      'Rewound.',
      'In a task.',
      'Tool look_up returned: {"n": 1}',
  ]
  assert 'image/png' in str(message.wire)
  assert message.context_id == 'ctx-1'


async def test_raw_history_keeps_a_tasks_request(raw_history):
  with plain_peer('completed') as peer:
    remote = peer.remote(mode='task', context_builder=raw_history)

    await Chat(
        agent('boss', call('peer', request='Sum.'), sub_agents=[remote])
    ).say('Go.')

  assert peer.messages[0].texts[-1] == 'called tool peer: {"request": "Sum."}'


@pytest.mark.parametrize('way_back', [None, 'session_id', 'raw_history'])
async def test_context_outlives_a_change_of_branch(way_back, raw_history):
  fields = {
      None: {},
      'session_id': {
          'config': A2aRemoteAgentConfig(forward_session_id_as_context_id=True)
      },
      'raw_history': {'context_builder': raw_history},
  }[way_back]
  served = agent('peer', 'REMEMBERED', 'Again.')
  with adk_peer(served) as peer:
    remote = peer.remote(**fields)

    @node(rerun_on_resume=True)
    async def twice(ctx):
      for text in ('One.', 'Two.'):
        yield Event(message=text)
        await ctx.run_node(remote, text, use_sub_branch=True)

    await Chat(Workflow(name='flow', edges=[('START', twice)])).say('Go.')

  assert len(peer.messages) == 2
  assert ('REMEMBERED' in read_by(served)) == bool(way_back)


async def test_interceptor_keeps_a_nodes_input_local():
  def secret():
    return 'PRIVATE'

  with plain_peer() as peer:
    remote = run_example(example(PAGE, 'python', 'def drop_node_input'), peer)[
        'peer'
    ]
    edges = [('START', agent('writer', 'Public.'), secret, remote)]

    await Chat(Workflow(name='flow', edges=edges)).say('Go.')

  (message,) = peer.messages
  assert message.texts[-1].startswith('[writer] said:')
  assert 'PRIVATE' not in message.text


async def test_finish_on_answer_closes_a_chat_coordinators_delegation():
  worker = agent('worker', call('finish_task', result='42'), mode='task')
  served = agent(
      'peer', call('worker', request='Go.'), 'It is 42.', sub_agents=[worker]
  )
  with adk_peer(served) as peer:
    remote = peer.remote(mode='task', finish_on_answer=True)
    boss = agent(
        'boss', call('peer', request='Go.'), 'Done.', sub_agents=[remote]
    )

    await Chat(boss).say('Go.')

  assert "{'result': 'It is 42.'}" in read_by(boss)


@pytest.mark.skipif(
    not _compat.IS_A2A_V1, reason='The recipe is for a2a-sdk 1.x.'
)
@pytest.mark.parametrize('streaming', [True, False])
@pytest.mark.parametrize(
    'updates, output',
    [
        ([status('rejected', 'No.')], 'No.'),
        ([status('canceled', 'No.')], 'No.'),
        ([chunk('Half'), status('failed', 'Oops')], 'Half'),
        ([status('completed')], 'No answer.'),
        ([chunk('Fine.'), status('completed')], 'Fine.'),
    ],
)
async def test_interceptor_accepts_a_failure_as_an_answer(
    streaming, updates, output
):
  config = _recipe('accept')['peer']._config
  async with replying(streaming, updates, config=config) as remote:
    assert await node_output(remote) == output


@pytest.mark.parametrize('way_back, text', [(False, 'Thanks'), (True, 'Draft')])
async def test_own_task_converter_reads_a_unary_task_whole(way_back, text):
  def convert(*args):
    return convert_a2a_task_to_event(*args)

  fields = {'a2a_task_converter': convert} if way_back else {}
  asking = [chunk('Draft'), status('input-required', 'OK?')]
  closing = [status('completed', 'Thanks')]
  async with replying(
      False, asking, closing, config=A2aRemoteAgentConfig(**fields)
  ) as remote:
    chat = Chat(remote)
    await chat.say('Go.')

    await chat.say(chat.answer_to(result='Yes.'))

  assert chat.last_text == text


def _shape_of_a_reply():
  async def converse():
    with adk_peer(approval_agent('peer', [])) as peer:
      chat = Chat(peer.remote(streaming=True))
      await chat.say('Go.')
      await chat.approve()
    return [
        (bool(e.content), bool(e.long_running_tool_ids)) for e in chat.events
    ]

  return asyncio.run(converse())


def test_build_with_fewer_patches_reads_replies_as_stock_does(
    on_stock, tmp_path
):
  shutil.copytree(ROOT / 'patches', tmp_path / 'patches')
  removal = example(PAGE, 'sh', 'rm patches').splitlines()[0]
  subprocess.run(removal, shell=True, cwd=tmp_path, check=True)
  tree = Base.pinned().unpack(tmp_path)
  for patch in sorted(tmp_path.glob('patches/*.patch')):
    apply_patch(tree, patch)

  with running_on(tree) as on_fewer:
    shape = on_fewer(_shape_of_a_reply)

  assert shape == on_stock(_shape_of_a_reply) != _shape_of_a_reply()
