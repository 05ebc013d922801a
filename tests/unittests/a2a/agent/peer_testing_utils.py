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

"""Loopback A2A peers, scripted models and a caller, for RemoteA2aAgent tests."""

import asyncio
import contextlib
import dataclasses
import json
import socket
import tempfile
import threading
import time
from types import SimpleNamespace
import uuid
import weakref

from a2a.client.client_factory import ClientFactory
from google.adk.a2a import _compat
from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import LlmAgent
from google.adk.agents.invocation_context import InvocationContext
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.apps.app import App
from google.adk.apps.app import ResumabilityConfig
from google.adk.events.event import Event
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import Runner
from google.adk.sessions.in_memory_session_service import InMemorySessionService
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.tools.function_tool import FunctionTool
from google.genai import types
import httpx
import pytest
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.responses import Response
from starlette.routing import Route
import uvicorn

CARD_PATH = '/.well-known/agent-card.json'


def call(name, call_id=None, **args):
  return types.Part(function_call={'id': call_id, 'name': name, 'args': args})


def result(name, call_id=None, **response):
  return types.Part(
      function_response={'id': call_id, 'name': name, 'response': response}
  )


def transfer(agent_name):
  return call('transfer_to_agent', agent_name=agent_name)


def content(role, *parts):
  parts = [types.Part(text=p) if isinstance(p, str) else p for p in parts]
  return types.Content(role=role, parts=parts)


def event(author, *parts, **fields):
  role = 'user' if author == 'user' else 'model'
  return Event(author=author, content=content(role, *parts), **fields)


def reply(*parts, author='peer', context_id='ctx-1', **fields):
  """Returns an event as RemoteA2aAgent records it when its task pauses."""
  metadata = {
      'a2a:response': {'status': {'state': 'input-required'}},
      'a2a:task_id': f'task-of-{author}',
  }
  if context_id:
    metadata['a2a:context_id'] = context_id
  return event(author, *parts, custom_metadata=metadata, **fields)


def write_state(callback_context):
  """A before_agent_callback that leaves an event without content."""
  callback_context.state['visited'] = str(uuid.uuid4())


class ScriptedModel(BaseLlm):
  """Gives its replies in turn, repeating the last, and records each request."""

  model: str = 'scripted'
  replies: list = []
  requests: list = []

  async def generate_content_async(self, llm_request, stream=False):
    parts = self.replies[min(len(self.requests), len(self.replies) - 1)]
    self.requests.append(list(llm_request.contents))
    parts = parts if isinstance(parts, list) else [parts]
    yield LlmResponse(content=content('model', *parts).model_copy(deep=True))


def agent(name, *replies, **fields):
  return LlmAgent(name=name, model=ScriptedModel(replies=replies), **fields)


def approval_agent(name, runs, **fields):
  """Returns an agent whose tool needs approval, and appends to `runs`."""

  def query():
    runs.append(name)
    return {'rows': 3}

  is_task = fields.get('mode') == 'task'
  done = call('finish_task', result='3 rows') if is_task else '3 rows'
  tool = FunctionTool(query, require_confirmation=True)
  return agent(name, call('query'), done, tools=[tool], **fields)


@dataclasses.dataclass
class Message:
  """An A2A message as it arrived on the wire."""

  wire: dict

  @property
  def texts(self):
    return [p['text'] for p in self.wire['parts'] if 'text' in p]

  @property
  def text(self):
    return '\n'.join(self.texts)

  @property
  def user_texts(self):
    return [
        p['text']
        for p in self.wire['parts']
        if 'text' in p and p.get('metadata', {}).get('is_user_input')
    ]

  @property
  def data(self):
    return [p['data'] for p in self.wire['parts'] if 'data' in p]

  @property
  def task_id(self):
    return self.wire.get('taskId')

  @property
  def context_id(self):
    return self.wire.get('contextId')


class QuickServer(uvicorn.Server):
  """Stops at once. uvicorn's own server sleeps for up to 0.2 seconds."""

  async def main_loop(self):
    while not self.should_exit:
      await asyncio.sleep(0.005)

  async def shutdown(self, sockets=None):
    for server in self.servers:
      server.close()
    for connection in list(self.server_state.connections):
      connection.shutdown()
    while self.server_state.connections or self.server_state.tasks:
      await asyncio.sleep(0.001)
    await self.lifespan.shutdown()
    # The SDK's tasks can outlast one cancellation while a run is in flight. The
    # server has its own thread, so every other task of this loop is its own.
    while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
      for task in tasks:
        task.cancel()
      await asyncio.wait(tasks, timeout=0.05)

  async def startup(self, sockets=None):
    # Otherwise each reply's body waits for the client to acknowledge its head.
    for listener in sockets:
      listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    await super().startup(sockets)


class Peer:
  """An ASGI app on a loopback port that records the messages it is sent."""

  def __init__(self, make_app):
    self.messages = []
    self.is_down = False
    self.refuses = lambda message: None
    self.loses_reply = False
    self.cuts_reply = False
    self.on_message = lambda: None
    self._socket = socket.create_server(('127.0.0.1', 0))
    port = self._socket.getsockname()[1]
    self.card_url = f'http://127.0.0.1:{port}{CARD_PATH}'
    self._app = make_app(port)

  def remote(self, name='peer', *, streaming=None, **fields):
    if not fields.keys() & {'httpx_client', 'a2a_client_factory'}:
      # The peer speaks plain HTTP, and certificates take long to load.
      client = httpx.AsyncClient(
          verify=False, timeout=60, headers=_compat.a2a_version_headers()
      )
      options = {} if streaming is None else {'streaming': streaming}
      fields['a2a_client_factory'] = ClientFactory(
          _compat.make_client_config(httpx_client=client, **options)
      )
    return RemoteA2aAgent(name=name, agent_card=self.card_url, **fields)

  async def __call__(self, scope, receive, send):
    if scope.get('method') != 'POST':
      return await self._app(scope, receive, send)
    if self.is_down:
      return await Response(status_code=503)(scope, receive, send)
    body = await Request(scope, receive).body()
    message = json.loads(body)['params'].get('message')
    if message:
      self.messages.append(Message(message))
      if refusal := self.refuses(self.messages[-1]):
        return await refusal(scope, receive, send)
    unread = [{'type': 'http.request', 'body': body}]

    async def replay():
      return unread.pop() if unread else await receive()

    async def discard(message):
      pass

    if message:
      await asyncio.to_thread(self.on_message)
    if message and self.loses_reply:
      self.loses_reply = False
      await self._app(scope, replay, discard)
      return await Response(status_code=504)(scope, receive, send)
    if message and self.cuts_reply:
      self.cuts_reply, sent = False, []

      async def collect(message):
        sent.append(message)

      await self._app(scope, replay, collect)
      # All but the last event of a stream, and then the connection closes.
      for early in [m for m in sent if m.get('body', True)][:-1]:
        await send(early)
      return
    await self._app(scope, replay, send)

  @contextlib.contextmanager
  def serving(self):
    server = QuickServer(uvicorn.Config(self, log_config=None, ws='none'))
    thread = threading.Thread(target=server.run, args=([self._socket],))
    thread.start()
    try:
      while not server.started:
        assert thread.is_alive(), 'The peer failed to start.'
        time.sleep(0.002)
      yield self
    finally:
      server.should_exit = True
      thread.join()


def rpc_error(error, streaming):
  """Returns a JSON-RPC error as a response, for `Peer.refuses`."""
  body = {'jsonrpc': '2.0', 'id': None, 'error': error}
  if not streaming:
    return JSONResponse(body)
  return Response(
      f'data: {json.dumps(body)}\n\n', media_type='text/event-stream'
  )


def adk_peer(root, *, new_executor=False, as_stock=False):
  """Serves an ADK agent through `to_a2a`.

  With `as_stock`, the server does not know that its executor is ADK's, and so
  lists no extension on its card.
  """

  def make_executor(runner):
    executor = A2aAgentExecutor(runner=runner, force_new_version=new_executor)
    if as_stock:
      return SimpleNamespace(execute=executor.execute, cancel=executor.cancel)
    return executor

  return Peer(
      lambda port: to_a2a(
          root,
          host='127.0.0.1',
          port=port,
          agent_executor_factory=make_executor,
      )
  ).serving()


def plain_peer(*states):
  """Serves A2A 0.3 JSON-RPC without ADK.

  Args:
    *states: The task state of each reply, the last one repeating. With none,
      the peer is stateless and replies with bare messages.
  """

  async def get_card(request):
    return JSONResponse({
        'name': 'plain',
        'description': 'Not ADK.',
        'url': str(request.base_url),
        'protocolVersion': '0.3.0',
        'preferredTransport': 'JSONRPC',
        'version': '1',
        'capabilities': {},
        'defaultInputModes': ['text/plain'],
        'defaultOutputModes': ['text/plain'],
        'skills': [],
    })

  async def send_message(request):
    rpc, count = await request.json(), len(peer.messages)
    if rpc['method'] == 'tasks/get':
      task = peer.tasks.get(rpc['params']['id'])
      error = {'code': -32001, 'message': 'Task not found'}
      outcome = {'result': task} if task else {'error': error}
      return JSONResponse({'jsonrpc': '2.0', 'id': rpc['id'], **outcome})
    answer = {
        'kind': 'message',
        'role': 'agent',
        'messageId': f'message-{count}',
        'parts': [{'kind': 'text', 'text': f'Reply {count}'}],
    }
    if states:
      received = peer.messages[-1]
      state = states[min(count, len(states)) - 1]
      answer = {
          'kind': 'task',
          'id': received.task_id or f'task-{count}',
          'contextId': received.context_id or f'context-{count}',
          'status': {'state': state, 'message': answer},
      }
      peer.tasks[answer['id']] = answer
    return JSONResponse({'jsonrpc': '2.0', 'id': rpc['id'], 'result': answer})

  routes = [
      Route(CARD_PATH, get_card),
      Route('/', send_message, methods=['POST']),
  ]
  peer = Peer(lambda port: Starlette(routes=routes))
  peer.tasks = {}
  return peer.serving()


async def context_for(root, history, **fields):
  """Returns a context for `root` whose session holds `history`."""
  service = InMemorySessionService()
  session = await service.create_session(app_name='app', user_id='u')
  for item in history:
    await service.append_event(session, item)
  return InvocationContext(
      session_service=service,
      session=session,
      invocation_id='now',
      agent=root,
      **fields,
  )


async def sent_for(history, *, context=None, **fields):
  """Runs an agent named `peer` on `history` and returns what it sent."""
  with plain_peer() as peer:
    remote = peer.remote(**fields)
    ctx = await context_for(remote, history, **(context or {}))
    async for _ in remote.run_async(ctx):
      pass
    await remote.cleanup()
  (message,) = peer.messages
  return message


def read_by(local_agent):
  """Returns all that the agent's model was sent in its last request."""
  contents = local_agent.model.requests[-1]
  return str([c.model_dump(exclude_none=True) for c in contents])


class Chat:
  """A user's conversation with a Runner."""

  def __init__(self, root, *, resumable=False, sessions=None):
    config = ResumabilityConfig(is_resumable=resumable)
    self.runner = Runner(
        app=App(name='app', root_agent=root, resumability_config=config),
        session_service=sessions or InMemorySessionService(),
        auto_create_session=True,
    )
    self.events = []

  @property
  def errors(self):
    return [e.error_message for e in self.events if e.error_message]

  @property
  def last_text(self):
    parts = [p for e in self.events if e.content for p in e.content.parts or []]
    return [p.text for p in parts if p.text][-1]

  async def say(self, *parts):
    run = self.runner.run_async(
        user_id='u', session_id='s', new_message=content('user', *parts)
    )
    events = [e async for e in run]
    self.events += events
    return events

  def answer_to(self, author=None, **response):
    """Returns a response to the latest call that paused the run."""
    paused = [
        c
        for e in self.events
        for c in e.get_function_calls()
        if c.id in (e.long_running_tool_ids or ())
        and author in (None, e.author)
    ]
    return result(paused[-1].name, paused[-1].id, **response)

  async def approve(self):
    return await self.say(self.answer_to(confirmed=True))

  async def rewind_before(self, events):
    await self.runner.rewind_async(
        user_id='u',
        session_id='s',
        rewind_before_invocation_id=events[0].invocation_id,
    )


@dataclasses.dataclass
class Setup:
  """How replies come, and whether each turn reloads the session from disk."""

  streaming: bool
  sqlite: bool

  def remote(self, peer, name='peer', **fields):
    return peer.remote(name, streaming=self.streaming, **fields)

  def chat(self, root, **options):
    if not self.sqlite:
      return Chat(root, **options)
    folder = tempfile.TemporaryDirectory()
    sessions = SqliteSessionService(f'{folder.name}/sessions.db')
    chat = Chat(root, sessions=sessions, **options)
    weakref.finalize(chat, folder.cleanup)
    return chat


every_setup = pytest.mark.parametrize(
    'setup',
    [Setup(a, b) for a in (True, False) for b in (False, True)],
    ids=['streamed', 'streamed-sqlite', 'unary', 'unary-sqlite'],
)
