"""The recipes of "Move an agent behind A2A" do what the page says."""

import asyncio
import contextlib
from pathlib import Path
import re
import sqlite3
import threading

from google.genai import types
from moving_page import RECIPES
from moving_page import REFUND
from moving_page import support  # noqa: F401
from moving_page import texts
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import read_by

with_and_without = pytest.mark.parametrize('with_recipe', [True, False])


def test_every_recipe_is_followed_by_a_test_here():
  """A snippet cannot be added to the page without a test that runs it."""
  source = Path(__file__).read_text(encoding='utf-8')
  followed = re.findall(r"support\.follow\('(.+)'\)", source)

  assert [r for r in RECIPES if not any(text in r for text in followed)] == []


async def test_answer_is_saved_in_state_and_a_pause_is_not(support):
  """The key appears only when the peer has answered."""
  support.follow('output_key=')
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
  support.follow('output_key=')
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


@with_and_without
async def test_stop_ends_the_run_and_cancels_only_on_request(
    support, with_recipe
):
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

  if with_recipe:
    support.follow('cancel_on_abort=')
  support.serve(call('wire_money'), 'It is paid.', tools=[wire_money])

  async for event in support.user().run('Pay me.', abort_signal=stop):
    if 'wire_money' in [c.name for c in event.get_function_calls()]:
      assert await asyncio.to_thread(has_begun.wait, 60)
      stop.set()
  if not with_recipe:
    may_finish.set()
  assert await asyncio.to_thread(has_ended.wait, 60)
  may_finish.set()

  state = await _last_state_of_the_task()
  assert state == ('canceled' if with_recipe else 'completed')
  assert finished == ([] if with_recipe else [True])


async def test_task_agent_keeps_the_follow_up_turns(support):
  """The root runs again only when the specialist has finished."""
  support.follow('    mode="task",')
  support.follow('mode="task", **connection')
  support.serve('Which order?', REFUND, call('finish_task', result='Paid 7.'))
  user = support.user(call('refunds', request='Refund.'), 'All done.')
  root = user.runner.agent

  await user.say('I want a refund.')
  await user.say('Order 7.')
  assert len(root.model.requests) == 1
  await user.approve()

  assert len(support.payments) == 1 and 'Paid 7.' in read_by(root)
  assert texts(user.events) == ['Which order?', 'All done.']


@with_and_without
async def test_saved_file_reaches_the_caller(support, with_recipe):
  """The file is saved once, in the caller's artifact service."""
  receipt = types.Part.from_bytes(data=b'%PDF', mime_type='application/pdf')

  async def print_receipt(tool_context):
    return {'version': await tool_context.save_artifact('r.pdf', receipt)}

  if with_recipe:
    support.follow('execute_interceptors=')
    support.follow('def save_file')
  support.serve(call('print_receipt'), 'Here it is.', tools=[print_receipt])
  user = support.user()

  events = await user.say('A receipt, please.')

  files = user.runner.artifact_service
  session = {'app_name': 'app', 'user_id': 'ada', 'session_id': 's'}
  assert (texts(events), user.errors) == (['Here it is.'], [])
  if with_recipe:
    assert await files.list_versions(filename='r.pdf', **session) == [0]
    saved = await files.load_artifact(filename='r.pdf', **session)
    assert saved.inline_data.data == b'%PDF'
    assert {'r.pdf': 0} in [event.actions.artifact_delta for event in events]
  else:
    assert await files.list_artifact_keys(**session) == []


async def test_text_is_redacted_and_an_approvals_payload_is_not(support):
  """The converter changes text, and passes data on."""
  card = '4111 1111 1111 1111'
  support.follow('def without_card_numbers')
  support.serve(REFUND, 'It is paid.', recorded=True)
  user = support.user()

  await user.say(f'Refund it to {card}.')
  await user.say(user.answer_to(confirmed=True, payload={'card': card}))

  request, approval = support.peer.messages
  assert 'Refund it to [card].' in request.texts and card not in str(request)
  assert card in str(approval.data)


@with_and_without
async def test_served_workflow_gives_its_output(support, with_recipe):
  """Without the last node, the caller gets no output."""
  support.follow('def publish')
  support.follow('class Assessment')
  if not with_recipe:
    support.edit('refunds', 'assess, publish', 'assess')
    support.edit('agent', 'assessor, report', 'assessor')
  support.serve()

  events = await support.user().say('It broke.')

  outputs = [event.output for event in events if event.output is not None]
  assessment = {'amount': 40, 'reason': 'It broke.'}
  assert outputs == ([assessment, 'You get 40 back.'] if with_recipe else [])


@with_and_without
async def test_node_is_sent_its_input_alone(support, with_recipe):
  """By default the input is a quotation after the user's message."""
  support.follow('def find_order')
  if not with_recipe:
    support.edit('agent', 'include_contents="none", ')
  support.serve(recorded=True)

  await support.user().say('It broke.')

  sent = support.peer.messages[0].texts
  if with_recipe:
    assert sent == ['Refund order 7.']
  else:
    assert sent[0] == 'It broke.'
    assert 'QUOTED' in sent[-1] and 'Refund order 7.' in sent[-1]
