"""The peers of a program as ASGI apps: ADK agents, and scripted servers."""

import copy
import json

from build_models import served_agent
from build_replies import ANSWER
from build_replies import REPLIES
from build_replies import RPC_ERROR
from google.adk.a2a.converters.request_converter import convert_a2a_request_to_agent_run_request
from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
from google.adk.a2a.executor.config import A2aAgentExecutorConfig
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import BaseAgent
from google.adk.agents import SequentialAgent
from google.adk.agents.run_config import StreamingMode
from google.adk.events.event import Event
from google.adk.events.event_actions import EventActions
from google.adk.tools.function_tool import FunctionTool
from google.adk.tools.long_running_tool import LongRunningFunctionTool
from google.adk.workflow import node
from google.adk.workflow import Workflow
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.responses import Response
from starlette.routing import Route

from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import CARD_PATH
from tests.unittests.a2a.agent.reply_testing_utils import SNAPSHOT
from tests.unittests.a2a.agent.reply_testing_utils import status


async def forecast():
  return {'sky': 'clear', 'city': '東京'}


async def book():
  return {'status': 'pending'}


class _Silent(BaseAgent):
  """Acts without a word."""

  actions: dict

  async def _run_async_impl(self, ctx):
    yield Event(
        author=self.name,
        invocation_id=ctx.invocation_id,
        actions=EventActions(**self.actions),
    )


def _with_tool(name, tool, reply=ANSWER, **fields):
  first = ['Let me look.', call(tool.name)]
  return served_agent(name, first, reply, tools=[tool], **fields)


def _steps(name):
  steps = [served_agent('first', 'Step one.'), served_agent('last', ANSWER)]
  return SequentialAgent(name=name, sub_agents=steps)


def _nesting(name):
  inner = served_agent('inner', call('finish_task', result='1'), mode='task')
  replies = call('inner', request='Count.'), _FINISH
  return served_agent(name, *replies, mode='task', sub_agents=[inner])


def _task_with_a_named_run(name):
  task = served_agent('inner', _FINISH, mode='task')

  @node(rerun_on_resume=True)
  async def plan(ctx, node_input):
    return await ctx.run_node(
        task, node_input, run_id='paris', use_sub_branch=True
    )

  return Workflow(name=name, edges=[('START', plan)])


_FINISH = call('finish_task', result=ANSWER)
_GUARDED = FunctionTool(forecast, require_confirmation=True)

ADK_AGENTS = {
    'answers': lambda name: served_agent(name, ANSWER),
    'uses_a_tool': lambda name: _with_tool(name, FunctionTool(forecast)),
    'needs_approval': lambda name: _with_tool(name, _GUARDED),
    'takes_steps': _steps,
    'raises': lambda name: served_agent(name, ValueError('No model.'), ANSWER),
}
ADK_TASK_AGENTS = {
    'finishes': lambda name: served_agent(name, _FINISH, mode='task'),
    'asks_first': lambda name: served_agent(
        name, 'Which city?', _FINISH, mode='task'
    ),
    'finishes_once_approved': lambda name: _with_tool(
        name, _GUARDED, _FINISH, mode='task'
    ),
    'delegates': _nesting,
}
_EVERY_ADK_AGENT = {
    **ADK_AGENTS,
    **ADK_TASK_AGENTS,
    'runs_long': lambda name: _with_tool(name, LongRunningFunctionTool(book)),
    'sets_state': lambda name: _Silent(
        name=name, actions={'state_delta': {'seen': True}}
    ),
    'escalates': lambda name: _Silent(name=name, actions={'escalate': True}),
    'names_its_run': _task_with_a_named_run,
}


def _asking_for_tokens(request, part_converter):
  run = convert_a2a_request_to_agent_run_request(request, part_converter)
  run.run_config.streaming_mode = StreamingMode.SSE
  return run


def adk_app(name, port, peer, relayed):
  """Serves an `Adk` peer. The agent 'relays' is what `relayed()` returns."""
  options = {'request_converter': _asking_for_tokens}
  config = A2aAgentExecutorConfig(**options if peer.streams_tokens else {})
  is_relay = peer.agent == 'relays'
  return to_a2a(
      relayed() if is_relay else _EVERY_ADK_AGENT[peer.agent](name),
      host='127.0.0.1',
      port=port,
      rpc_path=name,
      agent_executor_factory=lambda runner: A2aAgentExecutor(
          runner=runner, config=config, force_new_version=peer.new_executor
      ),
  )


_TERMINAL_STATES = ('completed', 'failed', 'rejected', 'canceled')


class _ScriptedPeer:
  """Speaks A2A 0.3 over JSON-RPC, and gives the named replies in turn."""

  def __init__(self, name, replies):
    self._name, self._replies = name, replies
    self._count, self._tasks = 0, {}

  async def card(self, request):
    return JSONResponse({
        'name': self._name,
        'description': 'Follows a script.',
        'version': '1',
        'url': f'{request.base_url}{self._name}/',
        'protocolVersion': '0.3.0',
        'capabilities': {'streaming': True},
        'skills': [],
        'defaultInputModes': ['text'],
        'defaultOutputModes': ['text'],
    })

  async def send(self, request):
    rpc = await request.json()
    if rpc['method'] == 'tasks/cancel':
      task = self._tasks[rpc['params']['id']]
      _apply(status('canceled'), task)
      return JSONResponse({'jsonrpc': '2.0', 'id': rpc['id'], 'result': task})
    results = self._results(rpc['params']['message'])
    bodies = [
        {'jsonrpc': '2.0', 'id': rpc['id']}
        | (result if 'error' in result else {'result': result})
        for result in results
    ]
    if rpc['method'] == 'message/stream':
      events = ''.join(f'data: {json.dumps(body)}\n\n' for body in bodies)
      return Response(events, media_type='text/event-stream')
    if 'id' in results[0]:
      bodies[0]['result'] = self._tasks[results[0]['id']]
    return JSONResponse(bodies[0])

  def _results(self, received):
    """Returns what a stream holds: the task as it was, then its updates."""
    task = self._tasks.get(received.get('taskId'))
    if task and task['status']['state'] in _TERMINAL_STATES:
      return [{'error': {'code': -32602, 'message': 'The task has ended.'}}]
    updates = REPLIES[self._replies[self._count % len(self._replies)]]
    self._count += 1
    if updates[0] is RPC_ERROR or updates[0]['kind'] == 'message':
      return updates
    task = self._task_for(received)
    results = [copy.deepcopy(task)]
    _apply(status('working'), task)
    task['history'].append(received)
    ids = {'taskId': task['id'], 'contextId': task['contextId']}
    for update in updates:
      if update is SNAPSHOT:
        results.append(copy.deepcopy(task))
      elif update is RPC_ERROR:
        results.append(update)
      else:
        _apply(update, task)
        results.append(update | ids)
    return results

  def _task_for(self, received):
    number = f'{self._name}-{self._count}'
    new = {
        'kind': 'task',
        'id': received.get('taskId') or f'task-{number}',
        'contextId': received.get('contextId') or f'context-{number}',
        'status': {'state': 'submitted'},
        'history': [],
        'artifacts': [],
    }
    return self._tasks.setdefault(new['id'], new)


def _apply(update, task):
  if update['kind'] == 'status-update':
    if 'message' in task['status']:
      task['history'].append(task['status']['message'])
    task['status'] = update['status']
    return
  artifacts = {a['artifactId']: a for a in task['artifacts']}
  new = update['artifact']
  old = artifacts[new['artifactId']]['parts'] if update['append'] else []
  artifacts[new['artifactId']] = new | {'parts': old + new['parts']}
  task['artifacts'] = list(artifacts.values())


def scripted_app(name, replies):
  peer = _ScriptedPeer(name, replies)
  return Starlette(
      routes=[
          Route(f'/{name}{CARD_PATH}', peer.card),
          Route(f'/{name}/', peer.send, methods=['POST']),
      ]
  )
