"""Each cause of a failed approval gives its symptom, and the fixes work."""

import asyncio
import socket
import threading

from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.tools import FunctionTool
import httpx
from manual import host  # noqa: F401
from manual import shows
from manual import stock_executor
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import approval_agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import plain_peer
from tests.unittests.a2a.agent.peer_testing_utils import transfer
from tests.unittests.a2a.agent.reply_testing_utils import answer_to
from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import delegating_to
from tests.unittests.a2a.agent.reply_testing_utils import pauses_of


def _payer(runs, *turns):
  """Returns an agent that asks to pay 40, and then says the turns."""

  def pay(amount: int):
    runs.append(amount)
    return 'Paid.'

  tool = FunctionTool(pay, require_confirmation=True)
  return agent('peer', call('pay', amount=40), *turns, tools=[tool])


@both_transports
async def test_approval_is_not_repeated_to_a_stock_server(host, streaming):
  """The peer has had it already, and the tool has run once."""
  runs = []
  await host.serve(_payer(runs, 'Done.'), stock_executor)
  chat = Chat(host.remote(streaming=streaming))
  await chat.say('Go.')
  await chat.approve()

  await chat.approve()

  assert shows(chat.errors, 'The tool may have run')
  assert runs == [40]


async def test_approval_waits_while_a_stock_servers_tool_runs(host):
  """The caller gives the first try up while the tool runs, and tries again."""
  runs, has_begun, may_end = [], threading.Event(), threading.Event()

  async def wait(tool, args, tool_context):
    if tool_context.tool_confirmation:
      has_begun.set()
      await asyncio.to_thread(may_end.wait, 60)

  served = _payer(runs, 'Done.')
  served.before_tool_callback = wait
  await host.serve(served, stock_executor)
  chat = Chat(host.remote(streaming=False))
  await chat.say('Go.')
  first_try = asyncio.create_task(chat.approve())
  assert await asyncio.to_thread(has_begun.wait, 60)
  first_try.cancel()
  await asyncio.wait([first_try])

  try:
    await chat.approve()
  finally:
    may_end.set()

  assert shows(chat.errors, 'task is still working')
  assert len(host.messages) == 2


async def test_second_answer_to_a_question_is_not_sent():
  """The peer could take it for the answer to its next question."""
  with plain_peer('input-required') as peer:
    chat = Chat(peer.remote())
    await chat.say('Book the room.')
    answer = chat.answer_to(result='Yes.')
    await chat.say(answer)

    await chat.say(answer)

  assert shows(chat.errors, 'has been answered already')
  assert len(peer.messages) == 2


@both_transports
@pytest.mark.parametrize('is_on', [True, False])
async def test_side_question_loses_the_approval_with_history_off(
    host, switch, streaming, is_on
):
  """The question completes the task of the legacy executor."""
  runs = []
  switch(history=is_on, replies=True)
  await host.serve(_payer(runs, 'Two days.'), use_legacy=True)
  chat = Chat(host.remote(streaming=streaming))
  await chat.say('Go.')
  await chat.say('How long does it take?')

  await chat.approve()

  assert shows(chat.errors, 'is in terminal state') != is_on
  assert runs == ([40] if is_on else [])


@both_transports
@pytest.mark.parametrize('is_one_pause', [True, False])
async def test_each_approval_decides_its_own_call(
    host, streaming, is_one_pause
):
  """The user gives them one at a time, for one request or for two."""
  runs, second = [], call('pay', amount=50)
  served = _payer(runs, second, 'Done.')
  if is_one_pause:
    served.model.replies[:2] = [served.model.replies[:2]]
  await host.serve(served)
  chat = Chat(host.remote(streaming=streaming))
  for text in ['Pay both.'] if is_one_pause else ['Pay 40.', 'No, pay 50.']:
    await chat.say(text)

  for pause in pauses_of(chat.events):
    await chat.say(answer_to(pause, confirmed=True))

  assert (sorted(runs), chat.errors) == ([40, 50], [])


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
@pytest.mark.parametrize('executor', [None, stock_executor])
async def test_restart_loses_the_pause(host, streaming, executor):
  """The approval is refused, and asking again works."""
  runs = []
  await host.serve(_payer(runs, 'Done.'), executor)
  chat = Chat(host.remote(streaming=streaming))
  await chat.say('Go.')
  await host.serve(_payer(runs, 'Done.'), executor)

  await chat.approve()
  symptoms = 'no record of the call', 'Task … not found', 'does not exist'
  assert shows(chat.errors, *symptoms) and runs == []

  await chat.say('Again.')
  await chat.approve()
  assert runs == [40]


@pytest.mark.parametrize('use_legacy', [True, False])
async def test_restart_does_not_repeat_an_order_that_had_begun(
    host, use_legacy
):
  """The reply breaks off, and the run is resumed at a server that forgot it."""
  runs = []

  def wire():
    runs.append(5)

  def bank():
    return agent('peer', call('wire'), 'Done.', tools=[wire])

  await host.serve(bank())
  remote = host.remote(streaming=True, use_legacy=use_legacy)
  chat = Chat(remote, resumable=True)
  host.cuts_reply = True
  first, *_ = await chat.say('Wire 5.')
  await host.serve(bank())

  run = chat.runner.run_async(
      user_id='u', session_id='s', invocation_id=first.invocation_id
  )
  errors = [event.error_message or '' async for event in run]

  assert shows(errors, 'has not finished an earlier request')
  assert runs == [5]


@pytest.mark.parametrize(
    'mode, resumable', [(None, False), (None, True), ('task', False)]
)
async def test_approval_after_an_outage_runs_when_it_is_sent_again(
    host, mode, resumable
):
  """A delegation stays open for it too."""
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
  assert runs == ['peer']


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
