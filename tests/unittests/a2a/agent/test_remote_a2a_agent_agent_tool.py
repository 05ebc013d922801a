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

"""Tests that an AgentTool returns the data with which a peer answers."""

from google.adk.a2a import _compat
from google.adk.a2a.converters.part_converter import convert_a2a_part_to_genai_part
from google.adk.tools.agent_tool import AgentTool
import pytest

from tests.unittests.a2a.agent.reply_testing_utils import both_executors
from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import calling
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import data
from tests.unittests.a2a.agent.reply_testing_utils import message
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import results_of
from tests.unittests.a2a.agent.reply_testing_utils import scripted
from tests.unittests.a2a.agent.reply_testing_utils import served
from tests.unittests.a2a.agent.reply_testing_utils import status


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_WHOLE_REPLIES', '1')


_DONE = status('completed')
_CITY = data({'city': 'Oslo'})


async def _result_of(remote):
  user = scripted(
      'a', calling('peer', request='Go.'), 'Over.', tools=[AgentTool(remote)]
  )
  await Caller(user).say()
  (result,) = results_of(user)
  return result


async def _tool_result(streaming, updates):
  async with replying(streaming, updates) as remote:
    return await _result_of(remote)


@both_transports
async def test_data_is_the_tools_result(streaming):
  """The calling model would otherwise get an empty text."""
  result = await _tool_result(streaming, [chunk(_CITY), _DONE])

  assert result == {'city': 'Oslo'}


@both_transports
@both_executors
async def test_data_of_an_adk_peer_is_the_tools_result(streaming, new_executor):
  """Each of ADK's executors sends the agent's data as a data part."""
  part = _compat.make_data_part(data={'city': 'Oslo'})
  root = scripted('peer', convert_a2a_part_to_genai_part(part))
  async with served(root, streaming, new_executor) as remote:
    assert await _result_of(remote) == {'city': 'Oslo'}


async def test_data_of_a_message_is_the_tools_result():
  """A peer can reply without a task."""
  assert await _tool_result(False, [message(_CITY)]) == {'city': 'Oslo'}


@pytest.mark.parametrize('text', ['Oslo', '{"city": "Oslo"}'])
async def test_text_stays_text(text):
  """It is not parsed, and the data beside it does not take its place."""
  result = await _tool_result(True, [chunk(text, _CITY), _DONE])

  assert result == {'result': text}


@both_transports
async def test_data_of_a_failed_task_is_not_the_result(streaming):
  """The calling model is told of the failure."""
  result = await _tool_result(streaming, [chunk(_CITY), status('failed')])

  assert 'failed' in result['result']


async def test_text_of_a_broken_reply_is_not_the_result():
  """The calling model is told that the reply ended too soon."""
  updates = [chunk('Step 1', last=True), status('working')]

  result = await _tool_result(True, updates)

  assert 'before task' in result['result']


async def test_data_is_not_returned_without_the_feature(monkeypatch):
  """A program that switches the feature off keeps the earlier result."""
  monkeypatch.delenv('ADK_ENABLE_A2A_WHOLE_REPLIES')
  monkeypatch.setenv('ADK_DISABLE_A2A_WHOLE_REPLIES', '1')

  assert await _tool_result(False, [chunk(_CITY), _DONE]) == {'result': ''}
