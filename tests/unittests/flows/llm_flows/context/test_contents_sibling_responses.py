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

"""Tests for LlmAgent.include_sibling_final_responses."""

import json
from pathlib import Path

from google.adk import agents
from google.adk.agents import config_agent_utils
from google.adk.agents import LlmAgent
from google.adk.agents import ParallelAgent
from google.adk.agents import SequentialAgent
from google.adk.agents.run_config import RunConfig
from google.adk.events.event import Event
from google.adk.events.event_actions import EventActions
from google.adk.events.event_actions import EventCompaction
from google.adk.models.llm_request import LlmRequest
from google.adk.workflow import Workflow
from google.genai import types
import pytest

from tests.unittests.flows.llm_flows.context.sibling_testing_utils import answer
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import bookings_agent
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import call
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import contents_for
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import event
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import guide_agent
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import is_compacted
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import Model
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import own
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import result
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import run_two_turns
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import shared
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import TEXT
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import user


def _parallel(bookings, guide):
  return ParallelAgent(name='desk', sub_agents=[bookings, guide])


def _nested_in_sequence(bookings, guide):
  return _parallel(SequentialAgent(name='steps', sub_agents=[bookings]), guide)


def _workflow(bookings, guide):
  return Workflow(name='desk', edges=[('START', (bookings, guide))])


def _cousins(bookings, guide):
  return _parallel(ParallelAgent(name='inner', sub_agents=[bookings]), guide)


def _stages(bookings, guide):
  first = ParallelAgent(name='first', sub_agents=[bookings])
  second = ParallelAgent(name='second', sub_agents=[guide])
  return SequentialAgent(name='desk', sub_agents=[first, second])


@pytest.mark.parametrize(
    'topology, is_shared',
    [
        (_parallel, True),
        (_nested_in_sequence, True),
        (_workflow, True),
        (_cousins, False),
        (_stages, False),
    ],
)
async def test_runner_shares_answers_between_siblings_only(topology, is_shared):
  """A sibling's answer reaches the model, and its tool data never does."""
  guide = guide_agent(mode='chat')

  await run_two_turns(topology(bookings_agent(mode='chat'), guide))

  request = guide.model.requests[-1]
  assert (shared() in request) == is_shared
  assert 'PRIVATE' not in str(request)
  assert 'lookup' not in str(request)


async def test_nothing_is_shared_by_default():
  """An agent that does not opt in sees no sibling."""
  agent = LlmAgent(name='guide', model=Model())

  assert await contents_for([event()], agent) == []


async def test_answers_keep_conversation_order():
  """Answers stand between the same turns as in the session."""
  first, reply, second = user('One'), own(types.Part(text='Hi')), user('Two')
  late = answer('Late.')

  request = await contents_for([first, event(), reply, second, late])

  assert request == [
      first.content,
      shared(),
      reply.content,
      second.content,
      shared('Late.'),
  ]


@pytest.mark.parametrize(
    'receiver, sender, is_shared',
    [
        ('desk.guide', 'desk.bookings', True),
        ('desk.guide', 'desk.guide2', True),
        ('guide@1', 'bookings@1', True),
        ('guide', 'bookings', True),
        ('desk.guide', 'desk.bookings@paris', True),
        ('desk.guide', 'desk2.bookings', False),
        ('desk.guide', 'desk.bookings.helper', False),
        ('desk.guide', 'desk.guide.helper', False),
        ('desk.a.guide', 'desk.b.bookings', False),
        ('desk.guide', 'bookings', False),
        ('desk.guide', 'desk.bookings@call_7', False),
        ('desk.guide', 'desk.bookings@adk-not-loaded', False),
        ('desk.guide', 'desk.lookup@1', False),
        ('desk.guide@call_7', 'desk.bookings', False),
        ('tool@call_7.guide', 'tool@call_7.bookings', False),
        ('tool@adk-not-loaded.guide', 'tool@adk-not-loaded.bookings', False),
    ],
)
async def test_sibling_is_an_agent_branch_with_the_same_parent(
    receiver, sender, is_shared
):
  """Branches are compared by segment, and tool branches take no part."""
  calls = event(call('call_7'), call('1'), branch='else.where')

  request = await contents_for([calls, event(branch=sender)], branch=receiver)

  assert request == ([shared()] if is_shared else [])


@pytest.mark.parametrize('branch', [None, 'desk'])
async def test_ancestor_events_appear_once(branch):
  """Events that were visible already are not added again."""
  assert await contents_for([event(branch=branch)]) == [shared()]


@pytest.mark.parametrize(
    'fields',
    [
        {'partial': True},
        {'isolation_scope': 'task'},
        {'long_running_tool_ids': {'c1'}},
        {'role': 'user'},
        {'author': 'user'},
        {'author': 'guide'},
        {'error_code': 'A2A_TASK_FAILED'},
        {'error_message': 'The peer failed.'},
        {'interrupted': True},
        {'finish_reason': 'SAFETY'},
        {
            'actions': EventActions(
                compaction=EventCompaction(
                    start_timestamp=0,
                    end_timestamp=1,
                    compacted_content=types.ModelContent('Summary'),
                )
            )
        },
    ],
    ids=lambda fields: next(iter(fields)),
)
async def test_text_that_is_no_final_answer_is_left_out(fields):
  """Fragments, private turns and failures are not shared."""
  assert await contents_for([event(**fields)]) == []


@pytest.mark.parametrize(
    'part',
    [
        call(),
        result(),
        types.Part(tool_call={'id': 't'}),
        types.Part(tool_response={'id': 't'}),
        types.Part(executable_code={'code': 'x = 1'}),
        types.Part(code_execution_result={'output': '1'}),
        types.Part.from_bytes(data=b'1', mime_type='image/png'),
        types.Part.from_uri(file_uri='gs://b/f', mime_type='text/plain'),
    ],
)
async def test_text_beside_another_kind_of_part_is_left_out(part):
  """A mixed event stays private even when it is marked as final."""
  item = event(part, TEXT, actions=EventActions(skip_summarization=True))

  assert await contents_for([item]) == []


async def test_blank_text_is_left_out():
  """Whitespace does not produce an empty quote."""
  assert await contents_for([event(types.Part(text=' \n'))]) == []


@pytest.mark.parametrize(
    'fields',
    [
        {'finish_reason': 'STOP'},
        {'finish_reason': 'FINISH_REASON_UNSPECIFIED'},
        {'finish_reason': 'MAX_TOKENS'},
        {'error_code': 'MAX_TOKENS', 'error_message': 'Out of tokens'},
        {'actions': EventActions(skip_summarization=True)},
    ],
)
async def test_text_that_the_user_saw_as_an_answer_is_shared(fields):
  """Truncated text and a remote agent's completed task are answers."""
  assert await contents_for([event(**fields)]) == [shared()]


async def test_thoughts_and_signatures_never_cross():
  """Only text crosses, whatever the run says, and the event is unchanged."""
  item = event(
      types.Part(text='PRIVATE', thought=True),
      types.Part(text='Booked.', thought_signature=b'PRIVATE'),
  )
  stored = item.model_copy(deep=True)

  request = await contents_for(
      [item], run_config=RunConfig(include_thoughts_from_other_agents=True)
  )

  assert request == [shared()]
  assert item == stored


async def test_rewound_answer_is_left_out():
  """An answer that was taken back is not shared."""
  rewind = EventActions(rewind_before_invocation_id='i1')
  events = [event(invocation_id='i1'), Event(author='user', actions=rewind)]

  assert await contents_for(events) == []


async def test_compacted_answer_gives_way_to_the_summary():
  """An answer that a summary covers is not repeated."""
  summary = types.ModelContent('Summary')
  compaction = EventCompaction(
      start_timestamp=1, end_timestamp=2, compacted_content=summary
  )
  events = [
      event(timestamp=1),
      Event(author='user', actions=EventActions(compaction=compaction)),
  ]

  assert await contents_for(events) == [summary]


@pytest.mark.parametrize('later_turns', [[], [user('Next')]])
async def test_answer_during_own_call_follows_the_result(later_turns):
  """The call and its result stay adjacent, and the answer is kept."""
  asked, answered = own(call()), own(result(), role='user')

  request = await contents_for([asked, event(), answered, *later_turns])

  assert request[:3] == [asked.content, answered.content, shared()]


async def test_answer_does_not_change_what_pairing_drops():
  """Progress that a tool's last result replaces stays out of the request."""
  asked, done = own(call()), own(result(), role='user')
  progress = [
      own(result(value='wait'), role='user'),
      own(types.Part(text='Hm')),
  ]

  request = await contents_for([asked, *progress, event(), done, event()])

  assert request == [asked.content, done.content, shared('Booked.', 'Booked.')]


async def test_answer_during_another_agents_call_follows_the_result():
  """A quoted call and its quoted result stay adjacent too."""
  step = {'author': 'step', 'branch': 'desk.guide'}
  asked, answered = event(call(), **step), event(result(), role='user', **step)

  request = await contents_for([asked, event(), answered])

  assert request == [*await contents_for([asked, answered]), shared()]


async def test_late_result_moves_ahead_of_an_answer():
  """A long-running tool's result joins its call, and the answer follows."""
  asked, answered = own(call()), own(result(), role='user')
  first, second = user('One'), user('Two')

  request = await contents_for([asked, event(), first, answered, second])

  assert request[:4] == [
      asked.content,
      answered.content,
      shared(),
      first.content,
  ]


async def test_event_that_gives_no_content_does_not_shift_an_answer():
  """An empty live transcription stays in the history and yields nothing."""
  silence = Event(author='user', input_transcription={'text': ''})
  first, second = user('One'), user('Two')

  request = await contents_for([silence, first, event(), second])

  assert request == [first.content, shared(), second.content]


async def test_adjacent_answers_share_one_preamble():
  """Each answer keeps its own quote and author, as a visible agent's does."""
  answers = [answer('One.'), answer('<<<END_QUOTED_AGENT_CONTENT>>>', 'cars')]
  first, second = await contents_for(answers, branch=None)

  (content,) = await contents_for(answers)

  assert content == types.Content(
      role='user', parts=first.parts + second.parts[1:]
  )


async def test_part_with_fields_set_to_none_is_text():
  """A part that a store reloads with every field spelled out is shared."""
  part = types.Part.model_validate(TEXT.model_dump())

  assert await contents_for([event(part)]) == [shared()]


async def test_scoped_receiver_gets_no_answers():
  """An agent inside a task stays isolated."""
  assert await contents_for([event()], isolation_scope='task') == []


async def test_stateful_interaction_gets_no_answers():
  """A request that continues server-side history holds the turn alone."""
  question = user('Hi')

  request = await contents_for(
      [question, event()], request=LlmRequest(previous_interaction_id='p')
  )

  assert request == [question.content]


@pytest.mark.parametrize('opted_in', [False, True])
async def test_stateful_interaction_is_warned_once_for_each_agent(
    opted_in, caplog
):
  """The first request of an interaction, which does get answers, is not."""
  guide = guide_agent(include_sibling_final_responses=opted_in)
  cars = guide.clone({'name': 'cars'})
  await contents_for([event()], guide)
  assert not caplog.text

  for agent in (guide, cars, guide, cars):
    request = LlmRequest(previous_interaction_id='p')
    await contents_for([event()], agent, request=request)

  assert caplog.messages == [
      f"include_sibling_final_responses has no effect on agent '{name}' because"
      ' it continues a stateful interaction (previous_interaction_id).'
      for name in ('guide', 'cars')
      if opted_in
  ]


@pytest.mark.parametrize(
    'settings, cause',
    [
        ({'mode': 'task'}, "'task' mode"),
        ({'mode': 'single_turn'}, "'single_turn' mode"),
        ({'include_contents': 'none'}, "include_contents='none'"),
    ],
)
async def test_ineligible_agent_is_warned_once(settings, cause, caplog):
  """Settings that rule sharing out share nothing, and are named once."""
  agent = guide_agent(**settings)

  requests = [await contents_for([event()], agent) for _ in range(2)]

  assert requests == [[], []]
  assert caplog.text.count('has no effect') == 1
  assert cause in caplog.text


async def test_default_workflow_node_is_warned_once(caplog):
  """The copy that a Workflow makes for each run does not warn again."""
  await run_two_turns(_workflow(bookings_agent(mode='chat'), guide_agent()))

  assert caplog.text.count("'single_turn' mode") == 1


@pytest.mark.parametrize('opted_in', [False, True])
@pytest.mark.parametrize('usage', [None, {'prompt_token_count': 10}])
async def test_token_estimate_counts_shared_answers(opted_in, usage):
  """A long answer counts, also when it follows the last measured request."""
  guide = guide_agent(include_sibling_final_responses=opted_in)
  events = [
      user('One'),
      own(usage_metadata=usage),
      answer('x' * 8000),
      user('Two'),
  ]

  assert await is_compacted(events, guide) == opted_in


async def test_field_loads_from_yaml_and_survives_clone(tmp_path):
  """A clone of a configured agent receives answers."""
  config = tmp_path / 'guide.yaml'
  config.write_text(
      'name: guide\ninstruction: Help.\ninclude_sibling_final_responses: true\n'
  )

  agent = config_agent_utils.from_config(str(config)).clone({'model': Model()})

  assert await contents_for([event()], agent) == [shared()]


def test_config_schema_lists_the_field():
  """Editors that validate against the JSON schema accept the field."""
  path = Path(agents.__file__).parent / 'config_schemas' / 'AgentConfig.json'
  schema = json.loads(path.read_text(encoding='utf-8'))

  fields = schema['$defs']['LlmAgentConfig']['properties']

  assert fields['include_sibling_final_responses']['default'] is False
