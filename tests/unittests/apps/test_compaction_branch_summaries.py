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

"""Tests that compaction keeps each branch's tool data on that branch."""

import re

from google.adk.agents import LlmAgent
from google.adk.agents import ParallelAgent
from google.adk.agents import SequentialAgent
from google.adk.apps.app import App
from google.adk.apps.app import EventsCompactionConfig
from google.adk.apps.base_events_summarizer import BaseEventsSummarizer
from google.adk.apps.llm_event_summarizer import LlmEventSummarizer
from google.adk.events.event import Event
from google.adk.events.event_actions import EventActions
from google.adk.events.event_actions import EventCompaction
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.workflow import Workflow
from google.genai import types
import pytest

_INTERVAL = {'compaction_interval': 1, 'overlap_size': 0}
_TOKENS = {'token_threshold': 1, 'event_retention_size': 0}
_TRIGGERS = pytest.mark.parametrize(
    'trigger',
    [_INTERVAL, {**_INTERVAL, 'overlap_size': 1}, _TOKENS],
    ids=['interval', 'overlap', 'tokens'],
)
_IDS = {'user_id': 'u', 'session_id': 's'}


def _marks(value):
  """Returns the words such as CODE_cars_1 and SAID_cars that `value` holds."""
  return set(re.findall(r'(?:CODE|SAID)_\w+', str(value)))


def _codes(value):
  return {mark for mark in _marks(value) if mark.startswith('CODE')}


class _Gist(BaseLlm):
  """Summarizes by listing the marked words in its prompt."""

  model: str = 'gist'

  async def generate_content_async(self, llm_request, stream=False):
    marks = sorted(_marks(llm_request.contents[0].parts[0].text))
    parts = [types.Part(text=f'Summary: {marks}')]
    yield LlmResponse(content=types.Content(parts=parts))


class _OwnSummarizer(BaseEventsSummarizer):
  """Stands for a user's summarizer, which reads every field of an event."""

  def __init__(self):
    self.inputs = []

  async def maybe_summarize_events(self, *, events):
    self.inputs.append(events)
    marks = sorted(_marks([event.model_dump() for event in events]))
    compaction = EventCompaction(
        start_timestamp=events[0].timestamp,
        end_timestamp=events[-1].timestamp,
        compacted_content=types.ModelContent(f'Summary: {marks}'),
    )
    return Event(author='user', actions=EventActions(compaction=compaction))


class _Specialist(BaseLlm):
  """Calls a tool and then answers, `calls` times. After that it only answers."""

  calls: int
  requests: list[str] = []

  async def generate_content_async(self, llm_request, stream=False):
    step = len(self.requests)
    self.requests.append(str([c.model_dump() for c in llm_request.contents]))
    part = types.Part(text=f'SAID_{self.model} ' + 'and so on ' * 50)
    if step % 2 == 0 and step < 2 * self.calls:
      name = next(iter(llm_request.tools_dict))
      part = types.Part.from_function_call(name=name, args={'request': 'Go.'})
    yield LlmResponse(content=types.ModelContent(part))


def _agent(name, calls=1, **fields):
  """Returns an agent whose tool gives CODE_<name>_1, CODE_<name>_2 and so on."""
  numbers = iter(range(1, calls + 1))

  def lookup(request: str, tool_context):
    code = tool_context.state[name] = f'CODE_{name}_{next(numbers)}'
    return {'code': code, 'details': 'and so on ' * 50}

  model = _Specialist(model=name, calls=calls)
  return LlmAgent(name=name, model=model, tools=[lookup], **fields)


def _desk(*agents, name='desk'):
  return ParallelAgent(name=name, sub_agents=list(agents))


def _runner(root, summarizer, trigger):
  config = EventsCompactionConfig(summarizer=summarizer, **trigger)
  return InMemoryRunner(
      app=App(name='app', root_agent=root, events_compaction_config=config)
  )


async def _talk(runner, turns):
  """Runs that many turns, and returns the stored summaries."""
  await runner.run_debug(['Go on.'] * turns, quiet=True, **_IDS)
  session = await runner.session_service.get_session(app_name='app', **_IDS)
  return [event for event in session.events if event.actions.compaction]


def _last_request(agent):
  """Returns the last request, whose tool data can only be in summaries."""
  request = agent.model.requests[-1]
  assert "'details'" not in request
  return request


@_TRIGGERS
@pytest.mark.parametrize(
    'summarizer', [lambda: LlmEventSummarizer(_Gist()), _OwnSummarizer]
)
async def test_each_agent_keeps_its_own_tool_data_only(trigger, summarizer):
  """That holds over several compactions, also those without new tool data."""
  bookings, cars = _agent('bookings', calls=2), _agent('cars')

  await _talk(_runner(_desk(bookings, cars), summarizer(), trigger), 4)

  assert _marks(_last_request(bookings)) == {
      'CODE_bookings_1',
      'CODE_bookings_2',
      'SAID_bookings',
      'SAID_cars',
  }
  assert _codes(_last_request(cars)) == {'CODE_cars_1'}
  assert _codes(cars.model.requests) == {'CODE_cars_1'}


@_TRIGGERS
async def test_agent_reads_the_summaries_of_the_branches_that_it_sees(trigger):
  """Those are its own and its ancestors', or all if it has no branch."""
  outer, inner, cousin, guide, last = map(
      _agent, ['outer', 'inner', 'cousin', 'guide', 'last']
  )
  steps = SequentialAgent(
      name='steps', sub_agents=[outer, _desk(inner, cousin, name='fan')]
  )
  root = SequentialAgent(name='root', sub_agents=[_desk(steps, guide), last])

  await _talk(_runner(root, _OwnSummarizer(), trigger), 3)

  def read_by(agent):
    return {code.split('_')[1] for code in _codes(_last_request(agent))}

  assert read_by(outer) == {'outer', 'last'}
  assert read_by(inner) == {'outer', 'inner', 'last'}
  assert read_by(guide) == {'guide', 'last'}
  assert read_by(last) == {'outer', 'inner', 'cousin', 'guide', 'last'}


async def test_rolling_summary_replaces_the_branchs_earlier_one():
  """The request holds one branch summary and one shared summary."""
  bookings = _agent('bookings', calls=3)

  await _talk(_runner(_desk(bookings), _OwnSummarizer(), _TOKENS), 4)

  assert _last_request(bookings).count('Summary: ') == 2
  assert len(_codes(_last_request(bookings))) == 3


async def test_compaction_within_a_turn_keeps_that_turns_tool_data():
  """An agent that reads only the current turn still knows its tool's result."""
  bookings = _agent('bookings', include_contents='none')

  await _talk(_runner(_desk(bookings), _OwnSummarizer(), _TOKENS), 1)

  assert _codes(_last_request(bookings)) == {'CODE_bookings_1'}


async def test_what_is_said_inside_a_tool_call_is_tool_data():
  """The call's own branch gets no summary, and its caller keeps the result."""
  helper = _agent('helper', mode='single_turn')
  bookings = LlmAgent(
      name='bookings',
      model=_Specialist(model='bookings', calls=1),
      mode='chat',
      sub_agents=[helper],
  )
  guide = _agent('guide', calls=0, mode='chat')
  desk = Workflow(name='desk', edges=[('START', (bookings, guide))])

  own, shared = await _talk(_runner(desk, _OwnSummarizer(), _INTERVAL), 1)

  assert _marks(shared.actions.compaction) == {'SAID_bookings', 'SAID_guide'}
  assert _marks(own.actions.compaction) == {'SAID_bookings', 'SAID_helper'}


@pytest.mark.parametrize(
    'parts',
    [
        [{'text': 'CODE_1', 'thought': True}],
        [{'text': 'CODE_1'}, {'function_call': {'name': 'lookup'}}],
        [{'executable_code': {'code': 'CODE_1'}}],
        [{'code_execution_result': {'output': 'CODE_1'}}],
        [{'file_data': {'file_uri': 'gs://CODE_1'}}],
    ],
    ids=['thought', 'text-and-call', 'code', 'code-result', 'file'],
)
@pytest.mark.parametrize('branch', [None, 'desk.cars'])
async def test_shared_summary_reads_only_a_branchs_plain_text(parts, branch):
  """An event without a branch is read whole, as every agent sees it anyway."""
  runner = _runner(_agent('guide', calls=0), _OwnSummarizer(), _INTERVAL)
  session = await runner.session_service.create_session(app_name='app', **_IDS)
  content = types.Content(role='model', parts=parts)
  await runner.session_service.append_event(
      session,
      Event(author='cars', invocation_id='old', branch=branch, content=content),
  )

  *_, shared = await _talk(runner, 1)

  assert bool(_codes(shared.actions.compaction)) == (branch is None)


async def test_shared_summary_is_stored_last_with_the_same_range():
  """A reader that keeps the last of equal ranges then reads the shared one."""
  desk = _desk(_agent('bookings'), _agent('guide', calls=0))

  own, shared = await _talk(_runner(desk, _OwnSummarizer(), _INTERVAL), 1)

  assert (own.branch, shared.branch) == ('desk.bookings', None)
  assert own.timestamp <= shared.timestamp
  first, second = own.actions.compaction, shared.actions.compaction
  assert first.start_timestamp == second.start_timestamp
  assert first.end_timestamp == second.end_timestamp


@_TRIGGERS
@pytest.mark.parametrize('raises', [False, True])
async def test_no_tool_data_is_lost_if_a_branchs_summary_fails(
    trigger, raises, caplog
):
  """The range is not compacted, and a warning names the branch."""

  class Failing(_OwnSummarizer):

    async def maybe_summarize_events(self, *, events):
      if 'CODE_cars_1' not in _codes([e.model_dump() for e in events]):
        return await super().maybe_summarize_events(events=events)
      if raises:
        raise ConnectionError('The model is down.')

  cars = _agent('cars')

  await _talk(_runner(_desk(_agent('bookings'), cars), Failing(), trigger), 2)

  assert "'code': 'CODE_cars_1'" in cars.model.requests[-1]
  assert "branch 'desk.cars' got no summary" in caplog.text


async def test_branch_summary_without_its_shared_one_is_ignored():
  """If storing was interrupted, the events stay and are compacted next time."""
  bookings = _agent('bookings')
  runner = _runner(_desk(bookings), _OwnSummarizer(), _INTERVAL)
  await _talk(runner, 1)
  runner.session_service.sessions['app']['u']['s'].events.pop()

  await _talk(runner, 2)

  assert 'Summary: ' not in bookings.model.requests[-2]
  assert "'code': 'CODE_bookings_1'" in bookings.model.requests[-2]
  assert _last_request(bookings).count('CODE_bookings_1') == 1


@pytest.mark.parametrize('padding, is_over', [('', False), ('x' * 8000, True)])
async def test_token_estimate_counts_the_branch_summary(padding, is_over):
  """A long branch summary alone takes the next request over the threshold."""
  bookings = _agent('bookings')
  runner = _runner(_desk(bookings), _OwnSummarizer(), _INTERVAL)
  await _talk(runner, 1)
  *_, own, _ = runner.session_service.sessions['app']['u']['s'].events
  own.actions.compaction.compacted_content.parts[0].text += padding
  runner.app.events_compaction_config = EventsCompactionConfig(
      summarizer=_OwnSummarizer(), token_threshold=1000, event_retention_size=0
  )

  await runner.run_debug('Please ' * 50, quiet=True, **_IDS)

  assert ('Please' not in bookings.model.requests[-1]) == is_over


async def test_app_without_branches_makes_one_call():
  """The summarizer gets the events as they were stored."""
  summarizer = _OwnSummarizer()

  (summary,) = await _talk(_runner(_agent('solo'), summarizer, _INTERVAL), 1)

  assert len(summarizer.inputs) == 1
  assert _codes(summary.actions.compaction) == {'CODE_solo_1'}


@_TRIGGERS
async def test_option_gives_one_summary_with_all_tool_data(trigger):
  """Every agent reads it."""
  guide = _agent('guide', calls=0)
  summarizer = LlmEventSummarizer(_Gist(), include_branch_tool_data=True)

  runner = _runner(_desk(_agent('bookings'), guide), summarizer, trigger)
  summaries = await _talk(runner, 2)

  assert {summary.branch for summary in summaries} == {None}
  assert _codes(_last_request(guide)) == {'CODE_bookings_1'}


@pytest.mark.parametrize('value', ['false', None, 0, 1])
def test_value_that_is_no_bool_is_refused(value):
  """The string 'false' would otherwise mean True."""
  message = f'include_branch_tool_data must be True or False, not {value!r}'

  with pytest.raises(TypeError, match=message):
    LlmEventSummarizer(_Gist(), include_branch_tool_data=value)
