"""Servers of the installed a2a-sdk on loopback, over each of its transports."""

import asyncio
import contextlib
import socket

from a2a.client import ClientFactory
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.request_handlers import GrpcHandler
from a2a.server.tasks import InMemoryTaskStore
from a2a.types import AgentCapabilities
from google.adk.a2a import _compat
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
import grpc
import httpx
from starlette.applications import Starlette
from starlette.responses import JSONResponse
import uvicorn

if _compat.IS_A2A_V1:
  from a2a.server.routes import create_jsonrpc_routes
  from a2a.server.routes import create_rest_routes
  from a2a.types import a2a_pb2_grpc
else:
  from a2a.grpc import a2a_pb2_grpc
  from a2a.server.apps import A2ARESTFastAPIApplication
  from a2a.server.apps import A2AStarletteApplication

BINDINGS = {
    'jsonrpc': _compat.TP_JSONRPC,
    'rest': _compat.TP_HTTP_JSON,
    'grpc': _compat.TP_GRPC,
}


class Gateway(grpc.aio.ServerInterceptor):
  """Stands before a server. While it is not routing, it answers with a 404."""

  def __init__(self):
    self.is_routing = True

  def before(self, app):
    """Returns an ASGI app that passes requests on to `app`."""

    async def gateway(scope, receive, send):
      not_found = JSONResponse({'message': 'No route matched.'}, 404)
      await (app if self.is_routing else not_found)(scope, receive, send)

    return gateway

  async def intercept_service(self, continuation, handler_call_details):
    # With no handler the status is UNIMPLEMENTED, which is gRPC's form of a 404.
    return await continuation(handler_call_details) if self.is_routing else None


class Server:
  """Serves an executor on the running event loop, and makes its callers."""

  def __init__(self, transport, *, streaming):
    self.transport = transport
    self.streaming = streaming
    self.gateway = Gateway()
    self._cleanup = contextlib.AsyncExitStack()
    self._states = {}
    self._has_saved = asyncio.Event()

  @property
  def reports_refusals(self):
    """Whether it can. The REST stream of 0.3 just drops the connection."""
    return _compat.IS_A2A_V1 or not (
        self.transport == 'rest' and self.streaming
    )

  @property
  def outlives_its_caller(self):
    """Whether a task does. Unary gRPC on 0.3 stops saving it on a hang-up."""
    return _compat.IS_A2A_V1 or self.transport != 'grpc' or self.streaming

  async def start(self, executor):
    """Starts serving, and returns the executor."""
    self._executor = executor
    if self.transport == 'grpc':
      await self._start_grpc()
    else:
      await self._start_http()
    return executor

  async def close(self):
    await self._cleanup.aclose()

  async def until_task_is(self, task_id, state):
    """Waits until a look-up would find the task in that state."""
    while self._states.get(task_id) != state:
      self._has_saved.clear()
      await self._has_saved.wait()

  def lose_tasks(self):
    """Forgets every task, as a server does when it restarts."""
    # Runs the constructor again, because the routes hold this very object.
    self._handler.__init__(**self._handler_arguments())

  def client_factory(self):
    # The server speaks plain HTTP, and certificates take long to load.
    http = httpx.AsyncClient(
        verify=False, timeout=60, headers=_compat.a2a_version_headers()
    )
    self._cleanup.push_async_callback(http.aclose)
    field = (
        'supported_protocol_bindings'
        if _compat.IS_A2A_V1
        else 'supported_transports'
    )
    config = _compat.make_client_config(
        httpx_client=http,
        grpc_channel_factory=self._open_channel,
        streaming=self.streaming,
        **{field: [BINDINGS[self.transport]]},
    )
    return ClientFactory(config)

  def remote(self, **fields):
    return RemoteA2aAgent(
        'peer', self.card, a2a_client_factory=self.client_factory(), **fields
    )

  def _open_channel(self, address):
    channel = grpc.aio.insecure_channel(address)
    self._cleanup.push_async_callback(channel.close)
    return channel

  def _handler_arguments(self):
    card = {'agent_card': self.card} if _compat.IS_A2A_V1 else {}
    states, has_saved = self._states, self._has_saved

    class Store(InMemoryTaskStore):

      async def save(self, task, *args, **kwargs):
        await super().save(task, *args, **kwargs)
        states[task.id] = task.status.state
        has_saved.set()

    return dict(agent_executor=self._executor, task_store=Store(), **card)

  def _make_handler(self, url):
    self.card = _compat.build_agent_card(
        name='peer',
        description='A peer.',
        version='1',
        url=url,
        protocol_binding=BINDINGS[self.transport],
        capabilities=AgentCapabilities(streaming=True),
    )
    self._handler = DefaultRequestHandler(**self._handler_arguments())

  async def _start_grpc(self):
    server = grpc.aio.server(interceptors=[self.gateway])
    self._make_handler(f'127.0.0.1:{server.add_insecure_port("127.0.0.1:0")}')
    card = () if _compat.IS_A2A_V1 else (self.card,)
    a2a_pb2_grpc.add_A2AServiceServicer_to_server(
        GrpcHandler(*card, self._handler), server
    )
    await server.start()
    self._cleanup.push_async_callback(server.stop, None)

  async def _start_http(self):
    listener = socket.create_server(('127.0.0.1', 0))
    self._make_handler(f'http://127.0.0.1:{listener.getsockname()[1]}')
    config = uvicorn.Config(
        self.gateway.before(self._http_app()),
        log_config=None,
        lifespan='off',
        ws='none',
    )
    # `serve()` would take over the process's signals, and has to be polled.
    config.load()
    server = uvicorn.Server(config)
    server.lifespan = config.lifespan_class(config)
    await server.startup([listener])
    self._cleanup.push_async_callback(server.shutdown)

  def _http_app(self):
    is_rest = self.transport == 'rest'
    if not _compat.IS_A2A_V1:
      app = A2ARESTFastAPIApplication if is_rest else A2AStarletteApplication
      return app(self.card, self._handler).build()
    if is_rest:
      return Starlette(routes=create_rest_routes(self._handler))
    return Starlette(routes=create_jsonrpc_routes(self._handler, '/'))
