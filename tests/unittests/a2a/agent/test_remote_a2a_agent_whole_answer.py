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

"""Tests that a peer's answer is stored once and whole, however it is sent."""

from google.adk.a2a.agent.config import A2aRemoteAgentConfig
from google.adk.a2a.agent.config import RequestInterceptor
from google.adk.agents import BaseAgent
from google.adk.agents import LoopAgent
from google.adk.agents import SequentialAgent
from google.adk.events.event import Event
from google.adk.events.event_actions import EventActions
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.tools import exit_loop
from google.adk.tools.agent_tool import AgentTool
from google.genai import types
import pytest

from tests.unittests.a2a.agent.reply_testing_utils import both_executors
from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import calling
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import data
from tests.unittests.a2a.agent.reply_testing_utils import errors_of
from tests.unittests.a2a.agent.reply_testing_utils import message
from tests.unittests.a2a.agent.reply_testing_utils import node_output
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import results_of
from tests.unittests.a2a.agent.reply_testing_utils import scripted
from tests.unittests.a2a.agent.reply_testing_utils import served
from tests.unittests.a2a.agent.reply_testing_utils import SSE
from tests.unittests.a2a.agent.reply_testing_utils import status
from tests.unittests.a2a.agent.reply_testing_utils import texts_of


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_WHOLE_REPLIES', '1')


_DONE = status('completed')
_CHUNKS = [
    chunk('One '),
    chunk('two ', append=True),
    chunk('three', append=True),
]


def _of_adk_event(update):
  update['artifact']['metadata'] = {'adk_event_id': 'e'}
  return update


@pytest.mark.parametrize(
    'updates, texts',
    [
        (_CHUNKS, ['One two three']),
        ([chunk('One')], ['One']),
        ([chunk('One'), chunk('', append=True, last=True)], ['One']),
        ([chunk('Draft'), chunk('Final', last=True)], ['Final']),
        ([chunk('A', 'B'), chunk('b', 'C', append=True)], ['A', 'Bb', 'C']),
        (
            [chunk('A'), chunk('B', artifact='other'), chunk('a', append=True)],
            ['Aa', 'B'],
        ),
    ],
    ids=[
        'chunks',
        'no_last_chunk',
        'empty_end',
        'replaced',
        'parts',
        'artifacts',
    ],
)
async def test_streamed_artifacts_become_one_event(updates, texts):
  """Appended chunks are joined, and separate parts stay apart."""
  async with replying(True, [*updates, _DONE]) as remote:
    events = await Caller(remote).say()

  (answer,) = [event for event in events if texts_of([event])]
  assert texts_of([answer]) == texts
  assert not any(event.partial for event in events)


async def test_thought_is_not_joined_to_the_answer():
  """They stay separate parts."""
  thought = {'kind': 'text', 'text': 'Hm.', 'metadata': {'adk_thought': True}}
  async with replying(
      True, [chunk(thought), chunk('One', append=True), _DONE]
  ) as remote:
    assert texts_of(await Caller(remote).say()) == ['One']


async def test_streaming_run_gets_the_chunks_and_then_the_whole():
  """They share an id, as a local model's do."""
  async with replying(True, [*_CHUNKS, _DONE]) as remote:
    events = await Caller(remote).say(run_config=SSE)

  said = [event for event in events if texts_of([event])]
  assert texts_of(said) == ['One ', 'two ', 'three', 'One two three']
  assert [bool(event.partial) for event in said] == [True, True, True, False]
  assert len({event.id for event in said}) == 1


async def test_chunk_that_replaces_others_is_not_streamed_again():
  """An ADK peer closes its chunks with the whole text."""
  async with replying(
      True, [*_CHUNKS, chunk('One two three', last=True), _DONE]
  ) as remote:
    events = await Caller(remote).say(run_config=SSE)

  assert ''.join(texts_of(e for e in events if e.partial)) == 'One two three'


@both_transports
async def test_next_agent_and_agent_tool_get_the_whole_answer(streaming):
  """A closing remark does not take its place."""
  updates = [
      *(_CHUNKS if streaming else [chunk('One two three')]),
      status('completed', 'Bye.'),
  ]
  async with replying(streaming, updates) as remote:
    tool_user = scripted(
        'a', calling('peer', request='Go.'), 'Over.', tools=[AgentTool(remote)]
    )
    await Caller(tool_user).say()
    reader = scripted('b', 'Over.')
    await Caller(
        SequentialAgent(name='steps', sub_agents=[remote, reader])
    ).say()

  assert results_of(tool_user) == [{'result': 'One two three'}]
  read = str(reader.model.contents)
  assert (read.count('One two three'), read.count('Bye.')) == (1, 1)


@both_transports
@pytest.mark.parametrize(
    'updates, output',
    [
        ([status('working', 'Wait.'), *_CHUNKS, _DONE], 'One two three'),
        ([chunk('One'), status('completed', 'Bye.')], 'One'),
        ([chunk(data({'n': 'x'})), status('completed', 'Bye.')], 'Bye.'),
        ([status('working', 'Wait.'), status('completed', 'One')], 'One'),
        ([status('working', 'Wait.'), status('working', 'One'), _DONE], 'One'),
        ([chunk(data({'city': 'Oslo'})), _DONE], {'city': 'Oslo'}),
        ([message('One')], 'One'),
    ],
    ids=['chunks', 'remark', 'file', 'status', 'working', 'data', 'message'],
)
async def test_answer_is_the_nodes_output(streaming, updates, output):
  """Progress is not, nor is a remark beside an artifact's text."""
  async with replying(streaming, updates) as remote:
    assert await node_output(remote) == output


@both_transports
async def test_remark_that_repeats_the_answer_is_shown_once(streaming):
  """Some servers send the text both ways."""
  async with replying(
      streaming, [chunk('One'), status('completed', 'One')]
  ) as remote:
    assert texts_of(await Caller(remote).say()) == ['One']


@both_transports
async def test_progress_that_the_peer_marked_a_thought_is_no_answer(streaming):
  """Not even when the task has no other text."""
  thought = {'kind': 'text', 'text': 'Hm.', 'metadata': {'adk_thought': True}}
  async with replying(streaming, [status('working', thought), _DONE]) as remote:
    assert await node_output(remote) is None


@both_transports
async def test_adk_peers_events_keep_their_order(streaming):
  """Each text is an event of its own, and stores reload them by their time."""
  root = SequentialAgent(
      name='peer', sub_agents=[scripted(n, n) for n in 'abc']
  )
  async with served(root, streaming, True) as remote:
    events = await Caller(remote).say()

  assert [texts_of([e]) for e in events if e.content] == [['a'], ['b'], ['c']]
  assert events == sorted(events, key=lambda event: event.timestamp)


async def test_artifact_id_can_come_again_in_one_invocation(tmp_path):
  """Each answer is stored under an id of its own."""
  async with replying(True, [chunk('One', last=True), _DONE]) as remote:
    steps = [remote, scripted('critic', 'Again.')]
    loop = LoopAgent(name='loop', sub_agents=steps, max_iterations=2)

    events = await Caller(
        loop, SqliteSessionService(str(tmp_path / 'db'))
    ).say()

  assert texts_of(events) == ['One', 'Again.'] * 2


async def test_interceptors_edit_of_each_chunk_applies_once():
  """What it adds beside the content is kept too."""

  async def shout(ctx, response, event):
    for part in event.content.parts if event.content else []:
      part.text += '!'
      event.custom_metadata[part.text] = True
      event.actions.escalate = part.text == 'two !' or None
    return event

  config = A2aRemoteAgentConfig(
      request_interceptors=[RequestInterceptor(after_request=shout)]
  )
  async with replying(True, [*_CHUNKS, _DONE], config=config) as remote:
    events = await Caller(remote).say()

  (answer,) = [event for event in events if event.content]
  assert texts_of([answer]) == ['One !two !three!']
  assert answer.custom_metadata.keys() >= {'One !', 'three!'}
  assert answer.actions.escalate


@both_transports
async def test_artifact_beside_a_question_stays_text(streaming):
  """The status message is the question."""
  async with replying(
      streaming, [chunk('Draft'), status('input-required', 'OK?')]
  ) as remote:
    events = await Caller(remote).say()

  assert texts_of(events) == ['Draft']
  assert [c.args for e in events for c in e.get_function_calls()] == [
      {'input_required': 'OK?'}
  ]


async def test_artifact_after_a_question_leaves_the_task_paused():
  """The user's next message goes on with that task."""
  asking = [status('input-required', 'OK?'), chunk('Draft')]
  async with replying(True, asking, [chunk('Final'), _DONE]) as remote:
    caller = Caller(remote)
    asked = await caller.say()

    answered = await caller.say('Yes.')

  assert texts_of(asked) == ['Draft']
  assert answered[-1].custom_metadata['a2a:task_id'] == 'task-0'


@both_transports
async def test_failed_tasks_artifact_is_kept_but_is_no_answer(streaming):
  """The error is the status message."""
  async with replying(
      streaming, [chunk('Half', last=True), status('failed', 'Oops')]
  ) as remote:
    events = await Caller(remote).say()

  assert (texts_of(events), errors_of(events)) == (['Oops'], ['Oops'])
  assert 'Half' in [
      p.text for e in events if e.content for p in e.content.parts
  ]


@pytest.mark.parametrize(
    'ending', [[], [status('no-such-state')]], ids=['cut', 'error']
)
async def test_what_arrived_whole_outlives_a_broken_stream(ending):
  """A fragment is no answer, and the error comes last."""
  updates = [chunk('Whole', last=True), chunk('Hal', artifact='other'), *ending]
  async with replying(True, updates) as remote:
    events = await Caller(remote).say()

  assert texts_of(events) == ['Whole']
  assert events[-1].error_code == 'A2A_CLIENT_ERROR'


_CALL = data({'name': 'look_up', 'args': {}}, adk_type='function_call')


@pytest.mark.parametrize(
    'updates',
    [
        [status('working', 'Looking.', _CALL)],
        [status('working', 'Looking.'), chunk(_CALL, last=True)],
    ],
    ids=['beside', 'before'],
)
async def test_narration_of_a_call_is_no_answer(updates):
  """Not even when the task has no other text."""
  async with replying(True, [*updates, _DONE]) as remote:
    assert await node_output(remote) is None


async def test_held_answer_is_dated_after_later_progress():
  """Otherwise a store would reload it before that progress."""
  async with replying(
      True, [chunk('One'), status('working', 'Wait.'), _DONE]
  ) as remote:
    events = await Caller(remote).say()

  assert events == sorted(events, key=lambda event: event.timestamp)


async def test_call_between_chunks_does_not_split_their_text():
  """An unfinished artifact stays held back."""

  updates = [
      chunk('On'),
      chunk(_CALL, artifact='call', last=True),
      chunk('e', append=True),
  ]
  async with replying(True, [*map(_of_adk_event, updates), _DONE]) as remote:
    assert texts_of(await Caller(remote).say()) == ['One']


@both_transports
@pytest.mark.parametrize('of_adk_event', [False, True])
async def test_file_after_an_adk_peers_text_joins_it(streaming, of_adk_event):
  """A node and AgentTool read only the last event."""
  file = {'kind': 'file', 'file': {'bytes': 'UERG', 'mimeType': 'image/png'}}
  attachment = chunk(file, artifact='file', last=True)
  updates = [
      _of_adk_event(chunk('One', last=True)),
      _of_adk_event(attachment) if of_adk_event else attachment,
      _DONE,
  ]
  async with replying(streaming, updates) as remote:
    events = await Caller(remote).say()
    output = await node_output(remote)

  (answer,) = [event for event in events if event.content]
  assert (output, answer.content.parts[1].inline_data.data) == ('One', b'PDF')


@both_transports
async def test_peer_that_ends_on_a_tool_result_outputs_its_last_text(streaming):
  """The narration beside the call is not that text."""
  leaving = [types.Part(text='Good.'), calling('exit_loop')]
  steps = [scripted('a', 'Draft'), scripted('b', leaving, tools=[exit_loop])]
  root = LoopAgent(name='peer', sub_agents=steps)
  async with served(root, streaming, True) as remote:
    assert await node_output(remote) == 'Draft'


async def test_empty_artifact_leaves_the_progress_as_the_answer():
  """Some peers open or close an artifact with empty text."""
  async with replying(
      True, [status('working', 'One'), chunk(''), _DONE]
  ) as remote:
    assert await node_output(remote) == 'One'


@both_transports
@pytest.mark.parametrize(
    'texts, output',
    [(['One', 'Bye.'], 'One'), (['One'], 'One'), (['Bye.'], 'Bye.')],
)
async def test_output_that_an_interceptor_sets_is_the_only_one(
    streaming, texts, output
):
  """A second one would raise. The artifact's comes before the remark's."""

  async def set_output(ctx, response, event):
    for text in set(texts) & set(texts_of([event])):
      event.output = {'said': text}
    return event

  config = A2aRemoteAgentConfig(
      request_interceptors=[RequestInterceptor(after_request=set_output)]
  )
  updates = [chunk('One', last=True), status('completed', 'Bye.')]
  async with replying(streaming, updates, config=config) as remote:
    assert await node_output(remote) == {'said': output}


@both_transports
@both_executors
async def test_adk_peers_answer_is_the_nodes_output(streaming, new_executor):
  """An earlier step's text and the narration beside a call are not."""

  def look_up():
    return {}

  narration = [types.Part(text='Looking.'), calling('look_up')]
  steps = [
      scripted('a', 'Step one.'),
      scripted('b', narration, 'Oslo', tools=[look_up]),
  ]
  root = SequentialAgent(name='peer', sub_agents=steps)
  async with served(root, streaming, new_executor) as remote:
    assert await node_output(remote) == 'Oslo'


async def test_first_chunk_can_be_marked_append():
  """adk-js marks it so."""
  updates = [chunk('One ', append=True), chunk('two', append=True), _DONE]
  async with replying(True, updates) as remote:
    *_, answer = await Caller(remote).say()

  (stored,) = answer.custom_metadata['a2a:response']['artifacts']
  assert texts_of([answer]) == ['One two']
  assert [part['text'] for part in stored['parts']] == ['One ', 'two']


@pytest.mark.parametrize('start', [0, 6], ids=['in_chunk', 'in_answer'])
async def test_each_chunk_keeps_its_citation(start):
  """Its place is counted in bytes, from the start of the joined text."""

  async def cite(ctx, response, event):
    for text in texts_of([event]):
      first = start if text == 'Sun.' else 0
      found = types.Citation(start_index=first, end_index=first + 4, uri=text)
      event.citation_metadata = types.CitationMetadata(citations=[found])
    return event

  config = A2aRemoteAgentConfig(
      request_interceptors=[RequestInterceptor(after_request=cite)]
  )
  updates = [chunk('Été '), chunk('Sun.', append=True), _DONE]
  async with replying(True, updates, config=config) as remote:
    *_, answer = await Caller(remote).say()

  assert [
      (c.uri, c.start_index, c.end_index)
      for c in answer.citation_metadata.citations
  ] == [('Été ', 0, 4), ('Sun.', 6, 10)]


@both_transports
async def test_escalation_without_content_ends_the_callers_loop(streaming):
  """A unary reply has it only in the task's history."""

  class Checker(BaseAgent):

    async def _run_async_impl(self, ctx):
      yield Event(author=self.name, actions=EventActions(escalate=True))

  root = SequentialAgent(
      name='peer', sub_agents=[scripted('a', 'Good.'), Checker(name='b')]
  )
  async with served(root, streaming, True) as remote:
    steps = [remote, scripted('writer', 'Again.')]
    loop = LoopAgent(name='loop', sub_agents=steps, max_iterations=1)

    assert texts_of(await Caller(loop).say()) == ['Good.']
