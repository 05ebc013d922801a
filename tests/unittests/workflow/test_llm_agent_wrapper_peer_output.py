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

"""Tests for the output of a single_turn node that transfers to a peer."""

import asyncio
import contextlib
import socket

from a2a.client import ClientFactory
from a2a.server.agent_execution import AgentExecutor
from a2a.server.tasks import TaskUpdater
from google.adk.a2a import _compat
from google.adk.a2a.agent.interceptors.new_integration_extension import _NEW_A2A_ADK_INTEGRATION_EXTENSION
from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import LlmAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.workflow import Workflow
from google.genai import types
import httpx
import pydantic
import pytest
import uvicorn


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_WHOLE_REPLIES', '1')


_both_ways = pytest.mark.parametrize('streaming', [False, True])


class _Model(BaseLlm):
  model: str = 'scripted'
  replies: list

  async def generate_content_async(self, llm_request, stream=False):
    content = types.Content(role='model', parts=[self.replies.pop(0)])
    yield LlmResponse(content=content)


def _specialist():
  def rate():
    return 0.9

  replies = [{'function_call': {'name': 'rate'}}, {'text': '9 EUR'}]
  return LlmAgent(name='fx', model=_Model(replies=replies), tools=[rate])


class _Executor(AgentExecutor):
  """Reports progress, sends `artifacts`, and ends in `state` with a remark."""

  def __init__(self, artifacts, state, metadata=None):
    self._artifacts, self._state, self._metadata = artifacts, state, metadata

  async def execute(self, context, event_queue):
    ids = {'id': context.task_id, 'context_id': context.context_id}
    status = _compat.make_task_status(_compat.TS_SUBMITTED)
    await event_queue.enqueue_event(_compat.make_task(status=status, **ids))
    task = TaskUpdater(event_queue, *ids.values())

    def message(text, metadata=None):
      return task.new_agent_message([_compat.make_text_part(text)], metadata)

    progress = message('Working on it.')
    await task.update_status(
        _compat.TS_WORKING, progress, metadata=self._metadata
    )
    for text in self._artifacts:
      await task.add_artifact([_compat.make_text_part(text)], last_chunk=True)
    remark = message('Goodbye.', self._metadata)
    await task.update_status(self._state, remark, metadata=self._metadata)

  async def cancel(self, context, event_queue):
    raise NotImplementedError


@contextlib.asynccontextmanager
async def _served(agent, streaming, executor=None):
  listener = socket.create_server(('127.0.0.1', 0))
  port = listener.getsockname()[1]
  app = to_a2a(
      agent, host='127.0.0.1', port=port, agent_executor_factory=executor
  )
  server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws='none'))
  serving = asyncio.create_task(server.serve([listener]))
  try:
    async with httpx.AsyncClient() as http:
      config = _compat.make_client_config(
          httpx_client=http, streaming=streaming
      )
      card = f'http://127.0.0.1:{port}/.well-known/agent-card.json'
      yield RemoteA2aAgent('fx', card, a2a_client_factory=ClientFactory(config))
  finally:
    server.should_exit = True
    await serving


def _new_executor(runner):
  return A2aAgentExecutor(runner=runner, force_new_version=True)


async def _output_after_transfer_to(target, **fields):
  """Returns what the next node gets, having checked `output_key` against it."""
  call = {'name': 'transfer_to_agent', 'args': {'agent_name': 'fx'}}
  desk = LlmAgent(
      name='desk',
      mode='single_turn',
      model=_Model(replies=[{'function_call': call}]),
      sub_agents=[target],
      output_key='answer',
      **fields,
  )
  seen = []

  def after(ctx, node_input):
    seen.append((node_input, ctx.state.get('answer')))

  flow = Workflow(name='flow', edges=[('START', desk, after)])
  await InMemoryRunner(node=flow).run_debug('Convert 10', quiet=True)
  ((output, stored),) = seen
  assert stored == output
  return output


@_both_ways
async def test_peers_answer_is_the_output_as_a_local_agents_is(streaming):
  """The peer's calls and results, and its progress, are no output."""
  local = await _output_after_transfer_to(_specialist())

  async with _served(_specialist(), streaming) as peer:
    assert await _output_after_transfer_to(peer) == local == '9 EUR'


async def test_answer_of_the_new_executor_is_the_output():
  """That executor streams tool results unmarked, as artifacts."""
  async with _served(_specialist(), True, _new_executor) as peer:
    assert await _output_after_transfer_to(peer) == '9 EUR'


@_both_ways
async def test_only_the_answer_is_held_to_the_output_schema(streaming):
  """A closing remark is not parsed."""

  class Amount(pydantic.BaseModel):
    euros: int

  executor = _Executor(['{"euros": 9}'], _compat.TS_COMPLETED)

  async with _served(_specialist(), streaming, lambda _: executor) as peer:
    output = await _output_after_transfer_to(peer, output_schema=Amount)

  assert output == {'euros': 9}


async def test_text_after_the_answer_is_no_second_output():
  """A second artifact and a closing remark leave the first output standing."""
  executor = _Executor(['9 EUR', 'Rates vary.'], _compat.TS_COMPLETED)

  async with _served(_specialist(), True, lambda _: executor) as peer:
    assert (await _output_after_transfer_to(peer)).startswith('9 EUR')


@_both_ways
@pytest.mark.parametrize('state', [_compat.TS_FAILED, _compat.TS_REJECTED])
async def test_failure_is_no_output(streaming, state):
  """The next node does not take the failure's notice for an answer."""
  executor = _Executor([], state)

  async with _served(_specialist(), streaming, lambda _: executor) as peer:
    peer.continue_on_error = True
    assert await _output_after_transfer_to(peer) is None


@_both_ways
@pytest.mark.parametrize(
    'code, output',
    [('MAX_TOKENS', 'Goodbye.'), ('OUT_OF_STOCK', None)],
)
async def test_error_code_is_a_failure_unless_it_is_a_finish_reason(
    streaming, code, output
):
  """An answer that was cut at the token limit is one; progress is not."""
  metadata = {
      _NEW_A2A_ADK_INTEGRATION_EXTENSION: True,
      'adk_error_code': code,
  }
  executor = _Executor([], _compat.TS_COMPLETED, metadata)

  async with _served(_specialist(), streaming, lambda _: executor) as peer:
    assert await _output_after_transfer_to(peer) == output


async def test_local_reply_without_text_is_still_an_empty_output():
  """Nothing changes for a local sub-agent."""
  thought = {'text': 'Hm.', 'thought': True}
  local = LlmAgent(name='fx', model=_Model(replies=[thought]))

  assert await _output_after_transfer_to(local) == ''
