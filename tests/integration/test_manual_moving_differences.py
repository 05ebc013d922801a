"""What "Move an agent behind A2A" says still differs, with the agent at each end.

The recipes' tests show the differences that a recipe removes.
"""

from google.adk.agents.invocation_context import LlmCallsLimitExceededError
from google.adk.agents.run_config import RunConfig
from google.adk.plugins import BasePlugin
from moving_page import LOCAL_AGENT
from moving_page import REFUND
from moving_page import support  # noqa: F401
from moving_page import texts
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import read_by
from tests.unittests.a2a.agent.peer_testing_utils import transfer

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


async def test_request_whose_reply_was_lost_is_sent_again(support):
  """The peer reads the request twice."""
  support.serve(recorded=True)
  user = support.user()
  await user.say('Hello.')
  support.peer.loses_reply = True

  await user.say('Refund ORDER-7.')
  await user.say('Well?')

  assert len(user.errors) == 1
  assert read_by(support).count('ORDER-7') == 2
