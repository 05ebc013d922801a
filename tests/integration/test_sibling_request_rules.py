"""What holds for every request to a model, whatever the history."""

import asyncio

from google.adk.agents.run_config import RunConfig
from google.adk.flows.llm_flows import contents
from google.adk.flows.llm_flows.context._fencing import OTHER_AGENT_CONTEXT_PREAMBLE
from google.adk.flows.llm_flows.context._fencing import quote_untrusted
from google.adk.models.llm_request import LlmRequest
from google.genai import types
from histories import histories
from histories import History
from histories import Mark
from histories import OWN_BRANCH
from histories import READER
from hypothesis import example
from hypothesis import given

from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import context_for
from tests.unittests.a2a.agent.peer_testing_utils import event
from tests.unittests.a2a.agent.peer_testing_utils import result

eligible_histories = histories(branches=[OWN_BRANCH], scopes=[None])


async def _build(history, run_config, fields):
  ctx = await context_for(
      agent(READER, **fields),
      [],
      branch=history.branch,
      isolation_scope=history.scope,
      run_config=run_config,
  )
  ctx.session.events = history.events
  request = LlmRequest()
  async for _ in contents.request_processor.run_async(ctx, request):
    pass
  return request.contents


def _contents(history, run_config=None, **fields):
  return asyncio.run(_build(history, run_config, fields))


def _shared(history, run_config=None):
  return _contents(history, run_config, include_sibling_final_responses=True)


def _texts(content):
  return [part.text for part in content.parts]


def _lacks_the_question(history, position, request):
  """Whether the user's last message before `position` is not in the request."""
  questions = [
      mark.text
      for mark in history.marks
      if mark.position < position
      and mark.position not in history.rewound
      and not mark.is_foreign
      and history.events[mark.position].author == 'user'
      and not history.events[mark.position].get_function_responses()
  ]
  return bool(questions) and questions[-1] not in request


def _quoted_answers(history):
  """Returns the quotes that sharing should add, in order."""
  without_sharing = str([c.model_dump() for c in _contents(history)])
  secrets = history.secrets_from_a_sibling()
  positions = {
      mark.position
      for mark in history.marks
      if mark.text not in secrets
      and history.is_foreign(history.events[mark.position].branch, None)
      and not _lacks_the_question(history, mark.position, without_sharing)
  }
  return [
      f'[{item.author}] said:\n{quote_untrusted(part.text)}'
      for item in (history.events[p] for p in sorted(positions))
      for part in item.content.parts
      if not part.thought
  ]


@given(eligible_histories)
def test_nothing_but_answers_crosses_from_other_branches(history):
  # Otherwise ADK would drop a thought that the filter had let through.
  config = RunConfig(include_thoughts_from_other_agents=True)

  request = str([content.model_dump() for content in _shared(history, config)])

  assert [s for s in history.secrets_from_a_sibling() if s in request] == []


def _side_question():
  """Returns a history in which a sibling is asked during the reader's call."""
  events = [
      event(READER, call('look_up', 'c1'), branch=OWN_BRANCH),
      event('user', types.Part(text='#0#')),
      event('bookings', types.Part(text='#1#'), branch='desk.bookings'),
      event('user', result('look_up', 'c1'), branch=OWN_BRANCH),
  ]
  marks = [Mark('#0#', 'text', 1, False), Mark('#1#', 'text', 2, True)]
  return History(OWN_BRANCH, None, events, marks)


@given(eligible_histories)
@example(_side_question())
def test_field_adds_the_quoted_answers_and_changes_nothing_else(history):
  answers = _quoted_answers(history)

  shared = _shared(history)

  is_added = [_texts(c)[-1] in answers for c in shared]
  added = [_texts(c) for c, new in zip(shared, is_added) if new]
  assert [quote for texts in added for quote in texts[1:]] == answers
  assert all(texts[0] == OTHER_AGENT_CONTEXT_PREAMBLE for texts in added)
  assert (True, True) not in zip(is_added, is_added[1:])
  others = [c for c, new in zip(shared, is_added) if not new]
  assert repr(others) == repr(_contents(history))


@given(eligible_histories)
def test_stored_events_do_not_change(history):
  before = repr(history.events)

  _shared(history)

  assert repr(history.events) == before


@given(histories())
def test_request_without_the_field_is_stocks(on_stock, history):
  assert repr(_contents(history)) == repr(on_stock(_contents, history))
