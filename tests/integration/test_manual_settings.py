"""The settings of a remote agent do what docs/remote-agents.md says."""

import asyncio
import contextlib
import re
import sqlite3
import threading

from google.adk.a2a.agent import A2aRemoteAgentConfig
from google.adk.agents import SequentialAgent
from google.adk.agents.remote_a2a_agent import A2AClientError
from google.adk.workflow import RetryConfig
from google.adk.workflow import Workflow
from manual import host  # noqa: F401
from moving_page import REFUND
from moving_page import support  # noqa: F401
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import node_output
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import status


def _set(support, setting):
  support.edit('agent', '**connection', f'{setting}, **connection')


async def test_answer_is_saved_in_state_and_a_pause_is_not(support):
  """The key appears only when the peer has answered."""
  _set(support, 'output_key="refund_answer"')
  support.serve(REFUND, 'It is paid.')
  user = support.user()

  await user.say('Refund order 7.')
  assert 'refund_answer' not in await user.state()
  await user.approve()

  assert (await user.state())['refund_answer'] == 'It is paid.'


@pytest.mark.parametrize(
    'answer, saved', [('{"amount": 40}', {'amount': 40}), ('Forty.', None)]
)
async def test_saved_answer_must_fit_the_schema(support, answer, saved):
  """An answer that fits is saved as data; any other is an error."""
  _set(support, 'output_key="refund_answer"')
  support.edit('agent', 'output_key=', 'output_schema=Sum, output_key=')
  schema = 'import pydantic\nSum = pydantic.create_model("Sum", amount=int)\n'
  support.files['agent'] = schema + support.files['agent']
  support.serve(answer)
  user = support.user()

  await user.say('How much?')

  assert (await user.state()).get('refund_answer') == saved
  assert bool(user.errors) == (saved is None)


async def _last_state_of_the_task():
  """Waits for the server's one task to end, as its store shows it."""
  with contextlib.closing(sqlite3.connect('tasks.db')) as store:
    async with asyncio.timeout(60):
      while True:
        status = str(store.execute('SELECT status FROM tasks').fetchall())
        if ended := re.search('canceled|completed|failed', status.lower()):
          return ended[0]
        await asyncio.sleep(0.02)


@pytest.mark.parametrize('setting', [None, True, False])
async def test_stop_cancels_the_task_unless_told_not_to(support, setting):
  """The peer's tool runs to its end unless the task is cancelled."""
  may_finish, has_ended, finished = threading.Event(), threading.Event(), []
  stop, has_begun = asyncio.Event(), threading.Event()

  async def wire_money():
    has_begun.set()
    try:
      finished.append(await asyncio.to_thread(may_finish.wait, 60))
    finally:
      has_ended.set()
    return {}

  cancels = setting is not False
  if setting is not None:
    _set(support, f'cancel_on_abort={setting}')
  support.serve(call('wire_money'), 'It is paid.', tools=[wire_money])

  async for event in support.user().run('Pay me.', abort_signal=stop):
    if 'wire_money' in [c.name for c in event.get_function_calls()]:
      assert await asyncio.to_thread(has_begun.wait, 60)
      stop.set()
  if not cancels:
    may_finish.set()
  assert await asyncio.to_thread(has_ended.wait, 60)
  may_finish.set()

  state = await _last_state_of_the_task()
  assert state == ('canceled' if cancels else 'completed')
  assert finished == ([] if cancels else [True])


@pytest.mark.parametrize('contents', [None, 'none', 'default'])
async def test_node_is_sent_its_input_alone(host, contents):
  """With "default", the input is a quotation after the user's message."""

  def find_order():
    return 'Refund order 7.'

  await host.serve(agent('peer', 'Noted.'))
  remote = host.remote(**{'include_contents': contents} if contents else {})
  flow = Workflow(name='flow', edges=[('START', find_order, remote)])

  await Chat(flow).say('It broke.')

  sent = host.messages[0].texts
  if contents == 'default':
    assert sent[0] == 'It broke.'
    assert 'QUOTED' in sent[-1] and 'Refund order 7.' in sent[-1]
  else:
    assert sent == ['Refund order 7.']


@both_transports
@pytest.mark.parametrize('goes_on', [False, True])
async def test_failure_stops_the_next_step_unless_told_not_to(
    streaming, goes_on
):
  following = agent('following', 'Paid.')
  fields = {'continue_on_error': True} if goes_on else {}
  raises = (
      contextlib.nullcontext() if goes_on else pytest.raises(A2AClientError)
  )

  async with replying(streaming, [status('failed', 'No.')], **fields) as remote:
    steps = SequentialAgent(name='steps', sub_agents=[remote, following])
    with raises:
      await Chat(steps).say('Go.')

  assert bool(following.model.requests) == goes_on


async def test_failed_node_is_retried():
  replies = [status('failed', 'No.')], [status('completed', 'Yes.')]
  retry = RetryConfig(max_attempts=2, initial_delay=0)
  async with replying(True, *replies, retry_config=retry) as remote:
    chat = Chat(Workflow(name='flow', edges=[('START', remote)]))
    await chat.say('Go.')

  assert chat.last_text == 'Yes.'


@both_transports
async def test_node_gets_a_served_workflows_own_output(host, streaming):
  def assess():
    return {'amount': 40}

  draft = agent('draft', 'Approve 900.')
  await host.serve(Workflow(name='peer', edges=[('START', draft, assess)]))

  assert await node_output(host.remote(streaming=streaming)) == {'amount': 40}


@both_transports
async def test_reply_past_the_size_limit_fails(streaming):
  config = A2aRemoteAgentConfig(max_reply_bytes=5_000)
  updates = [chunk('word ' * 2_000), status('completed')]
  async with replying(streaming, updates, config=config) as remote:
    chat = Chat(remote)
    await chat.say('Go.')

  (error,) = chat.errors
  assert 'max_reply_bytes' in error


@both_transports
async def test_only_the_closing_event_holds_the_whole_task(streaming):
  updates = [
      status('working', 'FIRST'),
      status('working', 'Second'),
      status('working', 'Third'),
      chunk('ANSWER'),
      status('completed'),
  ]
  async with replying(streaming, updates) as remote:
    *earlier, closing = await Chat(remote).say('Go.')

  task = str(closing.custom_metadata['a2a:response'])
  assert 'FIRST' in task and 'ANSWER' in task
  assert 'FIRST' not in str([e.custom_metadata for e in earlier[2:]])
