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

"""Tests that no model reads a user's answer to a peer's request to sign in."""

import asyncio
import json
import socket

from a2a.client import ClientConfig
from a2a.client import ClientFactory
from google.adk.agents import LlmAgent
from google.adk.agents import SequentialAgent
from google.adk.agents.invocation_context import InvocationContext
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.apps.app import App
from google.adk.apps.app import EventsCompactionConfig
from google.adk.apps.base_events_summarizer import BaseEventsSummarizer
from google.adk.apps.llm_event_summarizer import LlmEventSummarizer
from google.adk.events.event import Event
from google.adk.events.event_actions import EventActions
from google.adk.events.event_actions import EventCompaction
from google.adk.flows.llm_flows import contents
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.sessions.in_memory_session_service import InMemorySessionService
from google.adk.sessions.session import Session
from google.genai import types
import httpx
import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.responses import Response
from starlette.routing import Route
import uvicorn

_AUTH = 'mock_function_call_for_required_user_auth'
_TOKEN = {'token': 'SECRET'}
_NOTE = 'The answer is withheld'
_ANY_NAME = pytest.mark.parametrize('name', [_AUTH, 'sign_in'])


@pytest.fixture(params=[False, True], ids=['unary', 'streamed'])
async def remote(request):
  """Gives the agent of a peer that asks the user to sign in, then answers."""
  replies = [('auth-required', 'Please sign in.')]
  streaming = request.param

  async def card(request):
    return JSONResponse({
        'name': 'peer',
        'description': 'Books.',
        'url': str(request.base_url),
        'protocolVersion': '0.3.0',
        'preferredTransport': 'JSONRPC',
        'version': '1',
        'capabilities': {'streaming': streaming},
        'defaultInputModes': [],
        'defaultOutputModes': [],
        'skills': [],
    })

  async def send(request):
    state, text = replies.pop() if replies else ('completed', 'Booked.')
    parts = [{'kind': 'text', 'text': text}]
    message = {'role': 'agent', 'messageId': 'm', 'parts': parts}
    result = {'contextId': 'c', 'status': {'state': state, 'message': message}}
    reply = {'jsonrpc': '2.0', 'id': (await request.json())['id']}
    if not streaming:
      result.update(kind='task', id='t')
      return JSONResponse({**reply, 'result': result})
    result.update(kind='status-update', taskId='t', final=True)
    body = json.dumps({**reply, 'result': result})
    return Response(f'data: {body}\n\n', media_type='text/event-stream')

  routes = [Route('/card', card), Route('/', send, methods=['POST'])]
  config = uvicorn.Config(Starlette(routes=routes), log_config=None, ws='none')
  server = uvicorn.Server(config)
  listener = socket.create_server(('127.0.0.1', 0))
  serving = asyncio.create_task(server.serve([listener]))
  url = f'http://127.0.0.1:{listener.getsockname()[1]}/card'
  async with httpx.AsyncClient(verify=False) as client:
    options = ClientConfig(httpx_client=client, streaming=streaming)
    yield RemoteA2aAgent(
        'peer',
        url,
        a2a_client_factory=ClientFactory(options),
        rerun_on_resume=True,
    )
  server.should_exit = True
  await serving


class _Model(BaseLlm):
  """Makes `first_call` if it has one, then answers. Records each request."""

  model: str = 'scripted'
  first_call: dict | None = None
  requests: list[str] = []

  async def generate_content_async(self, llm_request, stream=False):
    call = None if self.requests else self.first_call
    self.requests.append(
        ''.join(c.model_dump_json() for c in llm_request.contents)
    )
    part = {'function_call': call} if call else {'text': 'Fine.'}
    yield LlmResponse(content=types.Content(role='model', parts=[part]))


class _OwnSummarizer(BaseEventsSummarizer):
  """Stands for a user's summarizer, which records the contents it gets."""

  def __init__(self, llm):
    self._llm = llm

  async def maybe_summarize_events(self, *, events):
    self._llm.requests.append(_dump(e.content for e in events if e.content))
    compaction = EventCompaction(
        start_timestamp=events[0].timestamp,
        end_timestamp=events[-1].timestamp,
        compacted_content=types.ModelContent('Summary'),
    )
    return Event(author='user', actions=EventActions(compaction=compaction))


def _in_sequence(remote, model):
  writer = LlmAgent(name='writer', model=model)
  return SequentialAgent(name='desk', sub_agents=[remote, writer])


def _by_transfer(remote, model):
  args = {'agent_name': 'peer'}
  model.first_call = {'name': 'transfer_to_agent', 'args': args}
  return LlmAgent(name='desk', model=model, sub_agents=[remote])


async def _sign_in(remote, make_root, model, name, **app):
  """Answers the peer's pause under `name`, and then sends one more message."""
  root = make_root(remote, model)
  runner = InMemoryRunner(app=App(name='app', root_agent=root, **app))
  ids = {'user_id': 'u', 'session_id': 's'}
  events = await runner.run_debug('Book it.', quiet=True, **ids)
  (call,) = [
      c for e in events for c in e.get_function_calls() if c.name == _AUTH
  ]
  message = types.UserContent(_response(name, call.id))
  async for _ in runner.run_async(**ids, new_message=message):
    pass
  await runner.run_debug('Thanks.', quiet=True, **ids)
  return await runner.session_service.get_session(app_name='app', **ids)


def _response(name=_AUTH, call_id='auth', response=_TOKEN, **fields):
  return types.Part(
      function_response=dict(id=call_id, name=name, response=response, **fields)
  )


def _asks(author='peer', name=_AUTH, call_id='auth'):
  call = types.Part(function_call={'id': call_id, 'name': name, 'args': {}})
  return Event(
      author=author,
      content=types.Content(role='model', parts=[call]),
      long_running_tool_ids={call_id},
  )


def _user(*parts):
  return Event(author='user', content=types.Content(role='user', parts=parts))


async def _contents(events, **settings):
  context = InvocationContext(
      session_service=InMemorySessionService(),
      session=Session(id='s', app_name='app', user_id='u', events=events),
      invocation_id='now',
      agent=LlmAgent(name='writer', model=_Model(), **settings),
  )
  request = LlmRequest()
  async for _ in contents.request_processor.run_async(context, request):
    pass
  return request.contents


def _dump(request):
  return ''.join(content.model_dump_json() for content in request)


@_ANY_NAME
@pytest.mark.parametrize('make_root', [_in_sequence, _by_transfer])
async def test_later_model_reads_the_question_but_not_the_token(
    remote, make_root, name
):
  """It is told that the user answered, and the stored event is unchanged."""
  model = _Model()

  session = await _sign_in(remote, make_root, model, name)

  assert 'SECRET' not in str(model.requests)
  assert 'Please sign in.' in model.requests[-1]
  assert _NOTE in model.requests[-1]
  assert 'SECRET' in session.model_dump_json()


@_ANY_NAME
@pytest.mark.parametrize('summarizer', [LlmEventSummarizer, _OwnSummarizer])
@pytest.mark.parametrize(
    'trigger',
    [
        {'compaction_interval': 1, 'overlap_size': 0},
        {'token_threshold': 1, 'event_retention_size': 0},
    ],
    ids=['interval', 'tokens'],
)
async def test_summarizer_does_not_read_the_token(
    remote, trigger, summarizer, name
):
  """That holds for a summarizer of the user's own, too."""
  model = _Model()
  config = EventsCompactionConfig(summarizer=summarizer(model), **trigger)

  await _sign_in(
      remote, _in_sequence, _Model(), name, events_compaction_config=config
  )

  assert 'SECRET' not in str(model.requests)
  assert _NOTE in str(model.requests)


@_ANY_NAME
async def test_summarizer_that_is_called_directly_hides_the_token(name):
  """The events need not come from ADK's compaction."""
  model = _Model()
  events = [_asks(), _user(_response(name))]

  await LlmEventSummarizer(model).maybe_summarize_events(events=events)

  assert 'SECRET' not in model.requests[0] and _NOTE in model.requests[0]


async def test_answer_is_known_by_its_name_when_its_call_is_not_loaded():
  """A summarizer also reads responses that have no call."""
  model = _Model()
  events = [_user(_response(call_id=None))]

  await LlmEventSummarizer(model).maybe_summarize_events(events=events)

  assert 'SECRET' not in model.requests[0] and _NOTE in model.requests[0]


@_ANY_NAME
@pytest.mark.parametrize('include_contents', ['default', 'none'])
async def test_rest_of_the_users_message_is_kept(name, include_contents):
  """Text and another call's result in the same event still reach the model."""
  other = _response('ask', 'other', {'result': 'Paris'})
  events = [
      _asks(),
      _asks(name='ask', call_id='other'),
      _user(_response(name), other, types.Part(text='Hurry.')),
  ]

  request = _dump(await _contents(events, include_contents=include_contents))

  assert 'SECRET' not in request
  assert 'Paris' in request and 'Hurry.' in request


async def test_call_in_the_models_own_history_keeps_a_response():
  """Providers refuse a call without one. Attached files are removed too."""
  file = {'file_data': {'file_uri': 'gs://b/SECRET', 'mime_type': 'text/plain'}}
  asked = _asks(author='writer')

  request = await _contents([asked, _user(_response(parts=[file]))])

  assert request[0] == asked.content
  response = request[1].parts[0].function_response
  assert (response.id, response.name) == ('auth', _AUTH)
  assert 'SECRET' not in _dump(request)


async def test_answer_that_was_reloaded_before_its_call_is_hidden():
  """A store sorts events by timestamp, and two clocks may disagree."""
  request = _dump(await _contents([_user(_response('sign_in')), _asks()]))

  assert 'SECRET' not in request and _NOTE in request


async def test_answer_to_an_ordinary_question_is_read():
  """Only a request to sign in is taken to be answered with a credential."""
  name = 'mock_function_call_for_required_user_input'
  answer = _user(_response(name, 'input', {'result': 'Paris'}))

  request = await _contents(
      [_asks(), _asks(name=name, call_id='input'), answer]
  )

  assert 'Paris' in _dump(request)
