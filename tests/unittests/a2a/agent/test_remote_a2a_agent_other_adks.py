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

"""Tests replies that are shaped as adk-js, adk-go and adk-java send them.

A run is a list of events, each with its author, its parts and whether it is
partial. Each of the first four functions makes the updates of such a run.
"""

import pytest

from tests.unittests.a2a.agent.reply_testing_utils import answer_to
from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import data
from tests.unittests.a2a.agent.reply_testing_utils import errors_of
from tests.unittests.a2a.agent.reply_testing_utils import node_output
from tests.unittests.a2a.agent.reply_testing_utils import pauses_of
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import SSE
from tests.unittests.a2a.agent.reply_testing_utils import status
from tests.unittests.a2a.agent.reply_testing_utils import texts_of


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_WHOLE_REPLIES', '1')


def _marked(parts, partial):
  mark = {'adk_partial': True}
  return (
      [{'kind': 'text', 'text': p, 'metadata': mark} for p in parts]
      if partial
      else parts
  )


def _js(run):
  number = 0
  for author, parts, partial in run:
    update = chunk(
        *parts, artifact=str(number), append=partial, last=not partial
    )
    yield update | {'metadata': {'adk_author': author, 'adk_partial': partial}}
    number += not partial


def _go(run):
  has_begun = False
  for author, parts, partial in run:
    update = chunk(
        *_marked(parts, partial),
        artifact=str(partial),
        append=has_begun and not partial,
    )
    yield update | {'metadata': {'adk_author': author, 'adk_partial': partial}}
    has_begun |= not partial
  if any(partial for *_, partial in run):
    yield chunk(data({}, adk_partial=True), artifact='True', last=True)


def _java(run):
  for number, (_, parts, partial) in enumerate(run):
    yield chunk(*_marked(parts, partial), append=number > 0, last=not partial)


def _says(author, tokens, streams, *beside):
  partials = [(author, [token], True) for token in tokens if streams]
  return [*partials, (author, [''.join(tokens), *beside], False)]


every_adk = pytest.mark.parametrize('adk', [_js, _go, _java])
both_models = pytest.mark.parametrize(
    'streams', [True, False], ids=['tokens', 'whole']
)
_TOKENS = ['It is ', 'cold.']
_DONE = status('completed')
_CALL = {'id': 'c', 'name': 'look', 'args': {}}


async def _assert_answered(streaming, updates):
  async with replying(streaming, [*updates, _DONE]) as remote:
    events = await Caller(remote).say()
    output = await node_output(remote)

  assert (output, texts_of(events[-1:])) == ('It is cold.', ['It is cold.'])
  assert events[-1].is_final_response()
  assert len(events[-1].content.parts) == 1
  return events


@every_adk
@both_models
@both_transports
async def test_plain_answer_comes_once(adk, streams, streaming):
  events = await _assert_answered(streaming, adk(_says('a', _TOKENS, streams)))

  assert texts_of(events) == ['It is cold.']


@every_adk
@both_models
@both_transports
async def test_all_up_to_a_tools_result_is_an_earlier_step(
    adk, streams, streaming
):
  result = {'id': 'c', 'name': 'look', 'response': {}}
  run = [
      *_says(
          'a',
          ['Let me ', 'check.'],
          streams,
          data(_CALL, adk_type='function_call'),
      ),
      ('a', [data(result, adk_type='function_response')], False),
      *_says('a', _TOKENS, streams),
  ]

  events = await _assert_answered(streaming, adk(run))

  call, response, _ = (e for e in events if e.content and e.content.parts)
  assert texts_of([call]) == ['Let me check.'] and call.get_function_calls()
  assert response.get_function_responses()


@pytest.mark.parametrize(
    'adk, streams, streaming',
    [
        (_js, True, True),
        (_js, False, True),
        (_go, True, True),
        (_go, False, True),
        (_java, True, True),
        (_java, True, False),
    ],
)
async def test_last_step_is_the_answer(adk, streams, streaming):
  """In the other cases, nothing in the reply says where a step ends."""
  run = [*_says('a', ['A ', 'draft.'], streams), *_says('b', _TOKENS, streams)]

  events = await _assert_answered(streaming, adk(run))

  assert texts_of(events) == ['A draft.', 'It is cold.']


@every_adk
@both_models
@both_transports
async def test_pause_is_asked_once_and_then_answered(adk, streams, streaming):
  """adk-go takes the call out of its artifact. adk-java does not pause its task."""
  call = data(_CALL, adk_type='function_call', adk_is_long_running=True)
  run = _says('a', ['May ', 'I?'], streams, *([] if adk is _go else [call]))
  asking = [
      *adk(run),
      _DONE if adk is _java else status('input-required', call),
  ]
  answering = [*adk(_says('a', _TOKENS, streams)), _DONE]
  for update in answering[:-1]:
    update['artifact']['artifactId'] += ' of the second run'
  async with replying(streaming, asking, answering) as remote:
    caller = Caller(remote)
    asked = await caller.say()
    (pause,) = pauses_of(asked)

    answered = await caller.say(answer_to(pause, result='Yes.'))

  assert (texts_of(asked), texts_of(answered)) == (['May I?'], ['It is cold.'])
  assert (pauses_of(answered), errors_of(answered)) == ([], [])


@every_adk
async def test_streaming_run_gets_the_tokens_and_then_the_whole(adk):
  async with replying(True, [*adk(_says('a', _TOKENS, True)), _DONE]) as remote:
    events = await Caller(remote).say(run_config=SSE)

  said = [event for event in events if event.content and event.content.parts]
  assert texts_of(said) == [*_TOKENS, 'It is cold.']
  assert [bool(event.partial) for event in said] == [True, True, False]
  assert len({event.id for event in said}) == 1


@every_adk
async def test_tokens_that_nothing_repeats_are_the_answer(adk):
  await _assert_answered(True, adk(_says('a', _TOKENS, True)[:-1]))
