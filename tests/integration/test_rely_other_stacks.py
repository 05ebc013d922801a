"""What the manual says of a peer that is not ADK, when a fault strikes at work.

The other columns of that page are tested in `faults/test_promises.py` and in
`test_interrupted_tools.py`.
"""

import asyncio

from google.adk.agents.remote_a2a_agent import A2AClientError
from google.adk.workflow import RetryConfig
from google.adk.workflow import Workflow
import pytest

from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import DROP
from tests.unittests.a2a.agent.reply_testing_utils import Gate
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import status

_BREAKS = [status('working', 'Wiring.'), DROP]
_FINE = [status('completed', 'Wired.')]


def _flow(remote, outputs):
  def order():
    return 'wire 5'

  def after(node_input):
    outputs.append(node_input)

  return Workflow(name='flow', edges=[('START', order, remote, after)])


def _texts(requests):
  messages = [request['params']['message'] for request in requests]
  return [[part['text'] for part in m['parts']] for m in messages]


@both_transports
async def test_broken_connection_stops_the_next_step(streaming):
  outputs = []
  async with replying(streaming, _BREAKS) as remote:
    with pytest.raises(A2AClientError):
      await Caller(_flow(remote, outputs)).say()

  assert outputs == []


@both_transports
@pytest.mark.parametrize('trouble', [_BREAKS, [status('failed', 'No.')]])
async def test_node_is_retried_with_its_input(streaming, trouble):
  outputs, requests = [], []
  retry = RetryConfig(max_attempts=2, initial_delay=0)
  async with replying(
      streaming, trouble, _FINE, requests=requests, retry_config=retry
  ) as remote:
    await Caller(_flow(remote, outputs)).say()

  assert (_texts(requests), outputs) == ([['wire 5'], ['wire 5']], ['Wired.'])


async def test_order_whose_reply_is_lost_is_sent_again():
  requests = []
  async with replying(False, _BREAKS, _FINE, requests=requests) as remote:
    caller = Caller(remote)

    await caller.say('wire 5')
    await caller.say('Well?')

  assert _texts(requests)[-1] == ['wire 5', 'Well?']


async def test_unary_order_that_is_stopped_is_sent_again(caplog):
  gate, signal, requests = Gate(), asyncio.Event(), []
  async with replying(False, [gate], _FINE, requests=requests) as remote:
    caller = Caller(Workflow(name='flow', edges=[('START', remote)]))
    run = asyncio.create_task(caller.say('wire 5', abort_signal=signal))
    await gate.reached.wait()
    signal.set()
    await run

    await caller.say('Well?')

  assert 'could not cancel' in caplog.text
  assert _texts(requests)[-1] == ['wire 5', 'Well?']
