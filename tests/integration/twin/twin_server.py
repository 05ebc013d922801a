"""One loopback server and one HTTP client, which serve every scenario."""

import asyncio
import contextlib
import json

from a2a.client import A2ACardResolver
from a2a.client import ClientFactory
from a2a.server.agent_execution import AgentExecutor
from google.adk.a2a import _compat
from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import LlmAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.runners import InMemoryRunner
import httpx

from tests.unittests.a2a.agent.peer_testing_utils import CARD_PATH
from tests.unittests.a2a.agent.peer_testing_utils import Peer


class _CurrentExecutor(AgentExecutor):
  """Hands each request to the executor of the scenario in progress."""

  executor = None

  async def execute(self, context, event_queue):
    await self.executor.execute(context, event_queue)

  async def cancel(self, context, event_queue):
    await self.executor.cancel(context, event_queue)


class _Network(httpx.AsyncHTTPTransport):
  """Real HTTP, with the stage's outages, and its gate before a reply."""

  peer = None
  stage = None

  async def handle_async_request(self, request):
    if request.method != 'POST':
      return await super().handle_async_request(request)
    self.peer.is_down = self.stage.outage == '503'
    with asyncio.get_running_loop().busy():
      response = await super().handle_async_request(request)
      await response.aread()
    method = json.loads(request.content)['method']
    self.stage.transcript.streamed.add('stream' in method.lower())
    if await self.stage.twin_replies() == 'lost':
      raise httpx.ReadError('The reply was lost.', request=request)
    return response


class Server:
  """Serves one agent at a time through `to_a2a`."""

  def __init__(self):
    self._current = _CurrentExecutor()
    # A kept connection could time out at the server just as it is reused.
    self._network = _Network(limits=httpx.Limits(max_keepalive_connections=0))
    self._network.peer = self.peer = Peer(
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
    self.peer.messages.clear()
    self._network.stage = stage
    self._current.executor = A2aAgentExecutor(
        runner=InMemoryRunner(agent),
        force_new_version=stage.scenario.new_executor,
    )

  def remote(self, name, *, streamed, **fields):
    config = _compat.make_client_config(
        httpx_client=self._client, streaming=streamed
    )
    return RemoteA2aAgent(
        name, self._card, a2a_client_factory=ClientFactory(config), **fields
    )
