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

"""Tests for which function responses resume a RemoteA2aAgent's peer."""

import contextlib

from a2a.client import ClientFactory
from a2a.server.request_handlers import DefaultRequestHandler
from a2a.server.tasks import InMemoryTaskStore
from google.adk.a2a import _compat
from google.adk.a2a.converters.part_converter import convert_a2a_part_to_genai_part
from google.adk.agents import LoopAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.events.event import Event
import httpx
import pytest
from starlette.applications import Starlette
from starlette.responses import JSONResponse

from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import approval_agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import CARD_PATH
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import context_for
from tests.unittests.a2a.agent.peer_testing_utils import event
from tests.unittests.a2a.agent.peer_testing_utils import every_setup
from tests.unittests.a2a.agent.peer_testing_utils import Peer
from tests.unittests.a2a.agent.peer_testing_utils import plain_peer
from tests.unittests.a2a.agent.peer_testing_utils import reply
from tests.unittests.a2a.agent.peer_testing_utils import result
from tests.unittests.a2a.agent.peer_testing_utils import sent_for
from tests.unittests.a2a.agent.peer_testing_utils import write_state


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_SCOPED_HISTORY', '1')


async def test_answer_to_another_peer_does_not_carry_its_ids():
  """One peer's task and context never go to the next."""
  message = await sent_for([
      event('user', 'Go.'),
      reply(call('approve', 'o1'), author='other'),
      event('user', result('approve', 'o1', ok=True)),
  ])

  assert (message.task_id, message.context_id) == (None, None)
  assert message.data == []


@pytest.mark.parametrize('order', [1, -1])
async def test_resume_holds_only_the_peers_own_responses(order):
  """One message can answer the coordinator and the peer, in either order."""
  answers = [result('approve', 'p1', ok=True), result('local', 'c1', ok=True)]

  message = await sent_for([
      event('boss', call('local', 'c1')),
      reply(call('approve', 'p1')),
      event('user', *answers[::order]),
      event('boss', 'Thanks.'),
  ])

  assert [data['id'] for data in message.data] == ['p1']
  assert (message.task_id, message.texts) == ('task-of-peer', [])


async def test_credential_for_an_earlier_streamed_call_is_dropped():
  """Every answered call is consulted, not only the first one's event."""
  message = await sent_for([
      reply(call('adk_request_credential', 'p1')),
      reply(call('approve', 'p2')),
      event(
          'user', result('approve', 'p2'), result('login', 'p1', key='PRIVATE')
      ),
  ])

  assert [data['id'] for data in message.data] == ['p2']


async def test_delivered_answer_is_not_sent_again():
  """Once the peer has replied, its next run gets what is new."""
  message = await sent_for([
      reply(call('approve', 'p1')),
      event('user', result('approve', 'p1', ok=True)),
      reply('Approved.'),
      event('boss', 'Once more.'),
  ])

  assert message.data == []
  assert 'Once more.' in message.text


async def test_new_delegation_does_not_resume_a_failed_one():
  """An undelivered answer stays with the task that asked for it."""
  history = [
      reply(call('approve', 'p1'), isolation_scope='old'),
      event('user', result('approve', 'p1', ok=True), isolation_scope='old'),
      Event(author='peer', error_message='Failed', isolation_scope='old'),
      event('boss', call('peer', 'new', request='BETA')),
  ]

  message = await sent_for(
      history, mode='task', context={'isolation_scope': 'new'}
  )

  assert message.data == []
  assert 'BETA' in message.text


async def test_input_reaches_its_task_after_a_callback_writes_state():
  """The answer is text with the task id, also with a custom converter."""
  with plain_peer('input-required', 'completed') as peer:
    chat = Chat(
        peer.remote(
            before_agent_callback=write_state,
            a2a_part_converter=lambda part: convert_a2a_part_to_genai_part(
                part
            ),
        )
    )
    await chat.say('Go.')

    await chat.say(chat.answer_to(result='Paris'))

  resume = peer.messages[-1]
  assert (resume.texts, resume.data) == (['Paris'], [])
  assert resume.task_id == 'task-1'


async def test_second_delegation_is_not_resumed_with_the_firsts_result():
  """It is sent its own request."""
  finish = call('finish_task', result='ok')
  with adk_peer(agent('worker', finish, mode='task')) as peer:
    remotes = [peer.remote(name, mode='task') for name in ('first', 'second')]
    both = [call('first', request='ALPHA'), call('second', request='BETA')]
    chat = Chat(agent('boss', both, 'Done.', sub_agents=remotes))

    await chat.say('Go.')

  assert 'BETA' in peer.messages[1].text
  assert chat.errors == []


def _review_loop(remote):
  remote.continue_on_error = True
  critic = agent('critic', 'Again.')
  return LoopAgent(name='loop', sub_agents=[remote, critic], max_iterations=4)


@every_setup
async def test_resume_is_repeated_after_an_outage(setup):
  """The approved tool runs when the peer is back."""
  runs = []
  with adk_peer(approval_agent('peer', runs)) as peer:
    loop = _review_loop(setup.remote(peer))
    chat = setup.chat(loop, resumable=True)
    await chat.say('Go.')
    peer.is_down = True
    loop.sub_agents[1].before_agent_callback = lambda callback_context: setattr(
        peer, 'is_down', False
    )

    await chat.approve()

  assert runs == ['peer']
  assert len(chat.errors) == 1


async def test_answers_that_were_not_delivered_go_together():
  """An outage between two answers loses neither."""
  message = await sent_for([
      reply(call('approve', 'p1'), call('approve', 'p2')),
      event('user', result('approve', 'p1')),
      Event(author='peer', error_message='A2A request failed'),
      event('user', result('approve', 'p2')),
  ])

  assert [data['id'] for data in message.data] == ['p1', 'p2']


async def test_answer_given_twice_is_sent_once():
  """The later one counts."""
  message = await sent_for([
      reply(call('approve', 'p1')),
      event('user', result('approve', 'p1', ok=False)),
      Event(author='peer', error_message='A2A request failed'),
      event('user', result('approve', 'p1', ok=True)),
  ])

  assert [data['response'] for data in message.data] == [{'ok': True}]


@pytest.mark.parametrize(
    'fields, is_resume', [({}, False), ({'node_path': 'flow@1/other@1'}, True)]
)
async def test_only_the_users_own_turn_ends_a_resume(fields, is_resume):
  """ADK also files another node's input under the user's name."""
  message = await sent_for([
      reply(call('approve', 'p1'), context_id='ctx-1'),
      event('user', result('approve', 'p1')),
      event('user', 'Something else.', **fields),
  ])

  assert (message.texts == []) == is_resume


async def test_call_on_the_answers_branch_comes_before_a_nearer_one():
  """Another branch's use of the same id does not capture the answer."""
  message = await sent_for([
      reply(call('approve', 'call_0'), branch='desk.peer'),
      event('local', call('look_up', 'call_0'), branch='desk.local'),
      event('user', result('approve', 'call_0'), branch='desk.peer'),
  ])

  assert (message.task_id, message.texts) == ('task-of-peer', [])


async def test_call_that_the_application_tied_to_a_task_is_resumed():
  """The ids on a local call say where its response goes."""
  tied = event('app', call('pick', 'c1'), custom_metadata={'a2a:task_id': 't'})

  message = await sent_for([tied, event('user', result('pick', 'c1'))])

  assert (message.task_id, message.texts) == ('t', [])


async def test_answer_that_cannot_be_encoded_is_an_error_event():
  """The run does not raise, and the next one does not try again."""
  answer = event('user', result('approve', 'p1', value=object()))
  with plain_peer() as peer:
    remote = peer.remote()
    ctx = await context_for(remote, [])
    ctx.session.events += [reply(call('approve', 'p1')), answer]

    (error,) = [e async for e in remote.run_async(ctx)]
    ctx.session.events.append(error)

  assert 'Failed to encode the answer' in error.error_message
  assert remote._create_a2a_request_for_user_function_response(ctx) is None


async def test_response_without_an_id_belongs_to_the_call_of_its_name():
  """Neither a nearer nor an older call without an id captures it."""
  message = await sent_for([
      event('local', call('look_up')),
      reply(call('approve', 'p1'), call('pick')),
      event('boss', call('other')),
      event('user', result('approve', 'p1'), result('pick')),
  ])

  assert [data['name'] for data in message.data] == ['approve', 'pick']


async def test_another_peers_refusal_does_not_end_this_resume():
  """One message can answer two peers."""
  refusal = {'__adk_internal_a2a_refused': True}

  message = await sent_for([
      reply(call('approve', 'p1')),
      event('user', result('approve', 'p1')),
      Event(author='other', error_message='Refused', custom_metadata=refusal),
  ])

  assert (message.task_id, message.texts) == ('task-of-peer', [])


async def test_answer_outlives_this_sides_request_for_a_credential():
  """The agent can need a new credential before it can deliver the answer."""
  message = await sent_for([
      reply(call('adk_request_confirmation', 'p1')),
      event('user', result('adk_request_confirmation', 'p1', confirmed=True)),
      event('peer', call('adk_request_credential', 'a1')),
      event('user', result('adk_request_credential', 'a1', key='PRIVATE')),
  ])

  assert [data['id'] for data in message.data] == ['p1']
  assert (message.task_id, message.texts) == ('task-of-peer', [])


@pytest.mark.parametrize('run', ['1', '2'])
async def test_each_run_of_a_node_resumes_its_own_task(run):
  """One message can answer two runs of an agent that share a branch."""
  pauses = [
      reply(call('approve', n), node_path=f'flow@1/peer@{n}') for n in '12'
  ]
  for pause, task_id in zip(pauses, '12'):
    pause.custom_metadata['a2a:task_id'] = task_id
  answers = event('user', result('approve', '1'), result('approve', '2'))

  message = await sent_for(
      [*pauses, answers], context={'node_path': f'flow@1/peer@{run}'}
  )

  assert (message.task_id, [data['id'] for data in message.data]) == (
      run,
      [run],
  )


@pytest.mark.parametrize('name', [None, 'login'], ids=['own_name', 'renamed'])
async def test_answer_to_a_sign_in_is_one_fixed_line(name):
  """It goes to the paused task without the token, whatever it is named."""
  with plain_peer('auth-required', 'completed') as peer:
    chat = Chat(peer.remote())
    await chat.say('Go.')
    answer = chat.answer_to(token='PRIVATE')
    answer.function_response.name = name or answer.function_response.name

    await chat.say(answer)

  resume = peer.messages[-1]
  assert resume.texts == [
      'I have answered the request to sign in. Please continue.'
  ]
  assert (resume.task_id, chat.last_text) == ('task-1', 'Reply 2')
  assert 'PRIVATE' not in str(resume.wire)


def _card(url, binding):
  return _compat.build_agent_card(
      name='peer',
      description='Has lost its tasks.',
      version='1',
      url=url,
      protocol_binding=binding,
  )


def _handler_without_tasks(card):
  """Returns the SDK's request handler. No request gets as far as an executor."""
  options = {'agent_card': card} if _compat.IS_A2A_V1 else {}
  return DefaultRequestHandler(None, InMemoryTaskStore(), **options)


def _remote(card, binding, httpx_client=None, **config):
  is_v1 = _compat.IS_A2A_V1
  field = 'supported_protocol_bindings' if is_v1 else 'supported_transports'
  config = _compat.make_client_config(
      httpx_client=httpx_client, **config, **{field: [binding]}
  )
  return RemoteA2aAgent('peer', card, a2a_client_factory=ClientFactory(config))


class _RestPeer(Peer):
  """Serves the SDK's REST routes. It records nothing, as Peer reads JSON-RPC."""

  def __init__(self):
    super().__init__(self._make_app)

  def _make_app(self, port):
    self.url = f'http://127.0.0.1:{port}'
    card = _card(self.url, _compat.TP_HTTP_JSON)
    handler = _handler_without_tasks(card)
    if _compat.IS_A2A_V1:
      from a2a.server.routes import create_rest_routes

      return Starlette(routes=create_rest_routes(handler))
    from a2a.server.apps import A2ARESTFastAPIApplication

    return A2ARESTFastAPIApplication(card, handler).build()

  async def __call__(self, scope, receive, send):
    await self._app(scope, receive, send)


class _CannedPeer(Peer):
  """Gives one response to every request."""

  async def __call__(self, scope, receive, send):
    app = self._app if scope['type'] == 'http' else Starlette()
    await app(scope, receive, send)


@contextlib.asynccontextmanager
async def _over_rest(path=''):
  headers = _compat.a2a_version_headers()
  with _RestPeer().serving() as peer:
    async with httpx.AsyncClient(verify=False, headers=headers) as client:
      card = _card(peer.url + path, _compat.TP_HTTP_JSON)
      yield _remote(card, _compat.TP_HTTP_JSON, httpx_client=client)


@contextlib.asynccontextmanager
async def _over_grpc():
  grpc = pytest.importorskip('grpc')
  from a2a.server.request_handlers import GrpcHandler

  package = 'a2a.types' if _compat.IS_A2A_V1 else 'a2a.grpc'
  service = pytest.importorskip(f'{package}.a2a_pb2_grpc')
  server = grpc.aio.server()
  address = f'127.0.0.1:{server.add_insecure_port("127.0.0.1:0")}'
  card = _card(address, _compat.TP_GRPC)
  arguments = [] if _compat.IS_A2A_V1 else [card]
  handler = GrpcHandler(*arguments, _handler_without_tasks(card))
  service.add_A2AServiceServicer_to_server(handler, server)
  await server.start()
  try:
    async with grpc.aio.insecure_channel(address) as channel:
      yield _remote(
          card, _compat.TP_GRPC, grpc_channel_factory=lambda _: channel
      )
  finally:
    await server.stop(None)


async def _failed_approval(remote):
  """Returns the error of an approval, and what the next run would resume with."""
  history = [
      reply(call('approve', 'p1')),
      event('user', result('approve', 'p1')),
  ]
  ctx = await context_for(remote, history)
  (error,) = [e async for e in remote.run_async(ctx)]
  ctx.session.events.append(error)
  resume = remote._create_a2a_request_for_user_function_response(ctx)
  return error.error_message, resume


@pytest.mark.parametrize(
    'serve', [_over_rest, _over_grpc], ids=['rest', 'grpc']
)
async def test_approval_for_a_lost_task_is_given_up(serve):
  """Each transport reports a task that is not found in its own way."""
  async with serve() as remote:
    error, resume = await _failed_approval(remote)

  assert 'A2A request failed' in error
  assert resume is None


@pytest.mark.parametrize('streaming', [True, False], ids=['streamed', 'unary'])
@pytest.mark.parametrize(
    'body',
    [
        {'message': 'Task t was specified but does not exist'},
        {
            'error': {
                'code': 404,
                'status': 'NOT_FOUND',
                'message': 'Task t not found',
                'details': [{
                    '@type': 'type.googleapis.com/google.rpc.ErrorInfo',
                    'reason': 'TASK_NOT_FOUND',
                    'domain': 'a2a-protocol.org',
                }],
            }
        },
    ],
    ids=['a2a-sdk-0.3', 'a2a-sdk-1.x'],
)
async def test_lost_task_is_known_from_either_lines_rest_body(body, streaming):
  with _CannedPeer(lambda port: JSONResponse(body, 404)).serving() as peer:
    card = _card(peer.card_url.removesuffix(CARD_PATH), _compat.TP_HTTP_JSON)
    card.capabilities.streaming = streaming
    async with httpx.AsyncClient(verify=False) as client:
      remote = _remote(card, _compat.TP_HTTP_JSON, httpx_client=client)
      _, resume = await _failed_approval(remote)

  assert resume is None


async def test_approval_still_stands_after_a_bare_404():
  """It comes from a gateway without a route, and says nothing of the task."""
  async with _over_rest('/no/such/route') as remote:
    error, resume = await _failed_approval(remote)

  assert 'A2A request failed' in error
  assert resume.task_id == 'task-of-peer'


@pytest.mark.parametrize('code', [-32600, -32602, -32001, -32004, -32005])
async def test_resume_is_given_up_once_the_peer_refuses_it(code):
  """Later rounds of a loop send the history."""
  error = {'code': code, 'message': 'No.'}
  refusal = JSONResponse({'jsonrpc': '2.0', 'id': None, 'error': error})
  with plain_peer('input-required', 'completed') as peer:
    chat = Chat(_review_loop(peer.remote()), resumable=True)
    await chat.say('Go.')
    peer.refuses = lambda message: message.task_id and refusal

    await chat.say(chat.answer_to(result='Yes.'))

  assert [bool(m.task_id) for m in peer.messages[1:]] == [
      True,
      False,
      False,
      False,
  ]
  assert 'Again.' in peer.messages[2].text


@pytest.mark.parametrize('new_executor', [False, True], ids=['legacy', 'new'])
async def test_answer_to_a_sign_in_passes_a_relay(new_executor):
  """A relay reports the request to sign in as a request for input."""
  with plain_peer('auth-required', 'completed') as peer:
    with adk_peer(peer.remote(), new_executor=new_executor) as relay:
      chat = Chat(relay.remote())
      await chat.say('Go.')

      await chat.say(chat.answer_to(token='PRIVATE'))

  assert (peer.messages[-1].task_id, chat.last_text) == ('task-1', 'Reply 2')
  assert 'PRIVATE' not in str([m.wire for m in relay.messages])
