"""Servers of other A2A stacks, each installed and started when first needed."""

import contextlib

import pytest
from stack_servers import running
from stack_servers import SERVERS
from stack_servers import TWO_STEP_SERVERS
from stack_testing_utils import Peer
from stack_testing_utils import Script


def _once(function):
  """Remembers each outcome, so that no test repeats an install that failed."""
  outcomes = {}

  def call(key):
    if key not in outcomes:
      try:
        outcomes[key] = function(key)
      except pytest.fail.Exception as e:
        outcomes[key] = e
    if isinstance(outcomes[key], pytest.fail.Exception):
      pytest.fail(outcomes[key].msg, pytrace=False)
    return outcomes[key]

  return call


@pytest.fixture(scope='session')
def start(tmp_path_factory):
  """Returns the running server of a name in `stack_servers`."""
  with contextlib.ExitStack() as started:

    @_once
    def install(stack):
      return stack.install(tmp_path_factory.mktemp('stack'))

    @_once
    def start(name):
      stack, variant = (SERVERS | TWO_STEP_SERVERS)[name]
      command = install(stack)
      model = started.enter_context(Script().serving())
      log = tmp_path_factory.mktemp(name) / 'server.log'
      port = started.enter_context(running([*command, model.url, variant], log))
      return port, model

    yield start


@pytest.fixture(params=['streamed', 'unary'])
def transport(request):
  return request.param


@pytest.fixture
async def peer(start, server, transport):
  peer = Peer(server, *start(server), streaming=transport == 'streamed')
  yield peer
  await peer.close()
