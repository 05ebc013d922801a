"""The changelog's upgrade steps work, and so do the last release's recipes.

The tests of the manual's settings cover the other ways back.
"""

from google.adk.a2a.agent import A2aRemoteAgentConfig
from google.adk.a2a.converters.to_adk_event import convert_a2a_task_to_event
from google.adk.agents import ParallelAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.workflow import Workflow
from manual import host  # noqa: F401
from manual import turn_off
from moving_page import support  # noqa: F401
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import approval_agent
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import node_output
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import served_bare
from tests.unittests.a2a.agent.reply_testing_utils import status
from tests.unittests.a2a.agent.reply_testing_utils import texts_of

_PUBLISHING_WORKFLOW = """\
# refunds.py
import json

from google.adk.events import Event
from google.adk.workflow import Workflow


def assess(node_input: str):
  return {"amount": 40, "reason": node_input}


def publish(node_input: dict):
  return Event(message=json.dumps(node_input), output=node_input)


refunds = Workflow(name="refunds", edges=[("START", assess, publish)])
"""
_ASSESSING_CALLER = """\
# agent.py
from google.adk.workflow import Workflow
from pydantic import BaseModel


class Assessment(BaseModel):
  amount: int
  reason: str


def report(node_input: Assessment):
  return f"You get {node_input.amount} back."


assessor = RemoteA2aAgent("refunds", output_schema=Assessment, **connection)
root_agent = Workflow(name="desk", edges=[("START", assessor, report)])
"""


@both_transports
async def test_workflow_that_says_its_output_still_gives_it(support, streaming):
  """The last release's manual had a served workflow end with such a node."""
  support.apply(_PUBLISHING_WORKFLOW)
  support.apply(_ASSESSING_CALLER)
  support.edit('agent', 'streaming=True', f'streaming={streaming}')
  support.serve()

  events = await support.user().say('It broke.')

  outputs = [event.output for event in events if event.output is not None]
  assert outputs == [{'amount': 40, 'reason': 'It broke.'}, 'You get 40 back.']


async def test_replies_off_gives_what_a_workflow_said(host, monkeypatch):
  def decide():
    return 'Denied.'

  turn_off(monkeypatch, 'Replies')
  draft = agent('draft', 'Approve 900.')
  await host.serve(Workflow(name='peer', edges=[('START', draft, decide)]))

  assert await node_output(host.remote(streaming=False)) == 'Approve 900.'


class _WithHandler(RemoteA2aAgent):
  handled: list = []

  async def _handle_a2a_response(self, response, ctx):
    self.handled.append(response)
    return await super()._handle_a2a_response(response, ctx)


@both_transports
@pytest.mark.parametrize('fields', [{}, {'use_legacy': True}])
async def test_use_legacy_brings_the_legacy_executor_back(streaming, fields):
  """It gives only one branch's answer, and the private handler is called."""
  branches = [agent('one', 'One.'), agent('two', 'Two.')]
  root = ParallelAgent(name='peer', sub_agents=branches)
  async with served_bare(
      root, streaming, kind=_WithHandler, **fields
  ) as remote:
    events = await Caller(remote).say()

  assert len(texts_of(events)) == (1 if fields else 2)
  assert ('One.' in str(remote.handled)) == bool(fields)


@pytest.mark.parametrize('has_converter', [False, True])
async def test_task_converter_keeps_a_task_whole_for_a_handler(has_converter):
  config = A2aRemoteAgentConfig()
  if has_converter:
    config.a2a_task_converter = lambda *args: convert_a2a_task_to_event(*args)
  updates = [chunk('Notes', last=True), status('completed', 'Bye.')]
  fields = {'kind': _WithHandler, 'config': config}
  async with replying(False, updates, **fields) as remote:
    await Caller(remote).say()

  is_whole = [update is None for _, update in remote.handled]
  assert is_whole == ([True] if has_converter else [False, False])


async def test_subclass_with_its_own_output_key_has_the_answer_saved():
  class Own(RemoteA2aAgent):
    output_key: str | None = None

  updates = [status('completed', 'Hi.')]
  async with replying(True, updates, kind=Own, output_key='said') as remote:
    caller = Caller(remote)
    await caller.say()

  assert (await caller.session()).state == {'said': 'Hi.'}


async def test_override_that_builds_no_resume_sends_history(host):
  class NoResume(RemoteA2aAgent):

    def _create_a2a_request_for_user_function_response(self, ctx):
      return None

  runs = []
  await host.serve(approval_agent('peer', runs))
  chat = Chat(NoResume('peer', host.card_url))
  await chat.say('Go.')

  await chat.approve()

  assert (runs, [m.data for m in host.messages if m.data]) == ([], [])


@pytest.mark.parametrize('is_on', [True, False])
async def test_history_off_sends_no_key_and_no_context(host, switch, is_on):
  switch(history=is_on, replies=True)
  await host.serve(agent('peer', 'Hi.'))

  await Chat(host.remote()).say('Go.')

  (message,) = host.messages
  assert bool(message.context_id) == ('delivery' in str(message.wire)) == is_on
