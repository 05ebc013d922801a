"""RemoteA2aAgent against the SDK's servers, over JSON-RPC, REST and gRPC."""

import asyncio

from google.adk.a2a import _compat
from google.adk.a2a.agent.interceptors.new_integration_extension import _NEW_A2A_ADK_INTEGRATION_EXTENSION
from google.adk.agents import LoopAgent
from google.adk.agents import SequentialAgent
from google.adk.agents.remote_a2a_agent import A2AClientError
from google.adk.apps.app import EventsCompactionConfig
from google.adk.apps.llm_event_summarizer import LlmEventSummarizer
from google.adk.workflow import Workflow
import pytest
from transport_executors import adk_executor
from transport_executors import answers
from transport_executors import ends_in
from transport_executors import message
from transport_executors import Scripted
from transport_servers import BINDINGS
from transport_servers import Server

from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import approval_agent
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import content
from tests.unittests.a2a.agent.peer_testing_utils import read_by
from tests.unittests.a2a.agent.peer_testing_utils import ScriptedModel

LINK = 'Sign in at https://example.com/login'
SIGNED_IN = 'I have answered the request to sign in. Please continue.'

streamed_only = pytest.mark.parametrize('delivery', ['streamed'])
unary_only = pytest.mark.parametrize('delivery', ['unary'])


@pytest.fixture(params=['streamed', 'unary'])
def delivery(request):
  return request.param


@pytest.fixture(params=BINDINGS)
async def server(request, delivery):
  server = Server(request.param, streaming=delivery == 'streamed')
  yield server
  await server.close()


def texts_of(events):
  """Returns the text of each event, without thoughts."""
  texts = [
      ''.join(p.text for p in e.content.parts if p.text and not p.thought)
      for e in events
      if e.content and e.content.parts
  ]
  return [text for text in texts if text]


def pauses_in(events):
  return [
      call
      for event in events
      for call in event.get_function_calls()
      if call.id in (event.long_running_tool_ids or ())
  ]


def in_workflow(remote):
  """Returns a chat with a workflow, and the outputs of its remote node."""
  outputs = []

  def after(node_input):
    outputs.append(node_input)

  return Chat(Workflow(name='flow', edges=[('START', remote, after)])), outputs


def run(chat, text, **options):
  return chat.runner.run_async(
      user_id='u', session_id='s', new_message=content('user', text), **options
  )


async def test_answer_comes_back_once_and_whole(server):
  """Its chunks are one event, and the output of the node."""
  peer = await server.start(Scripted(answers('Take the ', '9:05 to 東', '京.')))
  chat, outputs = in_workflow(server.remote())

  await chat.say('To Tokyo?')

  assert peer.last_texts == ['To Tokyo?']
  assert texts_of(chat.events) == outputs == ['Take the 9:05 to 東京.']
  assert chat.errors == []


async def test_question_pauses_once_and_its_answer_resumes_the_task(server):
  """The workflow goes on with what the peer says after the answer."""
  asks = ends_in(_compat.TS_INPUT_REQUIRED, 'Which seat?')
  peer = await server.start(Scripted(asks, answers('Booked.')))
  chat, outputs = in_workflow(server.remote())
  await chat.say('Book it.')

  await chat.say(chat.answer_to(result='12A'))

  (pause,) = pauses_in(chat.events)
  assert 'Which seat?' in str(pause.args)
  assert (peer.last_texts, len(set(peer.task_ids))) == (['12A'], 1)
  assert (outputs, chat.errors) == (['Booked.'], [])


@pytest.mark.parametrize('is_new', [False, True], ids=['legacy', 'new'])
async def test_approval_after_a_question_runs_an_adk_tool_once(server, is_new):
  """`use_legacy=False` alone makes the server choose its new executor."""
  runs = []
  await server.start(adk_executor(approval_agent('peer', runs)))
  chat = Chat(server.remote(use_legacy=not is_new))
  await chat.say('Query it.')
  await chat.say('How long does it take?')

  await chat.approve()

  task = chat.events[-1].custom_metadata['a2a:response']
  assert (_NEW_A2A_ADK_INTEGRATION_EXTENSION in task['metadata']) == is_new
  assert (len(pauses_in(chat.events)), runs, chat.errors) == (1, ['peer'], [])


@pytest.mark.parametrize('state', ['FAILED', 'REJECTED'])
async def test_failure_is_an_error_and_the_next_turn_works(server, state):
  """The next node does not run on the peer's notice."""
  fails = ends_in(getattr(_compat, f'TS_{state}'), 'Out of order.')
  await server.start(Scripted(fails, answers('Booked.')))
  chat, outputs = in_workflow(server.remote())

  with pytest.raises(A2AClientError, match='Out of order.'):
    await chat.say('Book it.')
  await chat.say('Try again.')

  assert outputs == ['Booked.']


async def paused_loop(server, between_rounds=None):
  """Returns a chat whose peer waits for an approval, in a loop of two rounds."""
  runs = []
  await server.start(adk_executor(approval_agent('peer', runs)))
  critic = agent('critic', 'Again.', before_agent_callback=between_rounds)
  steps = [server.remote(continue_on_error=True), critic]
  loop = LoopAgent(name='loop', sub_agents=steps, max_iterations=2)
  chat = Chat(loop, resumable=True)
  await chat.say('Query it.')
  return chat, runs


async def test_approval_for_a_lost_task_is_given_up(server):
  """The next round sends the history, unless the refusal looks like an outage."""
  chat, runs = await paused_loop(server)
  server.lose_tasks()

  events = await chat.approve()

  assert runs == []
  if server.reports_refusals:
    assert len(chat.errors) == 1
    assert texts_of(events) == ['Again.', '3 rows', 'Again.']
  else:
    outage, doubt = chat.errors
    assert 'Network communication' in outage and 'may have run' in doubt


async def test_approval_is_sent_again_after_a_gateways_404(server):
  """The server never saw it, so the tool runs in the next round."""

  def mend_gateway(callback_context):
    server.gateway.is_routing = True

  chat, runs = await paused_loop(server, mend_gateway)
  server.gateway.is_routing = False

  await chat.approve()

  assert (len(chat.errors), runs) == (1, ['peer'])


async def test_answer_is_not_repeated_while_its_task_works(server):
  """The task is looked up. Once it has ended, it is the reply that was lost."""
  is_booking, may_finish = asyncio.Event(), asyncio.Event()

  async def books(task):
    await server.until_task_is(task.task_id, _compat.TS_WORKING)
    is_booking.set()
    await may_finish.wait()
    await answers('Booked.')(task)

  asks = ends_in(_compat.TS_INPUT_REQUIRED, 'Which seat?')
  peer = await server.start(Scripted(asks, books))
  chat = Chat(server.remote())
  await chat.say('Book it.')
  seat = chat.answer_to(result='12A')
  first_try = asyncio.create_task(chat.say(seat))
  await is_booking.wait()
  first_try.cancel()
  await asyncio.wait([first_try])

  await chat.say(seat)
  may_finish.set()
  if server.outlives_its_caller:
    await server.until_task_is(peer.task_ids[0], _compat.TS_COMPLETED)
    assert texts_of(await chat.say(seat)) == ['Booked.']

  (error,) = chat.errors
  assert 'still working' in error and len(peer.messages) == 2


async def test_second_yes_does_not_answer_the_next_question(server):
  questions = 'Book the room?', 'Add the fee?'
  steps = [ends_in(_compat.TS_INPUT_REQUIRED, text) for text in questions]
  peer = await server.start(Scripted(*steps))
  chat = Chat(server.remote())
  await chat.say('Find a room.')
  yes = chat.answer_to(result='yes')
  await chat.say(yes)

  await chat.say(yes)

  (error,) = chat.errors
  assert 'answered already' in error and len(peer.messages) == 2


def _waits_for_sign_in(signed_in):
  async def work(task):
    await task.requires_auth(message(task, LINK))
    await signed_in.wait()
    await answers('Booked.')(task)

  return work


@unary_only
async def test_task_that_ends_after_a_sign_in_is_looked_up(server):
  """The peer goes on by itself, and so refuses the user's response."""
  signed_in = asyncio.Event()
  peer = await server.start(Scripted(_waits_for_sign_in(signed_in)))
  chat = Chat(server.remote())
  await chat.say('Book it.')
  signed_in.set()
  await server.until_task_is(peer.task_ids[0], _compat.TS_COMPLETED)

  last = await chat.say(chat.answer_to(result='Done.'))

  assert (texts_of(last), chat.errors) == (['Booked.'], [])


@streamed_only
async def test_sign_in_on_the_open_stream_needs_no_answer(server):
  """The link is shown while the peer waits, and is not the node's output."""
  signed_in = asyncio.Event()
  await server.start(Scripted(_waits_for_sign_in(signed_in)))
  chat, outputs = in_workflow(server.remote())

  async for event in run(chat, 'Book it.'):
    chat.events.append(event)
    if texts_of([event]) == [LINK]:
      signed_in.set()

  assert texts_of(chat.events) == [LINK, 'Booked.']
  assert (pauses_in(chat.events), outputs) == ([], ['Booked.'])


async def test_token_for_a_sign_in_reaches_no_peer_model_or_summary(server):
  """The paused task is sent one fixed line in its place."""
  asks = ends_in(_compat.TS_AUTH_REQUIRED, LINK)
  peer = await server.start(Scripted(asks, answers('Booked.'), answers('Bye.')))
  writer = agent('writer', 'Noted.')
  desk = SequentialAgent(name='desk', sub_agents=[server.remote(), writer])
  chat = Chat(desk, resumable=True)
  summarizer = ScriptedModel(replies=['Summary.'])
  chat.runner.app.events_compaction_config = EventsCompactionConfig(
      summarizer=LlmEventSummarizer(summarizer),
      compaction_interval=2,
      overlap_size=0,
  )
  await chat.say('Book it.')

  await chat.say(chat.answer_to(token='PRIVATE'))
  assert (peer.last_texts, len(set(peer.task_ids))) == ([SIGNED_IN], 1)
  await chat.say('Thanks.')

  assert 'Booked.' in read_by(writer) and 'Booked.' in str(summarizer.requests)
  seen = (peer.messages, writer.model.requests, summarizer.requests)
  assert 'PRIVATE' not in str(seen)
  assert (len(pauses_in(chat.events)), chat.errors) == (1, [])


@streamed_only
@pytest.mark.parametrize('cancels', [None, True, False])
async def test_abort_cancels_the_task_unless_told_not_to(
    server, cancels, caplog
):
  """The run returns while the peer still works."""
  abort, may_finish = asyncio.Event(), asyncio.Event()

  async def works(task):
    await task.start_work(message(task, 'Searching.'))
    await may_finish.wait()
    await task.complete()

  peer = await server.start(Scripted(works))
  chat = Chat(server.remote(cancel_on_abort=cancels))

  async for event in run(chat, 'Book it.', abort_signal=abort):
    if 'Searching.' in str(event.content):
      abort.set()
  may_finish.set()

  assert peer.cancelled == ([] if cancels is False else peer.task_ids)
  assert 'could not cancel' not in caplog.text


@unary_only
async def test_abort_cannot_cancel_a_new_unary_task(server, caplog):
  """The task's id only comes with the reply, so the run warns and returns."""
  abort, may_finish = asyncio.Event(), asyncio.Event()

  async def works(task):
    abort.set()
    await may_finish.wait()
    await task.complete()

  peer = await server.start(Scripted(works))
  chat = Chat(server.remote(cancel_on_abort=True))

  async for _ in run(chat, 'Book it.', abort_signal=abort):
    pass
  may_finish.set()

  assert peer.cancelled == []
  assert 'the peer had not named it yet' in caplog.text
