"""An opted-in agent's history only grows, whenever its siblings answer.

A step and then the guide run on one branch, and each calls two tools at once.
Their model calls and tool calls are numbered moments of a turn. Each sibling
answers during the moment that the turn's plan gives it.
"""

import asyncio
import contextlib
import dataclasses
import itertools
from pathlib import Path
import tempfile

from google.adk.agents import BaseAgent
from google.adk.agents import LlmAgent
from google.adk.agents import ParallelAgent
from google.adk.agents import SequentialAgent
from google.adk.agents.run_config import RunConfig
from google.adk.events.event import Event
from google.adk.flows.llm_flows.context._fencing import OTHER_AGENT_CONTEXT_PREAMBLE
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.runners import Runner
from google.adk.sessions.base_session_service import GetSessionConfig
from google.adk.sessions.database_session_service import DatabaseSessionService
from google.adk.sessions.in_memory_session_service import InMemorySessionService
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.genai import types
from hypothesis import example
from hypothesis import given
from hypothesis import settings
from hypothesis import strategies as st
import pytest

_SIBLINGS = ('bookings', 'cars', 'courier')
# For the step and for the guide: a model call, two tools, a model call.
_MOMENTS = 8
_IDS = {'user_id': 'u', 'session_id': 's'}


@dataclasses.dataclass
class _Plan:
  """One turn. A moment of `_MOMENTS` is after the guide has finished."""

  moments: tuple
  is_rewound: bool = False


_plans = st.lists(
    st.builds(
        _Plan,
        st.tuples(*[st.integers(0, _MOMENTS)] * len(_SIBLINGS)),
        st.sampled_from([False, False, False, True]),
    ),
    min_size=2,
    max_size=3,
)
# Each example is a conversation, so it gets a small share of the profile's.
_few = settings(max_examples=settings().max_examples // 75)


class _Turn:
  """Holds each sibling back until its moment, and records the requests."""

  def __init__(self, number, plan):
    self.number = number
    self.requests = []
    self.may_answer = {name: asyncio.Event() for name in _SIBLINGS}
    self.has_answered = {name: asyncio.Event() for name in _SIBLINGS}
    self._plan = plan
    self._clock = itertools.count()

  async def moment(self):
    now = next(self._clock)
    for name, moment in zip(_SIBLINGS, self._plan.moments):
      if moment == now:
        self.may_answer[name].set()
        await self.has_answered[name].wait()

  def text_of(self, name):
    return types.Content(
        role='model', parts=[types.Part(text=f'#{name}-{self.number}#')]
    )


def _desk(turn, fields):
  class Model(BaseLlm):

    async def generate_content_async(self, llm_request, stream=False):
      name, content = self.model, turn.text_of(self.model)
      if name in _SIBLINGS:
        await turn.may_answer[name].wait()
      else:
        if name == 'guide':
          turn.requests.append(_dump(llm_request.contents))
        await turn.moment()
        if name not in has_called:
          has_called.add(name)
          content.parts = [
              types.Part.from_function_call(name='look', args={'n': n})
              for n in range(2)
          ]
      yield LlmResponse(content=content)

  class Courier(BaseAgent):
    """Its answer is stamped early and stored late, so a reload moves it."""

    async def _run_async_impl(self, ctx):
      answer = Event(
          invocation_id=ctx.invocation_id,
          author=self.name,
          branch=ctx.branch,
          content=turn.text_of(self.name),
      )
      await turn.may_answer[self.name].wait()
      yield answer

  async def look(n: int):
    await turn.moment()
    return {'n': n}

  async def finish(callback_context):
    await turn.moment()

  def answered(callback_context):
    turn.has_answered[callback_context.agent_name].set()

  def agent(name, **fields):
    return LlmAgent(name=name, model=Model(model=name), **fields)

  has_called = set()
  guide = agent('guide', tools=[look], after_agent_callback=finish, **fields)
  steps = [agent('step', tools=[look]), guide]
  return ParallelAgent(
      name='desk',
      sub_agents=[
          SequentialAgent(name='steps', sub_agents=steps),
          agent('bookings', after_agent_callback=answered),
          agent('cars', after_agent_callback=answered),
          Courier(name='courier', after_agent_callback=answered),
      ],
  )


def _dump(contents):
  return [content.model_dump(exclude_none=True) for content in contents]


@contextlib.contextmanager
def _store(kind):
  """Yields a function that opens the store, as a restarted process would."""
  memory = InMemorySessionService()
  with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, 'sessions.db')
    yield {
        'memory': lambda: memory,
        'sqlite': lambda: SqliteSessionService(str(path)),
        'database': lambda: DatabaseSessionService(
            f'sqlite+aiosqlite:///{path}'
        ),
    }[kind]


async def _play(open_store, number, plan, fields, run_config=None):
  """Runs one turn, and returns the guide's requests and the stored events."""
  turn, store = _Turn(number, plan), open_store()
  runner = Runner(
      app_name='app',
      agent=_desk(turn, fields),
      session_service=store,
      auto_create_session=True,
  )
  message = types.Content(role='user', parts=[types.Part(text=f'Q{number}')])
  run = runner.run_async(**_IDS, new_message=message, run_config=run_config)
  events = [event async for event in run]
  if plan.is_rewound:
    await runner.rewind_async(
        **_IDS, rewind_before_invocation_id=events[0].invocation_id
    )
  session = await store.get_session(app_name='app', **_IDS)
  if isinstance(store, DatabaseSessionService):
    await store.close()
  return turn.requests, session.events


def _answers_in(request):
  return [
      part['text'].split('#')[1]
      for content in request
      for part in content['parts']
      if any(f'#{name}-' in part.get('text', '') for name in _SIBLINGS)
  ]


def _continues(request, earlier):
  """Whether the request is the earlier one, then its reply, then more."""
  return (
      request[: len(earlier)] == earlier
      and request[len(earlier)]['role'] == 'model'
  )


_ON = {'include_sibling_final_responses': True}


@pytest.mark.parametrize('kind', ['memory', 'sqlite', 'database'])
@_few
@given(plans=_plans)
@example(plans=[_Plan((4, 1, 3)), _Plan((7, 5, 4), True), _Plan((2, 8, 7))])
def test_each_request_begins_with_the_one_before(kind, plans):
  previous, answers = [], set()
  with _store(kind) as open_store:
    for number, plan in enumerate(plans):
      (first, last), _ = asyncio.run(_play(open_store, number, plan, _ON))

      assert not previous or _continues(first, previous)
      assert _continues(last, first)
      given_by = dict(zip((f'{n}-{number}' for n in _SIBLINGS), plan.moments))
      in_time = {name for name, moment in given_by.items() if moment < 7}
      assert sorted(_answers_in(last)) == sorted(answers | in_time)
      if not plan.is_rewound:
        previous, answers = last, answers | set(given_by)


def _own_turns_after(request):
  """Returns how many of the guide's turns follow each answer, by answer."""
  return {
      name: sum(later['role'] == 'model' for later in request[index:])
      for index, content in enumerate(request)
      for name in _answers_in([content])
  }


@_few
@given(plans=_plans, loaded=st.integers(1, 14))
@example(plans=[_Plan((3, 7, 7)), _Plan((4, 8, 8))], loaded=4)
def test_partial_load_leaves_each_loaded_answer_in_its_place(plans, loaded):
  def last_turn(run_config):
    with _store('memory') as open_store:
      for number, plan in enumerate(plans):
        config = run_config if plan is plans[-1] else None
        plan = _Plan(plan.moments)
        requests, _ = asyncio.run(_play(open_store, number, plan, _ON, config))
    return requests

  window = GetSessionConfig(num_recent_events=loaded)

  first, last = last_turn(RunConfig(get_session_config=window))

  assert _continues(last, first)
  whole = _own_turns_after(last_turn(None)[-1])
  assert _own_turns_after(last).items() <= whole.items()
  for content in last:
    if _answers_in([content]):
      assert content['parts'][0]['text'] == OTHER_AGENT_CONTEXT_PREAMBLE


def _without_the_field(moments):
  """Returns all requests and stored events, without ids and times."""
  call_ids = {'__all__': {'function_call': {'id'}, 'function_response': {'id'}}}
  varying = {'id': True, 'timestamp': True, 'invocation_id': True}
  requests = []
  with _store('memory') as open_store:
    for number, turn in enumerate(moments):
      new, events = asyncio.run(_play(open_store, number, _Plan(turn), {}))
      requests += new
  exclude = {**varying, 'content': {'parts': call_ids}}
  return requests, [e.model_dump(exclude=exclude) for e in events]


def test_requests_and_events_without_the_field_are_stocks(on_stock):
  moments = [(0, 4, 3), (7, 8, 4)]

  assert _without_the_field(moments) == on_stock(_without_the_field, moments)
