"""The fixes that have no switch stay on when both switches are off.

The test of `rerun_on_resume` is with the troubleshooting page's approvals.
"""

import asyncio

from google.adk.a2a.converters.event_converter import convert_event_to_a2a_events
from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
from google.adk.a2a.executor.config import A2aAgentExecutorConfig
from google.adk.agents import SequentialAgent
from manual import host  # noqa: F401
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import plain_peer
from tests.unittests.a2a.agent.peer_testing_utils import read_by
from tests.unittests.a2a.agent.peer_testing_utils import transfer
from tests.unittests.a2a.agent.reply_testing_utils import delegating_to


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
    chat = Chat(delegating_to(asking.remote(mode='task')))
    await chat.say('Go.')
    await chat.say('Paris.')

    task = agent('task', call('finish_task', result='42'), mode='task')
    turns = call('task', request='Go.'), transfer('peer'), 'Over.'
    remote = locked.remote(rerun_on_resume=True)
    boss = agent('boss', *turns, sub_agents=[task, remote])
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


def test_fixes_stay_on_with_both_switches_off(switch, on_stock):
  """Stock ADK has all four habits, and this build has none."""
  switch(history=False, replies=False)

  habits = on_stock(_run_stock_habits)

  assert habits == dict.fromkeys(habits, True)
  assert _run_stock_habits() == dict.fromkeys(habits, False)
