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

from google.adk.a2a import _compat
from google.adk.a2a.agent.config import A2aRemoteAgentConfig
from google.adk.a2a.agent.config import RequestInterceptor
from google.adk.a2a.converters.to_adk_event import convert_a2a_task_to_event
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.workflow import Workflow
import pytest

from tests.unittests.a2a.agent.reply_testing_utils import both_executors
from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import calling
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import delegating_to
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import results_of
from tests.unittests.a2a.agent.reply_testing_utils import scripted
from tests.unittests.a2a.agent.reply_testing_utils import served
from tests.unittests.a2a.agent.reply_testing_utils import SNAPSHOT
from tests.unittests.a2a.agent.reply_testing_utils import status
from tests.unittests.a2a.agent.reply_testing_utils import texts_of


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


async def test_resumed_unary_task_does_not_repeat_its_artifacts():
  """Only what is new or changed is emitted."""
  first = [chunk('Draft'), status('input-required', 'More?')]
  second = [chunk('Notes', artifact='notes'), status('input-required', 'More?')]
  third = [chunk('Final', artifact='notes'), status('completed')]
  async with replying(False, first, second, third) as remote:
    caller = Caller(remote)

    turns = [texts_of(await caller.say()) for _ in range(3)]

  assert turns == [['Draft'], ['Notes'], ['Final']]


@pytest.mark.skipif(not _compat.IS_A2A_V1, reason='0.3 refuses a second task')
@pytest.mark.parametrize(
    'updates',
    [
        [chunk('One', last=True), status('completed')],
        [status('completed', 'One')],
    ],
)
async def test_task_that_closes_a_stream_repeats_nothing(updates):
  """Some servers send the whole task after its updates."""
  async with replying(True, [*updates, SNAPSHOT]) as remote:
    assert texts_of(await Caller(remote).say()) == ['One']


async def test_old_question_is_not_the_answer_of_a_resumed_unary_task():
  """It is the peer's last message, but replied to an earlier one."""
  replies = [status('input-required', 'Sure?')], [status('completed')]
  async with replying(False, *replies) as remote:
    caller = Caller(remote)
    await caller.say()

    events = await caller.say('Yes.')

  assert texts_of(events) == []


async def test_custom_task_converter_is_given_the_whole_task():
  """It is called once for a unary reply, as before."""
  sizes = []

  def convert(task, *args):
    sizes.append(len(task.artifacts))
    return convert_a2a_task_to_event(task, *args)

  math = _math(scripted('currency', _finish('INNER'), mode='task'), 'Done.')
  config = A2aRemoteAgentConfig(a2a_task_converter=convert)
  async with served(math, False, True, config=config) as remote:
    await Caller(remote).say()

  assert sizes == [5]


async def test_overridden_handler_is_given_the_whole_task():
  """It is called once for a unary reply, as before."""
  updates_seen = []

  class Custom(RemoteA2aAgent):

    async def _handle_a2a_response(self, a2a_response, ctx):
      updates_seen.append(a2a_response[1])
      return await super()._handle_a2a_response(a2a_response, ctx)

  updates = [chunk('One'), status('completed', 'Bye.')]
  async with replying(False, updates, kind=Custom) as remote:
    await Caller(remote).say()

  assert updates_seen == [None]


async def test_interceptor_sees_the_state_of_a_task_that_is_taken_apart():
  """One that redacts completed tasks still redacts a unary answer."""

  async def redact(ctx, response, event):
    if response[0].status.state == _compat.TS_COMPLETED:
      for part in event.content.parts:
        part.text = part.text.replace('4111', '****')
    return event

  config = A2aRemoteAgentConfig(
      request_interceptors=[RequestInterceptor(after_request=redact)]
  )
  updates = [chunk('Card 4111'), status('completed', 'Bye.')]
  async with replying(False, updates, config=config) as remote:
    events = await Caller(remote).say()

  assert sorted(texts_of(events)) == ['Bye.', 'Card ****']


async def test_artifact_of_an_unfinished_unary_task_is_no_answer():
  """The peer is still writing it."""
  async with replying(False, [chunk('The refund is appro')]) as remote:
    events = await Caller(remote).say()

  assert texts_of(event for event in events if not event.partial) == []
  assert 'ended before' in events[-1].error_message
