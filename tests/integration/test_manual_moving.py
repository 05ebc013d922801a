"""The steps of "Move an agent behind A2A", and its table of the executors."""

import asyncio
import threading

from google.adk.agents import LoopAgent
from google.adk.agents import SequentialAgent
from google.adk.tools import exit_loop
from moving_page import BARE_CALLER
from moving_page import BARE_SERVER
from moving_page import LOCAL_AGENT
from moving_page import REFUND
from moving_page import STREAMING
from moving_page import StreamingModel
from moving_page import support  # noqa: F401
from moving_page import texts
from moving_page import User
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import read_by

pytestmark = pytest.mark.filterwarnings(r'ignore:\w+Agent is deprecated')

_PAYMENT = {'order': '7', 'paid_to': 'ada', 'in': 'EUR'}
_NEW = ', force_new_version=True'
both_executors = pytest.mark.parametrize('is_new', [True, False])


@pytest.mark.parametrize('where', ['local', 'streamed', 'unary'])
async def test_refund_is_the_same_before_and_after_the_move(support, where):
  """The tool waits for the approval, and has the user and the state key."""
  support.model.replies = [REFUND, 'It is paid.']
  if where == 'unary':
    support.edit('agent', 'streaming=True', 'streaming=False')
  if where == 'local':
    support.files['agent'] = LOCAL_AGENT
  else:
    support.serve()
  user = support.user()

  await user.say('Refund order 7.')
  assert support.payments == []
  await user.approve()

  assert support.payments == [_PAYMENT]
  assert (texts(user.events), user.errors) == (['It is paid.'], [])


async def test_bare_server_works_as_written(support):
  """It runs the new executor, and knows neither the user nor the state."""
  support.files.update(server=BARE_SERVER, agent=BARE_CALLER)
  support.serve(REFUND, 'It is paid.')
  user = support.user()

  await user.say('Refund order 7.')
  await user.approve()

  (payment,) = support.payments
  assert payment['paid_to'].startswith('A2A_USER_') and payment['in'] is None
  assert (texts(user.events), user.errors) == (['It is paid.'], [])
  assert _usage(user.events) == 42


@pytest.mark.parametrize('header', [None, 'Bearer wrong'])
async def test_message_without_the_token_is_refused(support, header):
  """The caller has read the card, and its message never reaches the model."""
  support.serve()
  caller = support.caller()
  user = User(caller.refunds.clone())
  await user.say('Is it paid?')
  del caller.http.headers['Authorization']
  if header:
    caller.http.headers['Authorization'] = header

  await user.say('Refund order 7.')

  (error,) = user.errors
  assert '401' in error and len(support.model.requests) == 1


async def test_approval_after_a_side_question_pays_once(support):
  """The user asks a question, gets its answer, and then approves."""
  support.serve(REFUND, 'Three days.', 'It is paid.')
  user = support.user()

  await user.say('Refund order 7.')
  await user.say('How long does it take?')
  await user.approve()

  assert (len(support.payments), user.errors) == (1, [])
  assert texts(user.events) == ['Three days.', 'It is paid.']


async def test_without_the_converter_the_user_and_state_are_unknown(support):
  """A default server makes up a user, whose state is empty."""
  support.edit('server', 'request_converter=to_run_request')
  support.serve(REFUND, 'It is paid.')
  user = support.user()

  await user.say('Refund order 7.')
  await user.approve()

  (payment,) = support.payments
  assert payment['paid_to'].startswith('A2A_USER_') and payment['in'] is None


async def test_first_token_arrives_while_the_model_is_still_writing(support):
  """The model does not go on until the caller has its first word."""
  has_arrived = threading.Event()

  class WaitingModel(StreamingModel):

    async def generate_content_async(self, llm_request, stream=False):
      async for response in super().generate_content_async(llm_request, stream):
        yield response
        assert await asyncio.to_thread(has_arrived.wait, 60)

  support.model = WaitingModel(replies=['It is paid.'])
  support.serve()
  events = []

  async for event in support.user().run('Is it paid?', run_config=STREAMING):
    events.append(event)
    if texts([event], partial=True):
      has_arrived.set()

  assert texts(events, partial=True) == ['It ', 'is ', 'paid.']
  assert texts(events) == ['It is paid.']


async def test_without_sse_on_the_server_the_answer_is_one_piece(support):
  """The caller's streaming mode does not reach the peer's model."""
  support.edit('server', 'StreamingMode.SSE', 'StreamingMode.NONE')
  support.serve()

  events = await support.user().say('Is it paid?', run_config=STREAMING)

  assert texts(events, partial=True) in ([], ['It is paid.'])
  assert texts(events) == ['It is paid.']


@pytest.mark.parametrize('is_lasting', [True, False])
async def test_approval_and_its_task_survive_a_restart(support, is_lasting):
  """Without the task store, the approval has to start a new task."""
  if not is_lasting:
    support.edit('server', 'task_store=DatabaseTaskStore(engine),')
  support.serve(REFUND, 'It is paid.')
  user = support.user()
  pause = (await user.say('Refund order 7.'))[-1]

  support.restart()
  answer = (await user.approve())[-1]

  tasks = {event.custom_metadata['a2a:task_id'] for event in (pause, answer)}
  assert len(tasks) == (1 if is_lasting else 2)
  assert (support.payments, user.errors) == ([_PAYMENT], [])


@pytest.mark.parametrize('is_lasting', [True, False])
async def test_conversation_survives_a_restart_in_the_session_store(
    support, is_lasting
):
  """Without the store the peer forgets, and there is no error."""
  if not is_lasting:
    support.edit('server', '"sessions.db"', '":memory:"')
  support.serve()
  user = support.user()
  await user.say('My order is ORDER-7.')

  support.restart()
  await user.say('Is it paid?')

  assert ('ORDER-7' in read_by(support)) == is_lasting
  assert 'Is it paid?' in read_by(support) and user.errors == []


def _serve_with(support, is_new, *replies, **options):
  if not is_new:
    support.edit('server', _NEW)
    support.edit('server', 'StreamingMode.SSE', 'StreamingMode.NONE')
  support.serve(*replies, **options)


def _usage(events):
  answer = [event for event in events if texts([event])][-1]
  return answer.usage_metadata and answer.usage_metadata.total_token_count


@both_executors
async def test_new_executor_gives_the_answer_once_with_usage(support, is_new):
  """The legacy executor sends the answer twice, without its usage."""
  _serve_with(support, is_new)

  events = await support.user().say('Is it paid?')

  assert texts(events).count('It is paid.') == (1 if is_new else 2)
  assert _usage(events) == (42 if is_new else None)
  if is_new:
    finals = [e for e in events if e.is_final_response() and e.content]
    assert len(finals) == 1


@both_executors
async def test_new_executor_lets_the_peer_end_a_loop(support, is_new):
  """With the legacy executor, the loop goes on after `exit_loop`."""
  _serve_with(support, is_new, call('exit_loop'), tools=[exit_loop])
  writer = agent('writer', 'A draft.')
  steps = [writer, support.caller().refunds.clone()]

  await User(LoopAgent(name='loop', sub_agents=steps, max_iterations=2)).say(
      'Go'
  )

  assert len(writer.model.requests) == (1 if is_new else 2)


@both_executors
async def test_new_executor_shows_tool_results_to_other_agents(support, is_new):
  """With the legacy executor, the next agent reads only the answer."""

  def look_up():
    return {'status': 'RAW RESULT'}

  _serve_with(support, is_new, call('look_up'), 'Paid.', tools=[look_up])
  reader = agent('reader', 'Good.')
  steps = [support.caller().refunds.clone(), reader]

  await User(SequentialAgent(name='steps', sub_agents=steps)).say('Go')

  assert 'Paid.' in read_by(reader)
  assert ('RAW RESULT' in read_by(reader)) == is_new


@both_executors
async def test_each_executor_has_its_own_event_converter(support, is_new):
  """The converter that the table names can silence the peer."""
  name = 'adk_event_converter' if is_new else 'event_converter'
  support.edit('server', '=to_run_request', f'=to_run_request, {name}=silent')
  support.edit('server', 'config = ', 'silent = lambda *_: []\nconfig = ')
  _serve_with(support, is_new)

  events = await support.user().say('Is it paid?')

  assert support.model.requests and 'It is paid.' not in texts(events)


@pytest.mark.parametrize('server_agrees', [True, False])
async def test_caller_can_ask_for_the_new_executor(support, server_agrees):
  """The usage shows which executor answered."""
  support.edit('server', _NEW, '' if server_agrees else ', use_legacy=True')
  support.edit('agent', '**connection', 'use_legacy=False, **connection')
  support.serve()

  events = await support.user().say('Is it paid?')

  assert _usage(events) == (42 if server_agrees else None)
