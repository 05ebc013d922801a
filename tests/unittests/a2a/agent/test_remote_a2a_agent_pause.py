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

"""Tests that each pause of a peer is shown once."""

from google.adk.agents import ParallelAgent
from google.adk.tools.function_tool import FunctionTool
from google.adk.tools.long_running_tool import LongRunningFunctionTool
from google.adk.workflow import Workflow
import pytest

from tests.unittests.a2a.agent.reply_testing_utils import answer_to
from tests.unittests.a2a.agent.reply_testing_utils import both_executors
from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import calling
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import data
from tests.unittests.a2a.agent.reply_testing_utils import errors_of
from tests.unittests.a2a.agent.reply_testing_utils import Gate
from tests.unittests.a2a.agent.reply_testing_utils import pauses_of
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import scripted
from tests.unittests.a2a.agent.reply_testing_utils import served
from tests.unittests.a2a.agent.reply_testing_utils import status
from tests.unittests.a2a.agent.reply_testing_utils import texts_of


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_WHOLE_REPLIES', '1')


def _pending(call_id):
  call = {'id': call_id, 'name': 'pick', 'args': {}}
  return data(call, adk_type='function_call', adk_is_long_running=True)


@both_transports
@both_executors
async def test_confirmation_is_asked_once(streaming, new_executor):
  """It ends the turn, and the approval brings no new pause."""

  def query():
    return {'rows': 3}

  tool = FunctionTool(query, require_confirmation=True)
  root = scripted('peer', calling('query'), 'Three.', tools=[tool])
  async with served(root, streaming, new_executor) as remote:
    caller = Caller(remote)
    asked = await caller.say()
    (pause,) = pauses_of(asked)

    answered = await caller.say(answer_to(pause, confirmed=True))

  assert pauses_of(asked[-1:]) == [pause]
  assert not asked[-1].content.parts[-1].thought
  assert (pauses_of(answered), texts_of(answered)) == ([], ['Three.'])


@both_transports
async def test_call_that_only_a_working_status_held_is_asked_too(streaming):
  """ADK's legacy executor repeats just the last of several."""
  updates = [
      status('working', _pending('a')),
      status('working', _pending('b')),
      status('input-required', _pending('b')),
  ]
  async with replying(streaming, updates) as remote:
    events = await Caller(remote).say()

  assert [call.id for call in pauses_of(events)] == ['a', 'b']


@both_transports
async def test_text_beside_a_real_call_is_no_second_pause(streaming):
  """The call is what the peer waits for."""
  updates = [chunk(_pending('a'), last=True), status('input-required', 'Pick.')]
  async with replying(streaming, updates) as remote:
    events = await Caller(remote).say()

  assert [call.name for call in pauses_of(events)] == ['pick']
  assert texts_of(events) == ['Pick.']


async def test_call_of_a_task_that_then_fails_is_no_pause():
  """Nobody could answer it."""
  updates = [status('working', _pending('a')), status('failed', 'Oops')]
  async with replying(True, updates) as remote:
    assert pauses_of(await Caller(remote).say()) == []


async def test_repeated_status_is_asked_once():
  """Each would become a call of its own."""
  async with replying(True, [status('input-required', 'Day?')] * 2) as remote:
    assert len(pauses_of(await Caller(remote).say())) == 1


@both_transports
@pytest.mark.parametrize(
    'resumed, questions',
    [
        ([status('working'), chunk('Booked.'), status('completed')], []),
        ([status('input-required', 'Time?')], ['Time?']),
    ],
)
async def test_resume_pauses_only_if_the_peer_asks_anew(
    streaming, resumed, questions
):
  """The task that opens the stream still holds the old question."""
  async with replying(
      streaming, [status('input-required', 'Day?')], resumed
  ) as remote:
    caller = Caller(remote)
    (pause,) = pauses_of(await caller.say())

    events = await caller.say(answer_to(pause, result='Monday'))

  assert [
      call.args['input_required'] for call in pauses_of(events)
  ] == questions


async def test_task_that_a_resume_leaves_paused_asks_again():
  """The stream holds nothing but the task."""
  async with replying(True, [status('input-required', 'Day?')], []) as remote:
    caller = Caller(remote)
    await caller.say()

    assert len(pauses_of(await caller.say('Hm.'))) == 1


async def test_pending_call_of_a_completed_task_is_still_a_pause():
  """A custom server may take the response in a new task."""
  async with replying(
      True, [status('working', _pending('a')), status('completed')]
  ) as remote:
    assert [call.id for call in pauses_of(await Caller(remote).say())] == ['a']


@both_transports
@pytest.mark.parametrize(
    'updates',
    [
        [chunk('Which seat?'), status('input-required')],
        [chunk('Which seat?'), status('input-required', '')],
        [status('input-required', data({'form': 'seat'}))],
    ],
    ids=['artifact', 'empty_text', 'data'],
)
async def test_question_outside_the_status_text_pauses_too(streaming, updates):
  """The answer goes to the task that asked."""
  async with replying(
      streaming, updates, [status('completed', 'Booked.')]
  ) as remote:
    caller = Caller(remote)
    (pause,) = pauses_of(await caller.say())

    events = await caller.say(answer_to(pause, result='12A'))

  assert texts_of(events) == ['Booked.']
  assert events[-1].custom_metadata['a2a:task_id'] == 'task-0'


@both_transports
async def test_result_given_before_a_question_is_the_output(streaming):
  """That is when the task completes without another word."""
  outputs = []

  def following(node_input):
    outputs.append(node_input)

  asking = [chunk('Draft', last=True), status('input-required', 'OK?')]
  async with replying(
      streaming, asking, [status('completed')], rerun_on_resume=True
  ) as remote:
    caller = Caller(Workflow(name='flow', edges=[('START', remote, following)]))
    (pause,) = pauses_of(await caller.say())

    await caller.say(answer_to(pause, result='Yes.'))

  assert outputs == ['Draft']


@both_transports
@both_executors
async def test_call_is_stored_before_its_interim_result(
    streaming, new_executor
):
  """It is marked as waiting only where the pause repeats it."""

  def ask_manager():
    return {'status': 'pending'}

  tool = LongRunningFunctionTool(ask_manager)
  root = scripted('peer', calling('ask_manager'), 'Asked.', tools=[tool])
  async with served(root, streaming, new_executor) as remote:
    events = await Caller(remote).say()

  seen = set()
  for event in events:
    seen |= {call.id for call in event.get_function_calls()}
    assert {result.id for result in event.get_function_responses()} <= seen
  assert [call.name for call in pauses_of(events)] == ['ask_manager']
  assert pauses_of(events[:-1]) == []


_LINK = 'Sign in at the portal.'


@pytest.mark.parametrize(
    'rest, output', [([chunk('Booked.')], 'Booked.'), ([], None)]
)
async def test_sign_in_on_an_open_stream_is_no_pause(rest, output):
  """The link is shown while the peer waits, and is never the output."""
  gate, outputs, events = Gate(), [], []

  def following(node_input):
    outputs.append(node_input)

  updates = [status('auth-required', _LINK), gate, *rest, status('completed')]
  async with replying(True, updates) as remote:
    flow = Workflow(name='flow', edges=[('START', remote, following)])
    async with Caller(flow).running() as run:
      async for event in run:
        events.append(event)
        if texts_of([event]) == [_LINK]:
          gate.opened.set()

  assert (pauses_of(events), outputs) == ([], [output])
  assert texts_of(events).count(_LINK) == 1


@both_transports
async def test_reply_that_ends_on_a_request_to_sign_in_pauses(streaming):
  """The pause is the last event, and holds the link."""
  async with replying(streaming, [status('auth-required', _LINK)]) as remote:
    events = await Caller(remote).say()

  (pause,) = pauses_of(events)
  assert pauses_of(events[-1:]) == [pause]
  assert list(pause.args.values()) == [_LINK]


@both_transports
async def test_call_in_the_notice_of_a_failure_is_no_pause(streaming):
  """Nobody can answer a task that has failed."""
  call = {'id': 'c1', 'name': 'approve', 'args': {}}
  waiting = data(call, adk_type='function_call', adk_is_long_running=True)
  async with replying(streaming, [status('failed', 'No.', waiting)]) as remote:
    events = await Caller(remote).say()

  assert errors_of(events)
  assert not any(e.long_running_tool_ids for e in events)
  assert not any(e.get_function_calls() for e in events)


@both_transports
async def test_pause_without_any_word_is_a_pause(streaming):
  """A workflow must not go on while its peer waits."""
  async with replying(streaming, [status('input-required')]) as remote:
    (call,) = pauses_of(await Caller(remote).say())

  assert call.args == {
      'input_required': 'The remote agent is waiting for a reply.'
  }


@both_transports
@both_executors
async def test_each_parallel_branch_is_asked(streaming, new_executor):
  def pay(whom: str):
    return {'paid': whom}

  tool = FunctionTool(pay, require_confirmation=True)
  branches = [
      scripted(n, calling('pay', whom=n), 'Paid.', tools=[tool]) for n in 'ab'
  ]
  root = ParallelAgent(name='peer', sub_agents=branches)
  async with served(root, streaming, new_executor) as remote:
    pauses = pauses_of(await Caller(remote).say())

  asked = [pause.args['originalFunctionCall']['args'] for pause in pauses]
  assert sorted(args['whom'] for args in asked) == ['a', 'b']


_URL = 'https://portal.example/in'
_SIGN_IN = status('auth-required')


@pytest.mark.parametrize(
    'asking, rest, output',
    [
        (
            [status('auth-required', data({'url': _URL}))],
            chunk('Booked.'),
            'Booked.',
        ),
        ([chunk(_URL, artifact='link'), _SIGN_IN], chunk('Booked.'), 'Booked.'),
        (
            [_SIGN_IN, chunk(data({'url': _URL}), artifact='link')],
            chunk('Booked.'),
            'Booked.',
        ),
        (
            [chunk('Boo'), status('auth-required', _URL)],
            chunk('ked.', append=True),
            'Booked.',
        ),
        (
            [chunk(_URL), _SIGN_IN],
            chunk(' did it.', append=True),
            f'{_URL} did it.',
        ),
    ],
    ids=['data', 'artifact', 'late_artifact', 'amid_chunks', 'appended_to'],
)
async def test_link_is_shown_while_the_peer_waits(asking, rest, output):
  """The peer goes on only once the link has been seen."""
  gate, events = Gate(), []
  updates = [*asking, gate, status('working'), rest, status('completed')]
  async with replying(True, updates) as remote:
    async with Caller(remote).running() as run:
      async for event in run:
        events.append(event)
        if _URL in str(texts_of([event])):
          gate.opened.set()

  assert (pauses_of(events), texts_of(events)[1:]) == ([], [output])


async def test_real_call_to_sign_in_pauses_though_the_stream_stays_open():
  updates = [status('auth-required', _pending('a')), Gate()]
  async with replying(True, updates) as remote:
    async with Caller(remote).running() as run:
      events = [event async for event in run]

  assert [call.id for call in pauses_of(events)] == ['a']
