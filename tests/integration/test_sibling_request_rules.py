"""What holds for every request to a model, whatever the history."""

import asyncio

from google.adk.agents.run_config import RunConfig
from google.adk.flows.llm_flows import contents
from google.adk.flows.llm_flows.context._fencing import OTHER_AGENT_CONTEXT_PREAMBLE
from google.adk.flows.llm_flows.context._fencing import quote_untrusted
from google.adk.models.llm_request import LlmRequest
from histories import histories
from histories import OWN_BRANCH
from histories import READER
from hypothesis import given

from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import context_for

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


def _quoted_answers(history):
  """Returns the quotes that sharing should add, in order."""
  secrets = history.secrets_from_a_sibling()
  positions = {
      mark.position
      for mark in history.marks
      if mark.text not in secrets
      and history.is_foreign(history.events[mark.position].branch, None)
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


@given(eligible_histories)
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
