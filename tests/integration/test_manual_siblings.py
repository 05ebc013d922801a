"""The examples of the guides that the patches add run as told."""

import logging
import re

from google.adk.agents import config_agent_utils
from google.adk.apps.app import App
from google.adk.runners import InMemoryRunner
from google.adk.workflow import Workflow
from google.genai import types
from manual import example
from manual import run_example
import pytest

from tests.unittests.flows.llm_flows.context.sibling_testing_utils import call
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import Model
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import shared

GUIDE = 'docs/guides/agents/llm_agent/sibling_responses.md'
SUMMARIES = 'docs/guides/apps/compaction/branch_tool_data.md'


def _desk(holding='class Desk'):
  """Runs an example of the guide, and scripts its two specialists."""

  def lookup():
    return {'card': 'PRIVATE'}

  names = run_example(example(GUIDE, 'python', holding))
  thought = types.Part(text='PRIVATE', thought=True)
  names['bookings'].tools = [lookup]
  names['bookings'].model = Model(
      replies=[call(None), types.Part(text='Kyoto.')]
  )
  names['bookings'].after_model_callback = (
      lambda callback_context, llm_response: llm_response.content.parts.insert(
          0, thought
      )
  )
  names['guide'].model = Model()
  return names


async def _converse(names, *later_turns, **app):
  """Asks bookings and then the guide, and returns the guide's last request."""
  app = App(name='app', root_agent=names['root_agent'], **app)
  turns = ['Where is my trip?', 'What can I do there?', *later_turns]
  await InMemoryRunner(app=app).run_debug(turns, quiet=True)
  return names['guide'].model.requests[-1]


@pytest.mark.parametrize('holding', ['class Desk', 'Workflow'])
async def test_guide_reads_what_bookings_answered(holding):
  request = await _converse(_desk(holding))

  assert request[1] == shared('Kyoto.')
  assert len(request) == 3


def test_chat_node_after_a_router_raises():
  names = _desk('Workflow')

  with pytest.raises(ValueError, match="mode='chat' following node 'router'"):
    Workflow(name='desk', edges=[('START', names['router'], names['guide'])])


def test_agent_config_sets_the_field(tmp_path):
  path = tmp_path / 'guide.yaml'
  path.write_text(example(GUIDE, 'yaml'))

  guide = config_agent_utils.from_config(str(path))

  assert guide.include_sibling_final_responses is True


async def test_debug_log_has_the_line_shown(caplog):
  caplog.set_level(logging.DEBUG, logger='google_adk')

  await _converse(_desk())

  lines = [re.sub(r'event \S+', 'event 7f3a', m) for m in caplog.messages]
  assert example(GUIDE, 'text').strip() in lines


async def test_guardrail_finds_the_users_message_in_user_content():
  names, seen = _desk(), []
  names['guide'].before_model_callback = (
      lambda callback_context, llm_request: seen.append(
          callback_context.user_content.parts[0].text
      )
  )

  await _converse(names)

  assert seen == ['What can I do there?']


async def _compacting(code, *later_turns):
  """Returns the guide's last request, and each prompt of the summarizer."""
  config = run_example(code)['config']
  model = config.summarizer._llm = Model(replies=[types.Part(text='Summary.')])
  request = await _converse(
      _desk(), *later_turns, events_compaction_config=config
  )
  return request, [r[0].parts[0].text for r in model.requests]


async def test_option_makes_one_call_that_is_shown_tool_data():
  """The guide's config gives one summary for all agents."""
  code = example(SUMMARIES, 'python')

  request, (prompt,) = await _compacting(code, 'And then?')

  assert 'Kyoto.' in prompt and 'PRIVATE' in prompt
  assert request[0].parts[0].text == 'Summary.'


async def test_answers_are_still_shared_after_branch_summaries():
  """The guide reads the shared summary alone, and then the newer answer."""
  code = example(SUMMARIES, 'python').replace('data=True', 'data=False')

  request, prompts = await _compacting(code, 'My other trip?', 'And there?')

  assert ['PRIVATE' in prompt for prompt in prompts[:2]] == [False, True]
  assert [content.parts[-1].text for content in request] == [
      'Summary.',
      'My other trip?',
      shared('Kyoto.').parts[-1].text,
      'And there?',
  ]
