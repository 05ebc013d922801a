"""Each cause of a delegation that stays open gives its symptom."""

from google.adk.workflow import Workflow
from manual import host  # noqa: F401
from manual import shows
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import delegating_to
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import status


@both_transports
async def test_other_stacks_answer_leaves_a_delegation_open(caplog, streaming):
  """The caller is warned, and the root agent does not get its turn back."""
  async with replying(
      streaming, [status('completed', '42')], mode='task'
  ) as remote:
    chat = Chat(delegating_to(remote))
    await chat.say('Go.')

  assert shows(caplog.messages, 'got an answer without finish_task')
  assert chat.last_text == '42'


@pytest.mark.parametrize('is_fixed', [False, True])
async def test_chat_agent_leaves_a_delegation_open(host, caplog, is_fixed):
  """There is no warning, and `finish_on_answer` closes the delegation."""
  await host.serve(agent('peer', '42'))
  fields = {'finish_on_answer': True} if is_fixed else {}
  chat = Chat(delegating_to(host.remote(mode='task', **fields)))

  await chat.say('Go.')

  assert chat.last_text == ('Over.' if is_fixed else '42')
  assert not shows(caplog.messages, 'got an answer without finish_task')


@pytest.mark.parametrize('fix', [None, 'streaming', 'new_executor'])
async def test_text_after_finish_task_leaves_a_delegation_open(host, fix):
  """Only a unary reply of the legacy executor loses the `finish_task`."""
  task = agent('count', call('finish_task', result='42'), mode='task')
  flow = Workflow(name='peer', edges=[('START', task, agent('last', 'Bye.'))])
  await host.serve(flow, force_new_version=fix == 'new_executor')
  chat = Chat(
      delegating_to(host.remote(mode='task', streaming=fix == 'streaming'))
  )

  await chat.say('Go.')

  assert chat.last_text == ('Over.' if fix else 'Bye.')
