"""An agent of stock google-adk behind `to_a2a`."""

from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import LlmAgent
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.tools.function_tool import FunctionTool
from google.genai import types
from stack_serving import ask_model
from stack_serving import PORT
from stack_serving import serve
from stack_serving import VARIANT


class ScriptedModel(BaseLlm):
  model: str = 'scripted'

  async def generate_content_async(self, llm_request, stream=False):
    given = [part for content in llm_request.contents for part in content.parts]
    step = await ask_model(
        [p.text or p.model_dump_json(exclude_none=True) for p in given]
    )
    parts = []
    if text := ''.join(step['chunks']):
      parts.append(types.Part(text=text))
    if name := step.get('tool'):
      parts.append(types.Part.from_function_call(name=name, args=step['args']))
    yield LlmResponse(content=types.Content(role='model', parts=parts))


def look_up() -> str:
  """Reads the timetable."""
  return 'TIMETABLE'


def book(question: str) -> str:
  """Books a seat, once the user has approved."""
  return 'BOOKED'


agent = LlmAgent(
    name='travel',
    model=ScriptedModel(),
    tools=[look_up, FunctionTool(book, require_confirmation=True)],
    **({'mode': 'task'} if VARIANT == 'task' else {}),
)
serve(to_a2a(agent, host='127.0.0.1', port=PORT))
