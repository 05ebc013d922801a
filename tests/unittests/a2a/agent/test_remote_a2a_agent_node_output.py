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

"""Tests that a peer's answer is the output of its workflow node."""

from google.adk.workflow import Workflow
from pydantic import BaseModel
import pytest

from tests.unittests.a2a.agent.reply_testing_utils import both_executors
from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import data
from tests.unittests.a2a.agent.reply_testing_utils import errors_of
from tests.unittests.a2a.agent.reply_testing_utils import node_output
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import scripted
from tests.unittests.a2a.agent.reply_testing_utils import served
from tests.unittests.a2a.agent.reply_testing_utils import status
from tests.unittests.a2a.agent.reply_testing_utils import texts_of


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_WHOLE_REPLIES', '1')


_DONE = status('completed')


class _City(BaseModel):
  city: str


@both_transports
async def test_data_is_the_output(streaming):
  """The next node gets the value, and not the blob that stores it."""
  updates = [chunk(data({'city': 'Oslo'}), last=True), _DONE]
  async with replying(streaming, updates) as remote:
    assert await node_output(remote) == {'city': 'Oslo'}


async def test_answer_before_a_bare_completion_is_the_output():
  """The progress that comes after it is not."""
  updates = [chunk('One', last=True), status('working', 'Wait.'), _DONE]
  async with replying(True, updates) as remote:
    assert await node_output(remote) == 'One'


async def test_text_of_a_task_that_then_fails_is_no_output():
  """Only a completed task has an answer."""
  updates = [chunk('Half', last=True), status('failed')]
  async with replying(True, updates) as remote:
    assert await node_output(remote) is None


async def test_streamed_answer_is_no_output_without_the_feature(monkeypatch):
  """A program that switches the feature off keeps the earlier behavior."""
  monkeypatch.delenv('ADK_ENABLE_A2A_WHOLE_REPLIES')
  monkeypatch.setenv('ADK_DISABLE_A2A_WHOLE_REPLIES', '1')
  monkeypatch.setenv('ADK_DISABLE_A2A_SCOPED_HISTORY', '1')
  async with replying(True, [chunk('One', last=True), _DONE]) as remote:
    assert await node_output(remote) is None


@both_transports
async def test_json_answer_is_parsed_for_an_output_schema(streaming):
  """A local node's is too."""
  updates = [chunk('{"city": "Oslo"}', last=True), _DONE]
  async with replying(streaming, updates, output_schema=_City) as remote:
    assert await node_output(remote) == {'city': 'Oslo'}


@both_transports
async def test_answer_that_misfits_is_kept_as_an_error(streaming):
  """The node has no output, as after any other failure of its peer."""
  async with replying(
      streaming, [chunk('Oslo', last=True), _DONE], output_schema=_City
  ) as remote:
    remote.continue_on_error = True
    events = await Caller(
        Workflow(name='flow', edges=[('START', remote)])
    ).say()
    output = await node_output(remote)

  (error,) = errors_of(events)
  assert 'output_schema' in error and "'peer'" in error
  assert (texts_of(events), output) == (['Oslo'], None)


@both_executors
async def test_adk_peers_streamed_answer_is_the_output(new_executor):
  """Its server completes the task with nothing more to say."""
  async with served(scripted('peer', 'Oslo'), True, new_executor) as remote:
    assert await node_output(remote) == 'Oslo'


async def test_prose_does_not_fit_a_json_schema():
  """A local agent's answer has to be JSON too."""
  updates, schema = [chunk('Oslo', last=True), _DONE], {'type': 'object'}
  async with replying(True, updates, output_schema=schema) as remote:
    assert await node_output(remote) is None
