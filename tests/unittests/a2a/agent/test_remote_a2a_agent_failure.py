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

"""Tests that a reply with no answer and no question is reported as a failure."""

from google.adk.a2a import _compat
from google.adk.a2a.converters.part_converter import convert_a2a_part_to_genai_part
from google.adk.agents import BaseAgent
from google.adk.events.event import Event
from google.adk.workflow import Workflow
from pydantic import BaseModel
import pytest

from tests.unittests.a2a.agent.reply_testing_utils import answer_to
from tests.unittests.a2a.agent.reply_testing_utils import both_executors
from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import calling
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import data
from tests.unittests.a2a.agent.reply_testing_utils import delegating_to
from tests.unittests.a2a.agent.reply_testing_utils import DROP
from tests.unittests.a2a.agent.reply_testing_utils import errors_of
from tests.unittests.a2a.agent.reply_testing_utils import message
from tests.unittests.a2a.agent.reply_testing_utils import node_output
from tests.unittests.a2a.agent.reply_testing_utils import pauses_of
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import results_of
from tests.unittests.a2a.agent.reply_testing_utils import scripted
from tests.unittests.a2a.agent.reply_testing_utils import served
from tests.unittests.a2a.agent.reply_testing_utils import status
from tests.unittests.a2a.agent.reply_testing_utils import texts_of


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_WHOLE_REPLIES', '1')


_FINE = [chunk('Fine.'), status('completed')]
_BAD_PART = data({'no_such_field': 1}, adk_type='function_call')


class _City(BaseModel):
  city: str


@both_transports
@pytest.mark.parametrize('state', ['rejected', 'canceled'])
@pytest.mark.parametrize('notice', [['Not today.'], []])
async def test_rejected_or_canceled_task_is_a_failure(streaming, state, notice):
  """Its notice is the error, and is no node's output."""
  async with replying(streaming, [status(state, *notice)]) as remote:
    events = await Caller(remote).say()
    output = await node_output(remote)

  assert events[-1].error_code == 'A2A_TASK_FAILED'
  assert errors_of(events) == (notice or [f'Remote agent task was {state}'])
  assert output is None


@both_transports
@pytest.mark.parametrize(
    'updates, cause',
    [
        ([status('rejected', 'Not today.')], 'Not today.'),
        ([status('rejected')], 'rejected'),
        ([status('completed')], 'empty'),
    ],
)
async def test_failure_closes_a_delegation(streaming, updates, cause):
  """The delegating call gets the cause, and its agent goes on."""
  async with replying(streaming, updates, mode='task') as remote:
    boss = delegating_to(remote)

    events = await Caller(boss).say()

  (result,) = results_of(boss)
  assert cause in result['error']
  assert texts_of(events)[-1] == 'Over.'


@both_transports
@pytest.mark.parametrize(
    'updates, cause, kept',
    [
        ([chunk('Whole', last=True), status('working')], 'ended before', []),
        ([chunk('Hal'), DROP], 'A2A request failed', []),
        ([status('unknown')], 'ended before', []),
        ([status('no-such-state')], 'A2A request failed', []),
        ([status('completed')], 'empty', []),
        ([message()], 'empty', []),
        (
            [chunk('Whole', _BAD_PART), status('completed')],
            'cannot be converted',
            ['Whole'],
        ),
    ],
    ids=[
        'cut',
        'dropped',
        'unknown',
        'invalid',
        'empty_task',
        'empty_message',
        'part',
    ],
)
async def test_broken_reply_names_the_peer_and_the_cause(
    streaming, updates, cause, kept
):
  """There is no output. What arrived whole is kept, and the next turn works."""
  outputs = []

  def note(node_input):
    outputs.append(node_input)

  async with replying(streaming, updates, _FINE) as remote:
    remote.continue_on_error = True
    caller = Caller(Workflow(name='flow', edges=[('START', remote, note)]))

    events = await caller.say()
    following = await caller.say()

  (error,) = errors_of(events)
  assert cause in error and "'peer'" in error
  assert set(kept) <= set(texts_of(events))
  assert (texts_of(following), errors_of(following)) == (['Fine.'], [])
  assert outputs == [None, 'Fine.']


@both_transports
async def test_task_may_complete_without_a_word_after_its_pause(streaming):
  """It has said what it had to before."""
  replies = [status('input-required', 'Sure?')], [status('completed')]
  async with replying(streaming, *replies) as remote:
    caller = Caller(remote)
    await caller.say()

    assert errors_of(await caller.say('Yes.')) == []


async def test_part_that_a_custom_converter_drops_is_no_failure():
  """The application decides what it reads."""

  def text_only(part):
    return (
        convert_a2a_part_to_genai_part(part)
        if _compat.is_text_part(part)
        else None
    )

  updates = [chunk('Whole', _BAD_PART), status('completed')]
  async with replying(True, updates, a2a_part_converter=text_only) as remote:
    events = await Caller(remote).say()

  assert (texts_of(events), errors_of(events)) == (['Whole'], [])


@both_transports
@both_executors
async def test_tasks_result_that_misfits_closes_it_with_an_error(
    streaming, new_executor
):
  """The run does not raise."""
  worker = scripted('peer', calling('finish_task', result='Oslo'), mode='task')
  fields = {'mode': 'task', 'output_schema': _City}
  async with served(worker, streaming, new_executor, **fields) as remote:
    boss = delegating_to(remote)

    events = await Caller(boss).say()

  (result,) = results_of(boss)
  assert 'output_schema' in result['error'] and 'city' in result['error']
  assert "'peer'" in errors_of(events)[0]


@pytest.mark.skipif(not _compat.IS_A2A_V1, reason='0.3 raises by itself')
async def test_stream_without_any_item_is_an_error():
  """It would otherwise end the turn with no event at all."""
  async with replying(True, None) as remote:
    (error,) = errors_of(await Caller(remote).say())

  assert 'empty' in error


@both_transports
async def test_reply_of_empty_text_is_empty(streaming):
  """The node would otherwise have neither an output nor an error."""
  async with replying(streaming, [chunk(''), status('completed')]) as remote:
    (error,) = errors_of(await Caller(remote).say())

  assert 'empty' in error


class _Silent(BaseAgent):
  actions: dict

  async def _run_async_impl(self, ctx):
    yield Event(author=self.name, actions=self.actions)


@both_transports
@both_executors
async def test_adk_peer_that_only_sets_state_has_answered(
    streaming, new_executor
):
  """It meant to say nothing."""
  root = _Silent(name='peer', actions={'state_delta': {'seen': True}})
  async with served(root, streaming, new_executor) as remote:
    events = await Caller(remote).say()

  assert (texts_of(events), errors_of(events)) == ([], [])


@both_transports
@both_executors
async def test_reply_that_only_escalates_is_not_empty(streaming, new_executor):
  """An ADK peer can end a loop without a word."""
  root = _Silent(name='peer', actions={'escalate': True})
  async with served(root, streaming, new_executor) as remote:
    events = await Caller(remote).say()

  assert errors_of(events) == []
  if streaming and new_executor:  # No other reply passes on a bare action.
    assert any(event.actions.escalate for event in events)


@both_transports
@both_executors
async def test_silent_adk_peer_fails_a_delegation(streaming, new_executor):
  """A task needs a result or a question."""
  root = _Silent(name='peer', actions={'state_delta': {'seen': True}})
  async with served(root, streaming, new_executor, mode='task') as remote:
    boss = delegating_to(remote)

    await Caller(boss).say()

  assert 'empty' in results_of(boss)[0]['error']


@both_transports
async def test_silence_while_an_approval_is_open_keeps_the_delegation(
    streaming,
):
  """A local task, too, says nothing until all its calls have been answered."""
  calls = [
      data(
          {'id': call_id, 'name': 'adk_request_confirmation', 'args': {}},
          adk_type='function_call',
          adk_is_long_running=True,
      )
      for call_id in ('first', 'second')
  ]
  replies = [status('input-required', *calls)], _FINE, [status('completed')]
  async with replying(streaming, *replies, mode='task') as remote:
    boss = delegating_to(remote)
    caller = Caller(boss)
    first, _ = pauses_of(await caller.say())
    await caller.say(answer_to(first, confirmed=True))

    events = await caller.say('Did it work?')

  assert [event.author for event in events][-1:] == [remote.name]
  assert (errors_of(events), results_of(boss)) == ([], [])


async def test_progress_that_cannot_be_converted_is_no_failure():
  """It is no part of the answer."""
  async with replying(True, [status('working', _BAD_PART), *_FINE]) as remote:
    events = await Caller(remote).say()

  assert (texts_of(events), errors_of(events)) == (['Fine.'], [])


@both_transports
@both_executors
async def test_peer_that_says_nothing_after_a_tool_has_answered(
    streaming, new_executor
):
  def save():
    return {}

  root = scripted('peer', calling('save'), '', tools=[save])
  async with served(root, streaming, new_executor) as remote:
    events = await Caller(remote).say()

  assert (texts_of(events), errors_of(events)) == ([], [])
