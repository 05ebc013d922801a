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

"""Tests for RemoteA2aAgent.output_key."""

from google.adk.agents import SequentialAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.workflow import Workflow
from google.genai import types
from pydantic import BaseModel
import pytest

from tests.unittests.a2a.agent.reply_testing_utils import both_executors
from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import calling
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import data
from tests.unittests.a2a.agent.reply_testing_utils import delegating_to
from tests.unittests.a2a.agent.reply_testing_utils import errors_of
from tests.unittests.a2a.agent.reply_testing_utils import from_python
from tests.unittests.a2a.agent.reply_testing_utils import from_yaml
from tests.unittests.a2a.agent.reply_testing_utils import message
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import scripted
from tests.unittests.a2a.agent.reply_testing_utils import served
from tests.unittests.a2a.agent.reply_testing_utils import status


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_WHOLE_REPLIES', '1')


_DONE = status('completed')


class _City(BaseModel):
  city: str


async def _run(root):
  """Returns the events of one turn, and the state that is stored after it."""
  caller = Caller(root)
  events = await caller.say()
  return events, (await caller.session()).state


@both_transports
@both_executors
async def test_next_agent_reads_the_answer_from_the_state(
    streaming, new_executor
):
  """The narration beside the peer's call is no part of it."""

  def look_up():
    return {}

  narration = [types.Part(text='Looking.'), calling('look_up')]
  root = scripted('peer', narration, 'Oslo', tools=[look_up])
  read = []

  def note(callback_context, llm_request):
    read.append(llm_request.config.system_instruction)

  reader = scripted(
      'b', 'Over.', instruction='Visit {city}.', before_model_callback=note
  )
  async with served(root, streaming, new_executor, output_key='city') as remote:
    _, state = await _run(
        SequentialAgent(name='steps', sub_agents=[remote, reader])
    )

  assert state == {'city': 'Oslo'}
  assert 'Visit Oslo.' in read[0]


async def test_field_needs_no_feature_flag(monkeypatch):
  """The chunks are joined, and the closing remark is left out."""
  monkeypatch.delenv('ADK_ENABLE_A2A_WHOLE_REPLIES')
  monkeypatch.setenv('ADK_DISABLE_A2A_WHOLE_REPLIES', '1')
  updates = [chunk('Os'), chunk('lo', append=True), status('completed', 'Bye.')]
  async with replying(True, updates, output_key='city') as remote:
    _, state = await _run(remote)

  assert state == {'city': 'Oslo'}


@pytest.mark.parametrize(
    'streaming, part',
    [(True, '{"city": "Oslo"}'), (False, data({'city': 'Oslo'}))],
    ids=['json', 'data'],
)
async def test_output_schema_gives_the_validated_value(streaming, part):
  """It is what a local agent saves."""
  fields = {'output_key': 'place', 'output_schema': _City}
  _, local = await _run(scripted('peer', '{"city": "Oslo"}', **fields))
  async with replying(streaming, [chunk(part), _DONE], **fields) as remote:
    _, state = await _run(remote)

  assert state == local == {'place': {'city': 'Oslo'}}


@pytest.mark.parametrize('is_node', [False, True], ids=['root', 'node'])
async def test_answer_that_misfits_is_one_error_and_saves_nothing(is_node):
  """The error names the peer and the schema."""
  fields = {'output_key': 'place', 'output_schema': _City}
  async with replying(True, [chunk('Oslo'), _DONE], **fields) as remote:
    remote.continue_on_error = True
    flow = Workflow(name='flow', edges=[('START', remote)])
    events, state = await _run(flow if is_node else remote)

  (error,) = errors_of(events)
  assert 'output_schema' in error and "'peer'" in error
  assert state == {}


@pytest.mark.parametrize(
    'streaming, ending',
    [(False, [status('failed', 'Oops')]), (True, [])],
    ids=['failed', 'cut'],
)
async def test_failure_leaves_the_earlier_value(streaming, ending):
  """Neither the notice nor the text before it is saved."""
  replies = [chunk('Oslo'), _DONE], [chunk('Ber', last=True), *ending]
  async with replying(streaming, *replies, output_key='city') as remote:
    caller = Caller(remote)
    await caller.say()

    events = await caller.say()

  assert errors_of(events)
  assert (await caller.session()).state == {'city': 'Oslo'}


@both_transports
async def test_draft_is_saved_only_once_its_task_completes(streaming):
  """A pause saves nothing."""
  asking = [chunk('Draft', last=True), status('input-required', 'OK?')]
  async with replying(streaming, asking, [_DONE], output_key='text') as remote:
    caller = Caller(remote)
    await caller.say()
    assert (await caller.session()).state == {}

    await caller.say('Yes.')

  assert (await caller.session()).state == {'text': 'Draft'}


@pytest.mark.parametrize(
    'streaming, new_executor', [(True, False), (False, True)]
)
async def test_task_saves_what_a_local_task_saves(streaming, new_executor):
  """That is its result, and not the question that it asks before."""

  def worker(**fields):
    finish = calling('finish_task', city='Oslo')
    fields |= {'mode': 'task', 'output_schema': _City}
    return scripted('peer', 'Which country?', finish, **fields)

  async def states(agent):
    caller, seen = Caller(delegating_to(agent)), []
    for text in ('Go.', 'Norway.'):
      await caller.say(text)
      seen.append((await caller.session()).state)
    return seen

  fields = {'mode': 'task', 'output_schema': _City, 'output_key': 'place'}
  async with served(worker(), streaming, new_executor, **fields) as remote:
    saved = await states(remote)

  assert saved == [{}, {'place': {'city': 'Oslo'}}]
  assert saved == await states(worker(output_key='place'))


async def test_answer_that_finishes_a_delegation_is_saved():
  """The value is the delegation's result."""
  fields = {'mode': 'task', 'finish_on_answer': True, 'output_key': 'city'}
  async with replying(True, [chunk('Oslo'), _DONE], **fields) as remote:
    _, state = await _run(delegating_to(remote))

  assert state == {'city': {'result': 'Oslo'}}


async def test_subclass_that_inherits_the_field_saves_the_answer():
  """Only a declaration of its own turns the saving off."""

  class Labeled(RemoteA2aAgent):
    label: str = ''

  async with replying(
      False, [message('Oslo')], kind=Labeled, output_key='city'
  ) as remote:
    _, state = await _run(remote)

  assert state == {'city': 'Oslo'}


@pytest.mark.parametrize('build', [from_python, from_yaml])
def test_output_key_takes_only_a_string(build, tmp_path):
  """The error names the field."""
  assert build(tmp_path, output_key='city').output_key == 'city'
  with pytest.raises(ValueError, match='output_key\n.*valid string'):
    build(tmp_path, output_key=['city'])
