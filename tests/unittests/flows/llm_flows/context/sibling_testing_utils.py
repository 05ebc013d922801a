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

"""Scripted agents and events for tests of shared sibling answers."""

from google.adk.agents import LlmAgent
from google.adk.agents.invocation_context import InvocationContext
from google.adk.agents.run_config import RunConfig
from google.adk.apps.app import App
from google.adk.apps.app import EventsCompactionConfig
from google.adk.apps.llm_event_summarizer import LlmEventSummarizer
from google.adk.events.event import Event
from google.adk.flows.llm_flows import contents
from google.adk.flows.llm_flows.context._fencing import OTHER_AGENT_CONTEXT_PREAMBLE
from google.adk.flows.llm_flows.context._fencing import quote_untrusted
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.sessions.in_memory_session_service import InMemorySessionService
from google.genai import types

TEXT = types.Part(text='Booked.')


class Model(BaseLlm):
  """Gives its replies in turn, repeating the last, and records each request."""

  model: str = 'scripted'
  replies: list[types.Part] = [types.Part(text='Enjoy.')]
  requests: list[list[types.Content]] = []

  async def generate_content_async(self, llm_request, stream=False):
    reply = self.replies[min(len(self.requests), len(self.replies) - 1)]
    self.requests.append(list(llm_request.contents))
    parts = [reply.model_copy(deep=True)]
    yield LlmResponse(content=types.Content(role='model', parts=parts))


def call(call_id='c1', name='lookup'):
  return types.Part(function_call={'id': call_id, 'name': name, 'args': {}})


def result(call_id='c1', value='done'):
  return types.Part(
      function_response={
          'id': call_id,
          'name': 'lookup',
          'response': {'v': value},
      }
  )


def event(
    *parts, author='bookings', branch='desk.bookings', role='model', **kw
):
  content = types.Content(role=role, parts=list(parts or [TEXT]))
  return Event(author=author, branch=branch, content=content, **kw)


def own(*parts, **kwargs):
  return event(*parts, author='guide', branch='desk.guide', **kwargs)


def user(text, **kwargs):
  part = types.Part(text=text)
  return event(part, author='user', branch=None, role='user', **kwargs)


def answer(text, author='bookings', **kwargs):
  part = types.Part(text=text)
  return event(part, author=author, branch=f'desk.{author}', **kwargs)


def shared(*answers):
  """Returns the one content that quotes these answers by bookings."""
  texts = [OTHER_AGENT_CONTEXT_PREAMBLE] + [
      f'[bookings] said:\n{quote_untrusted(text)}'
      for text in answers or ['Booked.']
  ]
  return types.Content(role='user', parts=[types.Part(text=t) for t in texts])


def guide_agent(**kwargs):
  kwargs.setdefault('include_sibling_final_responses', True)
  kwargs.setdefault('model', Model())
  return LlmAgent(name='guide', **kwargs)


def bookings_agent(**kwargs):
  def lookup():
    return {'card': 'PRIVATE'}

  model = Model(replies=[call(None), TEXT])
  return LlmAgent(name='bookings', model=model, tools=[lookup], **kwargs)


async def contents_for(
    events, agent=None, branch='desk.guide', request=None, **ctx
):
  """Returns the contents that `agent` would be sent for this history."""
  service = InMemorySessionService()
  session = await service.create_session(app_name='app', user_id='u')
  session.events = events
  context = InvocationContext(
      session_service=service,
      session=session,
      invocation_id='now',
      agent=agent or guide_agent(),
      branch=branch,
      **ctx,
  )
  request = request or LlmRequest()
  async for _ in contents.request_processor.run_async(context, request):
    pass
  return request.contents


async def run_two_turns(root, **app):
  runner = InMemoryRunner(app=App(name='app', root_agent=root, **app))
  await runner.run_debug(['Book it.', 'And then?'], quiet=True)


async def is_compacted(events, agent):
  """Runs `agent` after `events`, and tells if it passed 1,000 tokens."""
  summarizer = Model()
  service = InMemorySessionService()
  session = await service.create_session(app_name='app', user_id='u')
  for item in events:
    await service.append_event(session, item)
  context = InvocationContext(
      session_service=service,
      session=session,
      invocation_id='now',
      agent=agent,
      branch='desk.guide',
      run_config=RunConfig(),
      events_compaction_config=EventsCompactionConfig(
          summarizer=LlmEventSummarizer(llm=summarizer),
          token_threshold=1000,
          event_retention_size=1,
      ),
  )
  async for _ in agent.run_async(context):
    pass
  return bool(summarizer.requests)
