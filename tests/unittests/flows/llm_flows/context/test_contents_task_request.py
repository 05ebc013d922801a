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

"""Tests that a task's request stays its first turn after a follow-up."""

import asyncio
import socket

from a2a.client import ClientFactory
from google.adk.a2a import _compat
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import LlmAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.agents.run_config import RunConfig
from google.adk.events.event import Event
from google.adk.flows.llm_flows.context import _contents
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import Runner
from google.adk.sessions.base_session_service import GetSessionConfig
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.workflow import Workflow
from google.genai import types
import httpx
import pytest
import uvicorn

_IDS = {'user_id': 'u', 'session_id': 's'}
_FINISH = {'function_call': {'name': 'finish_task', 'args': {'result': '9'}}}
_ASK = {'text': 'Which?'}


class _Model(BaseLlm):
  """Gives `replies`, then asks. Keeps the texts of its last request."""

  model: str = 'scripted'
  replies: list = []
  read: list = []

  async def generate_content_async(self, llm_request, stream=False):
    self.read = [p.text for c in llm_request.contents for p in c.parts]
    part = self.replies.pop(0) if self.replies else _ASK
    yield LlmResponse(content=types.Content(role='model', parts=[part]))


def _task(*replies, name='task', **fields):
  model = _Model(replies=list(replies))
  return LlmAgent(name=name, mode='task', model=model, **fields)


def _flow(*nodes):
  return Workflow(name='flow', edges=[('START', *nodes)])


def _no_output():
  return None


@pytest.fixture
def runner_for(tmp_path):
  return lambda root: Runner(
      app_name='app',
      node=root,
      session_service=SqliteSessionService(str(tmp_path / 'sessions.db')),
      auto_create_session=True,
  )


@pytest.fixture
def say(runner_for):
  """Sends each message through a new Runner, as after a restart."""

  async def say(root, *messages, **options):
    for message in map(types.UserContent, messages):
      run = runner_for(root).run_async(**_IDS, new_message=message, **options)
      async for _ in run:
        pass

  return say


@pytest.mark.parametrize(
    'make_root',
    [
        lambda t: t,
        _flow,
        lambda t: _flow(_flow(t)),
        lambda t: _flow(_no_output, t),
    ],
    ids=['root', 'node', 'nested_node', 'node_without_input'],
)
async def test_request_comes_first_and_each_follow_up_once(say, make_root):
  """The model reads the conversation as it took place."""
  task = _task()

  await say(make_root(task), 'Convert 10', 'EUR', 'Today')

  assert task.model.read == ['Convert 10', 'Which?', 'EUR', 'Which?', 'Today']


@pytest.mark.parametrize('streaming', [False, True])
async def test_served_task_keeps_its_request(say, streaming):
  """A task agent behind A2A reads the request, its question and the answer."""
  task = _task()
  listener = socket.create_server(('127.0.0.1', 0))
  port = listener.getsockname()[1]
  app = to_a2a(task, host='127.0.0.1', port=port)
  server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws='none'))
  serving = asyncio.create_task(server.serve([listener]))
  try:
    async with httpx.AsyncClient() as http:
      config = _compat.make_client_config(
          httpx_client=http, streaming=streaming
      )
      card = f'http://127.0.0.1:{port}/.well-known/agent-card.json'
      peer = RemoteA2aAgent(
          'peer', card, a2a_client_factory=ClientFactory(config)
      )
      await say(peer, 'Convert 10', 'EUR')
  finally:
    server.should_exit = True
    await serving

  assert task.model.read == ['Convert 10', 'Which?', 'EUR']


async def test_second_task_starts_with_its_own_request(say):
  """An earlier task in the session does not lend its request to a later one."""
  task = _task(_ASK, _FINISH)

  await say(task, 'Convert 10', 'EUR', 'Convert 20', 'USD')

  assert task.model.read[0] == 'Convert 20'
  assert 'Convert 10' not in task.model.read
  assert task.model.read.count('USD') == 1


async def test_rewound_request_is_not_read(say, runner_for):
  """Not even if the caller uses the rewound invocation's id again."""
  task = _task()
  await say(task, 'Convert 10', invocation_id='i')
  await runner_for(task).rewind_async(**_IDS, rewind_before_invocation_id='i')

  await say(task, 'Convert 20', invocation_id='i')
  await say(task, 'EUR')

  assert task.model.read == ['Convert 20', 'Which?', 'EUR']


async def test_follow_up_is_read_once_when_the_request_is_not_loaded(say):
  """Neither it nor an earlier follow-up stands in for the request."""
  task = _task()
  await say(task, 'Convert 10', 'EUR')
  recent = RunConfig(get_session_config=GetSessionConfig(num_recent_events=2))

  await say(task, 'Today', run_config=recent)

  assert task.model.read == ['EUR', 'Which?', 'Today']


def test_posted_response_does_not_stand_in_for_the_request():
  """After a partial load it can be first, with no call before it."""
  response = types.UserContent(types.Part(function_response={'name': 'ask'}))
  follow_up = types.UserContent('EUR')
  events = [
      Event(author='user', content=response),
      Event(author='user', content=follow_up, isolation_scope='task@1'),
  ]

  assert not _contents._build_task_input_user_content(
      events, 'task@1', user_content=follow_up
  )


async def test_parallel_task_is_not_given_the_others_follow_up(say):
  """Both tasks keep the request, and only one reads the answer."""
  tasks = _task(name='a'), _task(name='b')

  await say(_flow(tasks), 'Convert 10', 'EUR')

  assert sorted(task.model.read for task in tasks) == [
      ['Convert 10', 'Which?'],
      ['Convert 10', 'Which?', 'EUR'],
  ]


async def test_input_from_a_node_is_kept_even_if_the_user_repeats_it(say):
  """The raw message, which the node rewrote, stays out of the task."""

  def redact():
    return 'Convert'

  task = _task()

  await say(_flow(redact, task), 'Convert, PIN 1234', 'Convert')

  assert task.model.read == ['Convert', 'Which?', 'Convert']


async def test_callbacks_still_get_the_follow_up_as_user_content(say):
  """A guardrail that reads `user_content` screens every message."""
  screened = []

  def screen(callback_context, llm_request):
    screened.append(callback_context.user_content.parts[0].text)

  await say(_task(before_model_callback=screen), 'Convert 10', 'EUR')

  assert screened == ['Convert 10', 'EUR']
