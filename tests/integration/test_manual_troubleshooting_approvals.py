"""Each cause of a failed approval gives its symptom, and the fixes work."""

import asyncio
import socket
import threading

from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.tools import FunctionTool
import httpx
from manual import Host
from manual import shows
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import approval_agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import transfer
from tests.unittests.a2a.agent.reply_testing_utils import answer_to
from tests.unittests.a2a.agent.reply_testing_utils import both_executors
from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import delegating_to
from tests.unittests.a2a.agent.reply_testing_utils import errors_of
from tests.unittests.a2a.agent.reply_testing_utils import pauses_of


@pytest.fixture(scope='module')
def host():
  with Host().serving() as host:
    yield host


def _payer(runs, *turns):
  """Returns an agent that asks to pay 40, and then says the turns."""

  def pay(amount: int):
    runs.append(amount)
    return 'Paid.'

  tool = FunctionTool(pay, require_confirmation=True)
  return agent('peer', call('pay', amount=40), *turns, tools=[tool])


@both_transports
@pytest.mark.parametrize('is_lost', [False, True], ids=['twice', 'lost_reply'])
async def test_task_has_ended_and_the_tool_ran(host, streaming, is_lost):
  """A second approval is refused, and the conversation goes on."""
  runs = []
  await host.serve(_payer(runs, 'Done.'))
  chat = Chat(host.remote(streaming=streaming))
  await chat.say('Go.')
  host.loses_reply = is_lost
  await chat.approve()

  await chat.approve()
  await chat.say('Thanks.')

  assert shows(chat.errors[-1:], 'is in terminal state')
  assert (runs, len(chat.errors)) == ([40], 1 + is_lost)


@both_transports
@pytest.mark.parametrize('cause', ['lost_reply', 'outage', 'history_off'])
async def test_task_has_ended_and_the_tool_never_ran(
    host, switch, streaming, cause
):
  """A side question completes the task of the legacy executor."""
  runs = []
  switch(history=cause != 'history_off', replies=True)
  await host.serve(_payer(runs, 'Two days.'))
  chat = Chat(host.remote(streaming=streaming))
  await chat.say('Go.')
  host.loses_reply = cause == 'lost_reply'
  await chat.say('How long does it take?')
  if cause == 'outage':
    host.is_down = True
    await chat.approve()
    host.is_down = False

  await chat.approve()

  assert shows(chat.errors[-1:], 'is in terminal state')
  assert runs == []


@both_executors
async def test_side_question_that_pauses_for_another_tool(host, new_executor):
  """Approving that tool ends the legacy executor's one task for both."""

  def close():
    return 'Closed.'

  runs = []
  served = _payer(runs, call('close'), 'Done.')
  served.tools.append(FunctionTool(close, require_confirmation=True))
  await host.serve(served, force_new_version=new_executor)
  chat = Chat(host.remote())
  await chat.say('Go.')
  payment = chat.answer_to(confirmed=True)
  await chat.say('Close the account too.')
  await chat.approve()

  await chat.say(payment)

  assert shows(chat.errors, 'is in terminal state') != new_executor
  assert runs == ([40] if new_executor else [])


@both_executors
async def test_side_question_that_is_aborted(host, new_executor):
  """The caller leaves while the peer thinks, and the peer finishes its task."""
  runs, abort, loop = [], asyncio.Event(), asyncio.get_running_loop()
  has_left, has_ended = threading.Event(), threading.Event()

  class Executor(A2aAgentExecutor):

    async def execute(self, *args):
      await super().execute(*args)
      if has_left.is_set():
        has_ended.set()

  async def abort_the_question(callback_context, llm_request):
    if len(host.messages) == 2:
      loop.call_soon_threadsafe(abort.set)
      await asyncio.to_thread(has_left.wait)

  served = _payer(runs, 'Two days.')
  served.before_model_callback = abort_the_question
  await host.serve(served, Executor, force_new_version=new_executor)
  caller = Caller(host.remote(streaming=True))
  (pause,) = pauses_of(await caller.say())
  try:
    await caller.say('How long does it take?', abort_signal=abort)
  finally:
    has_left.set()
  await asyncio.to_thread(has_ended.wait)

  errors = errors_of(await caller.say(answer_to(pause, confirmed=True)))

  assert shows(errors, 'is in terminal state') != new_executor
  assert runs == ([40] if new_executor else [])


@both_executors
async def test_second_approval_for_one_tool_never_runs(host, new_executor):
  """Two pauses for the same tool run it once between them."""
  runs = []
  served = _payer(runs, call('pay', amount=50), 'Done.')
  await host.serve(served, force_new_version=new_executor)
  chat = Chat(host.remote(streaming=True))
  await chat.say('Go.')
  first = chat.answer_to(confirmed=True)
  await chat.say('Pay 50 too.')
  await chat.say(first)

  await chat.approve()

  assert shows(chat.errors, 'is in terminal state')
  assert runs == [40]


@both_transports
@pytest.mark.parametrize('is_together', [False, True])
async def test_approvals_of_one_pause_must_come_together(
    host, streaming, is_together
):
  """The first message completes the task, so a second one is refused."""
  runs = []
  served = _payer(runs, 'Done.')
  served.model.replies[0] = [call('pay', amount=40), call('pay', amount=50)]
  await host.serve(served)
  chat = Chat(host.remote(streaming=streaming))
  pauses = pauses_of(await chat.say('Go.'))
  approvals = [answer_to(pause, confirmed=True) for pause in pauses]

  for parts in [approvals] if is_together else [[a] for a in approvals]:
    await chat.say(*parts)

  assert shows(chat.errors, 'is in terminal state') != is_together
  assert sorted(runs) == ([40, 50] if is_together else [40])


async def test_new_executor_turns_text_away_with_history_off(host, switch):
  """The peer's complaint comes as a question, and not as an error."""
  switch(history=False, replies=True)
  await host.serve(_payer([], 'Two days.'), force_new_version=True)
  chat = Chat(host.remote())
  await chat.say('Go.')

  events = await chat.say('How long does it take?')

  questions = [str(c.args) for e in events for c in e.get_function_calls()]
  assert shows(questions, 'not provided a function response')


@both_transports
async def test_restart_loses_the_pause(host, streaming):
  """The approval is refused, and asking again works."""
  runs = []
  await host.serve(_payer(runs, 'Done.'))
  chat = Chat(host.remote(streaming=streaming))
  await chat.say('Go.')
  await host.serve(_payer(runs, 'Done.'))

  await chat.approve()
  assert shows(chat.errors, 'Task … not found', 'does not exist')
  assert runs == []

  await chat.say('Again.')
  await chat.approve()
  assert runs == [40]


@pytest.mark.parametrize(
    'mode, resumable', [(None, False), (None, True), ('task', False)]
)
async def test_approval_after_an_outage_runs_outside_a_delegation(
    host, mode, resumable
):
  """The error ends a delegation, so there the approval comes too late."""
  runs = []
  await host.serve(approval_agent('peer', runs, mode=mode))
  first = call('peer', request='Go.') if mode else transfer('peer')
  boss = agent('boss', first, 'Over.', sub_agents=[host.remote(mode=mode)])
  chat = Chat(boss, resumable=resumable)
  await chat.say('Go.')
  host.is_down = True
  await chat.approve()
  host.is_down = False

  await chat.approve()

  assert shows(chat.errors, '503')
  assert runs == ([] if mode else ['peer'])


async def test_stopped_server_refuses_the_connection(host, tmp_path):
  """The caller has the card already, and nothing listens at its address."""
  await host.serve(agent('peer', 'Hi.'))
  async with httpx.AsyncClient(verify=False) as client:
    card = await client.get(host.card_url)
  with socket.socket() as unserved:
    unserved.bind(('127.0.0.1', 0))
    old, new = card.url.port, unserved.getsockname()[1]
    path = tmp_path / 'card.json'
    path.write_text(card.text.replace(f':{old}', f':{new}'))
    chat = Chat(RemoteA2aAgent('peer', str(path)))

    await chat.say('Go.')

  assert shows(chat.errors, 'All connection attempts failed')


async def test_slow_peer_times_out(host):
  """The peer is still at work when the caller gives up."""
  await host.serve(agent('peer', 'Hi.'))
  remote = RemoteA2aAgent('peer', host.card_url)
  chat = Chat(remote)
  await chat.say('One.')
  has_failed = threading.Event()
  host.on_message = has_failed.wait
  remote._httpx_client.timeout = httpx.Timeout(None, read=0.05)

  try:
    await chat.say('Two.')
  finally:
    has_failed.set()

  assert shows(chat.errors, 'timed out')


async def test_without_rerun_on_resume_nothing_happens(host):
  """The approval is never sent, and there is no error."""
  runs = []
  await host.serve(_payer(runs, 'Done.'))
  remote = host.remote(rerun_on_resume=False)
  chat = Chat(agent('boss', transfer('peer'), sub_agents=[remote]))
  await chat.say('Go.')

  assert (await chat.approve(), runs) == ([], [])


def _approve_after_a_transfer():
  """Returns the errors of an approval, and the runs of its tool."""

  async def converse(remote):
    chat = Chat(agent('boss', transfer('peer'), sub_agents=[remote]))
    await chat.say('Go.')
    await chat.approve()
    return chat.errors

  runs = []
  with adk_peer(_payer(runs, 'Done.')) as peer:
    return asyncio.run(converse(peer.remote())), runs


def test_on_stock_nothing_happens(on_stock):
  """Stock ADK does not deliver an approval to a transfer target."""
  assert on_stock(_approve_after_a_transfer) == ([], [])
  assert _approve_after_a_transfer() == ([], [40])


@both_transports
async def test_text_in_a_paused_delegation_does_nothing(host, streaming):
  """The text is not sent, and the approval still runs the tool."""
  runs = []
  await host.serve(approval_agent('peer', runs, mode='task'))
  chat = Chat(delegating_to(host.remote(mode='task', streaming=streaming)))
  await chat.say('Go.')

  assert (await chat.say('Yes, go on.'), len(host.messages)) == ([], 1)

  await chat.approve()
  assert runs == ['peer']


async def test_approval_beside_text_is_refused(host):
  """The caller's own Runner raises, and the approval alone then works."""
  runs = []
  await host.serve(_payer(runs, 'Done.'))
  chat = Chat(agent('boss', transfer('peer'), sub_agents=[host.remote()]))
  await chat.say('Go.')

  with pytest.raises(ValueError) as error:
    await chat.say(chat.answer_to(confirmed=True), 'Thanks.')
  await chat.approve()

  symptom = 'cannot contain both function responses and text'
  assert shows([str(error.value)], symptom)
  assert runs == [40]


async def test_response_that_is_not_json_is_not_sent(host):
  """A response of JSON values still works afterwards."""
  runs = []
  await host.serve(_payer(runs, 'Done.'))
  chat = Chat(host.remote())
  await chat.say('Go.')

  await chat.say(chat.answer_to(confirmed=True, payload=object()))
  await chat.approve()

  assert shows(chat.errors, 'Failed to encode the answer')
  assert runs == [40]
