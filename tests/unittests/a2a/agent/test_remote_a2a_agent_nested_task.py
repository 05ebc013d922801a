# Copyright 2026 Google LLC
#
# Licensed under the Apache License, Version 2.0 (the "License");
# you may not use this file except in compliance with the License.
# You may obtain a copy of the License at
#
#     http://www.apache.org/licenses/LICENSE-2.0
#
# Unless required by applicable law or agreed to in writing, software
# distributed under the License is distributed on an "AS IS" BASIS,
# WITHOUT WARRANTIES OR CONDITIONS OF ANY KIND, either express or implied.
# See the License for the specific language governing permissions and
# limitations under the License.

"""Tests that a delegation gets its peer's own result, however tasks nest."""

from google.adk.events.request_input import RequestInput
from google.adk.workflow import node
from google.adk.workflow import Workflow
import pytest

from tests.unittests.a2a.agent.reply_testing_utils import answer_to
from tests.unittests.a2a.agent.reply_testing_utils import both_executors
from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import calling
from tests.unittests.a2a.agent.reply_testing_utils import delegating_to
from tests.unittests.a2a.agent.reply_testing_utils import pauses_of
from tests.unittests.a2a.agent.reply_testing_utils import results_of
from tests.unittests.a2a.agent.reply_testing_utils import scripted
from tests.unittests.a2a.agent.reply_testing_utils import served


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_WHOLE_REPLIES', '1')


def _finish(result):
  return calling('finish_task', result=result)


def _math(inner, *turns, **fields):
  delegation = calling(inner.name, request='Convert.')
  return scripted('math', delegation, *turns, sub_agents=[inner], **fields)


@both_transports
@both_executors
async def test_result_is_the_peers_own(streaming, new_executor):
  """The task that the peer delegates in turn finishes first."""
  currency = scripted('currency', _finish('INNER'), mode='task')
  math = _math(currency, _finish('OUTER'), mode='task')
  async with served(math, streaming, new_executor, mode='task') as remote:
    boss = delegating_to(remote)

    await Caller(boss).say()

  assert results_of(boss) == [{'result': 'OUTER'}]


@both_transports
@both_executors
async def test_every_hop_can_be_remote(streaming, new_executor):
  """The inner result is relayed twice, and reaches only its own caller."""
  currency = scripted('currency', _finish('INNER'), mode='task')
  async with served(currency, streaming, new_executor, mode='task') as inner:
    math = _math(inner, _finish('OUTER'), mode='task')
    async with served(math, streaming, new_executor, mode='task') as remote:
      boss = delegating_to(remote)

      await Caller(boss).say()

  assert results_of(math) == [{'result': 'INNER'}]
  assert results_of(boss) == [{'result': 'OUTER'}]


@both_transports
@both_executors
async def test_delegation_stays_open_after_a_nested_task(
    streaming, new_executor
):
  """The user's answer to the peer's next question goes to the peer."""
  currency = scripted('currency', _finish('INNER'), mode='task')
  math = _math(currency, 'Round it?', _finish('OUTER'), mode='task')
  async with served(math, streaming, new_executor, mode='task') as remote:
    boss = delegating_to(remote)
    caller = Caller(boss)
    await caller.say()

    await caller.say('Yes.')

  assert 'Yes.' in str(math.model.contents)
  assert results_of(boss) == [{'result': 'OUTER'}]


@both_transports
async def test_task_node_on_a_workflow_branch_is_the_peers_own(streaming):
  """A fan-out's branch is no delegation's."""

  def idle():
    pass

  worker = scripted('worker', _finish('OWN'), mode='task')
  flow = Workflow(name='peer', edges=[('START', (idle, worker))])
  async with served(flow, streaming, True, mode='task') as remote:
    boss = delegating_to(remote)

    await Caller(boss).say()

  assert results_of(boss) == [{'result': 'OWN'}]


@both_transports
@both_executors
async def test_result_of_a_workflow_is_its_last_tasks(streaming, new_executor):
  """An earlier task node finishes first, on the same branch."""
  nodes = [scripted(name, _finish(name), mode='task') for name in 'ab']
  flow = Workflow(name='peer', edges=[('START', *nodes)])
  async with served(flow, streaming, new_executor, mode='task') as remote:
    boss = delegating_to(remote)

    await Caller(boss).say()

  assert results_of(boss) == [{'result': 'b'}]


@both_executors
async def test_workflows_task_may_be_followed_by_a_plain_node(new_executor):
  """Its result still closes the delegation."""
  nodes = scripted('a', _finish('OWN'), mode='task'), scripted('b', 'Filed.')
  flow = Workflow(name='peer', edges=[('START', *nodes)])
  async with served(flow, True, new_executor, mode='task') as remote:
    boss = delegating_to(remote)

    await Caller(boss).say()

  assert results_of(boss) == [{'result': 'OWN'}]


@both_transports
@both_executors
async def test_task_that_a_workflow_runs_under_a_name_is_its_own(
    streaming, new_executor
):
  """A run id that the application chose is not the id of a call."""
  worker = scripted('worker', _finish('OWN'), mode='task')

  @node(rerun_on_resume=True)
  async def plan(ctx):
    return await ctx.run_node(
        worker, 'Go.', run_id='paris', use_sub_branch=True
    )

  flow = Workflow(name='peer', edges=[('START', plan)])
  async with served(flow, streaming, new_executor, mode='task') as remote:
    boss = delegating_to(remote)

    await Caller(boss).say()

  assert results_of(boss) == [{'result': 'OWN'}]


@both_executors
async def test_nested_task_is_known_by_a_call_id_of_the_model(new_executor):
  """Such an id does not start with `adk-`."""
  currency = scripted('currency', _finish('INNER'), mode='task')
  math = _math(currency, _finish('OUTER'), mode='task')
  math.model.turns[0].function_call.id = 'call_1'
  async with served(math, True, new_executor, mode='task') as remote:
    boss = delegating_to(remote)

    await Caller(boss).say()

  assert results_of(boss) == [{'result': 'OUTER'}]


@pytest.mark.parametrize(
    'streaming, new_executor', [(True, False), (True, True), (False, True)]
)
async def test_workflows_task_result_outlives_a_later_nodes_pause(
    streaming, new_executor
):
  """The delegation closes with it once the user has answered."""

  def review():
    yield RequestInput(message='OK?')

  writer = scripted('a', calling('finish_task', result='DRAFT'), mode='task')
  flow = Workflow(name='peer', edges=[('START', writer, review)])
  fields = {'mode': 'task', 'rerun_on_resume': True}
  async with served(flow, streaming, new_executor, **fields) as remote:
    boss = delegating_to(remote)
    caller = Caller(boss)
    (pause,) = pauses_of(await caller.say())

    await caller.say(answer_to(pause, result='Yes.'))

  assert results_of(boss) == [{'result': 'DRAFT'}]
