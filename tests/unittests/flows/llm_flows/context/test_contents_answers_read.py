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

"""Tests that a shared answer stays where its receiver first read it."""

import itertools

from google.adk.agents import BaseAgent
from google.adk.agents import LlmAgent
from google.adk.agents.invocation_context import InvocationContext
from google.adk.agents.run_config import RunConfig
from google.adk.artifacts.in_memory_artifact_service import InMemoryArtifactService
from google.adk.code_executors.unsafe_local_code_executor import UnsafeLocalCodeExecutor
from google.adk.events._internal_metadata import public_event
from google.adk.events.event import Event
from google.adk.events.event_actions import EventActions
from google.adk.events.event_actions import EventCompaction
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import InMemoryRunner
from google.adk.sessions.in_memory_session_service import InMemorySessionService
from google.adk.tools.function_tool import FunctionTool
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
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import shared
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import TEXT
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import user

_ENJOY = types.Content(role='model', parts=[types.Part(text='Enjoy.')])


async def _run(events, agent=None, in_flight=()):
  """Runs the guide, and returns the events that it leaves in the session.

  Args:
    events: The session so far.
    agent: The guide.
    in_flight: Events that land once its first request is built.
  """
  service = InMemorySessionService()
  session = await service.create_session(app_name='app', user_id='u')
  session.events = list(events)
  landing = list(in_flight)

  def land(callback_context, llm_request):
    session.events += landing
    landing.clear()

  agent = agent or guide_agent()
  agent.before_model_callback = land
  context = InvocationContext(
      session_service=service,
      artifact_service=InMemoryArtifactService(),
      session=session,
      invocation_id=f'turn-{len(events)}',
      agent=agent,
      branch='desk.guide',
      run_config=RunConfig(),
  )
  async for item in agent.run_async(context):
    session.events.append(item)
  return session.events


class _Desk(BaseAgent):
  """Runs bookings on 'Book it.', and the guide on any other message."""

  async def _run_async_impl(self, ctx):
    is_booking = ctx.session.events[-1].content.parts[0].text == 'Book it.'
    name = 'bookings' if is_booking else 'guide'
    on_branch = ctx.model_copy(update={'branch': f'desk.{name}'})
    async for item in self.find_sub_agent(name).run_async(on_branch):
      yield item


async def _approve_after_a_side_question():
  """Returns the guide's request after an approval, and the request after it.

  While the guide waits for that approval, the user talks to bookings.
  """

  def pay():
    return 'Paid.'

  guide = guide_agent(
      model=Model(replies=[call(None, 'pay'), types.Part(text='Enjoy.')]),
      tools=[FunctionTool(pay, require_confirmation=True)],
  )
  desk = _Desk(name='desk', sub_agents=[bookings_agent(), guide])
  runner = InMemoryRunner(desk)
  ids = {'user_id': 'u', 'session_id': 's'}
  events = await runner.run_debug(['Pay.', 'Book it.'], quiet=True, **ids)
  (pause,) = [e for e in events if e.long_running_tool_ids]
  asked = pause.get_function_calls()[0]
  approval = types.FunctionResponse(
      id=asked.id, name=asked.name, response={'confirmed': True}
  )
  message = types.UserContent(types.Part(function_response=approval))
  async for _ in runner.run_async(**ids, new_message=message):
    pass
  await runner.run_debug('And then?', quiet=True, **ids)
  return guide.model.requests[1:]


async def test_answer_that_lands_in_flight_follows_the_reply():
  """The answer that the request held stays before it."""
  question = user('One')

  events = await _run([question, answer('Early.')], in_flight=[answer('Late.')])

  assert await contents_for(events) == [
      question.content,
      shared('Early.'),
      _ENJOY,
      shared('Late.'),
  ]


async def test_answer_stays_in_place_in_later_requests():
  """Each request begins with the one before, which had the answer mid-way."""
  guide = guide_agent()
  events = await _run([user('One')], guide, [answer('Late.')])
  events = await _run([*events, user('Two')], guide, [answer('Later.')])

  await _run([*events, user('Three')], guide)

  first, second, third = guide.model.requests
  assert second == [*first, _ENJOY, shared('Late.'), user('Two').content]
  assert third == [*second, _ENJOY, shared('Later.'), user('Three').content]


async def test_answer_follows_the_replys_tool_results():
  """It goes after the result of the call that the reply made."""

  def lookup():
    return {'v': 'done'}

  guide = guide_agent(model=Model(replies=[call(), TEXT]), tools=[lookup])

  events = await _run([user('One')], guide, [answer('Late.')])

  request = guide.model.requests[1]
  assert request[2].parts[0].function_response
  assert request[3:] == [shared('Late.')]
  assert (await contents_for(events))[:4] == request


async def test_answer_follows_executed_code():
  """Code and its result, which skip the usual finalizing, stay together."""
  code = types.Part(text='```python\nprint(1)\n```')
  guide = guide_agent(
      model=Model(replies=[code, TEXT]), code_executor=UnsafeLocalCodeExecutor()
  )

  await _run([user('One')], guide, [answer('Late.')])

  assert len(guide.model.requests[1]) == 4
  assert guide.model.requests[1][-1] == shared('Late.')


@pytest.mark.parametrize('order', list(itertools.permutations(range(4))))
async def test_order_of_reloading_does_not_move_an_answer(order):
  """A store may bring three answers and the reply back in any order."""
  question, *rest = await _run(
      [user('One'), answer('A'), answer('B')], in_flight=[answer('C')]
  )

  request = await contents_for([question, *(rest[i] for i in order)])

  assert request == [question.content, shared('A', 'B'), _ENJOY, shared('C')]


@pytest.mark.parametrize('reloaded_at', range(4))
async def test_answer_keeps_its_place_among_other_agents_turns(reloaded_at):
  """Its timestamp may put it elsewhere among the steps on the same branch."""
  guide, read = guide_agent(), answer('A')
  first, second = (event(author=name, branch='desk') for name in ('x', 'y'))
  events = await _run([user('One'), first, read, second], guide)
  events.remove(read)
  events.insert(reloaded_at, read)

  assert (await contents_for(events))[:-1] == guide.model.requests[0]


async def test_unread_answer_stays_unread_in_a_partial_load():
  """The answer that the reply did read is not among the loaded events."""
  events = await _run([user('One'), answer('A')], in_flight=[answer('B')])

  assert await contents_for(events[2:]) == [_ENJOY, shared('B')]


async def test_read_answer_precedes_its_reader_in_a_partial_load():
  """The event that it followed is not loaded, and its clock ran ahead."""
  _, read, reply = await _run([user('One'), answer('A')])

  assert await contents_for([reply, read]) == [shared('A'), _ENJOY]


async def test_answer_is_unread_again_when_its_reader_is_rewound():
  """It keeps its place after the surviving reply."""
  first = await _run([user('One')], in_flight=[answer('Late.')])
  events = await _run([*first, user('Two', invocation_id='two')])
  rewind = EventActions(rewind_before_invocation_id='two')

  request = await contents_for([*events, Event(author='user', actions=rewind)])

  assert request == [first[0].content, _ENJOY, shared('Late.')]


async def test_reply_without_a_note_read_what_precedes_it():
  """A session from before the note keeps its order, now and later."""
  guide = guide_agent()
  old = [user('One'), event(), own(types.Part(text='Hi')), user('Two')]

  events = await _run(old, guide)

  assert guide.model.requests[0][1] == shared()
  assert (await contents_for(events))[:4] == guide.model.requests[0]


async def test_answer_is_left_out_while_its_question_is():
  """The request that resumes a call lacks what was asked during the pause."""
  first, asked, done = user('One'), own(call()), own(result(), role='user')
  pause = [answer('To one.'), user('Two'), answer('To two.')]

  request = await contents_for([first, asked, *pause, done])

  assert request == [
      first.content,
      asked.content,
      done.content,
      shared('To one.'),
  ]


async def test_answer_belongs_to_the_question_of_its_own_invocation():
  """A sibling that was paused too answers the first question late."""
  first, second = (user(text, invocation_id=text) for text in ('One', 'Two'))
  late = [answer(f'To {i}.', invocation_id=i) for i in ('Two', 'One', 'Other')]
  asked, done = own(call()), own(result(), role='user')

  request = await contents_for([first, asked, second, *late, done])

  assert request[3:] == [shared('To One.')]


async def test_side_question_and_its_answer_reach_the_model_together():
  """The user asks a sibling something before approving the receiver's tool."""
  approved, following = await _approve_after_a_side_question()

  assert approved[-1].parts[0].function_response.response == {'result': 'Paid.'}
  assert 'Book it.' not in str(approved) and shared() not in approved
  assert following.count(shared()) == 1
  assert 'Book it.' in str(following[: following.index(shared())])


async def test_note_names_each_answer_once():
  """Notes do not grow with the session."""
  first, second = answer('A'), answer('B')
  events = await _run([user('One'), first])

  events = await _run([*events, second])

  note = str(events[-1].custom_metadata)
  assert second.id in note and first.id not in note


async def test_note_is_internal_and_keeps_the_models_metadata():
  """Callers see the model's own metadata and nothing else."""

  def tag(callback_context, llm_response):
    llm_response.custom_metadata = {'tag': 1}

  *_, reply = await _run([user('One')], guide_agent(after_model_callback=tag))

  assert len(reply.custom_metadata) == 2
  assert public_event(reply).custom_metadata == {'tag': 1}


async def test_only_the_receivers_complete_model_events_get_a_note():
  """Chunks, tool results and the agent transferred to are left as they were."""

  class Streaming(Model):

    async def generate_content_async(self, llm_request, stream=False):
      yield LlmResponse(content=types.ModelContent('Hm'), partial=True)
      yield LlmResponse(content=types.ModelContent(transfer))

  transfer = types.Part.from_function_call(
      name='transfer_to_agent', args={'agent_name': 'helper'}
  )
  helper = LlmAgent(name='helper', model=Model())

  _, *events = await _run(
      [user('One')], guide_agent(model=Streaming(), sub_agents=[helper])
  )

  assert [bool(e.custom_metadata) for e in events] == [
      False,
      True,
      False,
      False,
  ]


async def test_reply_after_a_transfer_back_keeps_its_own_note():
  """The outer request, which it passes through, read less."""

  def transfer(name):
    return types.Part.from_function_call(
        name='transfer_to_agent', args={'agent_name': name}
    )

  helper = LlmAgent(name='helper', model=Model(replies=[transfer('guide')]))
  model = Model(replies=[transfer('helper'), TEXT])
  guide = guide_agent(model=model, sub_agents=[helper])

  events = await _run([user('One')], guide, [answer('Late.')])

  assert (await contents_for(events))[:-1] == guide.model.requests[-1]


@pytest.mark.parametrize('was_read', [False, True])
async def test_token_estimate_counts_an_answer_the_reply_missed(was_read):
  """The measured prompt covers only the answers that it held."""
  *_, other = await _run([user('One')])
  other.author, other.branch = 'cars', 'desk.cars'
  long = [answer('x' * 8000), other]
  events = await _run(
      [user('One'), *long * was_read], in_flight=long * (not was_read)
  )
  events[-1].usage_metadata = types.GenerateContentResponseUsageMetadata(
      prompt_token_count=10
  )

  assert await is_compacted([*events, user('Two')], guide_agent()) != was_read


async def test_token_estimate_skips_an_answer_that_a_summary_replaced():
  """No reply read it, and none will."""
  compaction = EventCompaction(
      start_timestamp=1,
      end_timestamp=2,
      compacted_content=types.ModelContent('Summary'),
  )
  summary = Event(author='user', actions=EventActions(compaction=compaction))
  events = await _run([answer('x' * 8000, timestamp=1), summary, user('One')])
  events[-1].usage_metadata = types.GenerateContentResponseUsageMetadata(
      prompt_token_count=10
  )

  assert not await is_compacted([*events, user('Two')], guide_agent())


async def test_token_estimate_skips_what_an_earlier_reply_read():
  """An answer from two requests ago is in the measured prompt."""
  events = await _run([user('One'), answer('x' * 8000)])
  events = await _run([*events, user('Two')])
  events[-1].usage_metadata = types.GenerateContentResponseUsageMetadata(
      prompt_token_count=10
  )

  assert not await is_compacted([*events, user('Three')], guide_agent())
