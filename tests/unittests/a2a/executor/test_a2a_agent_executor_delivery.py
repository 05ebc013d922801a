# Copyright 2026 Google LLC
#
# Licensed under the Apache License, Version 2.0 (the "License");
# you may not use this file except in compliance with the License.
# You may obtain a copy of the License at
#
#     http://www.apache.org/licenses/LICENSE-2.0
#
# Unless required by applicable law or agreed to in writing, software
# distributed under the License is distributed on an "AS IS" BASIS,
# WITHOUT WARRANTIES OR CONDITIONS OF ANY KIND, either express or implied.
# See the License for the specific language governing permissions and
# limitations under the License.

"""Tests that a served agent acts once on a keyed message."""

import asyncio
import contextlib
import itertools
import time

from a2a.server.agent_execution import AgentExecutor
from google.adk.a2a import _compat
from google.adk.a2a._extensions import DELIVERY
from google.adk.a2a._extensions import params_of
from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
from google.adk.a2a.executor.config import A2aAgentExecutorConfig
from google.adk.a2a.executor.config import ExecuteInterceptor
from google.adk.a2a.utils.agent_card_builder import AgentCardBuilder
from google.adk.agents import BaseAgent
from google.adk.apps.app import App
from google.adk.apps.app import EventsCompactionConfig
from google.adk.apps.app import ResumabilityConfig
from google.adk.apps.base_events_summarizer import BaseEventsSummarizer
from google.adk.events._internal_metadata import public_session
from google.adk.events._rewind_events import get_active_events
from google.adk.events.event import Event
from google.adk.features import FeatureName
from google.adk.features._feature_registry import temporary_feature_override
from google.adk.flows.llm_flows.context._fencing import OTHER_AGENT_CONTEXT_PREAMBLE
from google.adk.flows.llm_flows.context._fencing import QUOTED_CONTENT_BEGIN
from google.adk.platform import time as platform_time
from google.adk.runners import Runner
from google.adk.sessions.database_session_service import DatabaseSessionService
from google.adk.sessions.in_memory_session_service import InMemorySessionService
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.tools.long_running_tool import LongRunningFunctionTool
from google.genai import types
import pytest

from tests.unittests.a2a.executor.server_testing_utils import answer
from tests.unittests.a2a.executor.server_testing_utils import approve
from tests.unittests.a2a.executor.server_testing_utils import Bank
from tests.unittests.a2a.executor.server_testing_utils import every_mode
from tests.unittests.a2a.executor.server_testing_utils import serve

_FINISHED = {'unfinished': False}
_UNFINISHED = {'unfinished': True}


@pytest.fixture(autouse=True)
def _switch_on():
  with temporary_feature_override(FeatureName.A2A_SCOPED_HISTORY, True):
    yield


def _key(key):
  return {'metadata': {DELIVERY: {'key': key}}}


def _runner(bank, service=None, **app_fields):
  app = App(name='bank', root_agent=bank.agent, **app_fields)
  return Runner(app=app, session_service=service or InMemorySessionService())


async def _session(runner):
  return await runner.session_service.get_session(
      app_name='bank', user_id='A2A_USER_ctx', session_id='ctx'
  )


def _heard(bank):
  return [part.text for part in bank.agent.model.requests[-1][-1].parts]


async def _start_and_hang_up(client, bank, *parts, **options):
  """Sends a message, and disconnects while its tool is kept running."""
  bank.may_finish.clear()
  sending = asyncio.create_task(client.send(*parts, **options))
  await bank.started.wait()
  sending.cancel()
  await asyncio.gather(sending, return_exceptions=True)


async def _started(items):
  """Reads a stream until its task is working, and returns the task."""
  async for task, _ in items:
    if task.status.state == _compat.TS_WORKING:
      return task


async def _cancel(client, task):
  if _compat.IS_A2A_V1:
    from a2a.types import CancelTaskRequest as Request
  else:
    from a2a.types import TaskIdParams as Request
  return await client.connect().cancel_task(Request(id=task.id))


class _ForeignExecutor(AgentExecutor):

  async def execute(self, context, event_queue):
    raise NotImplementedError

  async def cancel(self, context, event_queue):
    raise NotImplementedError


@pytest.mark.parametrize(
    'factory, params',
    [
        (None, {}),
        (lambda runner: A2aAgentExecutor(runner=runner), {}),
        (lambda runner: _ForeignExecutor(), None),
    ],
)
async def test_card_lists_the_extension_for_adks_executor(factory, params):
  agent = Bank().agent
  card = await AgentCardBuilder(agent=agent).build()

  async with serve(
      agent, agent_card=card, agent_executor_factory=factory
  ) as client:
    assert params_of(client.card, DELIVERY) == params
  assert params_of(card, DELIVERY) is None


async def test_with_the_switch_off_keys_mean_nothing():
  bank = Bank()
  with temporary_feature_override(FeatureName.A2A_SCOPED_HISTORY, False):
    async with serve(bank.agent) as client:
      await client.send('wire 5', **_key('k'))
      await client.send('wire 5', **_key('k'))

  assert params_of(client.card, DELIVERY) is None
  assert bank.ledger == [5, 5]


@pytest.mark.parametrize('value', ['k', {}, {'key': ''}, {'key': 7}])
async def test_malformed_key_is_refused(value):
  bank = Bank()
  async with serve(bank.agent) as client:
    with pytest.raises(Exception, match='must be an object whose'):
      await client.send('wire 5', metadata={DELIVERY: value})

  assert not bank.ledger


@every_mode
async def test_only_new_parts_run(mode):
  bank = Bank()
  async with serve(bank.agent, mode) as client:
    first = await client.send('wire 5', **_key('k'))
    again = await client.send('wire 5', **_key('k'))
    assert again.state == _compat.TS_COMPLETED
    assert again.text == first.text == "{'sent': 5}"

    for _ in range(2):
      asked = await client.send('wire 5', 'did it work?', **_key('k'))
      assert asked.text == 'did it work?'
    assert bank.ledger == [5]

    await client.send('wire 5', 'did it work?', 'wire 5', **_key('k'))
    await client.send('wire 5', **_key('next'))
    await client.send('wire 5')
    assert bank.ledger == [5] * 4


async def test_interceptor_does_not_make_a_repeat_look_new():
  bank, count = Bank(), itertools.count()

  async def stamp(context):
    context.message.parts.append(_compat.make_text_part(f'#{next(count)}'))
    return context

  config = A2aAgentExecutorConfig(
      execute_interceptors=[ExecuteInterceptor(before_agent=stamp)]
  )
  factory = lambda runner: A2aAgentExecutor(runner=runner, config=config)
  async with serve(bank.agent, agent_executor_factory=factory) as client:
    await client.send('hello', **_key('k'))
    again = await client.send('hello', **_key('k'))
    asked = await client.send('hello', 'well?', **_key('k'))

  assert again.text == 'hello | #0'
  assert asked.text.startswith('well? | #')


async def test_events_without_an_invocation_id_are_replayed():
  count = itertools.count()

  class Counter(BaseAgent):

    async def _run_async_impl(self, ctx):
      yield Event(author=self.name, message=f'run {next(count)}')

  async with serve(Counter(name='counter')) as client:
    replies = [await client.send('go', **_key('k')) for _ in range(2)]

  assert [reply.text for reply in replies] == ['run 0', 'run 0']


async def test_preamble_precedes_new_quotes_only():
  bank, preamble = Bank(), OTHER_AGENT_CONTEXT_PREAMBLE
  old, new = (f'{QUOTED_CONTENT_BEGIN}{text}' for text in ('old', 'new'))
  async with serve(bank.agent) as client:
    await client.send(preamble, old, **_key('k'))
    await client.send(preamble, old, preamble, **_key('k'))
    assert len(bank.agent.model.requests) == 1

    await client.send(preamble, old, 'hello', **_key('k'))
    assert _heard(bank) == ['hello']

    await client.send(preamble, old, new, 'hello', **_key('k'))
    assert _heard(bank) == [preamble, new]

    alone = await client.send(preamble, **_key('next'))
    assert alone.text == 'The message has nothing to run.'


@every_mode
@pytest.mark.parametrize('resumable', [False, True])
async def test_each_approval_decides_its_own_call_once(mode, resumable):
  bank = Bank()
  config = ResumabilityConfig(is_resumable=resumable)
  runner = _runner(bank, resumability_config=config)
  async with serve(bank.agent, mode, runner=runner) as client:
    forty, fifty = (await client.send('pay 40', 'pay 50', **_key('a'))).pauses
    (sixty,) = (await client.send('pay 60', **_key('b'))).pauses
    await client.send(approve(fifty), **_key('c'))
    await client.send(answer(sixty, confirmed=False), **_key('d'))
    paid = await client.send(approve(forty), **_key('e'))
    assert bank.ledger == [50, 40]

    again = await client.send(approve(forty), **_key('f'))
    changed = await client.send(approve(sixty), **_key('g'))

  assert bank.ledger == [50, 40]
  assert again.text == paid.text
  assert "{'sent': 40}" in again.text
  assert 'rejected' in changed.text


async def test_approval_that_came_without_a_key_is_replayed():
  bank = Bank()
  async with serve(bank.agent) as client:
    (call,) = (await client.send('pay 40')).pauses
    await client.send(approve(call))
    await client.send('thanks')
    again = await client.send(approve(call), **_key('k'))

  assert (again.text, bank.ledger) == ("{'sent': 40}", [40])


async def test_long_running_tool_reports_twice():
  def export(amount: int):
    return None

  bank = Bank()
  bank.agent.tools.append(LongRunningFunctionTool(export))
  async with serve(bank.agent) as client:
    (call,) = (await client.send('export 1', **_key('a'))).pauses
    for key in 'bbc':
      await client.send(answer(call, status='busy'), **_key(key))

  assert len(bank.agent.model.requests) == 3


@every_mode
async def test_lost_pause_is_shown_for_as_long_as_it_is_open(mode):
  bank = Bank()
  async with serve(bank.agent, mode) as client:
    lost = await client.send('pay 40', **_key('k'))
    again = await client.send('pay 40', task_id=lost.task.id, **_key('k'))
    asked = await client.send('pay 40', 'well?', **_key('k'))
    asked_again = await client.send('pay 40', 'well?', **_key('k'))
    for reply in (again, asked, asked_again):
      assert reply.state == _compat.TS_INPUT_REQUIRED
      assert [call.id for call in reply.pauses] == [lost.pauses[0].id]

    await client.send(approve(asked.pauses[0]), **_key('next'))
    late = await client.send('pay 40', **_key('k'))

  assert bank.ledger == [40]
  assert late.state == _compat.TS_COMPLETED


@every_mode
@pytest.mark.parametrize('has_failed', [False, True])
async def test_lost_pause_is_hidden_by_no_later_reply(mode, has_failed):
  """A failed task shows no pause, so the next key's reply does."""
  bank = Bank()
  async with serve(bank.agent, mode) as client:
    await client.send('pay 40', **_key('k'))
    if has_failed:
      await client.send('pay 40', 'break', **_key('k'))
    parts, key = (
        (['pay 50'], 'next') if has_failed else (['pay 40', 'pay 50'], 'k')
    )

    replies = [await client.send(*parts, **_key(key)) for _ in range(2)]

  for reply in replies:
    calls = [pause.args['originalFunctionCall'] for pause in reply.pauses]
    assert [call['args']['amount'] for call in calls] == [40, 50]


@every_mode
async def test_pauses_of_two_runs_can_be_answered_together(mode):
  bank = Bank()
  async with serve(bank.agent, mode) as client:
    await client.send('pay 40', **_key('k'))
    both = await client.send('pay 40', 'pay 50', **_key('k'))

    answers = [approve(pause) for pause in both.pauses]
    first, again = [await client.send(*answers, **_key('a')) for _ in range(2)]

  assert (first.state, bank.ledger) == (_compat.TS_COMPLETED, [40, 50])
  assert first.text == again.text


async def test_hung_tool_holds_up_its_session_only_for_a_while(monkeypatch):
  monkeypatch.setattr('google.adk.a2a.executor._delivery._QUIET_SECONDS', 0)
  bank = Bank()
  async with serve(bank.agent) as client:
    await _start_and_hang_up(client, bank, 'wire 5', **_key('k'))

    told = await client.send('wire 5', 'well?', **_key('k'))
    asked = await client.send('wire 5', 'well?', **_key('k'))
    bank.may_finish.set()

  assert told.metadata[DELIVERY] == _UNFINISHED
  assert (asked.state, bank.ledger) == (_compat.TS_COMPLETED, [5])


@pytest.mark.parametrize('stream', [False, True])
@pytest.mark.parametrize('method', ['get_session', 'append_event'])
async def test_outage_of_the_store_is_no_reply(stream, method, monkeypatch):
  async def fail(*args, **kwargs):
    raise ConnectionError('The store is down.')

  monkeypatch.setattr(InMemorySessionService, method, fail)
  async with serve(Bank().agent, {'stream': stream}) as client:
    reply = await client.send('wire 5', **_key('k'))

  assert reply.metadata[DELIVERY] == _UNFINISHED


@every_mode
async def test_answer_to_a_lost_call_says_that_nothing_was_run(mode):
  bank = Bank()
  call = types.FunctionCall(id='gone', name='adk_request_confirmation')
  async with serve(bank.agent, mode) as client:
    reply = await client.send(approve(call), **_key('k'))

  assert reply.state == _compat.TS_FAILED
  assert '(gone)' in reply.text and 'Nothing was run' in reply.text
  assert reply.metadata[DELIVERY] == _FINISHED


@every_mode
async def test_failure_is_replayed_as_a_failure(mode):
  bank = Bank()
  async with serve(bank.agent, mode) as client:
    replies = [await client.send('break', **_key('k')) for _ in range(2)]

  assert [reply.state for reply in replies] == [_compat.TS_FAILED] * 2
  assert len(bank.agent.model.requests) == 1


async def test_message_that_the_runner_turned_away_is_not_taken():
  bank = Bank()
  async with serve(bank.agent) as client:
    (call,) = (await client.send('pay 40', **_key('a'))).pauses
    mixed = await client.send(approve(call), 'hello', **_key('b'))
    await client.send(approve(call), **_key('b'))

  assert (mixed.state, bank.ledger) == (_compat.TS_FAILED, [40])


@every_mode
@pytest.mark.parametrize('same_task', [False, True])
async def test_repeat_waits_for_the_run_in_flight(mode, same_task):
  bank = Bank()
  async with serve(bank.agent, mode) as client:
    paused = await client.send('pay 40', **_key('a'))
    yes, task_id = approve(paused.pauses[0]), paused.task.id
    await _start_and_hang_up(client, bank, yes, task_id=task_id, **_key('b'))

    repeat = asyncio.create_task(
        client.send(yes, task_id=task_id if same_task else None, **_key('b'))
    )
    # This only makes it likely that the repeat arrives while the tool runs.
    await asyncio.sleep(0.05)
    bank.may_finish.set()
    reply = await repeat

  assert (reply.state, reply.text) == (_compat.TS_COMPLETED, "{'sent': 40}")
  assert bank.ledger == [40]


@pytest.mark.parametrize('new', [False, True])
async def test_canceling_a_waiting_repeat_leaves_the_run_alone(new):
  bank = Bank()
  async with serve(bank.agent, {'new': new, 'stream': True}) as client:
    await _start_and_hang_up(client, bank, 'wire 5', **_key('k'))
    async with contextlib.aclosing(
        client.items('wire 5', 'wire 6', **_key('k'))
    ) as items:
      canceled = await _cancel(client, await _started(items))
    bank.may_finish.set()
    reply = await client.send('wire 5', **_key('k'))

  assert canceled.status.state == _compat.TS_CANCELED
  assert (reply.text, bank.ledger) == ("{'sent': 5}", [5])


@every_mode
async def test_cancellation_is_replayed_as_a_cancellation(mode):
  bank = Bank()
  bank.may_finish.clear()
  async with serve(bank.agent, mode) as client:
    async with contextlib.aclosing(
        client.items('wire 5', stream=True, **_key('k'))
    ) as items:
      task = await _started(items)
      await bank.started.wait()
      await _cancel(client, task)
    reply = await client.send('wire 5', **_key('k'))

  assert (reply.state, bank.ledger) == (_compat.TS_CANCELED, [5])


@contextlib.asynccontextmanager
async def _replicas(bank, mode, make_service):
  """Yields clients of two servers that share only a database."""
  async with contextlib.AsyncExitStack() as stack:
    clients = []
    for _ in range(2):
      runner = _runner(bank, make_service())
      await runner.session_service.list_sessions(app_name='bank')
      if isinstance(runner.session_service, DatabaseSessionService):
        stack.push_async_callback(runner.session_service.close)
      server = serve(bank.agent, mode, runner=runner)
      clients.append(await stack.enter_async_context(server))
    yield clients


@every_mode
async def test_other_replica_refuses_until_the_run_has_ended(mode, tmp_path):
  bank = Bank()
  store = lambda: SqliteSessionService(str(tmp_path / 'db'))
  async with _replicas(bank, mode, store) as (one, other):
    await _start_and_hang_up(one, bank, 'wire 5', **_key('k'))
    for parts, key in [
        (['wire 5'], 'k'),
        (['wire 5', 'wire 6'], 'k'),
        (['wire 6'], 'next'),
    ]:
      refused = await other.send(*parts, **_key(key))
      assert refused.state == _compat.TS_FAILED
      assert refused.metadata[DELIVERY] == _UNFINISHED
      assert 'may still be running, or may have run' in refused.text

    bank.may_finish.set()
    replies = [await c.send('wire 5', **_key('k')) for c in (one, other)]

  assert [reply.text for reply in replies] == ["{'sent': 5}"] * 2
  assert replies[1].metadata[DELIVERY] == _FINISHED
  assert bank.ledger == [5]


async def test_silent_run_is_given_up_once_the_caller_was_told(
    tmp_path, monkeypatch
):
  bank = Bank()
  store = lambda: SqliteSessionService(str(tmp_path / 'db'))
  async with _replicas(bank, {}, store) as (dead, other):
    await _start_and_hang_up(dead, bank, 'wire 5', **_key('k'))
    monkeypatch.setattr(platform_time, 'get_time', lambda: time.time() + 100)
    told = await other.send('wire 5', 'well?', **_key('k'))
    asked = await other.send('wire 5', 'well?', **_key('k'))
    bank.may_finish.set()
    # This waits until the overtaken run has failed at its next write.
    repeat = await dead.send('wire 5', **_key('k'))

  assert told.metadata[DELIVERY] == repeat.metadata[DELIVERY] == _UNFINISHED
  assert asked.state == _compat.TS_COMPLETED
  assert (_heard(bank), bank.ledger) == (['well?'], [5])


@pytest.mark.parametrize(
    'new, service, scheme',
    [
        (False, SqliteSessionService, ''),
        (True, DatabaseSessionService, 'sqlite+aiosqlite:///'),
    ],
)
async def test_racing_replicas_run_a_message_once(
    new, service, scheme, tmp_path
):
  bank, both_have_read = Bank(), asyncio.Barrier(2)

  class InStep(service):
    """Makes both replicas find no session, and then both an empty one."""

    reads = 0

    async def get_session(self, **arguments):
      self.reads += 1
      session = await super().get_session(**arguments)
      if self.reads == 1:
        await both_have_read.wait()
      return session

    async def append_event(self, session, event):
      if not session.events and not hasattr(self, 'has_waited'):
        self.has_waited = True
        await both_have_read.wait()
      return await super().append_event(session, event)

  store = lambda: InStep(f'{scheme}{tmp_path}/db')
  async with _replicas(bank, {'new': new}, store) as clients:
    replies = await asyncio.gather(
        *(client.send('wire 5', **_key('k')) for client in clients)
    )

  assert bank.ledger == [5]
  marks = [reply.metadata.get(DELIVERY) for reply in replies]
  assert marks in ([_FINISHED, _UNFINISHED], [_UNFINISHED, _FINISHED])


class _Summarizer(BaseEventsSummarizer):

  def __init__(self):
    self.sizes = []

  async def maybe_summarize_events(self, *, events):
    self.sizes.append(len(events))


async def test_notes_keep_their_size_and_change_nothing_else():
  async def converse(keyed):
    bank, summarizer = Bank(), _Summarizer()
    config = EventsCompactionConfig(
        summarizer=summarizer, compaction_interval=2, overlap_size=0
    )
    runner = _runner(bank, events_compaction_config=config)
    async with serve(bank.agent, runner=runner) as client:
      for turn in range(1, 4):
        options = _key('k' * turn) if keyed else {}
        await client.send('hello ' * 500 * turn, **options)
    return bank.agent.model.requests, summarizer.sizes, await _session(runner)

  *plain, plain_session = await converse(keyed=False)
  *keyed, session = await converse(keyed=True)

  assert keyed == plain and plain[1]
  assert len(get_active_events(session.events)) == len(plain_session.events)
  sizes = [len(str(e.custom_metadata)) for e in session.events if not e.content]
  assert sizes == sizes[:2] * 3
  assert 'delivery' not in public_session(session).model_dump_json()


def _begun(text):
  return types.Part(text=text, part_metadata={DELIVERY: {'begun': True}})


@every_mode
async def test_part_that_a_lost_session_had_begun_is_not_run(mode, caplog):
  """Nor is it run if the message comes once more."""
  bank = Bank()
  async with serve(bank.agent, mode) as client:
    for _ in range(2):
      await client.send(_begun('wire 5'), 'wire 7', **_key('k'))

  assert bank.ledger == [7]
  assert 'it is not run again' in caplog.text


@every_mode
async def test_repeat_of_a_request_in_a_lost_session_is_unfinished(mode):
  """A failure would end the key, and a retried node would then act again."""
  bank = Bank()
  async with serve(bank.agent, mode) as client:
    reply = await client.send(_begun('wire 5'), **_key('k'))

  assert (reply.state, bank.ledger) == (_compat.TS_FAILED, [])
  assert reply.metadata[DELIVERY] == _UNFINISHED


@every_mode
async def test_part_that_was_named_but_never_taken_is_run(mode):
  """The session is whole, so its notes show that the part has not run."""
  bank = Bank()
  async with serve(bank.agent, mode) as client:
    await client.send('Hello.', **_key('first'))

    await client.send(_begun('wire 5'), **_key('second'))

  assert bank.ledger == [5]
  # An agent that relays its history would otherwise send the mark on.
  assert DELIVERY not in str(bank.agent.model.requests)


@every_mode
async def test_equal_part_with_an_id_of_its_own_is_new(mode):
  bank = Bank()
  other = types.Part(text='wire 5', part_metadata={DELIVERY: {'id': 'second'}})
  async with serve(bank.agent, mode) as client:
    for part in 'wire 5', other, other:
      await client.send(part, **_key('k'))

  assert bank.ledger == [5, 5]


@every_mode
async def test_reply_lists_the_calls_of_the_parts_that_had_begun(mode):
  bank = Bank()
  async with serve(bank.agent, mode) as client:
    await client.send('wire 5', **_key('k'))

    reply = await client.send(_begun('wire 5'), 'wire 7', **_key('k'))

  assert bank.ledger == [5, 7]
  assert len(reply.metadata[DELIVERY]['earlierCalls']) == 1
