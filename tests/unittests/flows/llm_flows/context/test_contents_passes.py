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

"""Tests that building contents does not read events more than it must."""

from unittest import mock

from google.adk.agents import LlmAgent
from google.adk.agents.invocation_context import InvocationContext
from google.adk.events.event import Event
from google.adk.flows.llm_flows import contents
from google.adk.models.llm_request import LlmRequest
from google.adk.sessions.in_memory_session_service import InMemorySessionService
from google.adk.sessions.session import Session
from google.genai import types
import pytest


def _event(part, branch=None, role='model'):
  content = types.Content(role=role, parts=[types.Part(**part)])
  return Event(author='guide', branch=branch, content=content)


def _exchange(branch=None):
  tool = {'id': 'c1', 'name': 'lookup'}
  return [
      _event({'function_call': tool}, branch),
      _event({'function_response': tool}, branch, 'user'),
  ]


async def _contents(events, branch=None):
  context = InvocationContext(
      session_service=InMemorySessionService(),
      session=Session(id='s', app_name='app', user_id='u', events=events),
      invocation_id='now',
      agent=LlmAgent(name='guide', model='gemini-flash-latest'),
      branch=branch,
  )
  request = LlmRequest()
  async for _ in contents.request_processor.run_async(context, request):
    pass
  return request.contents


async def _reads(method, target, events, branch=None):
  """Returns how often a request calls `method` on the event `target`."""
  with mock.patch.object(
      Event, method, autospec=True, side_effect=getattr(Event, method)
  ) as spy:
    await _contents(events, branch)
  return sum(call.args[0] is target for call in spy.call_args_list)


async def test_branched_agent_does_not_read_other_branches_calls():
  """Their ids cannot change what it is shown."""
  events = _exchange('desk.bookings')

  assert (
      await _reads('get_function_calls', events[0], events, 'desk.guide') == 0
  )


@pytest.mark.parametrize(
    'method', ['get_function_calls', 'get_function_responses']
)
async def test_each_pairing_step_reads_an_event_once(method):
  """The steps drop orphaned responses, rearrange, and drop orphaned calls."""
  text = _event({'text': 'Hello.'})

  assert await _reads(method, text, [text, *_exchange()]) == 3


@pytest.mark.parametrize('branch', [None, 'desk.guide'])
async def test_tool_progress_and_orphans_still_stay_out(branch):
  """Neither needs the work that is skipped."""
  call, result = _exchange(branch)
  tool_branch = f'{branch}.lookup@c1' if branch else 'lookup@c1'
  progress = _event({'text': 'Working.'}, tool_branch)
  orphan = _event({'function_response': {'id': 'gone'}}, branch, 'user')

  request = await _contents([call, result, progress, orphan], branch)

  assert request == [call.content, result.content]
