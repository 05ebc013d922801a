"""A loopback server for a program's peers, and a network that makes them slow.

A reply crosses real HTTP. The caller is then handed its items one at a time,
each only when nothing else can move. So a log shows exactly which events the
caller emits before each item, and no result depends on the machine's speed.
"""

import asyncio
import contextlib
import json
import re
import socket

from a2a.client import ClientFactory
from google.adk.a2a import _compat
import httpx
from starlette.responses import Response
import uvicorn

from tests.unittests.a2a.agent.peer_testing_utils import CARD_PATH


class Network(httpx.AsyncHTTPTransport):
  """Logs each request, and the arrival of each item of its reply.

  Attributes:
    apps: The ASGI app of each peer, by the first segment of its path.
    fault: 'outage' for a 503, 'lost_reply' for a broken connection, or None.
    closes_late: Whether a reply's end is held back like one more item.
    on_item: Called before each item with the number of those before it. If it
      returns True, the caller gets time to react before the item arrives.
  """

  def __init__(self, log, *, closes_late):
    # The peers speak plain HTTP, and certificates take long to load.
    super().__init__(
        verify=False, limits=httpx.Limits(max_keepalive_connections=0)
    )
    self.apps, self.fault, self.on_item = {}, None, lambda number: None
    self.closes_late, self._log = closes_late, log
    self._listener = socket.create_server(('127.0.0.1', 0))
    self.port = self._listener.getsockname()[1]

  def card_url(self, name):
    return f'http://127.0.0.1:{self.port}/{name}{CARD_PATH}'

  def client_factory(self, *, streamed, slow=True):
    client = httpx.AsyncClient(
        transport=self if slow else httpx.AsyncHTTPTransport(verify=False),
        headers=_compat.a2a_version_headers(),
        timeout=10,
    )
    return ClientFactory(
        _compat.make_client_config(httpx_client=client, streaming=streamed)
    )

  @contextlib.asynccontextmanager
  async def serving(self):
    config = uvicorn.Config(
        self._route,
        interface='asgi3',
        lifespan='off',
        log_config=None,
        ws='none',
    )
    server = uvicorn.Server(config)
    async with contextlib.AsyncExitStack() as stack:
      for app in self.apps.values():
        await stack.enter_async_context(app.router.lifespan_context(app))
      # `Server.serve` would sleep twice on its way out, for every program.
      config.load()
      server.lifespan = config.lifespan_class(config)
      await server.startup([self._listener])
      stack.callback(server.servers[0].close)
      yield

  async def _route(self, scope, receive, send):
    app = self.apps[scope['path'].split('/')[1]]
    if self.fault == 'outage' and scope['method'] == 'POST':
      app = Response(status_code=503)
    await app(scope, receive, send)

  async def handle_async_request(self, request):
    loop, name = asyncio.get_running_loop(), request.url.path.split('/')[1]
    if request.method == 'POST':
      await loop.gate(name)
      self._log.append(_described(name, request))
    with loop.busy():
      response = await super().handle_async_request(request)
      body = await response.aread()
    if request.method != 'POST':
      return response
    if self.fault == 'lost_reply':
      await loop.gate(name)
      raise httpx.ReadError('The reply was lost.', request=request)
    return httpx.Response(
        response.status_code,
        headers={'content-type': response.headers.get('content-type', '')},
        content=self._one_at_a_time(name, body),
    )

  async def _one_at_a_time(self, name, body):
    # A line that opens with a colon only keeps a connection alive.
    items = [i for i in re.split(rb'\r?\n\r?\n', body) if i and i[:1] != b':']
    for number, item in enumerate(items + [None] * self.closes_late):
      await asyncio.get_running_loop().gate(name)
      if self.on_item(number):
        await asyncio.get_running_loop().gate(name)
      self._log.append({'arrives': 'item' if item else 'end', 'from': name})
      if item:
        yield item + b'\n\n'


def _described(name, request):
  rpc = json.loads(request.content)
  extensions = [v for k, v in request.headers.items() if 'extensions' in k]
  return {
      'request': rpc['params'],
      'to': name,
      'method': rpc['method'],
      'extensions': extensions,
  }
