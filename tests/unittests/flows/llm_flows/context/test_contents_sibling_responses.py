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
from google.adk.agents.invocation_context import InvocationContext
from google.adk.agents.run_config import RunConfig
from google.adk.apps.app import App
from google.adk.apps.app import EventsCompactionConfig
from google.adk.apps.llm_event_summarizer import LlmEventSummarizer
from google.adk.events.event import Event
from google.adk.events.event_actions import EventActions
from google.adk.events.event_actions import EventCompaction
from google.adk.flows.llm_flows import contents
from google.adk.flows.llm_flows.context._fencing import OTHER_AGENT_CONTEXT_PREAMBLE
from google.adk.flows.llm_flows.context._fencing import quote_untrusted
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.sessions.in_memory_session_service import InMemorySessionService
from google.adk.workflow import Workflow
from google.genai import types
import pytest

_TEXT = types.Part(text='Booked.')


class _Model(BaseLlm):
  """Gives its replies in turn, repeating the last, and records each request."""

  model: str = 'scripted'
  replies: list[types.Part] = [types.Part(text='Enjoy.')]
  requests: list[list[types.Content]] = []

  async def generate_content_async(self, llm_request, stream=False):
    reply = self.replies[min(len(self.requests), len(self.replies) - 1)]
    self.requests.append(list(llm_request.contents))
    yield LlmResponse(content=types.ModelContent(reply.model_copy(deep=True)))


def _call(call_id='c1', name='lookup'):
  return types.Part(function_call={'id': call_id, 'name': name, 'args': {}})


def _result(call_id='c1', value='done'):
  return types.Part(
      function_response={
          'id': call_id,
          'name': 'lookup',
          'response': {'v': value},
      }
  )


def _event(
    *parts, author='bookings', branch='desk.bookings', role='model', **kw
):
  content = types.Content(role=role, parts=list(parts or [_TEXT]))
  return Event(author=author, branch=branch, content=content, **kw)


def _own(*parts, **kwargs):
  return _event(*parts, author='guide', branch='desk.guide', **kwargs)


def _user(text, **kwargs):
  part = types.Part(text=text)
  return _event(part, author='user', branch=None, role='user', **kwargs)


def _shared(text='Booked.', author='bookings'):
  texts = [
      OTHER_AGENT_CONTEXT_PREAMBLE,
      f'[{author}] said:\n{quote_untrusted(text)}',
  ]
  return types.Content(role='user', parts=[types.Part(text=t) for t in texts])


def _guide(**kwargs):
  kwargs.setdefault('include_sibling_final_responses', True)
  kwargs.setdefault('model', _Model())
  return LlmAgent(name='guide', **kwargs)


def _bookings(**kwargs):
  def lookup():
    return {'card': 'PRIVATE'}

  model = _Model(replies=[_call(None), _TEXT])
  return LlmAgent(name='bookings', model=model, tools=[lookup], **kwargs)


async def _contents(
    events, agent=None, branch='desk.guide', request=None, **ctx
):
  """Returns the contents that `agent` would be sent for this history."""
  service = InMemorySessionService()
  session = await service.create_session(app_name='app', user_id='u')
  session.events = events
  context = InvocationContext(
      session_service=service,
      session=session,
      invocation_id='now',
      agent=agent or _guide(),
      branch=branch,
      **ctx,
  )
  request = request or LlmRequest()
  async for _ in contents.request_processor.run_async(context, request):
    pass
  return request.contents


async def _run_two_turns(root, **app):
  runner = InMemoryRunner(app=App(name='app', root_agent=root, **app))
  await runner.run_debug(['Book it.', 'And then?'], quiet=True)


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
    'topology, shared',
    [
        (_parallel, True),
        (_nested_in_sequence, True),
        (_workflow, True),
        (_cousins, False),
        (_stages, False),
    ],
)
async def test_runner_shares_answers_between_siblings_only(topology, shared):
  """A sibling's answer reaches the model, and its tool data never does."""
  guide = _guide(mode='chat')

  await _run_two_turns(topology(_bookings(mode='chat'), guide))

  request = guide.model.requests[-1]
  assert (_shared() in request) == shared
  assert 'PRIVATE' not in str(request)
  assert 'lookup' not in str(request)


async def test_nothing_is_shared_by_default():
  """An agent that does not opt in sees no sibling."""
  agent = LlmAgent(name='guide', model=_Model())

  assert await _contents([_event()], agent) == []


async def test_answers_keep_conversation_order():
  """Answers stand between the same turns as in the session."""
  first, reply, second = _user('One'), _own(types.Part(text='Hi')), _user('Two')
  late = _event(types.Part(text='Late.'), author='cars', branch='desk.cars')

  request = await _contents([first, _event(), reply, second, late])

  assert request == [
      first.content,
      _shared(),
      reply.content,
      second.content,
      _shared('Late.', 'cars'),
  ]


@pytest.mark.parametrize(
    'receiver, sender, shared',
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
    receiver, sender, shared
):
  """Branches are compared by segment, and tool branches take no part."""
  calls = _event(_call('call_7'), _call('1'), branch='else.where')

  request = await _contents([calls, _event(branch=sender)], branch=receiver)

  assert request == ([_shared()] if shared else [])


@pytest.mark.parametrize('branch', [None, 'desk'])
async def test_ancestor_events_appear_once(branch):
  """Events that were visible already are not added again."""
  assert await _contents([_event(branch=branch)]) == [_shared()]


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
  assert await _contents([_event(**fields)]) == []


@pytest.mark.parametrize(
    'part',
    [
        _call(),
        _result(),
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
  event = _event(part, _TEXT, actions=EventActions(skip_summarization=True))

  assert await _contents([event]) == []


async def test_blank_text_is_left_out():
  """Whitespace does not produce an empty quote."""
  assert await _contents([_event(types.Part(text=' \n'))]) == []


@pytest.mark.parametrize(
    'fields',
    [
        {'finish_reason': 'MAX_TOKENS'},
        {'error_code': 'MAX_TOKENS', 'error_message': 'Out of tokens'},
        {'actions': EventActions(skip_summarization=True)},
    ],
)
async def test_text_that_the_user_saw_as_an_answer_is_shared(fields):
  """Truncated text and a remote agent's completed task are answers."""
  assert await _contents([_event(**fields)]) == [_shared()]


async def test_thoughts_and_signatures_never_cross():
  """Only text crosses, whatever the run says, and the event is unchanged."""
  event = _event(
      types.Part(text='PRIVATE', thought=True),
      types.Part(text='Booked.', thought_signature=b'PRIVATE'),
  )
  stored = event.model_copy(deep=True)

  request = await _contents(
      [event], run_config=RunConfig(include_thoughts_from_other_agents=True)
  )

  assert request == [_shared()]
  assert event == stored


async def test_rewound_answer_is_left_out():
  """An answer that was taken back is not shared."""
  rewind = EventActions(rewind_before_invocation_id='i1')
  events = [_event(invocation_id='i1'), Event(author='user', actions=rewind)]

  assert await _contents(events) == []


async def test_compacted_answer_gives_way_to_the_summary():
  """An answer that a summary covers is not repeated."""
  summary = types.ModelContent('Summary')
  compaction = EventCompaction(
      start_timestamp=1, end_timestamp=2, compacted_content=summary
  )
  events = [
      _event(timestamp=1),
      Event(author='user', actions=EventActions(compaction=compaction)),
  ]

  assert await _contents(events) == [summary]


@pytest.mark.parametrize('later_turns', [[], [_user('Next')]])
async def test_answer_during_own_call_follows_the_result(later_turns):
  """The call and its result stay adjacent, and the answer is kept."""
  call, result = _own(_call()), _own(_result(), role='user')

  request = await _contents([call, _event(), result, *later_turns])

  assert request[:3] == [call.content, result.content, _shared()]


async def test_answer_does_not_change_what_pairing_drops():
  """Progress that a tool's last result replaces stays out of the request."""
  call, done = _own(_call()), _own(_result(), role='user')
  progress = [
      _own(_result(value='wait'), role='user'),
      _own(types.Part(text='Hm')),
  ]

  request = await _contents([call, *progress, _event(), done, _event()])

  assert request == [call.content, done.content, _shared(), _shared()]


async def test_scoped_receiver_gets_no_answers():
  """An agent inside a task stays isolated."""
  assert await _contents([_event()], isolation_scope='task') == []


async def test_stateful_interaction_gets_no_answers():
  """A request that continues server-side history holds the turn alone."""
  question = _user('Hi')

  request = await _contents(
      [question, _event()], request=LlmRequest(previous_interaction_id='p')
  )

  assert request == [question.content]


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
  agent = _guide(**settings)

  requests = [await _contents([_event()], agent) for _ in range(2)]

  assert requests == [[], []]
  assert caplog.text.count('has no effect') == 1
  assert cause in caplog.text


async def test_default_workflow_node_is_warned_once(caplog):
  """The copy that a Workflow makes for each run does not warn again."""
  await _run_two_turns(_workflow(_bookings(mode='chat'), _guide()))

  assert caplog.text.count("'single_turn' mode") == 1


@pytest.mark.parametrize('opted_in', [False, True])
async def test_token_estimate_counts_shared_answers(opted_in):
  """A long shared answer takes the receiver over the compaction threshold."""
  guide = _guide(include_sibling_final_responses=opted_in)
  summarizer = _Model()
  service = InMemorySessionService()
  session = await service.create_session(app_name='app', user_id='u')
  for event in [
      _user('One'),
      _event(types.Part(text='x' * 8000)),
      _user('Two'),
  ]:
    await service.append_event(session, event)
  context = InvocationContext(
      session_service=service,
      session=session,
      invocation_id='now',
      agent=guide,
      branch='desk.guide',
      run_config=RunConfig(),
      events_compaction_config=EventsCompactionConfig(
          summarizer=LlmEventSummarizer(llm=summarizer),
          token_threshold=1000,
          event_retention_size=1,
      ),
  )

  async for _ in guide.run_async(context):
    pass

  assert bool(summarizer.requests) == opted_in


async def test_field_loads_from_yaml_and_survives_clone(tmp_path):
  """A clone of a configured agent receives answers."""
  config = tmp_path / 'guide.yaml'
  config.write_text(
      'name: guide\ninstruction: Help.\ninclude_sibling_final_responses: true\n'
  )

  agent = config_agent_utils.from_config(str(config)).clone({'model': _Model()})

  assert await _contents([_event()], agent) == [_shared()]


def test_config_schema_lists_the_field():
  """Editors that validate against the JSON schema accept the field."""
  path = Path(agents.__file__).parent / 'config_schemas' / 'AgentConfig.json'
  schema = json.loads(path.read_text(encoding='utf-8'))

  fields = schema['$defs']['LlmAgentConfig']['properties']

  assert fields['include_sibling_final_responses']['default'] is False
