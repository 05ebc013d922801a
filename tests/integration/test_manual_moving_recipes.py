"""The recipes of "Move an agent behind A2A" do what the page says."""

from pathlib import Path
import re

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
