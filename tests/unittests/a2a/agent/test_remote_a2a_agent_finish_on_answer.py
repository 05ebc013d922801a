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

"""Tests for RemoteA2aAgent.finish_on_answer."""

from google.adk.a2a.agent.config import A2aRemoteAgentConfig
from google.adk.a2a.agent.config import RequestInterceptor
from google.genai import types
from pydantic import BaseModel
import pytest

from tests.unittests.a2a.agent.reply_testing_utils import both_executors
from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import data
from tests.unittests.a2a.agent.reply_testing_utils import delegating_to
from tests.unittests.a2a.agent.reply_testing_utils import message
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import results_of
from tests.unittests.a2a.agent.reply_testing_utils import scripted
from tests.unittests.a2a.agent.reply_testing_utils import served
from tests.unittests.a2a.agent.reply_testing_utils import status
from tests.unittests.a2a.agent.reply_testing_utils import texts_of


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_WHOLE_REPLIES', '1')


_DONE = status('completed')
_FINISHING = {'mode': 'task', 'finish_on_answer': True}


class _City(BaseModel):
  city: str


def _yes_to(call):
  answer = {'id': call.id, 'name': call.name, 'response': {'result': 'Yes'}}
  return types.Part(function_response=answer)


async def _result(streaming, updates, **fields):
  async with replying(streaming, updates, **_FINISHING, **fields) as remote:
    boss = delegating_to(remote)
    caller = Caller(boss)
    await caller.say()
    following = await caller.say('Thanks.')

  assert {event.author for event in following} == {'boss'}
  (result,) = results_of(boss)
  return result


@both_transports
@pytest.mark.parametrize(
    'updates, schema, result',
    [
        (
            [chunk('Os'), chunk('lo', append=True), _DONE],
            None,
            {'result': 'Oslo'},
        ),
        ([message('Oslo')], None, {'result': 'Oslo'}),
        ([chunk('Oslo'), status('completed', 'Bye.')], str, {'output': 'Oslo'}),
        (
            [chunk(data({'city': 'Oslo'})), _DONE],
            None,
            {'result': {'city': 'Oslo'}},
        ),
        (
            [chunk('Here:', data({'city': 'Oslo'})), _DONE],
            _City,
            {'city': 'Oslo'},
        ),
        (
            [chunk('{"city": "Oslo"}', data({'n': 1})), _DONE],
            _City,
            {'city': 'Oslo'},
        ),
        ([message('```json\n{"city": "Oslo"}\n```')], _City, {'city': 'Oslo'}),
    ],
    ids=['task', 'message', 'str', 'data', 'fitting_data', 'json', 'fenced'],
)
async def test_answer_closes_the_delegation(streaming, updates, schema, result):
  """The user's next message goes to the delegating agent."""
  assert await _result(streaming, updates, output_schema=schema) == result


@both_transports
@pytest.mark.parametrize(
    'part, cause',
    [
        ('Oslo', 'does not fit output_schema'),
        ({'kind': 'file', 'file': {'bytes': 'AA=='}}, 'neither text nor data'),
    ],
)
async def test_answer_that_gives_no_result_is_an_error(streaming, part, cause):
  """The error says why."""
  result = await _result(streaming, [chunk(part), _DONE], output_schema=_City)

  assert cause in result['error']


@both_transports
async def test_question_keeps_the_delegation_open(streaming):
  """A draft that the user has accepted is then the result."""
  asking = [chunk('Draft', last=True), status('input-required', 'OK?')]
  async with replying(streaming, asking, [_DONE], **_FINISHING) as remote:
    boss = delegating_to(remote)
    caller = Caller(boss)
    (question,) = (await caller.say())[-1].get_function_calls()
    assert results_of(boss) == []

    await caller.say(_yes_to(question))

  assert results_of(boss) == [{'result': 'Draft'}]


@pytest.mark.parametrize(
    'fields, count', [({}, 1), ({'finish_on_answer': False}, 0)]
)
async def test_delegation_that_an_answer_leaves_open_is_warned_of_once(
    fields, count, caplog
):
  """The warning names the field, unless it was set."""
  async with replying(
      True, [chunk('Oslo'), _DONE], mode='task', **fields
  ) as remote:
    boss = delegating_to(remote)
    caller = Caller(boss)

    await caller.say()
    await caller.say('More.')

  assert results_of(boss) == []
  assert caplog.text.count('finish_on_answer=True') == count


@both_transports
@both_executors
async def test_adk_task_agents_question_is_not_warned_of(
    streaming, new_executor, caplog
):
  """It completes an A2A task each turn, and calls `finish_task` in the end."""
  worker = scripted('peer', 'Which city?', mode='task')
  async with served(worker, streaming, new_executor, mode='task') as remote:
    events = await Caller(delegating_to(remote)).say()

  assert texts_of(events) == ['Which city?']
  assert 'finish_on_answer' not in caplog.text


async def test_earlier_text_does_not_stand_in_for_a_file():
  """The file is the answer, though it can be no result."""
  file = {'kind': 'file', 'file': {'bytes': 'AA=='}}
  asking = [chunk('Draft', last=True), status('input-required', 'OK?')]
  async with replying(
      True, asking, [chunk(file), _DONE], **_FINISHING
  ) as remote:
    boss = delegating_to(remote)
    caller = Caller(boss)
    (question,) = (await caller.say())[-1].get_function_calls()

    await caller.say(_yes_to(question))

  assert 'neither text nor data' in results_of(boss)[0]['error']


@both_transports
async def test_output_that_an_interceptor_sets_is_the_result(streaming):
  """It closes the delegation by itself, and a second output would raise."""

  async def set_output(ctx, response, event):
    if texts := texts_of([event]):
      event.output = {'said': texts}
    return event

  config = A2aRemoteAgentConfig(
      request_interceptors=[RequestInterceptor(after_request=set_output)]
  )

  result = await _result(streaming, [chunk('Oslo'), _DONE], config=config)

  assert result == {'said': ['Oslo']}
