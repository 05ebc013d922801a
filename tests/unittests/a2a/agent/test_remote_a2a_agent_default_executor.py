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

"""Tests that a default caller gets a default server's new executor."""

from google.adk.agents import LoopAgent
from google.adk.agents import ParallelAgent
from google.adk.agents import SequentialAgent
from google.adk.tools.exit_loop_tool import exit_loop
from google.genai import types
import pytest

from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import calling
from tests.unittests.a2a.agent.reply_testing_utils import scripted
from tests.unittests.a2a.agent.reply_testing_utils import served
from tests.unittests.a2a.agent.reply_testing_utils import served_bare
from tests.unittests.a2a.agent.reply_testing_utils import texts_of


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_WHOLE_REPLIES', '1')


def _counting():
  def add_usage(callback_context, llm_response):
    llm_response.usage_metadata = types.GenerateContentResponseUsageMetadata(
        total_token_count=7
    )

  return scripted('peer', 'Fine.', after_model_callback=add_usage)


def _usage(events):
  return [
      e.usage_metadata.total_token_count for e in events if e.usage_metadata
  ]


@both_transports
async def test_answer_comes_once_with_its_usage(streaming):
  async with served_bare(_counting(), streaming) as remote:
    events = await Caller(remote).say()

  assert str([event.content for event in events]).count('Fine.') == 1
  assert _usage(events) == [7]


@both_transports
async def test_every_branch_is_heard(streaming):
  root = ParallelAgent(name='peer', sub_agents=[scripted(n, n) for n in 'ab'])
  async with served_bare(root, streaming) as remote:
    assert sorted(texts_of(await Caller(remote).say())) == ['a', 'b']


@both_transports
async def test_exit_loop_ends_the_callers_loop(streaming):
  root = scripted('peer', calling('exit_loop'), tools=[exit_loop])
  async with served_bare(root, streaming) as remote:
    steps = [remote, scripted('writer', 'Again.')]
    loop = LoopAgent(name='loop', sub_agents=steps, max_iterations=2)

    assert texts_of(await Caller(loop).say()) == []


async def test_use_legacy_keeps_the_legacy_executor():
  async with served_bare(_counting(), True, use_legacy=True) as remote:
    assert _usage(await Caller(remote).say()) == []


async def test_server_with_its_own_executor_is_not_asked():
  """The new executor would bypass that server's event converter."""
  async with served(_counting(), True) as remote:
    assert _usage(await Caller(remote).say()) == []


@both_transports
@pytest.mark.parametrize('is_inside_a_task', [False, True])
async def test_next_agent_reads_the_tool_data_that_it_would_locally(
    streaming, is_inside_a_task
):
  """It never reads an id that has lost digits on the way."""

  def look_up():
    return {'code': 'ABC'}

  def find_id():
    return {'id': 12345678901234567}

  turns, tools = [calling('look_up'), calling('find_id')], [look_up, find_id]
  root = scripted('peer', *turns, 'Done.', tools=tools)
  if is_inside_a_task:
    finish = calling('finish_task', result='Found.')
    task = scripted('task', *turns, finish, tools=tools, mode='task')
    root = scripted(
        'peer', calling('task', request='Go.'), 'Done.', sub_agents=[task]
    )
  reader = scripted('reader', 'Read.')
  async with served_bare(root, streaming) as remote:
    await Caller(
        SequentialAgent(name='steps', sub_agents=[remote, reader])
    ).say()

  read = str(reader.model.contents)
  assert 'Done.' in read and 'e+16' not in read
  assert ('ABC' in read) != is_inside_a_task
