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

"""Loopback peers whose replies are scripted, and a caller that reads them."""

import asyncio
import base64
import contextlib
import copy
import json
import re
import socket
import uuid

from a2a.client.client_factory import ClientFactory
from google.adk.a2a import _compat
from google.adk.a2a.agent.config import A2aRemoteAgentConfig
from google.adk.a2a.agent.config import RequestInterceptor
from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import config_agent_utils
from google.adk.agents import LlmAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.agents.run_config import RunConfig
from google.adk.agents.run_config import StreamingMode
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import Runner
from google.adk.sessions.in_memory_session_service import InMemorySessionService
from google.adk.workflow import Workflow
from google.genai import types
import httpx
import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.responses import StreamingResponse
from starlette.routing import Route
import uvicorn
import yaml

_CARD_PATH = '/.well-known/agent-card.json'
# A test that would hang for ever fails after this time instead.
_HANG_SECONDS = 30

SSE = RunConfig(streaming_mode=StreamingMode.SSE)

both_transports = pytest.mark.parametrize(
    'streaming', [True, False], ids=['streamed', 'unary']
)
both_executors = pytest.mark.parametrize(
    'new_executor', [False, True], ids=['legacy', 'new']
)


class _Model(BaseLlm):
  model: str = 'scripted'
  turns: list
  contents: list = []

  async def generate_content_async(self, llm_request, stream=False):
    self.contents = llm_request.contents
    turn = self.turns.pop(0) if len(self.turns) > 1 else self.turns[0]
    yield LlmResponse(content=types.ModelContent(turn).model_copy(deep=True))


def scripted(name, *turns, **fields):
  """Returns an agent that says each turn in order, and repeats the last."""
  return LlmAgent(name=name, model=_Model(turns=list(turns)), **fields)


def calling(name, **args):
  return types.Part.from_function_call(name=name, args=args)


def delegating_to(remote):
  return scripted(
      'boss', calling(remote.name, request='Go.'), 'Over.', sub_agents=[remote]
  )


def results_of(local_agent):
  """Returns the function responses in the model's last request."""
  parts = [p for c in local_agent.model.contents for p in c.parts]
  return [p.function_response.response for p in parts if p.function_response]


def texts_of(events):
  """Returns the text that a user is shown, part by part."""
  parts = [p for e in events if e.content for p in e.content.parts or []]
  return [p.text for p in parts if p.text and not p.thought]


def errors_of(events):
  return [event.error_message for event in events if event.error_message]


def pauses_of(events):
  """Returns the calls that wait for the user."""
  return [
      call
      for event in events
      for call in event.get_function_calls()
      if call.id in (event.long_running_tool_ids or ())
  ]


def answer_to(call, **response):
  return types.Part(
      function_response={'id': call.id, 'name': call.name, 'response': response}
  )


def intercepting(after_request):
  """Returns the config of a RemoteA2aAgent that has this interceptor."""
  interceptor = RequestInterceptor(after_request=after_request)
  return A2aRemoteAgentConfig(request_interceptors=[interceptor])


def from_python(_directory, **fields):
  return RemoteA2aAgent('peer', 'card.json', **fields)


def from_yaml(directory, **fields):
  path = directory / 'peer.yaml'
  kind = 'google.adk.agents.remote_a2a_agent.RemoteA2aAgent'
  config = {'agent_class': kind, 'name': 'peer', 'agent_card': 'card.json'}
  path.write_text(yaml.safe_dump(config | fields))
  return config_agent_utils.from_config(str(path))


class Gate:
  """Holds a peer until it is opened. It can stand among a reply's updates."""

  def __init__(self):
    self.reached = asyncio.Event()
    self.opened = asyncio.Event()

  async def wait(self):
    self.reached.set()
    await self.opened.wait()


class Caller:
  """Talks to a Runner."""

  def __init__(self, root, sessions=None):
    self.runner = Runner(
        app_name='app',
        session_service=sessions or InMemorySessionService(),
        auto_create_session=True,
        **{'node' if isinstance(root, Workflow) else 'agent': root},
    )

  async def say(self, message='Go.', **options):
    run = self.runner.run_async(
        user_id='u',
        session_id='s',
        new_message=types.UserContent(message),
        **options,
    )
    return [event async for event in run]

  @contextlib.asynccontextmanager
  async def running(self, message='Go.', **options):
    """Yields the run itself, for a test that acts between its events."""
    run = self.runner.run_async(
        user_id='u',
        session_id='s',
        new_message=types.UserContent(message),
        **options,
    )
    async with asyncio.timeout(_HANG_SECONDS), contextlib.aclosing(run):
      yield run

  async def session(self):
    """Returns the session as its store has it."""
    return await self.runner.session_service.get_session(
        app_name='app', user_id='u', session_id='s'
    )


async def node_output(remote):
  """Returns what the node after `remote` is given."""
  given = []
  remote.continue_on_error = True

  def following(node_input):
    given.append(node_input)

  await Caller(
      Workflow(name='flow', edges=[('START', remote, following)])
  ).say()
  (output,) = given
  return output


class _QuickServer(uvicorn.Server):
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
    # The SDK's tasks can outlast one cancellation while a run is in flight.
    while tasks := [
        task
        for task in asyncio.all_tasks()
        if re.search(
            r'coro=<\S+ running at \S+a2a.(server|utils.telemetry)', repr(task)
        )
    ]:
      for task in tasks:
        task.cancel()
      await asyncio.wait(tasks, timeout=0.05)
    await self.lifespan.shutdown()

  async def startup(self, sockets=None):
    # Otherwise each reply's body waits for the client to acknowledge its head.
    for listener in sockets:
      listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    await super().startup(sockets)


@contextlib.asynccontextmanager
async def _serving(
    make_app, streaming, name='peer', kind=RemoteA2aAgent, **fields
):
  listener = socket.create_server(('127.0.0.1', 0))
  host, port = listener.getsockname()
  config = uvicorn.Config(make_app(host, port), log_config=None, ws='none')
  server = _QuickServer(config)
  serving = asyncio.create_task(server.serve([listener]))
  headers = _compat.a2a_version_headers()
  try:
    async with httpx.AsyncClient(
        verify=False, timeout=60, headers=headers
    ) as http:
      factory = ClientFactory(
          _compat.make_client_config(httpx_client=http, streaming=streaming)
      )
      url = f'http://{host}:{port}{_CARD_PATH}'
      yield kind(name, url, a2a_client_factory=factory, **fields)
  finally:
    server.should_exit = True
    await serving


def served_bare(root, streaming, **fields):
  """Serves an ADK agent with the executor that `to_a2a` makes by default."""
  return _serving(
      lambda host, port: to_a2a(root, host=host, port=port),
      streaming,
      root.name,
      **fields,
  )


def served(root, streaming, new_executor=False, **fields):
  """Serves an ADK agent, and yields the RemoteA2aAgent for it."""

  def executor(runner):
    return A2aAgentExecutor(runner=runner, force_new_version=new_executor)

  def make_app(host, port):
    return to_a2a(root, host=host, port=port, agent_executor_factory=executor)

  return _serving(make_app, streaming, root.name, **fields)


def _wire_parts(parts):
  return [
      {'kind': 'text', 'text': p} if isinstance(p, str) else p for p in parts
  ]


def data(value, **metadata):
  return {'kind': 'data', 'data': value, 'metadata': metadata}


def message(*parts):
  return {
      'kind': 'message',
      'role': 'agent',
      'messageId': str(uuid.uuid4()),
      'parts': _wire_parts(parts),
  }


def status(state, *parts):
  said = {'message': message(*parts)} if parts else {}
  return {
      'kind': 'status-update',
      'final': False,
      'status': {'state': state, **said},
  }


def chunk(*parts, artifact='answer', append=False, last=False):
  return {
      'kind': 'artifact-update',
      'artifact': {'artifactId': artifact, 'parts': _wire_parts(parts)},
      'append': append,
      'lastChunk': last,
  }


SNAPSHOT = {'kind': 'task'}
"""In a stream, the whole task as it is by then."""

OPENING = {'kind': 'opening'}
"""The stream opens here, with a task that holds the updates before this."""

DROP = {'kind': 'drop'}
"""The connection breaks here."""


def file(content, mime_type='image/png'):
  encoded = base64.b64encode(content).decode()
  return {'kind': 'file', 'file': {'bytes': encoded, 'mimeType': mime_type}}


def _apply(update, task):
  if update['kind'] == 'status-update':
    if 'message' in task['status']:
      task['history'].append(task['status']['message'])
    task['status'] = update['status']
    return
  artifacts = {a['artifactId']: a for a in task['artifacts']}
  new = update['artifact']
  is_appended = update['append'] and new['artifactId'] in artifacts
  old = artifacts[new['artifactId']]['parts'] if is_appended else []
  artifacts[new['artifactId']] = {**new, 'parts': old + new['parts']}
  task['artifacts'] = list(artifacts.values())


@contextlib.asynccontextmanager
async def replying(streaming, *replies, requests=None, cancel=None, **fields):
  """Serves A2A 0.3 without ADK, and yields the RemoteA2aAgent for it.

  Args:
    streaming: Whether a reply is the task and then its updates, or the task
      once they have been applied.
    *replies: The updates of each reply, one message, or None for an empty
      stream. The last one repeats.
      A Starlette response in place of the updates is sent as it is.
    requests: A list, to which each JSON-RPC request is added.
    cancel: A Gate at which a request to cancel waits, or the text of the error
      that refuses it. By default it succeeds.
    **fields: For the RemoteA2aAgent.
  """
  replies, tasks = list(replies), {}
  steps = [cancel, *(step for reply in replies for step in reply or ())]
  gates = [step for step in steps if isinstance(step, Gate)]

  async def card(request):
    return JSONResponse({
        'name': 'peer',
        'description': 'Follows a script.',
        'version': '1',
        'url': str(request.base_url),
        'protocolVersion': '0.3.0',
        'capabilities': {'streaming': True},
        'skills': [],
        **dict.fromkeys(['defaultInputModes', 'defaultOutputModes'], ['text']),
    })

  def results(received, updates):
    kinds = [u['kind'] for u in updates or () if not isinstance(u, Gate)]
    if updates is None or kinds[:1] == ['message']:
      return updates or []
    task_id = received.get('taskId') or f'task-{len(tasks)}'
    task = tasks.setdefault(
        task_id,
        {
            'kind': 'task',
            'id': task_id,
            'contextId': 'context',
            'status': {'state': 'submitted'},
            'history': [],
            'artifacts': [],
        },
    )
    if OPENING in updates:
      position = updates.index(OPENING)
      for update in updates[:position]:
        _apply(update, task)
      updates = updates[position + 1 :]
    opening = copy.deepcopy(task)
    _apply(status('working'), task)
    task['history'].append(received)
    stream = [opening]
    for update in updates:
      if update is SNAPSHOT:
        stream.append(copy.deepcopy(task))
      elif update is DROP or isinstance(update, Gate):
        stream.append(update)
      else:
        _apply(update, task)
        stream.append(update | {'taskId': task_id, 'contextId': 'context'})
    waits = [step for step in stream if step is DROP or isinstance(step, Gate)]
    return stream if streaming else [*waits, task]

  async def bodies(rpc, steps):
    for step in steps:
      if step is DROP:
        raise ConnectionAbortedError('The script breaks the connection.')
      if isinstance(step, Gate):
        await step.wait()
        continue
      body = json.dumps({'jsonrpc': '2.0', 'id': rpc['id'], 'result': step})
      yield f'data: {body}\n\n' if streaming else body

  async def cancel_task(rpc):
    task = tasks[rpc['params']['id']]
    reply = {'result': task | {'status': {'state': 'canceled'}}}
    if isinstance(cancel, Gate):
      await cancel.wait()
    elif cancel:
      reply = {'error': {'code': -32002, 'message': cancel}}
    return JSONResponse({'jsonrpc': '2.0', 'id': rpc['id'], **reply})

  async def send(request):
    rpc = await request.json()
    if requests is not None:
      requests.append(rpc)
    if rpc['method'] == 'tasks/cancel':
      return await cancel_task(rpc)
    updates = replies.pop(0) if len(replies) > 1 else replies[0]
    if updates and isinstance(updates[0], StreamingResponse):
      return updates[0]
    steps = results(rpc['params']['message'], updates)
    kind = 'text/event-stream' if streaming else 'application/json'
    return StreamingResponse(bodies(rpc, steps), media_type=kind)

  routes = [Route(_CARD_PATH, card), Route('/', send, methods=['POST'])]
  async with _serving(
      lambda *_: Starlette(routes=routes), streaming, **fields
  ) as remote:
    try:
      yield remote
    finally:
      for gate in gates:
        gate.opened.set()
