"""The applications that call a peer: their topologies, hooks and settings."""

import asyncio

from build_models import local_agent
from google.adk.a2a import _compat
from google.adk.a2a.agent import A2aRemoteAgentConfig
from google.adk.a2a.agent import RequestInterceptor
from google.adk.a2a.converters.to_adk_event import convert_a2a_task_to_event
from google.adk.agents import LoopAgent
from google.adk.agents import ParallelAgent
from google.adk.agents import SequentialAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.auth.auth_credential import AuthCredential
from google.adk.events.request_input import RequestInput
from google.adk.tools.agent_tool import AgentTool
from google.adk.workflow import JoinNode
from google.adk.workflow import Workflow
from google.genai import types

from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import transfer

# Each topology takes `remote(name, **fields)`, and returns the root agent.


async def look_up():
  return {'trip': 'Kyoto'}


def _clerk():
  return local_agent('clerk', call('look_up'), 'Kyoto.', tools=[look_up])


def _sequence(*agents):
  return SequentialAgent(name='steps', sub_agents=list(agents))


def _parallel(*agents, name='desk'):
  return ParallelAgent(name=name, sub_agents=list(agents))


def _flow(*edges):
  return Workflow(name='flow', edges=list(edges))


def _boss(*replies, **fields):
  return local_agent('boss', *replies, **fields)


async def prepare():
  await asyncio.get_running_loop().gate('prepare')
  return {'city': 'Paris'}


async def collect(node_input):
  await asyncio.get_running_loop().gate('collect')
  return {'collected': node_input}


async def ask():
  yield RequestInput(message='Which city?')


async def sign():
  return AuthCredential(auth_type='apiKey', api_key='a key')


async def count():
  return 1


def _loop(remote):
  agents = [remote('peer'), local_agent('critic', 'Again.')]
  return LoopAgent(name='rounds', sub_agents=agents, max_iterations=2)


def _task(remote):
  peer = remote('peer', mode='task')
  return _boss(call('peer', request='Look.'), 'Over.', sub_agents=[peer])


def _two_tasks(remote):
  names = ('peer', 'other')
  return _boss(
      [call(name, request=f'For {name}.') for name in names],
      'Over.',
      sub_agents=[remote(name, mode='task') for name in names],
  )


def _transfer_after_a_task(remote):
  finish = call('finish_task', result='東京: $200')
  trades = local_agent('trades', finish, mode='task')
  return _boss(
      call('trades', request='Count.'),
      transfer('peer'),
      sub_agents=[trades, remote('peer')],
  )


def _fan_in(remote):
  peers = remote('peer'), remote('other')
  return _flow(('START', peers, JoinNode(name='join'), collect))


def _node_that_transfers(remote):
  return _flow(
      ('START', _boss(transfer('peer'), sub_agents=[remote('peer')]), collect)
  )


TOPOLOGIES = {
    'root': lambda remote: remote('peer'),
    'sequence': lambda remote: _sequence(
        _clerk(), remote('peer'), local_agent('next', 'Noted.')
    ),
    'two_peers': lambda remote: _sequence(remote('peer'), remote('other')),
    'parallel': lambda remote: _parallel(_clerk(), remote('peer')),
    'parallel_peers': lambda remote: _parallel(remote('peer'), remote('other')),
    'after_parallel': lambda remote: _sequence(
        _parallel(_clerk(), remote('other')), remote('peer')
    ),
    'later_stage': lambda remote: _sequence(
        _parallel(_clerk(), remote('other')),
        _parallel(remote('peer'), name='later'),
    ),
    'loop': _loop,
    'transfer': lambda remote: _boss(
        transfer('peer'), sub_agents=[remote('peer')]
    ),
    'transfer_after_a_task': _transfer_after_a_task,
    'task': _task,
    'tasks': _two_tasks,
    'tool': lambda remote: _boss(
        call('peer', request='Look.'),
        'Over.',
        tools=[AgentTool(remote('peer'))],
    ),
    'node': lambda remote: _flow(('START', prepare, remote('peer'), collect)),
    'two_nodes': lambda remote: _flow(
        ('START', remote('peer'), remote('other'))
    ),
    'node_after_a_question': lambda remote: _flow(
        ('START', ask, remote('peer'))
    ),
    'node_that_transfers': _node_that_transfers,
    'fan_in': _fan_in,
}
"""The topologies that seeded programs draw from."""

PARALLEL = (
    'parallel',
    'parallel_peers',
    'after_parallel',
    'later_stage',
    'fan_in',
)
"""The topologies in which other agents run while a peer replies."""

_EVERY_TOPOLOGY = {
    **TOPOLOGIES,
    'before_an_agent': lambda remote: _sequence(
        remote('peer'), local_agent('next', 'Noted.')
    ),
    'node_given_a_credential': lambda remote: _flow(
        ('START', sign, remote('peer'))
    ),
    'node_given_one_after_true': lambda remote: _flow(
        ('START', local_agent('judge', 'true'), count, remote('peer'))
    ),
}


class _BuilderOverride(RemoteA2aAgent):

  def _construct_message_parts_from_session(self, ctx):
    parts, context_id = super()._construct_message_parts_from_session(ctx)
    return parts and [*parts, _compat.make_text_part('Be brief.')], context_id


def _marked(part):
  return {**(_compat.part_metadata(part) or {}), 'resumes': True}


class _ResumeOverride(RemoteA2aAgent):

  def _create_a2a_request_for_user_function_response(self, ctx):
    request = super()._create_a2a_request_for_user_function_response(ctx)
    if request:
      _compat.set_part_metadata(request.parts[0], _marked(request.parts[0]))
    return request


class _NeverResumes(RemoteA2aAgent):

  def _create_a2a_request_for_user_function_response(self, ctx):
    return None


class _HandlerOverride(RemoteA2aAgent):

  async def _handle_a2a_response(self, a2a_response, ctx):
    event = await super()._handle_a2a_response(a2a_response, ctx)
    if event:
      event.custom_metadata = {**(event.custom_metadata or {}), 'seen': True}
    return event


async def _sign_request(ctx, request, parameters):
  parameters.request_metadata = {'tenant': 'acme'}
  return request, parameters


async def _shout(ctx, response, event):
  for part in event.content.parts if event.content else ():
    part.text = part.text and part.text.upper()
  return event


async def _drop_thoughts(ctx, response, event):
  parts = event.content.parts if event.content else ()
  return None if parts and all(part.thought for part in parts) else event


def _completes(response):
  is_update = isinstance(response, tuple) and hasattr(response[1], 'status')
  return is_update and response[1].status.state == _compat.TS_COMPLETED


async def _redact_at_the_end(ctx, response, event):
  if _completes(response) and not event.content:
    event.content = types.ModelContent('It is ****.')
  return event


async def _log_chunks(ctx, response, event):
  if isinstance(response, tuple) and hasattr(response[1], 'artifact'):
    texts = [part.text for part in event.content.parts]
    event.actions.state_delta['log'] = ctx.session.state.get('log', []) + texts
  return event


def _write_state(callback_context):
  callback_context.state['visits'] = callback_context.state.get('visits', 0) + 1


def _last_words(ctx, agent_name, convert):
  return [convert(types.Part(text=f'{agent_name}, go on.'))], None


def _configured(**settings):
  return lambda: {'config': A2aRemoteAgentConfig(**settings)}


def _intercepted(**hooks):
  return _configured(request_interceptors=[RequestInterceptor(**hooks)])


HOOKS = {
    'overrides_builder': lambda: {'kind': _BuilderOverride},
    'overrides_resume': lambda: {'kind': _ResumeOverride},
    'never_resumes': lambda: {'kind': _NeverResumes},
    'overrides_handler': lambda: {'kind': _HandlerOverride},
    'signs_requests': _intercepted(before_request=_sign_request),
    'shouts': _intercepted(after_request=_shout),
    'drops_thoughts': _intercepted(after_request=_drop_thoughts),
    'writes_state': lambda: {'before_agent_callback': _write_state},
    'builds_context': lambda: {'context_builder': _last_words},
    'full_history': lambda: {'full_history_when_stateless': True},
    'forwards_session_id': _configured(forward_session_id_as_context_id=True),
    'converts_tasks': _configured(
        a2a_task_converter=lambda *args: convert_a2a_task_to_event(*args)
    ),
}
"""The customisations that seeded programs draw from."""

_EVERY_HOOK = {
    **HOOKS,
    None: dict,
    'redacts_at_the_end': _intercepted(after_request=_redact_at_the_end),
    'logs_chunks': _intercepted(after_request=_log_chunks),
    'asks_for_new_executor': lambda: {'use_legacy': False},
}

FIELDS = {
    'current_turn': {'include_contents': 'none'},
    'siblings': {'include_sibling_final_responses': True},
    'any_branch': {'include_sibling_final_responses': 'any_branch'},
}
_EVERY_FIELD = {
    **FIELDS,
    None: {},
    'finish_on_answer': {'finish_on_answer': True},
}


def application(program, network, **overrides):
  """Returns the root agent of a program, whose peers are on `network`."""

  def remote(name, **fields):
    fields |= _EVERY_HOOK[program.hook]() | _EVERY_FIELD[program.field]
    kind = fields.pop('kind', RemoteA2aAgent)
    factory = network.client_factory(streamed=program.streamed)
    url = network.card_url(name)
    return kind(name, url, a2a_client_factory=factory, **fields | overrides)

  return _EVERY_TOPOLOGY[program.topology](remote)
