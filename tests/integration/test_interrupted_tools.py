"""What holds after a failure or a Stop, with this build or stock as the peer.

The stock peer is real, and runs in a process of its own. Most faults strike
while the peer's tool still runs.
"""

import asyncio
import contextlib

from a2a.client.client_factory import ClientFactory
from google.adk.a2a import _compat
from google.adk.agents import SequentialAgent
from google.adk.agents.remote_a2a_agent import A2AClientError
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.workflow import RetryConfig
from google.adk.workflow import Workflow
import held_bank
import httpx
import pytest

from tests.unittests.a2a.agent.reply_testing_utils import answer_to
from tests.unittests.a2a.agent.reply_testing_utils import both_executors
from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import errors_of
from tests.unittests.a2a.agent.reply_testing_utils import node_output
from tests.unittests.a2a.agent.reply_testing_utils import pauses_of
from tests.unittests.a2a.agent.reply_testing_utils import served_bare
from tests.unittests.a2a.agent.reply_testing_utils import texts_of

pytestmark = [
    pytest.mark.filterwarnings(r'ignore:\w+Agent is deprecated'),
    both_executors,
]


class _Bank:
  """The caller's handle on `held_bank`, wherever that runs."""

  def __init__(self, call, *, is_stock, new_executor):
    self.call = call
    self.is_stock = is_stock
    self.is_streamed = False
    self._new_executor = new_executor
    self.network = httpx.AsyncHTTPTransport(verify=False)
    self.http = httpx.AsyncClient(
        transport=self.network,
        timeout=60,
        headers=_compat.a2a_version_headers(),
    )

  def remote(self, streaming, kind='bank', **fields):
    self.is_streamed = streaming
    config = _compat.make_client_config(
        httpx_client=self.http, streaming=streaming
    )
    return RemoteA2aAgent(
        'bank',
        self.call(held_bank.serve, kind),
        a2a_client_factory=ClientFactory(config),
        use_legacy=not self._new_executor,
        **fields,
    )

  @property
  def log(self):
    return self.call(held_bank.log)

  def release(self):
    self.call(held_bank.release)

  async def until(self, entry):
    async with asyncio.timeout(30):
      while entry not in self.log:
        await asyncio.sleep(0.005)


@pytest.fixture(params=['this_build', 'stock'])
async def bank(request, new_executor):
  is_stock = request.param == 'stock'
  call = request.getfixturevalue('on_stock') if is_stock else _call_here
  handle = _Bank(call, is_stock=is_stock, new_executor=new_executor)
  async with handle.http:
    yield handle
  call(held_bank.stop)


def _call_here(function, *args):
  return function(*args)


def _flow(*steps):
  return Workflow(name='flow', edges=[('START', *steps)])


def _step(inputs):
  def following(node_input):
    inputs.append(node_input)

  return following


@contextlib.asynccontextmanager
async def _while_the_tool_runs(bank, caller, message, **options):
  """Yields a run whose peer is in its tool, and then waits for the run's end."""
  has_heard = asyncio.Event()

  async def talk():
    async with caller.running(message, **options) as events:
      async for event in events:
        if event.get_function_calls():
          has_heard.set()

  run = asyncio.create_task(talk())
  await bank.until('began')
  # A unary reply says nothing until it is whole.
  if bank.is_streamed:
    await asyncio.wait_for(has_heard.wait(), 30)
  yield run
  await asyncio.wait([run])


@both_transports
async def test_failed_check_stops_the_next_step(bank, streaming):
  inputs = []

  with pytest.raises(A2AClientError, match="'bank' failed"):
    await Caller(_flow(bank.remote(streaming), _step(inputs))).say('Break.')

  assert inputs == []


@both_transports
async def test_failed_node_is_retried_with_its_input(bank, streaming):
  inputs, retry = [], RetryConfig(max_attempts=2, initial_delay=0)
  remote = bank.remote(streaming, retry_config=retry)

  await Caller(_flow(remote, _step(inputs))).say('Break.')

  assert inputs == ['Done.']
  assert ['Break.' in m for m in bank.call(held_bank.messages)] == [True, True]


@both_transports
async def test_connection_lost_during_the_tool_stops_the_next_step(
    bank, streaming
):
  """The next turn repeats the order only where its reply never began."""
  inputs = []
  caller = Caller(_flow(bank.remote(streaming), _step(inputs)))
  async with _while_the_tool_runs(bank, caller, 'Wire.') as run:
    await bank.network.aclose()
  assert (type(run.exception()), inputs) == (A2AClientError, [])
  bank.release()
  await bank.until('paid')

  await caller.say('Thanks.')

  assert bank.log.count('paid') == (2 if bank.is_stock and not streaming else 1)


async def test_stop_cancels_the_tool_of_a_streaming_peer(bank):
  """Asking again then pays once."""
  inputs, signal = [], asyncio.Event()
  caller = Caller(_flow(bank.remote(True), _step(inputs)))
  async with _while_the_tool_runs(bank, caller, 'Wire.', abort_signal=signal):
    signal.set()
  await bank.until('cancelled')
  assert inputs == []
  bank.release()

  await caller.say('Wire.')

  assert bank.log == ['began', 'cancelled', 'began', 'paid']


async def test_stop_passes_through_a_relay(bank):
  signal = asyncio.Event()
  async with served_bare(bank.remote(True), True) as relay:
    caller = Caller(relay)
    async with _while_the_tool_runs(bank, caller, 'Wire.', abort_signal=signal):
      signal.set()

    await bank.until('cancelled')

  assert bank.log == ['began', 'cancelled']


async def test_stop_cannot_cancel_a_unary_peer_and_says_so(bank, caplog):
  """Only this build knows the order again when the next turn repeats it."""
  signal, caller = asyncio.Event(), Caller(_flow(bank.remote(False)))
  async with _while_the_tool_runs(bank, caller, 'Wire.', abort_signal=signal):
    signal.set()
  bank.release()
  await bank.until('paid')

  await caller.say('Thanks.')

  assert 'may still be running' in caplog.text
  assert bank.log.count('paid') == (2 if bank.is_stock else 1)


async def test_cancelled_run_does_not_repeat_a_streamed_order(bank):
  """The peer works on, because only an abort says that the user wants a stop."""
  caller = Caller(SequentialAgent(name='steps', sub_agents=[bank.remote(True)]))
  async with _while_the_tool_runs(bank, caller, 'Wire.') as run:
    run.cancel()
  bank.release()
  await bank.until('paid')

  following = await caller.say('Thanks.')

  assert (texts_of(following), bank.log) == (['Done.'], ['began', 'paid'])


async def test_stop_during_a_side_question_spares_the_approval(bank):
  signal, caller = asyncio.Event(), Caller(bank.remote(True))
  (pause,) = pauses_of(await caller.say('Pay.'))
  async with _while_the_tool_runs(bank, caller, 'Wire.', abort_signal=signal):
    signal.set()
  await bank.until('cancelled')
  bank.release()

  following = await caller.say(answer_to(pause, confirmed=True))

  assert errors_of(following) == []
  assert bank.log == ['began', 'cancelled', 'began', 'paid']


@both_transports
async def test_node_is_sent_only_its_input(bank, streaming):
  def redact():
    return 'The card is hidden.'

  await Caller(_flow(redact, bank.remote(streaming))).say('The card is 4111.')

  assert bank.call(held_bank.messages) == ['The card is hidden.']


@both_transports
async def test_only_this_build_sends_a_workflows_own_output(bank, streaming):
  output = await node_output(bank.remote(streaming, 'workflow'))

  verdict = {'verdict': 'denied', 'limit': 500}
  assert repr(output) == repr('approve 900' if bank.is_stock else verdict)
