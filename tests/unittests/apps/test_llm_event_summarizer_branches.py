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

"""Tests for LlmEventSummarizer's include_branch_tool_data."""

from google.adk.agents import LlmAgent
from google.adk.agents import ParallelAgent
from google.adk.apps.app import App
from google.adk.apps.app import EventsCompactionConfig
from google.adk.apps.llm_event_summarizer import LlmEventSummarizer
from google.adk.events.event import Event
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import InMemoryRunner
from google.genai import types
import pytest

_TEXT = {'text': 'PRIVATE'}
_CALL = {'function_call': {'name': 'lookup', 'args': {'card': 'PRIVATE'}}}
_RESULT = {'function_response': {'name': 'lookup', 'response': _TEXT}}
_TOOL_DATA = pytest.mark.parametrize(
    'parts',
    [
        [_CALL],
        [_RESULT],
        [_TEXT, _CALL],
        [_TEXT, _RESULT],
        [{**_TEXT, 'thought': True}],
    ],
    ids=['call', 'result', 'text-and-call', 'text-and-result', 'thought'],
)


class _Echo(BaseLlm):
  """Summarizes by repeating its prompt."""

  model: str = 'echo'

  async def generate_content_async(self, llm_request, stream=False):
    yield LlmResponse(content=llm_request.contents[0])


class _Specialist(BaseLlm):
  """Calls its tool once if it has one, and records each request."""

  model: str = 'scripted'
  requests: list[str] = []

  async def generate_content_async(self, llm_request, stream=False):
    calls = llm_request.tools_dict and not self.requests
    self.requests.append(str(llm_request.contents))
    part = _CALL if calls else {'text': f'{self.model} is done.'}
    yield LlmResponse(content=types.Content(role='model', parts=[part]))


def _event(*parts, branch='desk.bookings', **kwargs):
  content = types.Content(role='model', parts=list(parts))
  return Event(author='bookings', branch=branch, content=content, **kwargs)


async def _summarize(events, **options):
  summarizer = LlmEventSummarizer(_Echo(), '{conversation_history}', **options)
  summary = await summarizer.maybe_summarize_events(events=events)
  return summary.actions.compaction


@pytest.mark.parametrize('include', [False, True])
@pytest.mark.parametrize(
    'trigger',
    [
        {'compaction_interval': 2, 'overlap_size': 0},
        {'token_threshold': 1, 'event_retention_size': 1},
    ],
    ids=['interval', 'tokens'],
)
async def test_option_decides_if_tool_data_reaches_another_branch(
    trigger, include
):
  """The other branch reads the answer in the summary either way."""

  def lookup(card: str):
    return card

  bookings = LlmAgent(
      name='bookings', model=_Specialist(model='Booking'), tools=[lookup]
  )
  guide = LlmAgent(name='guide', model=_Specialist())
  summarizer = LlmEventSummarizer(_Echo(), include_branch_tool_data=include)
  app = App(
      name='app',
      root_agent=ParallelAgent(name='desk', sub_agents=[bookings, guide]),
      events_compaction_config=EventsCompactionConfig(
          summarizer=summarizer, **trigger
      ),
  )

  await InMemoryRunner(app=app).run_debug(['One', 'Two', 'Three'], quiet=True)

  assert 'Booking is done.' in guide.model.requests[-1]
  assert ('PRIVATE' in str(guide.model.requests)) == include


@_TOOL_DATA
async def test_only_the_plain_text_of_a_branch_is_read(parts):
  """The summary still covers the emptied events, which stay as they were."""
  events = [
      _event(*parts, timestamp=1),
      _event({'text': 'Booked.'}, timestamp=2),
      Event(author='bookings', branch='desk.bookings', timestamp=3),
      _event(*parts, timestamp=4),
  ]
  stored = [event.model_copy(deep=True) for event in events]

  summary = await _summarize(events, include_branch_tool_data=False)

  assert summary.compacted_content.parts[0].text == 'bookings: Booked.'
  assert (summary.start_timestamp, summary.end_timestamp) == (1, 4)
  assert events == stored


@_TOOL_DATA
async def test_event_without_a_branch_is_read_whole(parts):
  """Every agent sees such an event anyway."""
  events = [_event(*parts, branch=None)]

  summary = await _summarize(events, include_branch_tool_data=False)

  assert summary == await _summarize(events)


@_TOOL_DATA
async def test_tool_data_is_read_by_default(parts):
  """A summarizer without the option reads a branch like any other event."""
  summary = await _summarize([_event(*parts)])

  assert 'PRIVATE' in summary.compacted_content.parts[0].text


async def test_subclass_with_its_own_init_reads_tool_data():
  """It need not know about the option."""

  class Custom(LlmEventSummarizer):

    def __init__(self):
      self._llm, self._prompt_template = _Echo(), '{conversation_history}'

  summary = await Custom().maybe_summarize_events(events=[_event(_CALL)])

  assert 'PRIVATE' in summary.actions.compaction.compacted_content.parts[0].text


@pytest.mark.parametrize('value', ['false', None, 0, 1])
def test_value_that_is_no_bool_is_refused(value):
  """The string 'false' would otherwise mean True."""
  message = f'include_branch_tool_data must be True or False, not {value!r}'

  with pytest.raises(TypeError, match=message):
    LlmEventSummarizer(_Echo(), include_branch_tool_data=value)
