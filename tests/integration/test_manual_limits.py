"""The rare limits hold, and their remedies work.

The troubleshooting tests cover the peer that has no news and the text in
a paused delegation. The upgrading tests cover the closing message and the open
stream.
"""

import asyncio

from google.adk.a2a import _compat
from google.adk.a2a.agent import A2aRemoteAgentConfig
from google.adk.a2a.agent import RequestInterceptor
from google.adk.agents import SequentialAgent
from google.adk.agents.remote_a2a_agent import A2AClientError
from google.adk.auth.auth_credential import AuthCredential
from google.adk.tools.agent_tool import AgentTool
from google.adk.workflow import Workflow
from manual import host  # noqa: F401
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import approval_agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import event
from tests.unittests.a2a.agent.peer_testing_utils import plain_peer
from tests.unittests.a2a.agent.peer_testing_utils import read_by
from tests.unittests.a2a.agent.peer_testing_utils import sent_for
from tests.unittests.a2a.agent.reply_testing_utils import answer_to
from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import pauses_of
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import status


@pytest.mark.parametrize('joins', [False, True])
async def test_first_part_is_the_oldest_turn_unless_joined(joins):
  async def join(ctx, message, parameters):
    text = ' '.join(map(_compat.part_text, message.parts))
    del message.parts[:]
    message.parts.append(_compat.make_text_part(text))
    return message, parameters

  interceptors = [RequestInterceptor(before_request=join)] if joins else []
  config = A2aRemoteAgentConfig(request_interceptors=interceptors)
  history = [event('user', 'Old.'), event('user', 'New.')]

  message = await sent_for(history, config=config)

  assert message.texts[0] == ('Old. New.' if joins else 'Old.')


async def test_node_whose_input_holds_a_credential_fails(host):
  def sign():
    key = AuthCredential(auth_type='apiKey', api_key='KEY')
    return {'order': 'ORDER', 'key': key}

  await host.serve(agent('peer', 'Noted.'))
  flow = Workflow(name='flow', edges=[('START', sign, host.remote())])

  with pytest.raises(A2AClientError, match='is not sent its input'):
    await Chat(flow).say('Go.')

  assert host.messages == []


async def test_context_builder_is_not_filtered():
  def everything(ctx, name, convert):
    return [convert(e.content.parts[0]) for e in ctx.session.events], None

  history = [event('task', 'PRIVATE', isolation_scope='c0')]

  message = await sent_for(history, context_builder=everything)

  assert message.texts == ['PRIVATE']


async def test_relay_passes_a_quote_on_as_the_users_words(host):
  with plain_peer() as last:
    await host.serve(last.remote('last'))
    steps = [agent('local', 'SAID'), host.remote()]
    await Chat(SequentialAgent(name='s', sub_agents=steps)).say('Go.')

  assert 'SAID' in last.messages[0].user_texts[-1]


async def test_rewind_leaves_the_old_context_on_the_server(host):
  await host.serve(served := agent('peer', 'Noted.'))
  chat = Chat(host.remote())
  await chat.rewind_before(await chat.say('MISTAKE'))
  await chat.say('Again.')
  assert 'MISTAKE' not in read_by(served)

  def in_old_context(ctx, name, convert):
    part = ctx.user_content.parts[0]
    return [convert(part)], host.messages[0].context_id

  await Chat(host.remote(context_builder=in_old_context)).say('And?')

  assert 'MISTAKE' in read_by(served)


async def _saved(remote):
  caller = Caller(remote)
  for pause in pauses_of(await caller.say()):
    await caller.say(answer_to(pause, result='Yes.'))
  return (await caller.session()).state['said']


async def test_json_schema_only_requires_json(host):
  await host.serve(agent('peer', '{"other": 1}'))
  schema = {'type': 'object', 'required': ['amount']}

  saved = await _saved(host.remote(output_key='said', output_schema=schema))

  assert saved == {'other': 1}


async def test_text_beside_a_call_is_not_saved(host):
  def look_up():
    return {}

  turns = ['Looking. ', call('look_up')], 'Found.'
  await host.serve(agent('peer', *turns, tools=[look_up]))

  assert await _saved(host.remote(output_key='said')) == 'Found.'


async def test_agent_tool_cannot_pause(host):
  await host.serve(approval_agent('peer', []))
  turns = call('peer', request='Go.'), 'Over.'
  boss = agent('boss', *turns, tools=[AgentTool(host.remote())])

  events = await Chat(boss).say('Go.')

  assert pauses_of(events) == [] and 'cannot resume' in read_by(boss)


@both_transports
async def test_text_after_a_pause_replaces_an_earlier_artifact(streaming):
  first = [chunk('Report.', last=True), status('input-required', 'Good?')]
  second = [status('completed', 'Bye.')]

  async with replying(streaming, first, second, output_key='said') as remote:
    assert await _saved(remote) == 'Bye.'


async def test_stop_waits_for_a_unary_peer_under_a_sequence(host):
  stop, loop = asyncio.Event(), asyncio.get_running_loop()
  await host.serve(agent('peer', 'LATE'))
  host.on_message = lambda: loop.call_soon_threadsafe(stop.set)
  steps = SequentialAgent(name='s', sub_agents=[host.remote(streaming=False)])
  caller = Caller(steps)

  await caller.say(abort_signal=stop)

  assert 'LATE' in str([e.content for e in (await caller.session()).events])
