"""ADK peers that run in this process, or in the one that has stock ADK."""

import contextlib

from a2a.client.client_factory import ClientFactory
from google.adk.a2a import _compat
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent

from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import approval_agent
from tests.unittests.a2a.agent.peer_testing_utils import call

_serving = {}


def _start(name, mode, needs_approval):
  runs = []
  if needs_approval:
    root = approval_agent(name, runs, mode=mode)
  else:
    answer = f'{name} is done'
    root = agent(
        name, call('finish_task', result=answer) if mode else answer, mode=mode
    )
  return _serve(root, runs)


def start_nesting_task_agent(new_executor):
  currency = agent('currency', call('finish_task', result='INNER'), mode='task')
  steps = [call('currency', request='Go.'), call('finish_task', result='OUTER')]
  math = agent('math', *steps, mode='task', sub_agents=[currency])
  return _serve(math, [], new_executor=new_executor)


def client_of(url, name, *, streaming, **fields):
  config = _compat.make_client_config(httpx_client=None, streaming=streaming)
  factory = ClientFactory(config)
  return RemoteA2aAgent(name, url, a2a_client_factory=factory, **fields)


def _serve(root, runs, **options):
  stack = contextlib.ExitStack()
  peer = stack.enter_context(adk_peer(root, **options))
  _serving[peer.card_url] = {
      'stack': stack,
      'runs': runs,
      'messages': peer.messages,
  }
  return peer.card_url


def _read(url, key):
  return _serving[url][key]


def stop(url):
  _serving.pop(url)['stack'].close()


class ServedAgent:
  """A `to_a2a` server in the process where `invoke` calls functions."""

  def __init__(self, invoke, name, *, mode=None, needs_approval=False):
    self._invoke = invoke
    self._name = name
    self._mode = mode
    self._url = invoke(_start, name, mode, needs_approval)

  def remote(self, **fields):
    return RemoteA2aAgent(self._name, self._url, mode=self._mode, **fields)

  @property
  def messages(self):
    return self._invoke(_read, self._url, 'messages')

  @property
  def tool_runs(self):
    return len(self._invoke(_read, self._url, 'runs'))

  def close(self):
    self._invoke(stop, self._url)
