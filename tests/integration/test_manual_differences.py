"""What docs/differences.md says differs, with the agent at each end.

The recipes' tests show the differences that a recipe removes.
"""

import asyncio
import threading

from google.adk.a2a import _compat
from google.adk.agents import LiveRequestQueue
from google.adk.agents import SequentialAgent
from google.adk.agents.invocation_context import LlmCallsLimitExceededError
from google.adk.agents.run_config import RunConfig
from google.adk.apps.app import App
from google.adk.apps.app import EventsCompactionConfig
from google.adk.apps.llm_event_summarizer import LlmEventSummarizer
from google.adk.plugins import BasePlugin
from google.adk.runners import InMemoryRunner
from manual import host  # noqa: F401
from manual import stock_executor
from moving_page import LOCAL_AGENT
from moving_page import REFUND
from moving_page import support  # noqa: F401
from moving_page import texts
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import read_by
from tests.unittests.a2a.agent.peer_testing_utils import ScriptedModel
from tests.unittests.a2a.agent.peer_testing_utils import transfer
from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import Caller

at_both_ends = pytest.mark.parametrize('is_local', [True, False])


def _place(support, is_local, *replies):
  support.model.replies = list(replies)
  if is_local:
    support.files['agent'] = LOCAL_AGENT
  else:
    support.serve()


@at_both_ends
async def test_state_is_not_shared(support, is_local):
  """A peer neither reads the caller's state nor writes to it."""
  settings = 'instruction="The pin is [{pin?}].", output_key="said", tools='
  support.edit('refunds', 'tools=', settings)
  _place(support, is_local, 'It is paid.')
  user = support.user()

  await user.say('Is it paid?')

  assert ('The pin is [1].' in support.model.instruction) == is_local
  assert ('said' in await user.state()) == is_local


class _Watcher(BasePlugin):

  def __init__(self):
    super().__init__('watcher')
    self.saw = set()

  async def before_agent_callback(self, *, agent, callback_context):
    self.saw.add((agent.name, 'run'))

  async def on_event_callback(self, *, invocation_context, event):
    self.saw.add((event.author, 'event'))

  async def before_model_callback(self, *, callback_context, llm_request):
    self.saw.add((callback_context.agent_name, 'model'))

  async def before_tool_callback(self, *, tool, tool_args, tool_context):
    self.saw.add((tool_context.agent_name, 'tool'))


@at_both_ends
async def test_plugins_miss_a_peers_model_and_tools(support, is_local):
  """The caller's plugins see only that a peer runs, and its events."""
  _place(support, is_local, REFUND, 'It is paid.')
  user, watcher = support.user(), _Watcher()
  user.runner.plugin_manager.register_plugin(watcher)

  await user.say('Refund order 7.')
  await user.approve()

  saw = {what for who, what in watcher.saw if who == 'refunds'}
  assert saw == {'run', 'event'} | ({'model', 'tool'} if is_local else set())


@at_both_ends
async def test_next_turn_goes_to_the_root(support, is_local):
  """Only a local agent keeps the conversation after a transfer."""
  _place(support, is_local, 'Which order?')
  user = support.user(transfer('refunds'), 'The root speaks.')

  await user.say('I want a refund.')
  events = await user.say('Order 7.')

  assert events[-1].author == ('refunds' if is_local else 'desk')


@at_both_ends
async def test_peer_cannot_transfer_to_its_parent(support, is_local):
  """Only a local agent's model is offered the transfer tool."""
  _place(support, is_local, 'It is paid.')

  await support.user().say('Is it paid?')

  assert ('transfer_to_agent' in support.model.tool_names) == is_local


@at_both_ends
async def test_run_config_does_not_bind_a_peer(support, is_local):
  """The caller's limit on model calls stops only a local agent."""
  _place(support, is_local, 'It is paid.')
  turn = support.user().say('Paid?', run_config=RunConfig(max_llm_calls=1))

  if is_local:
    with pytest.raises(LlmCallsLimitExceededError):
      await turn
  else:
    assert texts(await turn) == ['It is paid.']


@both_transports
async def test_stop_reaches_only_a_streaming_peer(host, streaming):
  """A unary peer has not named its task, so its tool runs to the end."""
  stop, loop, paid = asyncio.Event(), asyncio.get_running_loop(), []
  has_begun, may_pay, has_ended = (threading.Event() for _ in range(3))

  async def pay():
    has_begun.set()
    try:
      paid.append(await asyncio.to_thread(may_pay.wait, 60))
    finally:
      has_ended.set()
    return {}

  await host.serve(agent('peer', call('pay'), 'Paid.', tools=[pay]))
  remote = host.remote(streaming=streaming)
  root = agent('root', transfer('peer'), sub_agents=[remote])
  beginning = loop.run_in_executor(None, has_begun.wait, 60)
  if not streaming:
    beginning.add_done_callback(lambda _: stop.set())

  async with Caller(root).running(abort_signal=stop) as run:
    async for event in run:
      if event.author == 'peer' and await beginning:
        stop.set()
  if not streaming:
    may_pay.set()
  assert await asyncio.to_thread(has_ended.wait, 60)
  may_pay.set()

  assert paid == ([] if streaming else [True])


@at_both_ends
async def test_next_agent_misses_a_result_whose_number_is_rounded(
    host, is_local
):

  def look_up():
    return {'id': 12345678901234567}

  first = agent('peer', call('look_up'), 'Done.', tools=[look_up])
  if not is_local:
    await host.serve(first)
    first = host.remote()
  reader = agent('reader', 'Read.')

  await Chat(SequentialAgent(name='s', sub_agents=[first, reader])).say('Go.')

  assert 'e+16' not in read_by(reader)
  is_exact = is_local or not _compat.IS_A2A_V1
  assert ('12345678901234567' in read_by(reader)) == is_exact


async def test_callers_compaction_does_not_shorten_a_peers_session(host):
  """The caller has a summary, and the peer still reads the first turn."""
  await host.serve(served := agent('peer', 'Noted.'))
  summarizer = LlmEventSummarizer(ScriptedModel(replies=['SUMMARY']))
  config = EventsCompactionConfig(
      summarizer=summarizer, compaction_interval=1, overlap_size=0
  )
  app = App(
      name='app', root_agent=host.remote(), events_compaction_config=config
  )

  await InMemoryRunner(app=app).run_debug(['FIRST', 'Next.'], quiet=True)

  assert summarizer._llm.requests
  assert 'FIRST' in read_by(served) and 'SUMMARY' not in read_by(served)


@pytest.mark.parametrize('is_stock', [False, True])
async def test_message_whose_reply_was_lost_is_sent_again(host, is_stock):
  """Only a server on this build knows that it has had the message."""
  served = agent('peer', 'Noted.')
  await host.serve(served, stock_executor if is_stock else None)
  chat = Chat(host.remote())
  await chat.say('Hello.')
  host.loses_reply = True

  await chat.say('Refund ORDER-7.')
  await chat.say('Well?')

  assert read_by(served).count('ORDER-7') == (2 if is_stock else 1)


async def test_peer_cannot_run_live(host):
  run = Chat(host.remote()).runner.run_live(
      user_id='u', session_id='s', live_request_queue=LiveRequestQueue()
  )

  with pytest.raises(NotImplementedError):
    await anext(run)
