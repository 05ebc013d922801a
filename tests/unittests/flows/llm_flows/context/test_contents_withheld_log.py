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

"""Tests for the DEBUG log of what an opted-in agent is not shown."""

import logging
import re
from unittest import mock

from google.adk.events.event import Event
from google.adk.events.event_actions import EventActions
from google.adk.flows.llm_flows.context._sibling_responses import SiblingResponseFilter
from google.genai import types
import pytest

from tests.unittests.flows.llm_flows.context.sibling_testing_utils import answer
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import call
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import contents_for
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import event
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import guide_agent
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import own
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import result
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import user

_SECRET = types.Part(text='PRIVATE')


@pytest.fixture
def logged(caplog):
  """Builds a request, and returns the (id, author, rule) of each line."""
  caplog.set_level(logging.DEBUG, logger='google_adk')

  async def build(events, agent=None):
    await contents_for(events, agent)
    assert 'PRIVATE' not in caplog.text
    pattern = r"Withheld from agent 'guide': event (\S+) by '(\w+)' \((.+)\)"
    return re.findall(pattern, caplog.text)

  return build


@pytest.mark.parametrize(
    'withheld, rule',
    [
        (event(_SECRET, call()), 'tool data or media'),
        (event(_SECRET, branch='other.bookings'), 'not a sibling'),
        (event(_SECRET, branch='desk.lookup@adk-1'), 'tool branch'),
        (event(_SECRET, branch='desk', isolation_scope='t'), 'inside a task'),
        (Event(author='cars', branch='desk.cars', error_code='E'), 'failure'),
        (event(_SECRET, role='user'), 'not from a model'),
        (event(_SECRET, partial=True), 'not final'),
        (event(types.Part(text='PRIVATE', thought=True)), 'no text'),
        (event(_SECRET, author='guide'), 'own event'),
    ],
)
async def test_line_names_the_event_its_author_and_the_rule(
    logged, withheld, rule
):
  """What the model is shown gets no line, and no line holds content."""
  lines = await logged([user('PRIVATE'), withheld, answer('PRIVATE')])

  assert lines == [(withheld.id, withheld.author, rule)]


async def test_rewound_answer_is_logged(logged):
  """The rewind marker itself, which has no content, gets no line."""
  taken_back = event(invocation_id='i1')
  rewind = EventActions(rewind_before_invocation_id='i1')

  lines = await logged([taken_back, Event(author='user', actions=rewind)])

  assert lines == [(taken_back.id, 'bookings', 'rewound')]


async def test_log_starts_where_the_last_request_ended(logged):
  """It covers what landed during the last request and since, in order."""
  old, in_flight, during_tool, new = (event(call()) for _ in range(4))
  events = [old, user('One'), in_flight, own(call()), during_tool]

  lines = await logged([*events, own(result(), role='user'), new, user('Two')])

  assert [line[0] for line in lines] == [in_flight.id, during_tool.id, new.id]


async def test_agent_that_did_not_opt_in_logs_nothing(logged):
  """The log belongs to the field."""
  guide = guide_agent(include_sibling_final_responses=False)

  assert await logged([event(call())], guide) == []


@pytest.mark.parametrize('level', [logging.DEBUG, logging.INFO])
async def test_rules_are_worked_out_only_at_debug(caplog, level):
  """With the level off, a request does no work for the log."""
  caplog.set_level(level, logger='google_adk')

  with mock.patch.object(SiblingResponseFilter, 'why_withheld') as why:
    await contents_for([event(call())])

  assert why.called == (level == logging.DEBUG)
