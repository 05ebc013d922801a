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

"""Tests that a run of quoted parts sent to a peer shares one preamble."""

from google.adk.flows.llm_flows.context._fencing import OTHER_AGENT_CONTEXT_PREAMBLE
from google.adk.flows.llm_flows.context._fencing import quote_untrusted
from google.genai import types
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import event
from tests.unittests.a2a.agent.peer_testing_utils import sent_for


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_SCOPED_HISTORY', '1')


def _said(author, text):
  return f'[{author}] said:\n{quote_untrusted(text)}'


async def test_each_run_of_quotes_has_one_preamble():
  """Payloads keep their fences, and plain text starts a new run."""
  message = await sent_for([
      event('a', 'One.'),
      event('b', 'Two.'),
      event('user', 'Go.'),
      event('a', 'Three.'),
      event('a', 'Four.'),
  ])

  assert message.texts == [
      OTHER_AGENT_CONTEXT_PREAMBLE,
      _said('a', 'One.'),
      _said('b', 'Two.'),
      'Go.',
      OTHER_AGENT_CONTEXT_PREAMBLE,
      _said('a', 'Three.'),
      _said('a', 'Four.'),
  ]


async def test_event_with_nothing_to_quote_does_not_use_up_the_preamble():
  """The first quote that is sent brings it."""
  thought = types.Part(text='Hm.', thought=True)

  message = await sent_for(
      [event('a', thought), event('a', ' '), event('b', 'One.')]
  )

  assert message.texts == [OTHER_AGENT_CONTEXT_PREAMBLE, _said('b', 'One.')]


async def test_user_cannot_stand_in_for_the_preamble():
  """The same words from the user are plain text, and are kept."""
  message = await sent_for([
      event('a', 'One.'),
      event('user', OTHER_AGENT_CONTEXT_PREAMBLE),
      event('a', 'Two.'),
  ])

  assert message.texts.count(OTHER_AGENT_CONTEXT_PREAMBLE) == 3
