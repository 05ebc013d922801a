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

"""Tests that `use_legacy=False` reaches a server on every transport."""

import contextlib
import socket

from a2a.client.client_factory import ClientFactory
from a2a.extensions.common import HTTP_EXTENSION_HEADER
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCapabilities
from google.adk.a2a import _compat
from google.adk.a2a.agent.config import A2aRemoteAgentConfig
from google.adk.a2a.agent.config import RequestInterceptor
from google.adk.a2a.converters.part_converter import convert_a2a_part_to_genai_part
from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
from google.adk.agents.base_agent import BaseAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.events.event import Event
from google.adk.runners import InMemoryRunner
from google.genai import types
import httpx
import pytest
import pytest_asyncio
from starlette.applications import Starlette
import uvicorn

pytestmark = pytest.mark.asyncio

NEW_EXECUTOR = 'https://google.github.io/adk-docs/a2a/a2a-extension/'
OTHER = 'https://example.com/other-extension'

JSONRPC, REST, GRPC = _compat.TP_JSONRPC, _compat.TP_HTTP_JSON, _compat.TP_GRPC

every_transport = pytest.mark.parametrize('transport', [JSONRPC, REST, GRPC])
over_http = pytest.mark.parametrize('transport', [JSONRPC, REST])


class Greeter(BaseAgent):

  async def _run_async_impl(self, ctx):
    if ctx.user_content.parts[0].text == 'Wait.':
      call = types.Part(function_call={'id': 'c1', 'name': 'wait', 'args': {}})
      yield Event(
          invocation_id=ctx.invocation_id,
          author=self.name,
          content=types.ModelContent(call),
          long_running_tool_ids={'c1'},
      )
      return
    yield Event(
        invocation_id=ctx.invocation_id,
        author=self.name,
        content=types.ModelContent('Hello.'),
    )


class Peer(A2aAgentExecutor):
  """ADK's executor on loopback. It records the extensions it is asked for."""

  def __init__(self, transport, cleanup):
    super().__init__(runner=InMemoryRunner(Greeter(name='greeter')))
    self.transport = transport
    self.cleanup = cleanup
    self.requested = []

  async def execute(self, context, event_queue):
    self.requested.append(set(context.requested_extensions))
    await super().execute(context, event_queue)

  def handler_at(self, url):
    self.card = _compat.build_agent_card(
        name='peer',
        description='Greets.',
        version='1',
        url=url,
        protocol_binding=self.transport,
        capabilities=AgentCapabilities(streaming=True),
    )
    card = {'agent_card': self.card} if _compat.IS_A2A_V1 else {}
    return DefaultRequestHandler(self, InMemoryTaskStore(), **card)

  async def serve_grpc(self):
    grpc = pytest.importorskip('grpc')
    from a2a.server.request_handlers import GrpcHandler

    server = grpc.aio.server()
    port = server.add_insecure_port('127.0.0.1:0')
    handler = self.handler_at(f'127.0.0.1:{port}')
    if _compat.IS_A2A_V1:
      from a2a.types import a2a_pb2_grpc

      servicer = GrpcHandler(handler)
    else:
      from a2a.grpc import a2a_pb2_grpc

      servicer = GrpcHandler(self.card, handler)
    a2a_pb2_grpc.add_A2AServiceServicer_to_server(servicer, server)
    await server.start()
    self.cleanup.push_async_callback(server.stop, None)
    self.channel = grpc.aio.insecure_channel(f'127.0.0.1:{port}')
    self.cleanup.push_async_callback(self.channel.close)

  async def serve_http(self):
    listener = socket.create_server(('127.0.0.1', 0))
    handler = self.handler_at(f'http://127.0.0.1:{listener.getsockname()[1]}')
    if _compat.IS_A2A_V1:
      from a2a.server import routes

      app = Starlette(
          routes=routes.create_jsonrpc_routes(handler, '/')
          + routes.create_rest_routes(handler)
      )
    else:
      from a2a.server import apps

      app = {
          JSONRPC: apps.A2AStarletteApplication,
          REST: apps.A2ARESTFastAPIApplication,
      }[self.transport](self.card, handler).build()
    config = uvicorn.Config(app, log_config=None, lifespan='off', ws='none')
    config.load()
    server = uvicorn.Server(config)
    server.lifespan = config.lifespan_class(config)
    await server.startup([listener])
    self.cleanup.push_async_callback(server.shutdown)

  def factory(self, headers=None, **options):
    client = httpx.AsyncClient(verify=False, timeout=60, headers=headers)
    self.cleanup.push_async_callback(client.aclose)
    if _compat.IS_A2A_V1:
      options['supported_protocol_bindings'] = [self.transport]
    else:
      options['supported_transports'] = [self.transport]
    return ClientFactory(
        _compat.make_client_config(
            httpx_client=client,
            grpc_channel_factory=lambda url: self.channel,
            **options,
        )
    )

  def remote(self, factory=None, **fields):
    return RemoteA2aAgent(
        'peer', self.card, a2a_client_factory=factory, **fields
    )


@pytest_asyncio.fixture
async def peer(transport):
  async with contextlib.AsyncExitStack() as cleanup:
    peer = Peer(transport, cleanup)
    await (peer.serve_grpc() if transport == GRPC else peer.serve_http())
    yield peer


async def greet(remote):
  """Runs one turn, and returns the task as the peer last sent it."""
  runner = InMemoryRunner(remote)
  sessions, ids = runner.session_service, {'user_id': 'u', 'session_id': 's'}
  await sessions.create_session(app_name=runner.app_name, **ids)
  run = runner.run_async(new_message=types.UserContent('Hi.'), **ids)
  events = [event async for event in run]
  await remote.cleanup()
  assert [e.error_message for e in events if e.error_message] == []
  return events[-1].custom_metadata['a2a:response']


@every_transport
@pytest.mark.parametrize('streaming', [True, False])
async def test_flag_asks_for_the_new_executor(peer, streaming):
  """The server is asked for the extension, streamed or not."""
  await greet(peer.remote(peer.factory(streaming=streaming), use_legacy=False))

  assert peer.requested == [{NEW_EXECUTOR}]


@over_http
async def test_default_client_is_answered_by_the_new_executor(peer):
  """With no factory of the user's, the task bears the new executor's mark."""
  task = await greet(peer.remote(use_legacy=False))

  assert NEW_EXECUTOR in task['metadata']


@every_transport
async def test_flag_leaves_a_shared_config_and_factory_alone(peer):
  """An agent without the flag asks for nothing, whatever it shares."""
  factory, config = peer.factory(), A2aRemoteAgentConfig()
  await greet(peer.remote(factory, config=config, use_legacy=False))

  await greet(peer.remote(factory, config=config))

  assert peer.requested == [{NEW_EXECUTOR}, set()]


@over_http
@pytest.mark.parametrize('header', ['A2A-Extensions', 'X-A2A-Extensions'])
async def test_flag_keeps_the_http_clients_extensions(peer, header):
  """The extensions in the HTTP client's own header are still requested."""
  factory = peer.factory(headers={header: OTHER})

  await greet(peer.remote(factory, use_legacy=False))

  assert peer.requested == [{OTHER, NEW_EXECUTOR}]


@every_transport
async def test_flag_keeps_the_extensions_that_the_user_requests(peer):
  """Extensions requested in the installed SDK's own way are still requested."""

  async def request_other(ctx, message, params):
    params.client_call_context.service_parameters = {
        HTTP_EXTENSION_HEADER: OTHER
    }
    return message, params

  if _compat.IS_A2A_V1:
    interceptors = [RequestInterceptor(before_request=request_other)]
    config = A2aRemoteAgentConfig(request_interceptors=interceptors)
    remote = peer.remote(peer.factory(), config=config, use_legacy=False)
  else:
    remote = peer.remote(peer.factory(extensions=[OTHER]), use_legacy=False)

  await greet(remote)

  assert peer.requested == [{OTHER, NEW_EXECUTOR}]


async def _texts(remote, *messages):
  """Returns what the peer says in reply to the last message."""
  runner = InMemoryRunner(remote)
  for message in messages:
    events = await runner.run_debug(message, quiet=True)
  parts = [part for e in events if e.content for part in e.content.parts]
  return [part.text for part in parts if not part.thought]


@pytest.mark.parametrize('transport', [JSONRPC])
@pytest.mark.parametrize('streaming', [True, False])
async def test_text_after_a_pause_is_answered(peer, streaming, monkeypatch):
  """The new executor would turn it away in the paused task."""
  monkeypatch.setenv('ADK_DISABLE_A2A_SCOPED_HISTORY', '1')
  remote = peer.remote(peer.factory(streaming=streaming), use_legacy=False)

  assert await _texts(remote, 'Wait.', 'Hi.') == ['Hello.']


@pytest.mark.parametrize('transport', [JSONRPC])
@pytest.mark.parametrize('streaming', [True, False])
async def test_flag_keeps_the_agents_part_converter(peer, streaming):
  def redact(part):
    return convert_a2a_part_to_genai_part(part).model_copy(update={'text': '*'})

  factory = peer.factory(streaming=streaming)
  remote = peer.remote(factory, use_legacy=False, a2a_part_converter=redact)

  assert await _texts(remote, 'Hi.') == ['*']
