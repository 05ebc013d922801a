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

"""Tests that a served workflow gives its caller its own output."""

from google.adk.tools.agent_tool import AgentTool
from google.adk.workflow import Workflow
import pytest

from tests.unittests.a2a.agent.reply_testing_utils import both_executors
from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import calling
from tests.unittests.a2a.agent.reply_testing_utils import delegating_to
from tests.unittests.a2a.agent.reply_testing_utils import errors_of
from tests.unittests.a2a.agent.reply_testing_utils import intercepting
from tests.unittests.a2a.agent.reply_testing_utils import node_output
from tests.unittests.a2a.agent.reply_testing_utils import results_of
from tests.unittests.a2a.agent.reply_testing_utils import scripted
from tests.unittests.a2a.agent.reply_testing_utils import served
from tests.unittests.a2a.agent.reply_testing_utils import texts_of


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_WHOLE_REPLIES', '1')


def _deciding(value, *, drafts=True):
  def decide():
    return value

  steps = [scripted('draft', 'approve 900')] * drafts
  return Workflow(name='peer', edges=[('START', *steps, decide)])


@both_transports
@both_executors
@pytest.mark.parametrize(
    'value', ['denied', {'id': 2**60, 'rate': 2.0}, False, None]
)
async def test_node_outputs_what_the_workflow_returned(
    streaming, new_executor, value
):
  """A chat caller hears only what was said."""
  async with served(_deciding(value), streaming, new_executor) as remote:
    output = await node_output(remote)
    events = await Caller(remote).say()

  assert repr(output) == repr(value)
  assert texts_of(events) == ['approve 900']


@both_transports
@both_executors
async def test_workflow_that_says_nothing_has_an_output(
    streaming, new_executor
):
  flow = _deciding({'n': 1}, drafts=False)
  async with served(
      flow, streaming, new_executor, output_key='verdict'
  ) as remote:
    caller = Caller(remote)
    events = await caller.say()
    boss = scripted(
        'boss',
        calling('peer', request='Go.'),
        'Over.',
        tools=[AgentTool(remote)],
    )
    await Caller(boss).say()

  assert errors_of(events) == []
  assert (await caller.session()).state == {'verdict': {'n': 1}}
  assert results_of(boss) == [{'n': 1}]


@both_transports
async def test_interceptor_that_redacts_sees_the_output(streaming):
  async def redact(ctx, response, event):
    for part in event.content.parts if event.content else ():
      part.text = part.text and part.text.replace('4111', '****')
    return event

  flow = _deciding({'card': '4111'})
  async with served(flow, streaming, config=intercepting(redact)) as remote:
    assert await node_output(remote) == {'card': '****'}


@both_transports
async def test_draft_is_no_output_if_an_interceptor_refuses_the_real_one(
    streaming,
):
  async def refuse(ctx, response, event):
    if '4111' in str(event.content):
      raise ValueError('It holds a card.')
    return event

  flow = _deciding({'card': '4111'})
  async with served(
      flow, streaming, config=intercepting(refuse), output_key='verdict'
  ) as remote:
    caller = Caller(remote)
    events = await caller.say()

  assert 'It holds a card.' in errors_of(events)[0]
  assert (await caller.session()).state == {}
  assert not any(e.output for e in events)
  assert (await caller.session()).events[1:] == events


@both_transports
@both_executors
async def test_delegation_stays_open_while_a_later_task_asks(
    streaming, new_executor
):
  first = scripted('first', calling('finish_task', result='Oslo'), mode='task')
  second = scripted(
      'second',
      'Which day?',
      calling('finish_task', result='Monday'),
      mode='task',
  )
  flow = Workflow(name='peer', edges=[('START', first, second)])
  async with served(flow, streaming, new_executor, mode='task') as remote:
    boss = delegating_to(remote)
    caller = Caller(boss)

    asked = await caller.say()
    await caller.say('The first.')

  assert texts_of(asked)[-1] == 'Which day?'
  assert results_of(boss) == [{'result': 'Monday'}]
