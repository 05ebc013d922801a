"""A bank that keeps a ledger, as a local agent and behind several workers.

The server may be in another process, so tests steer it over HTTP.
"""

import asyncio
import collections
import contextlib
import copy
import re

from a2a.server.tasks import InMemoryTaskStore
from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import LlmAgent
from google.adk.apps.app import App
from google.adk.apps.app import ResumabilityConfig
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import Runner
from google.adk.sessions.in_memory_session_service import InMemorySessionService
from google.adk.tools.function_tool import FunctionTool
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Mount
from starlette.routing import Route

from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import content
from tests.unittests.a2a.agent.peer_testing_utils import Peer

ORDER = re.compile(r'\b(wire|pay) (\d+)')
_WORKER_HEADERS = ('worker', 'mode', 'resumable')
_serving = {}


async def until_stalled(task=None):
  """Lets the event loop turn until only work that waits for a gate is left."""
  for _ in range(400):
    if task and task.done():
      return
    await asyncio.sleep(0)


class Teller(BaseLlm):
  """Calls a tool once for each time that it has been given an order.

  So an order that arrives twice acts twice. A new context is told the history
  as quotes, and an order counts as done if the bank has spoken of it there.
  """

  model: str = 'scripted'
  before_answer: object

  async def generate_content_async(self, llm_request, stream=False):
    given, done, told = collections.Counter(), collections.Counter(), set()
    for turn in llm_request.contents:
      for part in turn.parts:
        if (made := part.function_call) and made.name in ('wire', 'pay'):
          done[int(made.args['amount'])] += 1
        elif part.text and part.text.startswith('[bank]'):
          told.update(map(int, re.findall(r'\b\d{4}\b', part.text)))
        elif part.text and turn.role == 'user' and part.text[0] != '[':
          given.update((n, int(a)) for n, a in ORDER.findall(part.text))
    parts = [
        call(name, amount=amount)
        for (name, amount), count in given.items()
        for _ in range(count - done[amount] - (amount in told))
    ]
    # Wires go first, as a Stop during one would also end the calls beside it.
    parts = [p for p in parts if p.function_call.name == 'wire'] or parts
    if not parts:
      await self.before_answer()
      text = f'I have dealt with {sorted(told.union(done))}.'
      is_task = 'finish_task' in llm_request.tools_dict
      parts = [call('finish_task', result=text) if is_task else text]
    yield LlmResponse(content=content('model', *parts))


class Bank:
  """`wire` acts at once, and `pay` after an approval."""

  def __init__(self):
    self.ledger = []
    self._trap = None
    self._gates = []

  def agent(self, **fields):
    async def wire(amount: int):
      self.ledger.append(int(amount))
      await self._pass_trap()
      return {'sent': amount}

    async def pay(amount: int):
      return await wire(amount)

    tools = [wire, FunctionTool(pay, require_confirmation=True)]
    model = Teller(before_answer=self._pass_trap)
    return LlmAgent(name='bank', model=model, tools=tools, **fields)

  async def _pass_trap(self):
    if self._trap and not self._trap.done():
      self._trap.set_result(True)
      self._gates.append(asyncio.Event())
      await self._gates[-1].wait()


class _ServedBank(Bank):
  """The workers share their sessions. Only 0 and 1 share their tasks."""

  def __init__(self, port):
    super().__init__()
    self._port = port
    self._sessions = InMemorySessionService()
    self._tasks = InMemoryTaskStore()
    self._workers = {}
    self._runs = set()
    self._lifespans = contextlib.AsyncExitStack()
    routes = [Route('/bank/{command}', self._obey), Mount('', self._serve)]
    self.app = Starlette(routes=routes, lifespan=lambda _: self._lifespan())

  @contextlib.asynccontextmanager
  async def _lifespan(self):
    async with self._lifespans:
      yield

  async def _obey(self, request):
    return JSONResponse(await getattr(self, request.path_params['command'])())

  async def reset(self):
    await self.settle()
    self.ledger.clear()
    self._sessions.sessions.clear()

  async def set_trap(self):
    """Makes the next tool wait once it has acted, or else the next answer."""
    self._trap = asyncio.get_running_loop().create_future()

  async def is_trapped(self):
    """Waits for the trap to close, or for the message to be served."""
    return await self._trap

  async def read(self):
    return self.ledger

  async def settle(self):
    """Lets every run end, and returns the ledger."""
    self._remove_trap(self._trap)
    while self._gates:
      self._gates.pop().set()
    while self._runs:
      await asyncio.wait(self._runs)
      await until_stalled()
    return self.ledger

  def _remove_trap(self, trap):
    if trap and not trap.done():
      trap.set_result(False)

  async def _serve(self, scope, receive, send):
    """A waiting tool goes on once the next message is served, or waits too."""
    headers = Request(scope).headers
    worker = await self._worker(*map(headers.get, _WORKER_HEADERS))
    if 'is-message' not in headers:
      return await worker(scope, receive, send)
    gates, trap = list(self._gates), self._trap
    serving = asyncio.create_task(worker(scope, receive, send))
    if gates:
      await until_stalled(serving)
      for gate in gates:
        gate.set()
    try:
      await serving
    finally:
      self._remove_trap(trap)

  async def _worker(self, number, mode, resumable):
    if (number, mode, resumable) in self._workers:
      return self._workers[number, mode, resumable]
    runs = self._runs

    class Executor(A2aAgentExecutor):

      async def execute(self, context, event_queue):
        runs.add(run := asyncio.get_running_loop().create_future())
        try:
          await super().execute(context, event_queue)
        finally:
          runs.remove(run)
          run.set_result(None)

    # A store of its own over the same data, so that it shares no lock.
    sessions = copy.copy(self._sessions)
    agent = self.agent(**({'mode': mode} if mode else {}))
    config = ResumabilityConfig(is_resumable=bool(resumable))
    bank = App(name='bank', root_agent=agent, resumability_config=config)
    app = to_a2a(
        agent,
        host='127.0.0.1',
        port=self._port,
        runner=Runner(app=bank, session_service=sessions),
        task_store=InMemoryTaskStore() if number == '2' else self._tasks,
        agent_executor_factory=lambda runner: Executor(runner=runner),
    )
    await self._lifespans.enter_async_context(app.router.lifespan_context(app))
    self._workers[number, mode, resumable] = app
    return app


def start():
  """Serves a bank on loopback, and returns the address of its card."""
  stack = contextlib.ExitStack()
  peer = stack.enter_context(Peer(lambda p: _ServedBank(p).app).serving())
  _serving[peer.card_url] = stack
  return peer.card_url


def stop(url):
  _serving.pop(url).close()
