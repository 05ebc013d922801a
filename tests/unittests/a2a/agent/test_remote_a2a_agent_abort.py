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

"""Tests that an aborted run stops waiting for its peer."""

import asyncio

from google.adk.a2a.agent import A2aRemoteAgentConfig
from google.adk.a2a.agent import RequestInterceptor
from google.adk.agents import LoopAgent
from google.adk.agents import SequentialAgent
from google.adk.plugins.base_plugin import BasePlugin
from google.adk.sessions.in_memory_session_service import InMemorySessionService
from google.adk.workflow import Workflow
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import plain_peer
from tests.unittests.a2a.agent.reply_testing_utils import both_executors
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import calling
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import delegating_to
from tests.unittests.a2a.agent.reply_testing_utils import errors_of
from tests.unittests.a2a.agent.reply_testing_utils import from_python
from tests.unittests.a2a.agent.reply_testing_utils import from_yaml
from tests.unittests.a2a.agent.reply_testing_utils import Gate
from tests.unittests.a2a.agent.reply_testing_utils import intercepting
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import scripted
from tests.unittests.a2a.agent.reply_testing_utils import served
from tests.unittests.a2a.agent.reply_testing_utils import SSE
from tests.unittests.a2a.agent.reply_testing_utils import status
from tests.unittests.a2a.agent.reply_testing_utils import texts_of


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_WHOLE_REPLIES', '1')


_FINE = [chunk('Fine.'), status('completed')]


def _as_root(remote):
  return remote


def _in_sequence(remote):
  return SequentialAgent(name='steps', sub_agents=[remote, scripted('b', 'B')])


def _after_transfer(remote):
  transfer = calling('transfer_to_agent', agent_name='peer')
  return scripted('boss', transfer, sub_agents=[remote])


def _in_workflow(remote):
  return Workflow(name='flow', edges=[('START', remote, scripted('b', 'B'))])


_every_place = pytest.mark.parametrize(
    'place', [_as_root, _in_sequence, _after_transfer, _in_workflow]
)


async def _stop_at(gate, caller):
  """Aborts a run that has heard from its peer, and waits at the gate."""
  signal, has_heard, events = asyncio.Event(), asyncio.Event(), []

  async def press_stop():
    await has_heard.wait()
    await gate.reached.wait()
    signal.set()

  user = asyncio.create_task(press_stop())
  async with caller.running(abort_signal=signal) as run:
    async for event in run:
      events.append(event)
      if event.author == 'peer':
        has_heard.set()
  assert user.done()
  return events


def _canceled_ids(requests):
  return [r['params']['id'] for r in requests if r['method'] == 'tasks/cancel']


def _warnings(caplog):
  return [text for text in caplog.messages if 'could not cancel' in text]


@_every_place
async def test_run_ends_at_once_and_the_next_keeps_the_context(place):
  """The peer is still held at its gate, and is asked to cancel."""
  gate, requests = Gate(), []
  slow = [chunk('Hal'), gate, status('completed')]
  async with replying(True, slow, _FINE, requests=requests) as remote:
    caller = Caller(place(remote))

    stopped = await _stop_at(gate, caller)
    following = await caller.say('Again.')

  assert texts_of(stopped) == []
  assert errors_of(stopped) == ['Invocation was aborted by client.']
  assert _canceled_ids(requests) == ['task-0']
  assert requests[-1]['params']['message']['contextId'] == 'context'
  assert 'Fine.' in texts_of(following)


@_every_place
async def test_ids_are_stored_although_no_event_was_emitted(place):
  """The next turn goes on in that context, and does not repeat the request."""
  signal, requests = asyncio.Event(), []

  async def stop_at_first_item(ctx, response, event):
    if not signal.is_set():
      asyncio.get_running_loop().call_soon(signal.set)
      return None
    return event

  config = A2aRemoteAgentConfig(
      request_interceptors=[
          RequestInterceptor(after_request=stop_at_first_item)
      ]
  )
  async with replying(
      True, [Gate()], _FINE, requests=requests, config=config
  ) as remote:
    caller = Caller(place(remote))
    async with caller.running(abort_signal=signal) as run:
      async for _ in run:
        pass

    await caller.say('Again.')

  following = requests[-1]['params']['message']
  assert following.get('contextId') == 'context'
  assert 'Go.' not in str(following)


@_every_place
async def test_cancel_on_abort_cancels_the_task_once(place, caplog):
  """The request has reached the peer when the run ends."""
  gate, requests = Gate(), []
  async with replying(
      True, [chunk('Hal'), gate], requests=requests, cancel_on_abort=True
  ) as remote:
    await _stop_at(gate, Caller(place(remote)))

    assert _canceled_ids(requests) == ['task-0']
    assert _warnings(caplog) == []


@both_executors
async def test_cancel_on_abort_stops_an_adk_peers_tool(
    new_executor, monkeypatch
):
  """The field needs no feature flag, and the next turn works."""
  monkeypatch.delenv('ADK_ENABLE_A2A_WHOLE_REPLIES')
  monkeypatch.setenv('ADK_DISABLE_A2A_WHOLE_REPLIES', '1')
  gate, was_canceled = Gate(), asyncio.Event()

  async def pay():
    try:
      await asyncio.wait_for(gate.wait(), 30)
    except asyncio.CancelledError:
      was_canceled.set()
      raise

  root = scripted('peer', calling('pay'), 'Fine.', tools=[pay])
  async with served(root, True, new_executor, cancel_on_abort=True) as remote:
    caller = Caller(remote)

    await _stop_at(gate, caller)
    await asyncio.wait_for(was_canceled.wait(), 10)
    following = await caller.say('Again.')

  assert (texts_of(following), errors_of(following)) == (['Fine.'], [])
  assert 'Go.' in str(root.model.contents[0])


@both_executors
async def test_adk_peers_tool_works_on_if_it_is_not_to_be_canceled(
    new_executor,
):
  """The run has ended before the tool does."""
  gate, has_paid, has_ended = Gate(), asyncio.Event(), asyncio.Event()

  async def pay():
    await asyncio.wait_for(gate.wait(), 30)
    has_paid.set()

  def end(callback_context):
    # The server must not be shut down while it still stores the task.
    asyncio.get_running_loop().call_later(0.2, has_ended.set)

  root = scripted(
      'peer', calling('pay'), 'Fine.', tools=[pay], after_agent_callback=end
  )
  async with served(root, True, new_executor, cancel_on_abort=False) as remote:
    await _stop_at(gate, Caller(remote))
    assert not has_paid.is_set()

    gate.opened.set()

    await asyncio.wait_for(has_paid.wait(), 10)
    await asyncio.wait_for(has_ended.wait(), 10)


@pytest.mark.parametrize('cause', ['Too late.', 'within one second'])
async def test_peer_that_refuses_or_hangs_is_left_with_a_warning(cause, caplog):
  """The run ends as any other aborted run does."""
  gate = Gate()
  cancel = cause if cause == 'Too late.' else Gate()
  async with replying(
      True, [gate], cancel=cancel, cancel_on_abort=True
  ) as remote:
    events = await _stop_at(gate, Caller(remote))

  (warning,) = _warnings(caplog)
  assert cause in warning and "'peer'" in warning
  assert errors_of(events) == ['Invocation was aborted by client.']


async def test_cancel_on_abort_cancels_a_task_that_awaits_a_sign_in():
  """The peer would otherwise go on if the user signed in later."""
  gate, requests = Gate(), []
  updates = [status('auth-required', 'Sign in.'), gate]
  async with replying(
      True, updates, requests=requests, cancel_on_abort=True
  ) as remote:
    signal = asyncio.Event()
    async with Caller(remote).running(abort_signal=signal) as run:
      async for event in run:
        if texts_of([event]):
          signal.set()

  assert _canceled_ids(requests) == ['task-0']


async def test_breaking_out_of_the_loop_cancels_nothing():
  """Only the abort signal says that the user wants the work stopped."""
  requests = []
  async with replying(
      True, [chunk('Hal'), Gate()], requests=requests, cancel_on_abort=True
  ) as remote:
    async with Caller(remote).running(
        run_config=SSE, abort_signal=asyncio.Event()
    ) as run:
      async for event in run:
        if event.partial:
          break

  assert [request['method'] for request in requests] == ['message/stream']


async def test_unary_reply_is_awaited_so_that_the_context_is_kept():
  """In a new context, the peer would be asked for the same work again."""
  gate, signal, requests = Gate(), asyncio.Event(), []
  async with replying(False, [gate, *_FINE], requests=requests) as remote:
    caller = Caller(remote)
    run = asyncio.create_task(caller.say('Pay.', abort_signal=signal))
    await gate.reached.wait()

    signal.set()
    gate.opened.set()
    await run
    await caller.say('Again.')

  sent = requests[-1]['params']['message']
  assert sent['contextId'] == 'context'
  assert 'Pay.' not in str(sent)


async def test_unary_task_that_cannot_be_named_is_warned_of(caplog):
  """With `cancel_on_abort` the run does not wait for the reply."""
  gate, signal = Gate(), asyncio.Event()
  async with replying(False, [gate, *_FINE], cancel_on_abort=True) as remote:
    run = asyncio.create_task(Caller(remote).say(abort_signal=signal))
    await gate.reached.wait()

    signal.set()
    events = await asyncio.wait_for(run, 30)

  (warning,) = _warnings(caplog)
  assert 'had not named it' in warning
  assert errors_of(events) == ['Invocation was aborted by client.']


async def test_abort_closes_a_delegation():
  """The user's next message goes to the root, as after a local task."""
  gate = Gate()
  async with replying(True, [gate], _FINE, mode='task') as remote:
    caller = Caller(delegating_to(remote))

    await _stop_at(gate, caller)
    following = await caller.say('Never mind.')

  assert {event.author for event in following} == {'boss'}


@pytest.mark.parametrize('build', [from_python, from_yaml])
def test_cancel_on_abort_takes_only_a_boolean(build, tmp_path):
  """The error names the field."""
  assert build(tmp_path, cancel_on_abort=True).cancel_on_abort is True
  with pytest.raises(ValueError, match='cancel_on_abort\n.*valid boolean'):
    build(tmp_path, cancel_on_abort='sometimes')


async def test_peer_that_agrees_to_cancel_but_works_on_is_warned_of(caplog):
  signal = asyncio.Event()

  async def stop(ctx, response, event):
    signal.set()
    return event

  with plain_peer('working') as peer:
    await Caller(peer.remote(config=intercepting(stop))).say(
        abort_signal=signal
    )

  (warning,) = _warnings(caplog)
  assert 'still working' in warning


@_every_place
async def test_caller_that_leaves_early_gets_no_write_behind_its_back(place):
  """Such a write could make the session of its next turn stale."""
  updates = [chunk('Hal'), status('working', 'Busy.'), Gate()]
  async with replying(True, updates) as remote:
    caller = Caller(place(remote))
    async with caller.running() as run:
      async for event in run:
        if 'Busy.' in str(event.content):
          break

  assert (await caller.session()).events[-1].id == event.id


async def test_loop_sends_nothing_after_an_abort():
  gate, signal, requests = Gate(), asyncio.Event(), []
  async with replying(
      False, [gate, *_FINE], requests=requests, cancel_on_abort=True
  ) as remote:
    caller = Caller(LoopAgent(name='loop', sub_agents=[remote]))
    run = asyncio.create_task(caller.say(abort_signal=signal))
    await gate.reached.wait()

    signal.set()
    await asyncio.wait_for(run, 10)

  assert len(requests) == 1


@pytest.mark.parametrize('place', [_after_transfer, _in_workflow])
async def test_run_ends_and_cancels_although_the_store_refuses(place, caplog):
  class Refusing(InMemorySessionService):

    async def append_event(self, session, event):
      if event.author == 'peer' and has_begun:
        raise ValueError('The session is stale.')
      if event.author == 'peer':
        has_begun.append(event)
      return await super().append_event(session, event)

  gate, requests, has_begun = Gate(), [], []
  async with replying(True, [gate], requests=requests) as remote:
    await _stop_at(gate, Caller(place(remote), Refusing()))

  assert _canceled_ids(requests) == ['task-0']
  assert 'could not store' in caplog.text


def _after_last_item(action):
  """Returns a config that drops the opening task, and acts on the next items."""

  async def after_request(ctx, response, event):
    if response[1] is None:
      return None
    asyncio.get_running_loop().call_later(0.05, action)
    return event

  return A2aRemoteAgentConfig(
      request_interceptors=[RequestInterceptor(after_request=after_request)]
  )


@_every_place
async def test_cancelled_run_does_not_make_the_next_turn_repeat_it(place):
  """What the peer had said in full is stored too."""
  booked, requests = [chunk('Booked.', last=True), Gate()], []
  config = _after_last_item(lambda: run.cancel())
  async with replying(
      True, booked, _FINE, requests=requests, config=config
  ) as remote:
    caller = Caller(place(remote))
    run = asyncio.create_task(caller.say('Book it.'))
    await asyncio.wait([run])

    await caller.say('Thanks.')

  following = requests[-1]['params']['message']
  assert following.get('contextId') == 'context'
  assert 'Book it.' not in str(following)
  assert 'Booked.' in texts_of((await caller.session()).events)


@_every_place
async def test_answer_on_an_open_stream_is_stored_through_the_plugins(place):
  """The run is stopped after the peer has completed."""

  class Strips(BasePlugin):

    async def on_event_callback(self, *, invocation_context, event):
      metadata = dict(event.custom_metadata or {})
      metadata.pop('a2a:request', None)
      return event.model_copy(update={'custom_metadata': metadata})

  signal, updates = asyncio.Event(), [status('completed', 'Fine.'), Gate()]
  async with replying(
      True, updates, config=_after_last_item(signal.set)
  ) as remote:
    caller = Caller(place(remote))
    caller.runner.plugin_manager.register_plugin(Strips('strips'))

    await caller.say(abort_signal=signal)

  events = (await caller.session()).events
  assert texts_of(e for e in events if e.author == 'peer') == ['Fine.']
  assert not any('a2a:request' in (e.custom_metadata or {}) for e in events)


async def test_abort_closes_a_delegation_whose_answer_was_held():
  signal, updates = asyncio.Event(), [status('completed', 'Fine.'), Gate()]
  fields = {'mode': 'task', 'finish_on_answer': True}
  async with replying(
      True, updates, _FINE, config=_after_last_item(signal.set), **fields
  ) as remote:
    caller = Caller(delegating_to(remote))
    await caller.say(abort_signal=signal)

    following = await caller.say('Never mind.')

  assert {event.author for event in following} == {'boss'}


async def test_resumed_workflow_goes_on_with_the_answer_that_was_held():
  """The peer is not asked again."""
  requests, inputs = [], []

  def following(node_input):
    inputs.append(node_input)

  updates = [status('completed', 'Fine.'), Gate()]
  config = _after_last_item(lambda: run.cancel())
  async with replying(
      True, updates, requests=requests, config=config
  ) as remote:
    remote.output_key = 'verdict'
    caller = Caller(Workflow(name='flow', edges=[('START', remote, following)]))
    run = asyncio.create_task(caller.say())
    await asyncio.wait([run])
    first = (await caller.session()).events[0]

    async for _ in caller.runner.run_async(
        user_id='u', session_id='s', invocation_id=first.invocation_id
    ):
      pass

  assert (len(requests), inputs) == (1, ['Fine.'])
  assert (await caller.session()).state == {'verdict': 'Fine.'}


@both_executors
async def test_peer_is_not_told_that_its_tool_was_aborted(
    new_executor, monkeypatch
):
  """The Runner makes that result up, while the tool in fact works on."""
  monkeypatch.setenv('ADK_ENABLE_A2A_SCOPED_HISTORY', '1')
  gate, signal = Gate(), asyncio.Event()

  async def pay():
    await asyncio.wait_for(gate.wait(), 30)
    return {'paid': 80}

  root = scripted('peer', calling('pay'), 'Fine.', tools=[pay])
  async with served(root, True, new_executor, cancel_on_abort=False) as remote:
    caller = Caller(remote)
    async with caller.running(abort_signal=signal) as run:
      async for event in run:
        if event.get_function_calls():
          signal.set()
    gate.opened.set()

    following = await caller.say('Again.')

  sent = str(following[-1].custom_metadata['a2a:request'])
  assert 'Again.' in sent and 'aborted' not in sent


async def test_stopped_reply_notes_what_its_request_had_read(monkeypatch):
  """What another branch says during the request is sent with the next one."""
  monkeypatch.setenv('ADK_ENABLE_A2A_SCOPED_HISTORY', '1')
  gate = Gate()
  async with replying(True, [gate]) as remote:
    caller = Caller(_after_transfer(remote))

    await _stop_at(gate, caller)

  events = (await caller.session()).events
  last_reply = [event for event in events if event.author == 'peer'][-1]
  assert last_reply.custom_metadata['__adk_internal_a2a_read']['read']
