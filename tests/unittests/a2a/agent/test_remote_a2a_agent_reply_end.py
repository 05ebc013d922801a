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

"""Tests that the end of a reply is emitted once, when its stream closes."""

import pytest

from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import calling
from tests.unittests.a2a.agent.reply_testing_utils import delegating_to
from tests.unittests.a2a.agent.reply_testing_utils import DROP
from tests.unittests.a2a.agent.reply_testing_utils import errors_of
from tests.unittests.a2a.agent.reply_testing_utils import Gate
from tests.unittests.a2a.agent.reply_testing_utils import intercepting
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


_ANSWER = status('completed', 'Fine.')


@pytest.mark.parametrize(
    'late', [_ANSWER, DROP, Gate()], ids=['repeated', 'broken', 'stays_open']
)
async def test_answer_is_emitted_once_whatever_follows_it(late):
  """Trouble with the stream is no error once the peer has answered."""
  async with replying(True, [_ANSWER, late]) as remote:
    async with Caller(remote).running() as run:
      events = [event async for event in run]

  assert (texts_of(events), errors_of(events)) == (['Fine.'], [])


async def test_question_that_the_peer_takes_back_is_no_pause():
  updates = [status('input-required', 'Which day?'), status('working'), _ANSWER]
  async with replying(True, updates) as remote:
    events = await Caller(remote).say()

  assert (pauses_of(events), texts_of(events)[-1]) == ([], 'Fine.')


async def test_stream_that_ends_while_the_task_works_is_an_error():
  async with replying(True, [status('working')]) as remote:
    events = await Caller(remote).say()

  (error,) = errors_of(events)
  assert 'stream ended before task' in error


async def test_change_of_state_is_stored_on_one_event():
  """On a later event, it would undo what another branch has written since."""

  async def note_step(ctx, response, event):
    if event.content and event.content.parts[0].text == 'One':
      event.actions.state_delta['step'] = 1
    return event

  updates = [status('working', 'One'), status('working', 'Two'), _ANSWER]
  async with replying(True, updates, config=intercepting(note_step)) as remote:
    events = await Caller(remote).say()

  deltas = [event.actions.state_delta for event in events]
  assert list(filter(None, deltas)) == [{'step': 1}]


@both_transports
async def test_task_agents_result_ends_its_delegation(streaming):
  root = scripted('peer', calling('finish_task', result='42'), mode='task')
  async with served(root, streaming, mode='task') as remote:
    boss = delegating_to(remote)

    await Caller(boss).say()

  assert results_of(boss) == [{'result': '42'}]
