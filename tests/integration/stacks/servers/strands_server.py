"""A Strands agent behind its `A2AServer`."""

import json
import uuid

from stack_serving import ask_model
from stack_serving import PORT
from stack_serving import serve
from stack_serving import VARIANT
from strands import Agent
from strands import tool
from strands import ToolContext
from strands.models import Model
from strands.multiagent.a2a import A2AServer


def _block(deltas, **start):
  yield {'contentBlockStart': {'start': start}}
  for delta in deltas:
    yield {'contentBlockDelta': {'delta': delta}}
  yield {'contentBlockStop': {}}


class ScriptedModel(Model):

  def get_config(self):
    return {}

  def update_config(self, **config):
    raise NotImplementedError

  def structured_output(self, *args, **kwargs):
    raise NotImplementedError

  async def stream(self, messages, *args, **kwargs):
    blocks = [block for message in messages for block in message['content']]
    step = await ask_model([b.get('text') or str(b) for b in blocks])
    events = [{'messageStart': {'role': 'assistant'}}]
    if step['chunks']:
      events += _block({'text': chunk} for chunk in step['chunks'])
    if name := step.get('tool'):
      events += _block(
          [{'toolUse': {'input': json.dumps(step['args'])}}],
          toolUse={'name': name, 'toolUseId': uuid.uuid4().hex},
      )
    reason = 'tool_use' if name else 'end_turn'
    for event in [*events, {'messageStop': {'stopReason': reason}}]:
      yield event


@tool
def look_up() -> str:
  """Reads the timetable."""
  return 'TIMETABLE'


@tool(context=True)
def book(question: str, tool_context: ToolContext) -> str:
  """Books a seat, once the user has answered."""
  return tool_context.interrupt('booking', reason=question)


def make_agent(context_id):
  return Agent(
      name='travel',
      description='Plans trips.',
      model=ScriptedModel(),
      tools=[look_up, book],
      # The default prints each reply.
      callback_handler=None,
  )


settings = {}
if VARIANT == 'compliant':
  settings['enable_a2a_compliant_streaming'] = True
server = A2AServer(agent_factory=make_agent, port=PORT, **settings)
serve(server.to_starlette_app())
