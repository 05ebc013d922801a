"""One loopback server and one HTTP client, which serve every scenario."""

import asyncio
import contextlib
import json
import re
import threading

from a2a.client import A2ACardResolver
from a2a.client import ClientFactory
from google.adk.a2a import _compat
from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import LlmAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.apps.app import App
from google.adk.runners import InMemoryRunner
import httpx
from starlette.responses import Response

from tests.unittests.a2a.agent.peer_testing_utils import CARD_PATH
from tests.unittests.a2a.agent.peer_testing_utils import Peer


class _CurrentExecutor(A2aAgentExecutor):
  """Hands each request to the executor of the scenario in progress.

  It derives from ADK's executor, so that the card offers what that one does.
  """

  def __init__(self):
    self.executor = None
    self.is_idle = threading.Event()
    self.is_idle.set()

  async def execute(self, context, event_queue):
    self.is_idle.clear()
    try:
      await self.executor.execute(context, event_queue)
    finally:
      self.is_idle.set()

  async def cancel(self, context, event_queue):
    await self.executor.cancel(context, event_queue)


class _Peer(Peer):
  """Records no messages, so that it also takes a request to cancel a task."""

  async def __call__(self, scope, receive, send):
    app = Response(status_code=503) if self.is_down else self._app
    await app(scope, receive, send)


async def _until(event):
  """Waits for something that another thread does."""
  assert await asyncio.to_thread(event.wait, 60), 'The wait never ended.'


class _HeldModel:
  """Keeps the served model writing, for as long as a stop takes."""

  def __init__(self):
    self.has_begun = threading.Event()
    self.may_finish = threading.Event()


class _StoppedStream(httpx.AsyncByteStream):
  """A stream during which the user presses Stop, after its first item."""

  def __init__(self, stream, stage, model):
    self._stream = stream
    self._stage = stage
    self._model = model

  async def __aiter__(self):
    loop, chunks, received = (
        asyncio.get_running_loop(),
        aiter(self._stream),
        b'',
    )
    with loop.busy():
      while not (first := re.match(rb'(?s).*?data:.*?\r?\n\r?\n', received)):
        received += await anext(chunks)
      await _until(self._model.has_begun)
    yield first[0]
    await self._stage.twin_replies()
    # A gate opens only if the caller has nothing left to do but to wait.
    await loop.gate('the stopped stream goes on')
    self._stage.transcript.waited_after_stop = True
    self._model.may_finish.set()
    with loop.busy():
      rest = [received[first.end() :], *[chunk async for chunk in chunks]]
    yield b''.join(rest)

  async def aclose(self):
    with asyncio.get_running_loop().busy():
      await self._stream.aclose()


class _Network(httpx.AsyncHTTPTransport):
  """Real HTTP, with the stage's outages, and its gate before a reply."""

  peer = None
  stage = None
  held_model = None

  async def handle_async_request(self, request):
    if request.method != 'POST':
      return await super().handle_async_request(request)
    method = json.loads(request.content)['method'].lower()
    self.peer.is_down = self.stage.outage == '503'
    if 'message' not in method and not self.peer.is_down:
      return await self._whole_response(request)
    if 'message' in method:
      self.stage.transcript.streamed.add('stream' in method)
    if self.stage.outage == 'stop' and 'stream' in method:
      return await self._stopped_response(request)
    response = await self._whole_response(request)
    outage = await self.stage.twin_replies()
    if outage == 'lost':
      raise httpx.ReadError('The reply was lost.', request=request)
    if outage == 'stop':
      await asyncio.get_running_loop().gate('the reply follows the stop')
    return response

  async def _whole_response(self, request):
    with asyncio.get_running_loop().busy():
      response = await super().handle_async_request(request)
      await response.aread()
    return response

  async def _stopped_response(self, request):
    self.held_model = _HeldModel()
    with asyncio.get_running_loop().busy():
      response = await super().handle_async_request(request)
    response.stream = _StoppedStream(
        response.stream, self.stage, self.held_model
    )
    return response


class Server:
  """Serves one agent at a time through `to_a2a`."""

  def __init__(self):
    self._current = _CurrentExecutor()
    # A kept connection could time out at the server just as it is reused.
    self._network = _Network(limits=httpx.Limits(max_keepalive_connections=0))
    self._network.peer = self.peer = _Peer(
        lambda port: to_a2a(
            LlmAgent(name='served'),
            host='127.0.0.1',
            port=port,
            agent_executor_factory=lambda runner: self._current,
        )
    )
    self._client = httpx.AsyncClient(
        transport=self._network,
        headers=_compat.a2a_version_headers(),
        timeout=600,
    )
    self._card = None

  @contextlib.contextmanager
  def serving(self, runner):
    """Runs the server, for callers on the loop of an `asyncio.Runner`."""
    address = self.peer.card_url.removesuffix(CARD_PATH)
    with self.peer.serving():
      try:
        resolver = A2ACardResolver(self._client, address)
        self._card = runner.run(resolver.get_agent_card())
        yield self
      finally:
        runner.run(self._client.aclose())

  def host(self, agent, stage):
    self._network.stage = stage
    self._current.executor = A2aAgentExecutor(
        runner=InMemoryRunner(app=App(name='served', root_agent=agent)),
        force_new_version=stage.scenario.new_executor,
    )

  async def model_writes(self):
    """Holds the served model if the user is about to press Stop."""
    if model := self._network.held_model:
      model.has_begun.set()
      await _until(model.may_finish)

  async def finish_turn(self):
    """Lets a peer that was stopped, and not cancelled, finish its work."""
    if model := self._network.held_model:
      self._network.held_model = None
      model.may_finish.set()
      await _until(self._current.is_idle)

  def remote(self, name, *, streamed, **fields):
    config = _compat.make_client_config(
        httpx_client=self._client, streaming=streamed
    )
    return RemoteA2aAgent(
        name, self._card, a2a_client_factory=ClientFactory(config), **fields
    )
