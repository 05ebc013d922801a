"""Builds a scenario's agents, with the twin at home or behind the server."""

from typing import Any

from google.adk.agents import BaseAgent
from google.adk.agents import LlmAgent
from google.adk.agents import LoopAgent
from google.adk.agents import ParallelAgent
from google.adk.agents import SequentialAgent
from google.adk.events.event import Event
from google.adk.events.request_input import RequestInput
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.tools import request_input
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.function_tool import FunctionTool
from google.adk.workflow import FunctionNode
from google.adk.workflow import JoinNode
from google.adk.workflow import RetryConfig
from google.adk.workflow import Workflow
from google.genai import types
from pydantic import BaseModel
from twin_scenarios import LOOP_ROUNDS
from twin_scenarios import TWIN
from twin_stage import markers_in
from twin_stage import Outage

from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import content
from tests.unittests.a2a.agent.peer_testing_utils import transfer

_FAILURE = {'error_code': 'UNAVAILABLE', 'error_message': 'An outage.'}
_RETRY = RetryConfig(max_attempts=2, initial_delay=0)


class _Request(BaseModel):
  request: str


class _Model(BaseLlm):
  """Follows its node's script, whatever it reads."""

  model: str = 'scripted'
  node: Any
  stage: Any
  server: Any

  async def generate_content_async(self, llm_request, stream=False):
    name = self.node.name
    self.stage.record_request(name, llm_request.contents)
    step, _, target = self.stage.next_step(self.node).partition(' ')
    parts = self._parts(step, target)
    if self.server:
      await self.server.model_writes()
      if step == 'raises':
        raise Outage()
    elif self.node in self.stage.scenario.twin.children:
      pass
    elif name != TWIN:
      await self.stage.replies(name)
    # A peer's whole run is one exchange, so the twin waits only at its end.
    elif step not in ('tool', 'narrated', 'delegate'):
      if outage := await self.stage.twin_replies():
        if outage != 'stop':
          raise Outage()
        return
    yield LlmResponse(content=content('model', *parts))

  def _parts(self, step, target):
    def mark(kind):
      return self.stage.mark(self.node.name, kind)

    match step:
      case 'answer' | 'lost' | 'late':
        return [mark(step)]
      case 'raises':
        return []
      case 'thought':
        return [types.Part(text=mark('thought'), thought=True), mark('answer')]
      case 'tool':
        return [call('look_up', key=mark('argument'))]
      case 'narrated':
        return [mark('narration'), call('look_up', key=mark('argument'))]
      case 'approval':
        return [call('pay', key=mark('payment'))]
      case 'question':
        return [call(request_input.name, message=mark('question'))]
      case 'transfer':
        return [transfer(target)]
      case 'delegate' | 'use':
        return [call(target, request=mark('request'))]
      case 'finish':
        return [call('finish_task', result=mark('outcome'))]
    raise ValueError(f'Unknown step: {step}')


class _LocalTwin(LlmAgent):
  """An LlmAgent that suffers the outages of a peer.

  At a 503 it does not get to run. A failure is an error event, closes its
  delegation, and is raised only where a step could follow. When it is stopped
  it ends with an empty event, since the runner of a shell agent notices the
  stop only at the next event.
  """

  async def _run_impl(self, *, ctx, node_input):
    async for event in super()._run_impl(ctx=ctx, node_input=node_input):
      if self.mode == 'task' and event.error_code:
        visit = self.model.stage.transcript.visits[-1]
        # An answer that has had no reply can be given again.
        if visit.pause != 'answered' or visit.outage == 'raises':
          ctx.output = {'error': event.error_message}
      yield event

  async def _run_async_impl(self, ctx):
    stage = self.model.stage
    try:
      if stage.outage == '503':
        await stage.twin_replies()
        raise Outage()
      async for event in super()._run_async_impl(ctx):
        yield event
    except Outage:
      yield self._event(ctx, **_FAILURE)
      if stage.failure_raises:
        raise
      if stage.scenario.continue_on_error and ctx.is_resumable:
        ctx.set_agent_state(self.name, end_of_agent=True)
        yield self._create_agent_state_event(ctx)
    if ctx.is_aborted and stage.scenario.root.is_shell:
      yield self._event(ctx)

  def _event(self, ctx, **fields):
    return Event(
        author=self.name,
        invocation_id=ctx.invocation_id,
        branch=ctx.branch,
        **fields,
    )


class _ChatNode(BaseAgent):
  """A chat agent as a workflow node, with its answer as the output.

  A Workflow takes a bare chat agent only after START, and gets no output of it.
  """

  agent: Any
  rerun_on_resume: bool = True

  async def _run_async_impl(self, ctx):
    async for event in self.agent.run_async(ctx):
      yield event

  async def _run_impl(self, *, ctx, node_input):
    if self.name == TWIN:
      self.agent.model.stage.node_input = node_input
    async for event in super()._run_impl(ctx=ctx, node_input=node_input):
      parts = event.content.parts if event.content else []
      if parts and all(part.text for part in parts):
        event.output = parts[-1].text
        event.node_info.message_as_output = True
      yield event


async def _repeat(ctx, node_input: Any = None):
  is_done = int(ctx.run_id) >= LOOP_ROUNDS
  return Event(output=node_input, route='done' if is_done else 'again')


async def _leave(node_input: Any = None):
  return node_input


def _decide(node_input: Any = None):
  return {'verdict': str(node_input).replace('.answer.', '.verdict.')}


def _deciding(agent):
  return Workflow(name='deciding', edges=[('START', agent, _decide)])


class Builder:
  """With a server, the twin is hosted there and a RemoteA2aAgent stands in."""

  def __init__(self, stage, server=None):
    self._stage = stage
    self._server = server
    if server:
      twin = stage.scenario.twin
      agent = self._llm_agent(twin, is_served=True)
      server.host(_deciding(agent) if twin.decides else agent, stage)

  def build(self, node):
    if node.name == TWIN and self._server:
      return self._server.remote(
          TWIN,
          streamed=self._stage.scenario.streamed,
          cancel_on_abort=self._stage.scenario.cancel_on_abort,
          continue_on_error=self._stage.scenario.continue_on_error,
          mode='task' if node.kind == 'task' else None,
          **self._settings(node),
      )
    if node.decides:
      return _deciding(self._llm_agent(node))
    if node.script:
      return self._llm_agent(node)
    if node.kind in ('workflow', 'cycle'):
      return self._workflow(node)
    if node.kind in ('function', 'ask'):
      return self._function(node)
    fields = {
        'name': node.name,
        'sub_agents': [self.build(child) for child in node.children],
    }
    if node.kind != 'parallel':
      fields['before_agent_callback'] = self._note_shell
    if node.kind == 'loop':
      return LoopAgent(max_iterations=LOOP_ROUNDS, **fields)
    shells = {'sequence': SequentialAgent, 'parallel': ParallelAgent}
    return shells[node.kind](**fields)

  def _note_shell(self, callback_context):
    stage = self._stage
    stage.last_turn_of_shell[callback_context.agent_name] = stage.turn

  def _settings(self, node):
    async def wait_to_start(callback_context):
      await self._stage.starts(node.name, callback_context)

    settings = {'before_agent_callback': wait_to_start}
    if node.siblings:
      settings['include_sibling_final_responses'] = node.siblings
    # As a node, a peer has to ask for the conversation that a chat agent gets.
    is_chat_node = node.name == TWIN and self._is_node(node)
    if node.contents == 'none' or (node.contents and is_chat_node):
      settings['include_contents'] = node.contents
    if node.retries:
      settings['retry_config'] = _RETRY
    if node.output_key:
      settings['output_key'] = node.output_key
    return settings

  def _is_node(self, node):
    holders = self._stage.scenario.holders_of(node.name)
    return holders[-1].kind in ('workflow', 'cycle', 'fan')

  def _llm_agent(self, node, is_served=False):
    async def look_up(key: str):
      self._stage.record(f'look_up of {node.name}', [key])
      return {'found': self._stage.mark(node.name, 'result')}

    async def pay(key: str):
      self._stage.record(f'pay of {node.name}', [key])
      self._stage.transcript.payments.append(key)
      return {'paid': self._stage.mark(node.name, 'receipt')}

    tool_of_step = {
        'tool': look_up,
        'approval': FunctionTool(pay, require_confirmation=True),
        'question': request_input,
    }
    words = ' '.join(node.script).split()
    tools = [tool for step, tool in tool_of_step.items() if step in words]
    sub_agents = []
    for child in node.children:
      if child.kind == 'tool':
        tools.append(AgentTool(self.build(child)))
      elif child.kind in ('workflow', 'cycle'):
        tools.append(self._workflow(child, input_schema=_Request))
      elif is_served:
        sub_agents.append(self._llm_agent(child, is_served))
      else:
        sub_agents.append(self.build(child))
    is_local_twin = node.name == TWIN and not is_served
    server = self._server if is_served else None
    return (_LocalTwin if is_local_twin else LlmAgent)(
        name=node.name,
        model=_Model(node=node, stage=self._stage, server=server),
        mode='task' if node.kind == 'task' else None,
        tools=tools,
        sub_agents=sub_agents,
        # As after a peer's answer, the next turn starts at the root.
        disallow_transfer_to_parent=True,
        disallow_transfer_to_peers=True,
        **({} if is_served else self._settings(node)),
    )

  def _function(self, node):
    async def run(node_input: Any = None):
      await self._stage.starts(node.name)
      self._stage.record(node.name, markers_in(node_input))
      if node.kind == 'ask':
        return RequestInput(message=self._stage.mark(node.name, 'question'))
      return self._stage.mark(node.name, 'output')

    return FunctionNode(func=run, name=node.name)

  def _workflow(self, node, **fields):
    chain = ['START']
    for step in node.children:
      if step.kind == 'fan':
        chain.append(tuple(map(self._workflow_node, step.children)))
        chain.append(JoinNode(name=step.name))
      else:
        chain.append(self._workflow_node(step))
    edges = [tuple(chain)]
    if node.kind == 'cycle':
      edges.append((chain[-1], _repeat, {'again': chain[1], 'done': _leave}))
    return Workflow(name=node.name, description='A.', edges=edges, **fields)

  def _workflow_node(self, node):
    built = self.build(node)
    if node.kind == 'chat' and isinstance(built, LlmAgent):
      return _ChatNode(
          name=node.name, agent=built, retry_config=built.retry_config
      )
    return built
