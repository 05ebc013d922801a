"""The compaction page's example runs, and does what the page says."""

from google.adk.agents import ParallelAgent
from google.adk.agents import SequentialAgent
from google.adk.apps.app import App
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai import types
from manual import example
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import call

pytestmark = [
    pytest.mark.filterwarnings(r'ignore:\w+Agent is deprecated'),
    pytest.mark.parametrize('trigger', ['every_two_turns', 'over_8000_tokens']),
]

_CODE = example('docs/compaction.md', 'python')
_TOOL_DATA = ('find_card', 'CARD-4111', 'A THOUGHT')


class _Summarizer(BaseLlm):
  """Summarizes by listing the tool data and the answer that it was shown."""

  model: str = 'scripted'

  async def generate_content_async(self, llm_request, stream=False):
    prompt = llm_request.contents[0].parts[0].text
    seen = [text for text in (*_TOOL_DATA, 'Kyoto.') if text in prompt]
    parts = [types.Part(text=f'THE SUMMARY: {seen}')]
    yield LlmResponse(content=types.Content(parts=parts))


def _bookings():
  def find_card():
    return {'card': 'CARD-4111'}

  thought = types.Part(text='A THOUGHT', thought=True)
  look_up = [thought, call('find_card')]
  return agent('bookings', look_up, 'Kyoto. ' * 6000, tools=[find_card])


async def _run(code, trigger, root):
  """Runs three turns with the page's config, on a scripted summarizer."""
  model = _Summarizer()
  names = {'scripted': model}
  exec(code.replace('Gemini(model="gemini-flash-latest")', 'scripted'), names)
  assert names['summarizer']._llm is model
  app = App(
      name='app', root_agent=root, events_compaction_config=names[trigger]
  )

  await InMemoryRunner(app=app).run_debug(['One', 'Two', 'Three'], quiet=True)


def _tool_data_read_by(reader):
  """Returns the tool data in the summaries of the agent's last request."""
  texts = [p.text or '' for c in reader.model.requests[-1] for p in c.parts]
  summaries = str([text for text in texts if text.startswith('THE SUMMARY')])
  assert 'Kyoto.' in summaries
  return tuple(data for data in _TOOL_DATA if data in summaries)


@pytest.mark.parametrize('reads_answers', [False, True])
async def test_tool_data_stays_on_its_branch(trigger, reads_answers):
  """A sibling reads the answer in the summary, with or without the field."""
  bookings = _bookings()
  guide = agent('guide', 'Walk.', include_sibling_final_responses=reads_answers)
  desk = ParallelAgent(name='desk', sub_agents=[bookings, guide])

  await _run(_CODE, trigger, desk)

  assert _tool_data_read_by(bookings) == _TOOL_DATA
  assert _tool_data_read_by(guide) == ()
  assert 'CARD-4111' not in str(guide.model.requests)


async def test_option_gives_every_agent_all_tool_data(trigger):
  """That is stock ADK's single summary."""
  code = _CODE.replace('latest")', 'latest"), include_branch_tool_data=True')
  guide = agent('guide', 'Walk.')
  desk = ParallelAgent(name='desk', sub_agents=[_bookings(), guide])

  await _run(code, trigger, desk)

  assert _tool_data_read_by(guide) == _TOOL_DATA


async def test_agent_with_no_branch_reads_every_branchs_summary(trigger):
  """It could read that tool data before the compaction too."""
  last = agent('last', 'Done.')
  desk = ParallelAgent(name='desk', sub_agents=[_bookings()])

  await _run(_CODE, trigger, SequentialAgent(name='s', sub_agents=[desk, last]))

  assert _tool_data_read_by(last) == _TOOL_DATA
