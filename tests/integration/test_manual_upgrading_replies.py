"""Each change of Replies on the upgrading page has a way back that works."""

import asyncio
import base64

from google.adk.a2a.agent import A2aRemoteAgentConfig
from google.adk.a2a.agent import RequestInterceptor
from google.adk.a2a.agent._reply import _exchange
from google.adk.a2a.converters.to_adk_event import convert_a2a_task_to_event
from google.adk.agents import SequentialAgent
from google.adk.agents.llm.task._finish_task_tool import FINISH_TASK_SUCCESS_RESULT
from google.adk.tools.agent_tool import AgentTool
from google.genai import types
from manual import host  # noqa: F401
from manual import turn_off
from pydantic import BaseModel
from pydantic import ValidationError
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import approval_agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import data
from tests.unittests.a2a.agent.reply_testing_utils import delegating_to
from tests.unittests.a2a.agent.reply_testing_utils import errors_of
from tests.unittests.a2a.agent.reply_testing_utils import Gate
from tests.unittests.a2a.agent.reply_testing_utils import intercepting
from tests.unittests.a2a.agent.reply_testing_utils import node_output
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import results_of
from tests.unittests.a2a.agent.reply_testing_utils import scripted
from tests.unittests.a2a.agent.reply_testing_utils import SSE
from tests.unittests.a2a.agent.reply_testing_utils import status
from tests.unittests.a2a.agent.reply_testing_utils import texts_of

_DONE = status('completed')


# Each of these runs a conversation, and says whether it went as on stock ADK.


async def _pause_is_shown_twice(host):
  await host.serve(approval_agent('peer', []))
  events = await Chat(host.remote(streaming=True)).say('Go.')
  return sum(bool(e.long_running_tool_ids) for e in events) == 2


async def _nested_task_ends_the_delegation(host, **fields):
  worker = agent('worker', call('finish_task', result='42'), mode='task')
  turns = call('worker', request='Go.'), 'It is 42.'
  await host.serve(agent('peer', *turns, sub_agents=[worker]))
  boss = delegating_to(host.remote(mode='task', streaming=True, **fields))
  await Chat(boss).say('Go.')
  return any('result' in result for result in results_of(boss))


async def _step_comes_before_the_peer_goes_on(host, **options):
  steps = [agent('one', 'First.'), agent('two', 'Second.')]
  await host.serve(
      SequentialAgent(name='peer', sub_agents=steps), force_new_version=True
  )
  order = []

  async def note(ctx, response, event):
    order.extend(f'received {text}' for text in texts_of([event]))
    return event

  remote = host.remote(streaming=True, config=intercepting(note))
  async with Caller(remote).running(**options) as run:
    async for emitted in run:
      order.extend(f'emitted {text}' for text in texts_of([emitted]))
  return order.index('emitted First.') < order.index('received Second.')


async def _every_event_keeps_a_file(host):
  await host.serve(agent('peer', 'A cat.'), use_legacy=True)
  photo = types.Part.from_bytes(data=b'PHOTO!', mime_type='image/png')
  events = await Caller(host.remote(streaming=True)).say(photo)
  encoded = base64.b64encode(b'PHOTO!').decode()
  assert encoded in str(events[-1].custom_metadata)
  return all(encoded in str(e.custom_metadata) for e in events)


async def _error_does_not_name_the_agent(host):
  await host.serve(agent('peer', 'Hi.'))
  host.is_down = True
  (error,) = errors_of(await Caller(host.remote()).say())
  return not error.endswith("(remote agent 'peer')")


async def _abort_waits_for_the_peer(host):
  """The peer is let go after the abort, so only a run that waits hears more."""
  gate, abort, heard = Gate(), asyncio.Event(), []

  async def note(ctx, response, event):
    heard.extend(texts_of([event]))
    if heard != ['Half']:
      return event
    abort.set()
    gate.opened.set()
    return None  # An event would let the Runner itself notice the abort.

  updates = [chunk('Half'), gate, chunk(' more', append=True), _DONE]
  async with replying(True, updates, config=intercepting(note)) as remote:
    await Caller(remote).say(abort_signal=abort)
  return ' more' in heard


@pytest.mark.parametrize(
    'is_as_on_stock',
    [
        _step_comes_before_the_peer_goes_on,
        _error_does_not_name_the_agent,
        _pause_is_shown_twice,
        _nested_task_ends_the_delegation,
        _abort_waits_for_the_peer,
        _every_event_keeps_a_file,
    ],
)
async def test_switch_undoes_the_change(host, monkeypatch, is_as_on_stock):
  """The conversation goes as on stock only once Replies is off."""
  assert not await is_as_on_stock(host)

  turn_off(monkeypatch, 'Replies')

  assert await is_as_on_stock(host)


async def test_finish_on_answer_ends_a_delegation_with_a_nested_task(host):
  """The setting undoes that change while both switches stay on."""
  assert await _nested_task_ends_the_delegation(host, finish_on_answer=True)


async def test_streaming_mode_shows_a_step_at_once(host):
  """The step comes as a partial event, before the peer's next text."""
  assert await _step_comes_before_the_peer_goes_on(host, run_config=SSE)


async def test_open_stream_is_read_on_with_replies_off(monkeypatch):
  """What comes after the answer is heard, however long the peer takes."""
  # Without the wait of two seconds, an open stream is left at once.
  monkeypatch.setattr(_exchange, '_LINGER_SECONDS', 0)

  async def hears_late_text():
    gate = Gate()
    updates = [status('completed', 'Sunny.'), gate, chunk('Late.', last=True)]
    async with replying(True, updates) as remote:
      events = []
      async with Caller(remote).running() as run:
        async for emitted in run:
          events.append(emitted)
          if 'Sunny.' in texts_of(events):
            gate.opened.set()
    return 'Late.' in texts_of(events)

  assert not await hears_late_text()

  turn_off(monkeypatch, 'Replies')

  assert await hears_late_text()


async def _texts(remote, **options):
  return texts_of(await Caller(remote).say(**options))


async def _error_count(remote):
  return sum(bool(e.error_message) for e in await Caller(remote).say())


async def _tool_result(remote):
  turns = call('peer', request='Go.'), 'Over.'
  boss = scripted('boss', *turns, tools=[AgentTool(remote)])
  await Caller(boss).say()
  return results_of(boss)[0]


_CHUNKS = [chunk('It '), chunk('is.', append=True, last=True), _DONE]
_MALFORMED = data({'name': ['no', 'name']}, adk_type='function_call')
_REMARK = [chunk('Notes', last=True), status('completed', 'Bye.')]


@pytest.mark.parametrize(
    'updates, read, by_default, as_on_stock',
    [
        (_CHUNKS, _texts, ['It is.'], ['It ', 'is.']),
        (_REMARK, _texts, ['Bye.', 'Notes'], ['Notes', 'Bye.']),
        ([status('working', 'Sunny.'), _DONE], _texts, ['Sunny.'], []),
        (
            [chunk('Half', last=True), status('failed', 'Oops')],
            _texts,
            ['Oops'],
            ['Half', 'Oops'],
        ),
        ([status('rejected', 'No.')], _error_count, 1, 0),
        ([status('canceled')], _error_count, 1, 0),
        ([status('completed', '')], _error_count, 1, 0),
        ([chunk('Hi.', _MALFORMED, last=True), _DONE], _error_count, 1, 0),
        ([status('auth-required', 'A link')], _texts, ['A link'], []),
        (
            [chunk(data({'a': 'b'}), last=True), _DONE],
            _tool_result,
            {'a': 'b'},
            {'result': ''},
        ),
    ],
)
async def test_replies_off_reads_a_reply_as_stock_does(
    monkeypatch, updates, read, by_default, as_on_stock
):
  """The same agent reads the same reply differently once Replies is off."""
  async with replying(True, updates) as remote:
    assert await read(remote) == by_default

    turn_off(monkeypatch, 'Replies')

    assert await read(remote) == as_on_stock


@pytest.mark.parametrize('way_back', [None, 'edit_all', 'switch'])
@pytest.mark.parametrize(
    'update',
    [chunk('4111'), status('working', '4111')],
    ids=['chunk', 'progress'],
)
async def test_redaction_must_cover_chunks_and_progress(
    monkeypatch, update, way_back
):
  """An interceptor that skips partial events and thoughts lets them through."""

  async def redact(ctx, response, event):
    for part in event.content.parts if event.content else ():
      if way_back == 'edit_all' or not (event.partial or part.thought):
        part.text = '****'
    return event

  if way_back == 'switch':
    turn_off(monkeypatch, 'Replies')
  config = intercepting(redact)
  async with replying(True, [update, _DONE], config=config) as remote:
    caller = Caller(remote)
    await caller.say()

  stored = texts_of((await caller.session()).events)
  assert ('4111' in stored) == (way_back is None)


async def test_streaming_mode_shows_chunks_at_once():
  """The chunks come as partial events, before the whole answer."""
  async with replying(True, _CHUNKS) as remote:
    assert await _texts(remote, run_config=SSE) == ['It ', 'is.', 'It is.']


async def test_streamed_output_takes_both_switches_to_undo(monkeypatch):
  """A node outputs its streamed answer as long as either switch is on."""
  async with replying(True, [chunk('Sunny.', last=True), _DONE]) as remote:
    turn_off(monkeypatch, 'Replies')
    assert await node_output(remote) == 'Sunny.'

    turn_off(monkeypatch, 'History')
    assert await node_output(remote) is None


@pytest.mark.parametrize('way_back', [None, 'converter', 'switch'])
async def test_unary_task_stays_whole_for_an_interceptor(monkeypatch, way_back):
  """By default the interceptor gets the artifact and the status as updates."""
  updates = []

  async def watch(ctx, response, event):
    updates.append(response[1])
    return event

  config = A2aRemoteAgentConfig(
      request_interceptors=[RequestInterceptor(after_request=watch)]
  )
  if way_back == 'converter':
    config.a2a_task_converter = lambda *args: convert_a2a_task_to_event(*args)
  elif way_back:
    turn_off(monkeypatch, 'Replies')
  async with replying(False, _REMARK, config=config) as remote:
    await Caller(remote).say()

  is_whole = [update is None for update in updates]
  assert is_whole == ([True] if way_back else [False, False])


class _Count(BaseModel):
  rows: int


async def test_misfit_raises_with_replies_off(monkeypatch):
  """By default, a result that does not fit ends the delegation as an error."""
  finish = {'id': 'f', 'name': 'finish_task'}
  done = {'result': FINISH_TASK_SUCCESS_RESULT}
  called = data(finish | {'args': {'count': 3}}, adk_type='function_call')
  ended = data(finish | {'response': done}, adk_type='function_response')
  updates = [chunk(called, last=True), status('completed', ended)]
  fields = {'mode': 'task', 'output_schema': _Count}

  async with replying(True, updates, **fields) as remote:
    boss = delegating_to(remote)
    await Caller(boss).say()
  assert 'does not fit output_schema' in results_of(boss)[0]['error']

  turn_off(monkeypatch, 'Replies')

  async with replying(True, updates, **fields) as remote:
    with pytest.raises(ValidationError):
      await Caller(delegating_to(remote)).say()
