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

"""Tests for answering a remote task agent's question with a typed message."""

import asyncio
import json
import socket

from google.adk.agents import LlmAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.apps.app import App
from google.adk.apps.app import ResumabilityConfig
from google.adk.events._interrupts import index_open_interrupts
from google.adk.events.event import Event
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import Runner
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.workflow import node
from google.adk.workflow import Workflow
from google.genai import types
import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.responses import Response
from starlette.routing import Route
import uvicorn


def _data(kind, long_running=False, **data):
  metadata = {'adk_type': kind, 'adk_is_long_running': long_running}
  return {'kind': 'data', 'data': data, 'metadata': metadata}


def _asks(state='input-required'):
  return state, [{'kind': 'text', 'text': 'Which currency?'}]


_CONFIRMS = 'input-required', [
    _data('function_call', True, id='c', name='adk_request_confirmation')
]
_FINISHES = 'completed', [
    _data('function_call', id='f', name='finish_task', args={'result': '9'}),
    _data(
        'function_response',
        id='f',
        name='finish_task',
        response={'result': 'Task completed.'},
    ),
]


class _Peer:
  """Serves A2A 0.3: one task, which goes through `replies`."""

  def __init__(self, streaming):
    self.streaming, self.replies, self.messages = streaming, [], []

  async def card(self, request):
    return JSONResponse({
        'name': 'peer',
        'description': 'Converts.',
        'url': str(request.base_url),
        'protocolVersion': '0.3.0',
        'preferredTransport': 'JSONRPC',
        'version': '1',
        'capabilities': {'streaming': self.streaming},
        'defaultInputModes': [],
        'defaultOutputModes': [],
        'skills': [],
    })

  async def send(self, request):
    rpc = await request.json()
    self.messages.append(rpc['params']['message'])
    state, parts = self.replies.pop(0)
    message = {'role': 'agent', 'messageId': 'm', 'parts': parts}
    result = {'contextId': 'c', 'status': {'state': state, 'message': message}}
    reply = {'jsonrpc': '2.0', 'id': rpc['id'], 'result': result}
    if rpc['method'] == 'message/send':
      result.update(kind='task', id='t')
      return JSONResponse(reply)
    result.update(kind='status-update', taskId='t', final=True)
    body = f'data: {json.dumps(reply)}\n\n'
    return Response(body, media_type='text/event-stream')

  @property
  def answers(self):
    """The texts of each message after the first, and the task they went to."""
    return [
        (m.get('taskId'), [p.get('text') for p in m['parts']])
        for m in self.messages[1:]
    ]


@pytest.fixture(params=[False, True], ids=['unary', 'streamed'])
async def peer(request):
  peer = _Peer(streaming=request.param)
  routes = [Route('/card', peer.card), Route('/', peer.send, methods=['POST'])]
  config = uvicorn.Config(Starlette(routes=routes), log_config=None, ws='none')
  server = uvicorn.Server(config)
  listener = socket.create_server(('127.0.0.1', 0))
  peer.card_url = f'http://127.0.0.1:{listener.getsockname()[1]}/card'
  serving = asyncio.create_task(server.serve([listener]))
  yield peer
  server.should_exit = True
  await serving


class _Delegates(BaseLlm):
  """Delegates to `model`, then passes the result on."""

  async def generate_content_async(self, llm_request, stream=False):
    done = llm_request.contents[-1].parts[0].function_response
    if not done:
      part = {'function_call': {'name': self.model, 'args': {'request': '10'}}}
    elif 'finish_task' in llm_request.tools_dict:
      result = {'result': str(*done.response.values())}
      part = {'function_call': {'name': 'finish_task', 'args': result}}
    else:
      part = {'text': f'Got {str(*done.response.values())}'}
    yield LlmResponse(content=types.Content(role='model', parts=[part]))


def _coordinator(task, name='coordinator', mode='chat'):
  model = _Delegates(model=task.name)
  return LlmAgent(name=name, mode=mode, model=model, sub_agents=[task])


def _through_a_local_task(remote):
  return _coordinator(_coordinator(remote, 'middle', 'task'))


def _in_a_workflow(remote):
  return Workflow(name='flow', edges=[('START', _coordinator(remote))])


def _in_a_dynamic_node(remote):
  coordinator = _coordinator(remote)

  @node(rerun_on_resume=True)
  async def outer(ctx):
    yield 'An output from before the question.'
    await ctx.run_node(coordinator)

  return Workflow(name='flow', edges=[('START', outer)])


class _Chat:
  """A conversation whose Runner is restarted for each turn."""

  def __init__(self, peer, tmp_path, make_root=_coordinator, resumable=False):
    self._peer, self._make_root = peer, make_root
    self._config = ResumabilityConfig(is_resumable=resumable)
    self._db = str(tmp_path / 'sessions.db')

  async def say(self, **part):
    remote = RemoteA2aAgent('peer', self._peer.card_url, mode='task')
    root = self._make_root(remote)
    app = App(name='app', root_agent=root, resumability_config=self._config)
    sessions = SqliteSessionService(self._db)
    ids = {'user_id': 'u', 'session_id': 's'}
    message = types.Content(role='user', parts=[types.Part(**part)])
    async with Runner(
        app=app, session_service=sessions, auto_create_session=True
    ) as runner:
      events = [e async for e in runner.run_async(**ids, new_message=message)]
      session = await sessions.get_session(app_name='app', **ids)
    await remote.cleanup()
    self.open_interrupts = list(index_open_interrupts(session.events))
    return [p for e in events if e.content for p in e.content.parts]

  async def respond(self, parts, **response):
    call = parts[-1].function_call
    return await self.say(
        function_response={
            'id': call.id,
            'name': call.name,
            'response': response,
        }
    )


@pytest.mark.parametrize('resumable', [False, True])
@pytest.mark.parametrize(
    'make_root',
    [_coordinator, _through_a_local_task, _in_a_workflow, _in_a_dynamic_node],
)
async def test_typed_answer_reaches_the_paused_task(
    peer, tmp_path, make_root, resumable
):
  """The text goes to the task that asked, and the delegation then closes."""
  peer.replies = [_asks(), _FINISHES]
  chat = _Chat(peer, tmp_path, make_root, resumable)
  await chat.say(text='Convert 10')

  parts = await chat.say(text='EUR')

  assert peer.answers == [('t', ['EUR'])]
  assert parts[-1].text == 'Got 9'
  assert not chat.open_interrupts


async def test_questions_are_answered_by_text_or_response_in_any_mix(
    peer, tmp_path
):
  """A typed answer settles the question before it, and no later one."""
  peer.replies = [_asks('auth-required'), _asks(), _asks(), _FINISHES]
  chat = _Chat(peer, tmp_path)
  await chat.say(text='Convert 10')

  second = await chat.say(text='Signed in')
  assert chat.open_interrupts == [second[-1].function_call.id]
  await chat.respond(second, result='USD')
  parts = await chat.say(text='EUR')

  assert peer.answers == [('t', [text]) for text in ('Signed in', 'USD', 'EUR')]
  assert parts[-1].text == 'Got 9'


async def test_typed_text_does_not_settle_a_confirmation(peer, tmp_path):
  """A call that the peer really made stays open until its response comes."""
  peer.replies = [_CONFIRMS, _FINISHES]
  chat = _Chat(peer, tmp_path)
  asked = await chat.say(text='Convert 10')

  await chat.say(text='Hm')
  assert chat.open_interrupts == ['c']
  parts = await chat.respond(asked, confirmed=True)

  assert parts[-1].text == 'Got 9'


def _event(author='user', scope='task', path='', **part):
  content = types.Content(parts=[part or {'text': 'EUR'}])
  return Event(
      author=author,
      isolation_scope=scope,
      content=content,
      node_info={'path': path},
  )


@pytest.mark.parametrize(
    'between, answered',
    [
        (_event(), [['q'], []]),
        (_event(function_response={'id': 'q'}), [[], []]),
        (_event(function_response={'id': 'other'}), [[], ['q']]),
        (_event(scope='another_task'), [[], ['q']]),
        (_event(author='peer'), [[], ['q']]),
        (_event(path='flow@1/node@1'), [[], ['q']]),
    ],
)
def test_only_the_users_next_message_in_the_task_answers(between, answered):
  """Another task's message, a response or a node's input is no answer."""
  from google.adk.events._peer_questions import PeerQuestions

  call = {'id': 'q', 'name': 'mock_function_call_for_required_user_input'}
  questions = PeerQuestions()
  questions.answered_by(_event('peer', function_call=call))

  assert [questions.answered_by(e) for e in (between, _event())] == answered
