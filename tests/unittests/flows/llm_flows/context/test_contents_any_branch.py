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

"""Tests for include_sibling_final_responses='any_branch'."""

import json
from pathlib import Path

from google.adk import agents
from google.adk.agents import config_agent_utils
from google.adk.agents import ParallelAgent
from google.adk.agents import SequentialAgent
import pytest

from tests.unittests.flows.llm_flows.context.sibling_testing_utils import bookings_agent
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import call
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import contents_for
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import event
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import guide_agent
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import run_two_turns
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import shared


def _from_yaml(tmp_path, value):
  config = tmp_path / 'guide.yaml'
  config.write_text(
      'name: guide\ninstruction: Help.\n'
      f'include_sibling_final_responses: {value}\n'
  )
  return config_agent_utils.from_config(str(config))


def _receiver():
  return guide_agent(include_sibling_final_responses='any_branch')


async def test_later_stage_reads_an_earlier_parallel_stage():
  """The first stage's answer crosses, and its tool data does not."""
  guide = _receiver()
  first = ParallelAgent(name='first', sub_agents=[bookings_agent()])
  second = ParallelAgent(name='second', sub_agents=[guide])

  await run_two_turns(SequentialAgent(name='desk', sub_agents=[first, second]))

  assert guide.model.requests[0][1:] == [shared()]


@pytest.mark.parametrize(
    'receiver, sender, is_shared',
    [
        ('desk.guide', 'desk.bookings', True),
        ('desk.guide', 'desk.inner.bookings', True),
        ('desk.guide', 'desk.guide.helper', True),
        ('desk.guide', 'other.bookings', True),
        ('desk.guide', 'fan@2.bookings@1', True),
        ('desk@paris.guide', 'desk@paris.bookings', True),
        ('desk.guide', 'desk.guide.lookup@call_7', False),
        ('desk.guide', 'desk.lookup@call_7.bookings@1', False),
        ('desk.guide', 'other.lookup@1.bookings', False),
        ('desk.guide', 'other.lookup@adk-not-loaded', False),
        ('desk.guide', 'lookup@not_loaded.bookings', False),
        ('desk.guide', 'desk.bookings@not_loaded', False),
        ('lookup@call_7.guide', 'desk.bookings', False),
    ],
)
async def test_every_agent_branch_shares_and_no_tool_branch(
    receiver, sender, is_shared
):
  """A tool's segment anywhere in a branch keeps it private, loaded or not."""
  calls = event(call('call_7'), call('1'), branch='else.where')

  request = await contents_for(
      [calls, event(branch=sender)], _receiver(), receiver
  )

  assert request == ([shared()] if is_shared else [])


@pytest.mark.parametrize('branch', [None, 'desk', 'desk.guide'])
async def test_visible_events_are_presented_as_before(branch):
  """An ancestor's text and tool data appear once."""
  events = [event(branch=branch), event(call(), branch=branch)]

  assert await contents_for(events, _receiver()) == await contents_for(events)


async def test_task_turns_stay_private():
  """A scoped event is no answer on any branch."""
  events = [event(branch='other.bookings', isolation_scope='task')]

  assert await contents_for(events, _receiver()) == []


@pytest.mark.parametrize(
    'value, expected',
    [
        ('any_branch', 'any_branch'),
        ('true', True),
        ('"yes"', True),
        ('1', True),
        ('"false"', False),
        ('0', False),
    ],
)
def test_yaml_takes_the_value_and_what_spells_a_bool(tmp_path, value, expected):
  """Spellings that a plain bool field takes keep their meaning."""
  setting = _from_yaml(tmp_path, value).include_sibling_final_responses

  assert (setting, type(setting)) == (expected, type(expected))


@pytest.mark.parametrize('value', ['any-branch', 'all', 2, None, ['bookings']])
def test_other_values_are_refused_with_the_valid_ones(tmp_path, value):
  """Python and YAML give the same advice."""
  advice = "must be True, False or 'any_branch'"

  with pytest.raises(ValueError, match=advice):
    guide_agent(include_sibling_final_responses=value)
  with pytest.raises(ValueError, match=advice):
    _from_yaml(tmp_path, json.dumps(value))


async def test_typo_that_skipped_validation_is_refused_on_use():
  """A misspelled value given to clone() does not silently mean off."""
  guide = guide_agent().clone({'include_sibling_final_responses': 'anybranch'})

  with pytest.raises(ValueError, match="'any_branch', not 'anybranch'"):
    await contents_for([event()], guide)


def test_config_schema_lists_the_value():
  """Editors that validate against the JSON schema accept it."""
  path = Path(agents.__file__).parent / 'config_schemas' / 'AgentConfig.json'
  schema = json.loads(path.read_text(encoding='utf-8'))

  fields = schema['$defs']['LlmAgentConfig']['properties']

  assert fields['include_sibling_final_responses']['anyOf'] == [
      {'type': 'boolean'},
      {'const': 'any_branch', 'type': 'string'},
  ]
