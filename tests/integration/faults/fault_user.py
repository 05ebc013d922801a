"""A user who talks to the bank, through each kind of root agent."""

import asyncio
import contextlib
import dataclasses

from a2a.client.card_resolver import A2ACardResolver
from a2a.client.client_factory import ClientFactory
from fault_bank import ORDER
from fault_gateway import Gateway
from google.adk.a2a import _compat
from google.adk.agents import LlmAgent
from google.adk.agents import SequentialAgent
from google.adk.agents.remote_a2a_agent import A2AClientError
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.events._abort_events import is_abort_event
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.sessions.in_memory_session_service import InMemorySessionService
from google.adk.sessions.session import Session
from google.adk.workflow import Workflow
import httpx

from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import CARD_PATH
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import content
from tests.unittests.a2a.agent.peer_testing_utils import result
from tests.unittests.a2a.agent.peer_testing_utils import transfer

ROOTS = ('root', 'transfer', 'sequence', 'workflow', 'delegation')


@dataclasses.dataclass(frozen=True)
class Setup:
  root: str = 'root'
  streaming: bool = True
  use_legacy: bool = True
  resumable: bool = True

  @property
  def is_chat(self):
    return self.root in ('root', 'transfer')

  @property
  def mode(self):
    return 'task' if self.root == 'delegation' else None


class _Boss(BaseLlm):
  """Delegates an order when it is given, and never a second time."""

  model: str = 'scripted'

  async def generate_content_async(self, llm_request, stream=False):
    text = llm_request.contents[-1].parts[-1].text or ''
    is_order = ORDER.match(text)
    part = call('bank', request=text) if is_order else 'Over.'
    yield LlmResponse(content=content('model', part))


def _root_for(bank, kind):
  if kind == 'transfer':
    return agent('boss', transfer('bank'), sub_agents=[bank])
  if kind == 'delegation':
    return LlmAgent(name='boss', model=_Boss(), sub_agents=[bank])
  if kind == 'sequence':
    steps = [bank, agent('clerk', 'Booked.')]
    return SequentialAgent(name='desk', sub_agents=steps)
  if kind == 'workflow':
    edges = [('START', bank, agent('clerk', 'Booked.'))]
    return Workflow(name='desk', edges=edges)
  return bank


class User:
  """Each turn is run by a new Runner, as if by another worker of the caller."""

  def __init__(self, setup, make_bank):
    self.events = []
    self._setup = setup
    self._make_bank = make_bank
    self.sessions = InMemorySessionService()

  def _runner(self):
    root = _root_for(self._make_bank(), self._setup.root)
    resumable = self._setup.resumable
    return Chat(root, resumable=resumable, sessions=self.sessions).runner

  async def say(self, *parts, **options):
    """Returns the turn's events. A failed peer may also end it by raising."""
    events, self._abort = [], asyncio.Event()

    async def run():
      with contextlib.suppress(A2AClientError):
        async for event in self._runner().run_async(
            user_id='u',
            session_id='s',
            new_message=content('user', *parts) if parts else None,
            abort_signal=self._abort,
            **options,
        ):
          events.append(event)

    self._run = asyncio.create_task(run())
    await asyncio.wait([self._run])
    if not self._run.cancelled():
      self._run.result()
    self.events += events
    return events

  def interrupt(self, how):
    if how == 'cancel':
      self._run.cancel()
    else:
      self._abort.set()

  def _pauses(self):
    """Returns the calls that have asked for an approval, by their amounts."""
    return {
        asked.args['originalFunctionCall']['args']['amount']: asked
        for event in self.events
        for asked in event.get_function_calls()
        if asked.id in (event.long_running_tool_ids or ())
    }

  def answer(self, amount, confirmed=True):
    """Returns the answer to the pause for an amount, if one has been shown."""
    asked = self._pauses().get(amount)
    return asked and result(asked.name, asked.id, confirmed=confirmed)

  def stopped(self):
    """Returns the amounts whose pauses the user's own Runner closed on a Stop."""
    closed = {
        response.id
        for event in self.events
        if is_abort_event(event) and not event.custom_metadata
        for response in event.get_function_responses()
    }
    return {a for a, asked in self._pauses().items() if asked.id in closed}

  async def session(self):
    return await self.sessions.get_session(
        app_name='app', user_id='u', session_id='s'
    )

  async def rewind(self):
    """Takes back the last turn, which must have begun an invocation."""
    last = (await self.session()).events[-1].invocation_id
    self.events = [e for e in self.events if e.invocation_id != last]
    await self._runner().rewind_async(
        user_id='u', session_id='s', rewind_before_invocation_id=last
    )


def errors_in(events):
  return [event.error_message for event in events if event.error_message]


@contextlib.asynccontextmanager
async def calling(url, setup, *, is_new=True):
  """Yields a user of the bank at that address, and the gateway between them."""
  gateway = Gateway(url)
  # The bank is set up as the local one would be.
  served = {'mode': setup.mode or '', 'resumable': 'yes' * setup.resumable}
  headers = _compat.a2a_version_headers() | served
  async with httpx.AsyncClient(transport=gateway, headers=headers) as http:
    resolver = A2ACardResolver(http, url.removesuffix(CARD_PATH))
    card = await resolver.get_agent_card()
    config = _compat.make_client_config(
        httpx_client=http, streaming=setup.streaming
    )
    user = User(
        setup,
        lambda: RemoteA2aAgent(
            'bank',
            card,
            a2a_client_factory=ClientFactory(config),
            use_legacy=setup.use_legacy,
            mode=setup.mode,
        ),
    )
    gateway.interrupt = user.interrupt
    if is_new:
      await gateway.tell_bank('reset')
    try:
      yield user, gateway
    finally:
      await gateway.tell_bank('settle')


def converse(url, setup, turns, earlier=None):
  """Plays turns on whichever build of ADK this process has.

  Args:
    url: The bank's address.
    setup: How the bank is called.
    turns: A text to say, or an amount to approve, for each turn.
    earlier: What an earlier call returned, to continue its conversation.

  Returns:
    The ledger, the errors so far, and the session as JSON.
  """

  async def play():
    async with calling(url, setup, is_new=not earlier) as (user, gateway):
      if earlier:
        stored = Session.model_validate_json(earlier[-1])
        user.sessions.sessions['app'] = {'u': {'s': stored}}
        user.events = list(stored.events)
      for turn in turns:
        await user.say(turn if isinstance(turn, str) else user.answer(turn))
      session = (await user.session()).model_dump_json()
      return await gateway.tell_bank('settle'), errors_in(user.events), session

  return asyncio.run(play())
