"""Every cell of the manual's "who sees what" table, local and remote."""

import re

from google.adk.agents import BaseAgent
from google.adk.agents import ParallelAgent
from google.adk.agents import SequentialAgent
from google.adk.workflow import Workflow
from manual import host  # noqa: F401
from patching.base import ROOT
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import read_by
from tests.unittests.a2a.agent.peer_testing_utils import transfer

_SETTINGS = [
    {},
    {'include_sibling_final_responses': True},
    {'include_sibling_final_responses': 'any_branch'},
    {'include_contents': 'none'},
]


def _first(*ending, **fields):
  def look_up():
    return {'card': 'TOOL_DATA'}

  turns = ending or ['ANSWER']
  return agent('first', call('look_up'), *turns, tools=[look_up], **fields)


class _Dispatcher(BaseAgent):
  """Runs the agent that the user names, on a branch of its own."""

  async def _run_async_impl(self, ctx):
    name = ctx.user_content.parts[0].text
    on_branch = ctx.model_copy(update={'branch': f'desk.{name}'})
    async for event in self.find_sub_agent(name).run_async(on_branch):
      yield event


async def _transfers(reader):
  first = _first('ANSWER', transfer('reader'), sub_agents=[reader])
  chat = Chat(first)
  await chat.say('One.')
  await chat.say('Two.')


async def _step(reader):
  await Chat(SequentialAgent(name='s', sub_agents=[_first(), reader])).say(
      'Go.'
  )


async def _sibling(reader):
  chat = Chat(_Dispatcher(name='desk', sub_agents=[_first(), reader]))
  await chat.say('first')
  await chat.say('reader')


async def _stage(reader):
  stages = [
      ParallelAgent(name='one', sub_agents=[_first()]),
      ParallelAgent(name='two', sub_agents=[reader]),
  ]
  await Chat(SequentialAgent(name='s', sub_agents=stages)).say('Go.')


async def _task(reader):
  first = _first(call('finish_task', result='ANSWER'), mode='task')
  plan = [call('first', request='Go.'), 'Done.', transfer('reader')]
  chat = Chat(agent('boss', *plan, sub_agents=[first, reader]))
  await chat.say('One.')
  await chat.say('Two.')


async def _node(reader):
  await Chat(Workflow(name='flow', edges=[('START', _first(), reader)])).say(
      'Go.'
  )


async def _rewound(reader):
  chat = Chat(_first('ANSWER', transfer('reader'), sub_agents=[reader]))
  await chat.rewind_before(await chat.say('One.'))
  await chat.say('Two.')


_ROWS = [_transfers, _step, _sibling, _stage, _task, _node, _rewound]


def _table():
  page = (ROOT / 'docs/visibility.md').read_text(encoding='utf-8')
  rows = re.findall(r'(?m)^\| [^|]+ \| (.+) \|$', page)[1:]
  return [row.split(' | ') for row in rows]


async def _seen(converse, setting, host=None):
  reader = model_owner = agent('reader', 'Read.', **{} if host else setting)
  if host:
    await host.serve(model_owner)
    reader = host.remote('reader', **setting)
  await converse(reader)
  read = read_by(model_owner)
  return {
      (True, True): 'all',
      (True, False): 'answer',
      (False, False): 'nothing',
  }['ANSWER' in read, 'TOOL_DATA' in read]


@pytest.mark.parametrize(
    'converse, cells',
    list(zip(_ROWS, _table(), strict=True)),
    ids=[row.__name__ for row in _ROWS],
)
async def test_row_is_what_the_reader_gets(converse, cells, host):
  """Each cell of a row is what the reader's model was sent."""
  measured = []
  for setting in _SETTINGS:
    both = [await _seen(converse, setting, at) for at in (None, host)]
    measured.append(' / '.join(dict.fromkeys(both)))

  assert measured == cells
