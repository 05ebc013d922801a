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

"""Tests that a reply ends in one outcome, whatever the shape of its task."""

import time

from google.adk.a2a import _compat
from google.adk.a2a.agent.config import A2aRemoteAgentConfig
from google.adk.a2a.agent.config import RequestInterceptor
from google.adk.a2a.converters.to_adk_event import convert_a2a_task_to_event
from google.adk.agents import SequentialAgent
from google.adk.platform import time as platform_time
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.genai import types
import pytest

from tests.unittests.a2a.agent.reply_testing_utils import both_executors
from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import DROP
from tests.unittests.a2a.agent.reply_testing_utils import errors_of
from tests.unittests.a2a.agent.reply_testing_utils import file
from tests.unittests.a2a.agent.reply_testing_utils import Gate
from tests.unittests.a2a.agent.reply_testing_utils import intercepting
from tests.unittests.a2a.agent.reply_testing_utils import node_output
from tests.unittests.a2a.agent.reply_testing_utils import OPENING
from tests.unittests.a2a.agent.reply_testing_utils import pauses_of
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import scripted
from tests.unittests.a2a.agent.reply_testing_utils import served
from tests.unittests.a2a.agent.reply_testing_utils import SNAPSHOT
from tests.unittests.a2a.agent.reply_testing_utils import SSE
from tests.unittests.a2a.agent.reply_testing_utils import status
from tests.unittests.a2a.agent.reply_testing_utils import texts_of


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_WHOLE_REPLIES', '1')


_DONE = status('completed')


@both_transports
async def test_text_artifact_comes_before_a_file(streaming):
  """Many programs take `parts[0].text` of the last event for the answer."""
  updates = [
      chunk(file(b'PNG'), artifact='chart', last=True),
      chunk('Sales rose.', last=True),
      _DONE,
  ]
  async with replying(streaming, updates) as remote:
    events = await Caller(remote).say()

  text, chart = events[-1].content.parts
  assert (text.text, chart.inline_data.data) == ('Sales rose.', b'PNG')
  assert not any(event.content for event in events[:-1])


@both_transports
@both_executors
async def test_adk_peers_text_comes_before_its_earlier_file(
    streaming, new_executor
):
  """The last event begins with the text, whichever agent made the file."""
  chart = types.Part.from_bytes(data=b'PNG', mime_type='image/png')
  steps = [scripted('draw', chart), scripted('tell', 'Sales rose.')]
  root = SequentialAgent(name='peer', sub_agents=steps)
  async with served(root, streaming, new_executor) as remote:
    events = await Caller(remote).say()

  assert events[-1].content.parts[0].text == 'Sales rose.'


async def test_answer_and_completion_are_one_event():
  """Only the empty event that opens the stream comes before it."""
  async with replying(True, [chunk('One', last=True), _DONE]) as remote:
    opening, answer = await Caller(remote).say()

  assert opening.custom_metadata['a2a:context_id'] == 'context'
  assert texts_of([opening, answer]) == texts_of([answer]) == ['One']
  stored_state = answer.custom_metadata['a2a:response']['status']['state']
  assert 'completed' in stored_state.lower()


@pytest.mark.parametrize(
    'late, texts',
    [
        ([SNAPSHOT], ['One two']),
        ([chunk(' three', append=True)], ['One two three']),
        ([DROP], ['One two']),
        ([Gate()], ['One two']),
    ],
    ids=['whole_task', 'chunk', 'broken_connection', 'stays_open'],
)
async def test_what_follows_the_completion_leaves_one_answer(late, texts):
  """A late artifact is merged, and trouble with the stream is no error."""
  updates = [chunk('One'), chunk(' two', append=True), _DONE, *late]
  async with replying(True, updates) as remote:
    async with Caller(remote).running() as run:
      events = [event async for event in run]

  assert (texts_of(events), errors_of(events)) == (texts, [])


@pytest.mark.parametrize(
    'remark, texts, output',
    [
        ([], ['card ****'], 'card ****'),
        (['Bye.'], ['card ****', 'card 4111-1111'], 'card 4111-1111'),
    ],
    ids=['bare', 'remark'],
)
async def test_content_given_to_a_bare_completion_is_the_answer(
    remark, texts, output
):
  """An interceptor that edits a closing remark has edited only the remark."""

  async def redact(ctx, response, event):
    if response[0].status.state == _compat.TS_COMPLETED:
      event.content = types.ModelContent('card ****')
    return event

  chunks = [chunk('card 4111'), chunk('-1111', append=True)]
  updates = [*chunks, status('completed', *remark)]
  async with replying(True, updates, config=intercepting(redact)) as remote:
    events = await Caller(remote).say()
    assert await node_output(remote) == output

  assert texts_of(events) == texts
  assert 'card 4111-1111' in str([event.content for event in events])


@both_transports
@both_executors
async def test_adk_peers_answer_can_be_replaced_on_completion(
    streaming, new_executor
):
  """The next node never gets the text that the interceptor has replaced."""

  async def redact(ctx, response, event):
    if response[0].status.state == _compat.TS_COMPLETED:
      event.content = types.ModelContent('card ****')
    return event

  root, config = scripted('peer', 'card 4111'), intercepting(redact)
  async with served(root, streaming, new_executor, config=config) as remote:
    assert await node_output(remote) == 'card ****'


@pytest.mark.parametrize(
    'ending, run_config', [([_DONE], None), ([], SSE)], ids=['whole', 'cut_sse']
)
async def test_interceptor_builds_on_its_own_state_changes(ending, run_config):
  """Each is seen at once and is stored, though its chunk is held back."""

  async def log(ctx, response, event):
    if texts := texts_of([event]):
      event.actions.state_delta['log'] = (
          ctx.session.state.get('log', []) + texts
      )
    return event

  updates = [*(chunk(n, artifact=n, last=True) for n in 'abc'), *ending]
  async with replying(True, updates, config=intercepting(log)) as remote:
    caller = Caller(remote)

    await caller.say(run_config=run_config)

  assert (await caller.session()).state == {'log': ['a', 'b', 'c']}


@both_transports
async def test_interceptor_logs_each_step_of_an_adk_peer(streaming):
  """The new executor sends each step as an artifact of its own."""

  async def log(ctx, response, event):
    earlier = ctx.session.state.get('log', [])
    event.actions.state_delta['log'] = earlier + texts_of([event])
    return event

  steps = [scripted(name, name) for name in 'abc']
  root = SequentialAgent(name='peer', sub_agents=steps)
  async with served(root, streaming, True, config=intercepting(log)) as remote:
    caller = Caller(remote)

    await caller.say()

  assert (await caller.session()).state == {'log': ['a', 'b', 'c']}


async def test_streaming_run_is_shown_each_version_of_an_artifact():
  """The last version comes only as the whole event."""
  updates = [chunk('10%'), chunk('50%'), chunk('100%', last=True), _DONE]
  async with replying(True, updates) as remote:
    events = await Caller(remote).say(run_config=SSE)

  assert texts_of(e for e in events if e.partial) == ['10%', '50%']
  assert texts_of(e for e in events if not e.partial) == ['100%']


@both_transports
async def test_deeply_nested_file_is_not_taken_for_data(streaming):
  """Parsing it would raise a RecursionError."""
  nested = file(b'<a2a_datapart_json>' + b'[' * 200_000, 'text/plain')
  async with replying(streaming, [chunk('One', nested), _DONE]) as remote:
    assert await node_output(remote) == 'One'


@pytest.mark.parametrize(
    'streaming, texts, output',
    [
        (True, ['It ', 'is', ' sunny.'], 'It is sunny.'),
        (False, ['It ', 'is', ' sunny.'], 'It is sunny.'),
        (True, ['It ', 'It is ', 'It is sunny.'], 'It is sunny.'),
        (True, ['It ', 'is ', 'sunny.', 'It is sunny.'], 'It is sunny.'),
        (True, ['Searching.\n', 'Reading.\n', 'Sunny.'], 'Sunny.'),
        (True, ['東京', 'は', '晴れ'], '東京は晴れ'),
        (False, ['12', '50'], '1250'),
        (True, ['検索中', '分析中', '晴れ'], '晴れ'),
        (True, ['10%', '50%', '1250'], '1250'),
        (True, ['1', '2', 'Sunny'], 'Sunny'),
    ],
)
async def test_tokens_in_working_statuses_are_joined(streaming, texts, output):
  """If the statuses repeat each other, the last one is the answer."""
  updates = [*(status('working', text) for text in texts), _DONE]
  async with replying(streaming, updates) as remote:
    assert await node_output(remote) == output


@pytest.mark.parametrize(
    'resumed',
    [
        [chunk('Ticket', artifact='ticket'), OPENING, _DONE],
        [chunk('Ticket', artifact='ticket'), _DONE, OPENING],
    ],
    ids=['still_paused', 'completed'],
)
async def test_new_artifact_that_opens_a_resumed_stream_is_read(resumed):
  """The old artifact and the old question are not shown again."""
  asking = [chunk('Draft', last=True), status('input-required', 'OK?')]
  async with replying(True, asking, resumed) as remote:
    caller = Caller(remote)
    await caller.say()

    events = await caller.say('Yes.')

  assert texts_of(events) == ['Ticket']
  assert (pauses_of(events), errors_of(events)) == ([], [])


async def test_resumed_stream_that_closes_after_a_chunk_is_a_failure():
  """The peer has moved on, so its old question is not asked again."""
  replies = [status('input-required', 'Day?')], [chunk('Note')]
  async with replying(True, *replies) as remote:
    caller = Caller(remote)
    await caller.say()

    events = await caller.say('Monday.')

  (error,) = errors_of(events)
  assert 'ended before' in error
  assert (texts_of(events), pauses_of(events)) == ([], [])


@pytest.fixture
def coarse_clock():
  """Holds ADK's clock within one of its steps, which are 15 ms on Windows."""
  now = time.time()
  platform_time.set_time_provider(lambda: now)
  yield
  platform_time.reset_time_provider()


@pytest.mark.parametrize(
    'streaming, ending',
    [
        (True, [status('input-required', 'OK?')]),
        (False, [status('input-required', 'OK?')]),
        (True, []),
    ],
    ids=['streamed', 'unary', 'error'],
)
async def test_timestamps_increase_on_a_coarse_clock(
    streaming, ending, coarse_clock, tmp_path
):
  """A store that reloads by time would otherwise swap the last two events."""
  updates = [chunk('Draft', last=True), *ending]
  async with replying(streaming, updates) as remote:
    caller = Caller(remote, SqliteSessionService(str(tmp_path / 'db')))

    events = await caller.say()

  times = [event.timestamp for event in events]
  assert times == sorted(set(times))
  reloaded = (await caller.session()).events[1:]
  assert [event.id for event in reloaded] == [event.id for event in events]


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

  root = SequentialAgent(
      name='peer', sub_agents=[scripted(n, n) for n in 'abc']
  )
  config = A2aRemoteAgentConfig(a2a_task_converter=convert)
  async with served(root, False, True, config=config) as remote:
    await Caller(remote).say()

  assert sizes == [3]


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


async def test_progress_after_the_completion_leaves_the_output():
  """The answer stores the state in which the task ended."""
  updates = [chunk('One', last=True), _DONE, status('working', 'Tidying.')]
  async with replying(True, updates) as remote:
    assert await node_output(remote) == 'One'
