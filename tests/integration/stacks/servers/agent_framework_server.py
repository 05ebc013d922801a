"""A Microsoft Agent Framework agent behind its `A2AExecutor`."""

import uuid

from agent_framework import Agent
from agent_framework import BaseChatClient
from agent_framework import ChatResponse
from agent_framework import ChatResponseUpdate
from agent_framework import Content
from agent_framework import FunctionInvocationLayer
from agent_framework import tool
from agent_framework.a2a import A2AExecutor
from stack_serving import ask_model
from stack_serving import sdk_app
from stack_serving import serve
from stack_serving import VARIANT


async def _updates(messages):
  contents = [content for message in messages for content in message.contents]
  step = await ask_model([c.text or str(c.to_dict()) for c in contents])
  reply = [Content.from_text(chunk) for chunk in step['chunks']]
  if name := step.get('tool'):
    call_id = uuid.uuid4().hex
    reply.append(
        Content.from_function_call(call_id, name, arguments=step['args'])
    )
  for content in reply:
    yield ChatResponseUpdate(role='assistant', contents=[content])


class ScriptedClient(FunctionInvocationLayer, BaseChatClient):

  def _inner_get_response(self, *, messages, stream, **kwargs):
    if stream:
      return self._build_response_stream(_updates(messages))
    return ChatResponse.from_update_generator(_updates(messages))


@tool
def look_up() -> str:
  """Reads the timetable."""
  return 'TIMETABLE'


@tool(approval_mode='always_require')
def book(question: str) -> str:
  """Books a seat, once the user has approved."""
  return 'BOOKED'


agent = Agent(client=ScriptedClient(), name='travel', tools=[look_up, book])
settings = {'stream': True} if VARIANT == 'stream' else {}
serve(sdk_app(A2AExecutor(agent, **settings)))
