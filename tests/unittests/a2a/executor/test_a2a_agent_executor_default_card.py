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

"""Tests for the card's word that a server has the default executor."""

from google.adk.a2a import _compat
from google.adk.a2a._extensions import params_of
from google.adk.a2a.agent.interceptors.new_integration_extension import _NEW_A2A_ADK_INTEGRATION_EXTENSION
from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
from google.adk.agents import BaseAgent
from google.adk.events.event import Event
from google.adk.events.event_actions import EventActions
from google.adk.features import FeatureName
from google.adk.features._feature_registry import temporary_feature_override
import pytest

from tests.unittests.a2a.executor.server_testing_utils import serve


class _Escalator(BaseAgent):

  async def _run_async_impl(self, ctx):
    yield Event(author=self.name, actions=EventActions(escalate=True))


@pytest.mark.parametrize(
    'switch, factory, params',
    [
        (True, None, {'default_executor': True}),
        (True, lambda runner: A2aAgentExecutor(runner=runner), None),
        (False, None, None),
    ],
)
async def test_card_names_only_the_default_executor(switch, factory, params):
  agent = _Escalator(name='checker')
  with temporary_feature_override(FeatureName.A2A_WHOLE_REPLIES, switch):
    async with serve(agent, agent_executor_factory=factory) as client:
      card = client.card

  assert params_of(card, _NEW_A2A_ADK_INTEGRATION_EXTENSION) == params


async def test_unary_reply_holds_an_escalation_without_content():
  async with serve(_Escalator(name='checker')) as client:
    reply = await client.send('check', new=True)

  message = reply.task.history[-1]
  assert (message.role, list(message.parts)) == (_compat.ROLE_AGENT, [])
  metadata = _compat.meta_to_dict(message.metadata)
  assert metadata['adk_actions']['escalate'] is True
