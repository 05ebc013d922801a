"""The compaction page's example runs, and does what the page says."""

from google.adk.agents import ParallelAgent
from google.adk.agents import SequentialAgent
from google.adk.apps.app import App
from google.adk.runners import InMemoryRunner
from google.genai import types
from manual import example
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import read_by
from tests.unittests.a2a.agent.peer_testing_utils import ScriptedModel

pytestmark = [
    pytest.mark.filterwarnings(r'ignore:\w+Agent is deprecated'),
    pytest.mark.parametrize('trigger', ['every_two_turns', 'over_8000_tokens']),
]

_CODE = example('docs/compaction.md', 'python')
_TOOL_DATA = ('find_card', 'CARD-4111', 'A THOUGHT')


def _bookings():
  def find_card():
    return {'card': 'CARD-4111'}

  thought = types.Part(text='A THOUGHT', thought=True)
  answer = [thought, 'Kyoto. ' * 6000]
  return agent('bookings', call('find_card'), answer, tools=[find_card])


async def _shown_to_the_summarizer(code, trigger, root):
  """Runs three turns with the page's config, on a scripted summarizer."""
  model = ScriptedModel(replies=['THE SUMMARY'])
  names = {'scripted': model}
  exec(code.replace('Gemini(model="gemini-flash-latest")', 'scripted'), names)
  assert names['summarizer']._llm is model
  app = App(
      name='app', root_agent=root, events_compaction_config=names[trigger]
  )

  await InMemoryRunner(app=app).run_debug(['One', 'Two', 'Three'], quiet=True)

  return str([c.parts[0].text for request in model.requests for c in request])


async def test_summary_is_made_of_answers_and_no_tool_data(trigger):
  """No branch's calls, results or thoughts reach the summarizer."""
  bookings, guide = _bookings(), agent('guide', 'Walk.')
  desk = ParallelAgent(name='desk', sub_agents=[bookings, guide])

  shown = await _shown_to_the_summarizer(_CODE, trigger, desk)

  assert 'Kyoto.' in shown
  assert [data for data in _TOOL_DATA if data in shown] == []
  assert 'THE SUMMARY' in read_by(guide)
  assert 'CARD-4111' not in read_by(bookings)


async def test_by_default_the_summarizer_is_shown_everything(trigger):
  """Without the option, a branch's tool data is summarised."""
  code = _CODE.replace(', include_branch_tool_data=False', '')
  desk = ParallelAgent(name='desk', sub_agents=[_bookings()])

  shown = await _shown_to_the_summarizer(code, trigger, desk)

  assert [data for data in _TOOL_DATA if data not in shown] == []


async def test_tool_data_on_no_branch_is_still_summarised(trigger):
  """The option leaves alone what every agent could already read."""
  desk = SequentialAgent(name='desk', sub_agents=[_bookings()])

  shown = await _shown_to_the_summarizer(_CODE, trigger, desk)

  assert [data for data in _TOOL_DATA if data not in shown] == []
