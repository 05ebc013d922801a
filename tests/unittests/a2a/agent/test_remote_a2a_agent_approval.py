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

"""Tests that an approval reaches a peer that is not a task sub-agent."""

import asyncio
import contextlib
import socket

from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import LlmAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.apps.app import App
from google.adk.apps.app import ResumabilityConfig
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.tools.function_tool import FunctionTool
from google.adk.workflow import Workflow
from google.genai import types
import pytest
import uvicorn


class _CallsThenSays(BaseLlm):
  """Makes its call, and once that has a result says that it is done."""

  model: str = 'scripted'
  call: types.FunctionCall

  async def generate_content_async(self, llm_request, stream=False):
    has_result = llm_request.contents[-1].parts[0].function_response
    part = 'Done.' if has_result else types.Part(function_call=self.call)
    yield LlmResponse(content=types.ModelContent(part).model_copy(deep=True))


@contextlib.asynccontextmanager
async def _peer(runs, **fields):
  """Serves an agent whose tool needs approval, and yields its remote agent."""

  def query():
    runs.append('query')
    return {'rows': 3}

  served = LlmAgent(
      name='peer',
      model=_CallsThenSays(call={'name': 'query', 'args': {}}),
      tools=[FunctionTool(query, require_confirmation=True)],
  )
  listener = socket.create_server(('127.0.0.1', 0))
  host, port = listener.getsockname()
  app = to_a2a(served, host=host, port=port)
  server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws='none'))
  serving = asyncio.create_task(server.serve([listener]))
  try:
    url = f'http://{host}:{port}/.well-known/agent-card.json'
    yield RemoteA2aAgent('peer', url, **fields)
  finally:
    server.should_exit = True
    await serving


async def _ask_and_approve(root, resumable=False):
  """Returns the events that follow the approval."""
  config = ResumabilityConfig(is_resumable=resumable)
  runner = InMemoryRunner(
      app=App(name='app', root_agent=root, resumability_config=config)
  )
  events = await runner.run_debug(
      'Go.', user_id='u', session_id='s', quiet=True
  )
  pause = [call for e in events for call in e.get_function_calls()][-1]
  approval = {
      'id': pause.id,
      'name': pause.name,
      'response': {'confirmed': True},
  }
  message = types.UserContent(types.Part(function_response=approval))
  run = runner.run_async(user_id='u', session_id='s', new_message=message)
  return [event async for event in run]


@pytest.mark.parametrize('resumable', [False, True])
async def test_approval_reaches_a_peer_entered_by_transfer(resumable):
  """The approved tool runs once, and the peer's answer comes back."""
  runs = []
  transfer = {'name': 'transfer_to_agent', 'args': {'agent_name': 'peer'}}
  async with _peer(runs) as remote:
    boss = LlmAgent(
        name='boss', model=_CallsThenSays(call=transfer), sub_agents=[remote]
    )

    events = await _ask_and_approve(boss, resumable)

  assert runs == ['query']
  assert [e.content for e in events if e.content][-1].parts[0].text == 'Done.'


@pytest.mark.parametrize(
    'fields, expected',
    [({}, ['query', 'next']), ({'rerun_on_resume': False}, ['next'])],
)
async def test_approval_resumes_the_workflow_node_that_paused(fields, expected):
  """The next node runs after it. With False, the approval is its input."""
  runs = []

  def following():
    runs.append('next')

  async with _peer(runs, **fields) as remote:
    await _ask_and_approve(
        Workflow(name='flow', edges=[('START', remote, following)])
    )

  assert runs == expected
