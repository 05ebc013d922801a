"""Serves a bank whose tool can be held, on this build or in another's process.

Every function takes and returns plain values, so that `on_stock` can call it.
"""

import asyncio
import contextlib
import threading

from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import LlmAgent
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.tools.function_tool import FunctionTool
from google.adk.workflow import Workflow

from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import content
from tests.unittests.a2a.agent.peer_testing_utils import Peer

_servers = contextlib.ExitStack()
_may_finish = threading.Event()
_log = []
_peers = []


async def wire():
  _log.append('began')
  try:
    while not _may_finish.is_set():
      await asyncio.sleep(0.005)
  except asyncio.CancelledError:
    _log.append('cancelled')
    raise
  _log.append('paid')
  return {'sent': 5}


async def pay():
  return await wire()


class _Teller(BaseLlm):
  """Obeys the orders in the last message. It breaks only the first time."""

  model: str = 'scripted'

  async def generate_content_async(self, llm_request, stream=False):
    heard = ' '.join(p.text or '' for p in llm_request.contents[-1].parts)
    if 'Break.' in heard and 'broke' not in _log:
      _log.append('broke')
      raise ConnectionError('The model is down.')
    orders = {'Wire.': 'wire', 'Pay.': 'pay'}
    calls = [call(tool) for order, tool in orders.items() if order in heard]
    yield LlmResponse(content=content('model', *(calls or ['Done.'])))


def _deny():
  return {'verdict': 'denied', 'limit': 500}


def serve(kind='bank'):
  """Starts a bare `to_a2a` server, and returns the URL of its card."""
  if kind == 'workflow':
    steps = ('START', agent('draft', 'approve 900'), _deny)
    root = Workflow(name='bank', edges=[steps])
  else:
    tools = [wire, FunctionTool(pay, require_confirmation=True)]
    root = LlmAgent(name='bank', model=_Teller(), tools=tools)
  peer = Peer(lambda port: to_a2a(root, host='127.0.0.1', port=port))
  _peers.append(_servers.enter_context(peer.serving()))
  return peer.card_url


def release():
  _may_finish.set()


def log():
  return list(_log)


def messages():
  return [message.text for message in _peers[0].messages]


def stop():
  release()
  _servers.close()
  _may_finish.clear()
  _log.clear()
  _peers.clear()
