"""A run that is interrupted anywhere in a reply ends, and repeats nothing.

The user asks a peer to wire 5, and the run is interrupted just as one update of
the reply is read. The user then says something else. Each case does this for
every update in turn, and the ways to interrupt and the stores take turns.

The long form tries each way and store at each update. It also interrupts while
each event is on its way to the store, which the short form does under one root.

    EVERY_INTERRUPTION=1 pytest tests/integration/test_interruptions.py
"""

import asyncio
import contextlib
import contextvars
import itertools
import os

from google.adk.a2a.agent import A2aRemoteAgentConfig
from google.adk.a2a.agent import RequestInterceptor
from google.adk.agents import LoopAgent
from google.adk.agents import ParallelAgent
from google.adk.agents import SequentialAgent
from google.adk.plugins.base_plugin import BasePlugin
from google.adk.sessions.in_memory_session_service import InMemorySessionService
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.workflow import JoinNode
from google.adk.workflow import Workflow
import pytest

from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import calling
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import errors_of
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import scripted
from tests.unittests.a2a.agent.reply_testing_utils import served_bare
from tests.unittests.a2a.agent.reply_testing_utils import status

pytestmark = pytest.mark.filterwarnings(r'ignore:\w+Agent is deprecated')

_IS_LONG = bool(os.getenv('EVERY_INTERRUPTION'))
_ORDER = 'Wire 5.'
_REPLY = [
    status('working', 'Wiring.'),
    chunk('It is '),
    chunk('sent.', append=True, last=True),
    status('completed'),
]


def _next_step():
  return scripted('after', 'Noted.')


def _router(first_step, peer, *, orders_only):
  """Returns an agent that hands the user's messages over to the peer."""

  def choose_reply(callback_context, llm_request):
    heard = llm_request.contents[-1].parts[-1].text
    hands_over = heard == _ORDER if orders_only else heard
    boss.model.turns = [first_step if hands_over else 'Over.']

  boss = scripted('boss', sub_agents=[peer], before_model_callback=choose_reply)
  return boss


_ROOTS = {
    'root': lambda peer: peer,
    'sequence': lambda peer: SequentialAgent(
        name='steps', sub_agents=[peer, _next_step()]
    ),
    'loop': lambda peer: LoopAgent(
        name='steps', sub_agents=[peer, _next_step()], max_iterations=1
    ),
    'parallel': lambda peer: ParallelAgent(
        name='steps', sub_agents=[peer, scripted('other', 'Other.')]
    ),
    'transfer': lambda peer: _router(
        calling('transfer_to_agent', agent_name='peer'), peer, orders_only=False
    ),
    'delegation': lambda peer: _router(
        calling('peer', request=_ORDER), peer, orders_only=True
    ),
    'workflow': lambda peer: Workflow(
        name='steps', edges=[('START', peer, _next_step())]
    ),
    'fan': lambda peer: Workflow(
        name='steps',
        edges=[(
            'START',
            (peer, scripted('other', 'Other.')),
            JoinNode(name='join'),
        )],
    ),
}


class _Sqlite(SqliteSessionService):
  """Finishes each write that it has begun.

  A write that is cancelled half way can keep ADK's database locked for thirty
  seconds, with or without a peer.
  """

  async def append_event(self, session, event):
    write = asyncio.create_task(super().append_event(session, event))
    try:
      return await asyncio.shield(write)
    finally:
      await asyncio.wait([write])


class _RefusingStore(InMemorySessionService):
  """Refuses one write, when it is told to."""

  refuses_next = False

  async def append_event(self, session, event):
    if self.refuses_next and not event.partial:
      self.refuses_next = False
      raise ConnectionError('The store refuses this write.')
    return await super().append_event(session, event)


class _Interrupter(BasePlugin):
  """Counts the moments of a reply, and acts at one of them."""

  def __init__(self):
    super().__init__('interrupter')
    self.requests = []
    self.moments_left = None
    self.action = None
    interceptor = RequestInterceptor(
        before_request=self._before_request, after_request=self._after_request
    )
    self.config = A2aRemoteAgentConfig(request_interceptors=[interceptor])

  def _pass_a_moment(self):
    self.moments_left -= 1
    if self.moments_left == -1:
      self.action()

  async def _before_request(self, ctx, request, parameters):
    self.requests.append(str(request))
    return request, parameters

  async def _after_request(self, ctx, response, event):
    self._pass_a_moment()
    return event

  async def on_event_callback(self, *, invocation_context, event):
    if event.author == 'peer':
      self._pass_a_moment()


def _serve(kind, streaming, ledger, heard, **fields):
  if kind == 'other_stack':
    return replying(streaming, _REPLY, **fields)

  async def wire():
    ledger.append(5)

  def choose_reply(callback_context, llm_request):
    heard[:] = llm_request.contents
    is_order = _ORDER in str(llm_request.contents[-1])
    bank.model.turns = [calling('wire') if is_order else 'It is sent.']

  bank = scripted('peer', tools=[wire], before_model_callback=choose_reply)
  return served_bare(bank, streaming, **fields)


@contextlib.contextmanager
def _collecting_tasks():
  """Yields a list of the tasks that the block starts, but not a server's."""
  tasks, is_inside = [], contextvars.ContextVar('is_inside', default=False)

  def make_task(loop, coroutine, **options):
    task = asyncio.Task(coroutine, loop=loop, **options)
    if is_inside.get():
      tasks.append(task)
    return task

  loop, token = asyncio.get_running_loop(), is_inside.set(True)
  loop.set_task_factory(make_task)
  try:
    yield tasks
  finally:
    loop.set_task_factory(None)
    is_inside.reset(token)


async def _interrupted_turn(caller, interrupter, way):
  """Returns whether the run got as far as the moment to interrupt it."""
  signal, store = asyncio.Event(), caller.runner.session_service

  def interrupt():
    store.refuses_next = True
    (signal.set if way == 'abort' else run.cancel)()

  interrupter.action = interrupt
  with _collecting_tasks() as tasks:
    run = asyncio.create_task(caller.say(_ORDER, abort_signal=signal))
    await asyncio.wait([run], timeout=30)

  assert run.done(), 'The run never ended.'
  # Python closes a generator that the SDK has abandoned in a task of its own.
  await asyncio.sleep(0)
  left = [t for t in tasks if not t.done() and 'athrow' not in repr(t)]
  assert not left
  if not run.cancelled() and (error := run.exception()):
    assert 'The store refuses' in str(error), repr(error)
  store.refuses_next = False
  return interrupter.moments_left < 0


@both_transports
@pytest.mark.parametrize('kind', ['adk', 'other_stack'])
@pytest.mark.parametrize('root', _ROOTS)
async def test_interrupted_run_ends_and_repeats_nothing(
    root, kind, streaming, tmp_path
):
  ledger, heard, interrupter = [], [], _Interrupter()
  fields = {'config': interrupter.config}
  if root == 'delegation':
    fields |= {'mode': 'task', 'finish_on_answer': True}
  variants = list(
      itertools.product(['sqlite', 'refusing'], ['abort', 'cancel'])
  )

  async def check(moment, store, way):
    """Returns whether the reply has that many moments."""
    sessions = _RefusingStore()
    if store == 'sqlite':
      sessions = _Sqlite(str(tmp_path / f'{moment}{way}.db'))
    caller = Caller(agent, sessions)
    if _IS_LONG or root == 'parallel':
      caller.runner.plugin_manager.register_plugin(interrupter)
    ledger.clear()
    interrupter.requests, interrupter.moments_left = [], moment
    if not await _interrupted_turn(caller, interrupter, way):
      return False

    following = await caller.say('Thanks.')

    ids = [event.id for event in (await caller.session()).events]
    assert len(ids) == len(set(ids))
    assert errors_of(following) == []
    assert len(ledger) <= 1
    assert str(heard).count(_ORDER) <= 1
    # An ADK peer may be sent the order again, with a key by which it knows it.
    if kind == 'other_stack':
      assert [_ORDER in r for r in interrupter.requests].count(True) == 1
    if root != 'delegation':
      assert len(interrupter.requests) == 2
    elif way == 'abort':
      assert following[-1].author == 'boss'
    return True

  async with _serve(kind, streaming, ledger, heard, **fields) as remote:
    agent = _ROOTS[root](remote)
    offset = list(_ROOTS).index(root) + 2 * (kind == 'adk')
    for moment in itertools.count():
      chosen = [variants[(moment + offset) % len(variants)]]
      reached = []
      for variant in variants if _IS_LONG else chosen:
        print('Interrupting:', moment, *variant)
        reached.append(await check(moment, *variant))
      if not any(reached):
        break

  assert moment >= (3 if streaming else 1)
