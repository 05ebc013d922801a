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

"""Tests that a served Workflow sends its own output."""

import json

from google.adk.a2a import _compat
from google.adk.a2a.converters.part_converter import convert_genai_part_to_a2a_part
from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
from google.adk.a2a.executor.config import A2aAgentExecutorConfig
from google.adk.agents import LlmAgent
from google.adk.events.event import Event
from google.adk.events.request_input import RequestInput
from google.adk.features import FeatureName
from google.adk.features._feature_registry import temporary_feature_override
from google.adk.workflow import Workflow
from google.genai import types
import pytest

from tests.unittests.a2a.executor.server_testing_utils import answer
from tests.unittests.a2a.executor.server_testing_utils import Bank
from tests.unittests.a2a.executor.server_testing_utils import every_mode
from tests.unittests.a2a.executor.server_testing_utils import serve
from tests.unittests.a2a.executor.server_testing_utils import Teller


@pytest.fixture(autouse=True)
def _switch_on():
  with temporary_feature_override(FeatureName.A2A_WHOLE_REPLIES, True):
    yield


def _drafts_then_returns(value):
  def draft():
    yield Event(message='approve 900', output='draft')

  def decide():
    if isinstance(value, Exception):
      raise value
    return value

  return Workflow(name='review', edges=[('START', draft, decide)])


async def _reply(agent, mode=None, **options):
  async with serve(agent, mode, **options) as client:
    return await client.send('hello')


@every_mode
async def test_output_keeps_its_types_and_is_not_said(mode):
  value = {'id': 2**70 + 1, 'rate': 2.0, 'code': '007', 'note': None}

  reply = await _reply(_drafts_then_returns(value), mode)

  assert repr(json.loads(reply.metadata['adk_output'])) == repr(value)
  assert reply.text == 'approve 900'


@pytest.mark.parametrize(
    'value, text', [(None, 'null'), (0, '0'), ('denied', '"denied"')]
)
async def test_plain_values(value, text):
  reply = await _reply(_drafts_then_returns(value))

  assert reply.metadata['adk_output'] == text


async def test_last_agents_text_is_the_output_of_nested_workflows():
  agent = LlmAgent(name='echo', model=Teller())
  inner = Workflow(name='inner', edges=[('START', agent)])

  reply = await _reply(Workflow(name='outer', edges=[('START', inner)]))

  assert reply.metadata['adk_output'] == '"hello"'


async def test_no_output_for_an_agent_a_failure_or_a_question():
  asker = LlmAgent(name='asker', model=Teller(), mode='task')
  for agent in (
      Bank().agent,
      _drafts_then_returns(ValueError()),
      Workflow(name='ask', edges=[('START', asker)]),
  ):
    assert 'adk_output' not in (await _reply(agent)).metadata


async def test_no_output_with_the_switch_off():
  with temporary_feature_override(FeatureName.A2A_WHOLE_REPLIES, False):
    reply = await _reply(_drafts_then_returns('denied'))

  assert 'adk_output' not in reply.metadata


@every_mode
async def test_output_waits_until_every_pause_is_answered(mode):
  def decide():
    return 7

  def ask_one():
    yield RequestInput(interrupt_id='one')

  def ask_two():
    yield RequestInput(interrupt_id='two')

  def log():
    return None

  edges = [('START', decide), ('START', ask_one, log), ('START', ask_two, log)]
  async with serve(Workflow(name='review', edges=edges), mode) as client:
    replies = [await client.send('hello')]
    for call_id in ('one', 'two'):
      call = types.FunctionCall(id=call_id, name='adk_request_input')
      replies.append(await client.send(answer(call, result='yes')))

  outputs = [reply.metadata.get('adk_output') for reply in replies]
  assert outputs == [None, None, '7']


@pytest.mark.parametrize('new', [False, True])
@pytest.mark.parametrize(
    'card, output', [('4111', '{"cärd": "****"}'), (4111, None)]
)
async def test_part_converter_redacts_the_output(new, card, output):
  def redact(part):
    text = part.text.replace('4111', '****')
    return convert_genai_part_to_a2a_part(types.Part(text=text))

  config = A2aAgentExecutorConfig(gen_ai_part_converter=redact)
  reply = await _reply(
      _drafts_then_returns({'cärd': card}),
      {'new': new},
      agent_executor_factory=lambda r: A2aAgentExecutor(
          runner=r, config=config
      ),
  )

  assert reply.metadata.get('adk_output') == output
  assert ('adk_output_error' in reply.metadata) == (output is None)


@pytest.mark.parametrize('value', [object(), float('nan')])
async def test_value_without_a_json_form_is_reported(value):
  reply = await _reply(_drafts_then_returns(value))

  assert (reply.state, reply.text) == (_compat.TS_COMPLETED, 'approve 900')
  assert 'adk_output' not in reply.metadata
  assert 'cannot be sent as JSON' in reply.metadata['adk_output_error']
