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

"""Tests that ADK's tools and plugins look past shared answers."""

import asyncio
from types import SimpleNamespace

from google.adk.agents import LlmAgent
from google.adk.agents import ParallelAgent
from google.adk.apps.app import App
from google.adk.integrations import model_armor
from google.adk.models.llm_request import LlmRequest
from google.adk.plugins.context_filter_plugin import ContextFilterPlugin
from google.adk.plugins.multimodal_tool_results_plugin import MultimodalToolResultsPlugin
from google.adk.runners import InMemoryRunner
from google.adk.skills import models
from google.adk.tools import load_artifacts
from google.adk.tools.load_mcp_resource_tool import LoadMcpResourceTool
from google.adk.tools.skill_toolset import SkillToolset
from google.genai import types
import pytest

from tests.unittests.flows.llm_flows.context.sibling_testing_utils import answer
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import contents_for
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import event
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import guide_agent
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import Model
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import own
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import shared
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import TEXT
from tests.unittests.flows.llm_flows.context.sibling_testing_utils import user

_IMAGE = types.Part.from_bytes(data=b'picture', mime_type='image/png')


def _calling(name, **args):
  part = types.Part.from_function_call(name=name, args=args)
  return Model(replies=[part, TEXT])


async def _last_request(guide, *plugins, history=()):
  """Runs the guide beside a sibling that answers during its tool call."""
  has_called, has_answered = asyncio.Event(), asyncio.Event()

  async def wait_for_call(callback_context):
    await has_called.wait()

  async def wait_for_answer(tool, args, tool_context):
    has_called.set()
    await has_answered.wait()

  guide.before_tool_callback = wait_for_answer
  bookings = LlmAgent(
      name='bookings',
      model=Model(replies=[TEXT]),
      before_agent_callback=wait_for_call,
      after_agent_callback=lambda callback_context: has_answered.set(),
  )
  desk = ParallelAgent(name='desk', sub_agents=[bookings, guide])
  runner = InMemoryRunner(
      app=App(name='app', root_agent=desk, plugins=list(plugins))
  )
  ids = {'app_name': 'app', 'user_id': 'u', 'session_id': 's'}
  session = await runner.session_service.create_session(**ids)
  for item in history:
    await runner.session_service.append_event(session, item)
  await runner.artifact_service.save_artifact(
      **ids, filename='map.png', artifact=_IMAGE
  )
  await runner.run_debug('Show me.', user_id='u', session_id='s', quiet=True)
  return guide.model.requests[-1]


def _images(request):
  return [p.inline_data.data for c in request for p in c.parts if p.inline_data]


async def test_load_artifacts_attaches_the_artifact():
  """The tool finds its result before the answer."""
  model = _calling('load_artifacts', artifact_names=['map.png'])

  request = await _last_request(
      guide_agent(model=model, tools=[load_artifacts])
  )

  assert shared() in request
  assert _images(request) == [b'picture']


async def test_load_mcp_resource_attaches_the_resource():
  """The tool finds its result before the answer."""

  class Server:

    async def list_resources(self, readonly_context):
      return ['map']

    async def read_resource(self, name, readonly_context):
      return [SimpleNamespace(text='North is up.')]

  model = _calling('load_mcp_resource', resource_names=['map'])
  tool = LoadMcpResourceTool(Server())

  request = await _last_request(guide_agent(model=model, tools=[tool]))

  assert shared() in request
  assert 'North is up.' in str(request)


async def test_skill_attaches_its_binary_file():
  """The tool finds its result before the answer."""
  skill = models.Skill(
      frontmatter=models.Frontmatter(name='maps', description='Maps.'),
      instructions='Read the map.',
      resources=models.Resources(assets={'map.png': b'picture'}),
  )
  model = _calling(
      'load_skill_resource', skill_name='maps', file_path='assets/map.png'
  )

  request = await _last_request(
      guide_agent(model=model, tools=[SkillToolset([skill])])
  )

  assert shared() in request
  assert _images(request) == [b'picture']


@pytest.mark.parametrize('retention', ['next_model_call', 'session'])
@pytest.mark.parametrize('static_instruction', [None, 'Be brief.'])
async def test_multimodal_plugin_attaches_to_the_tool_result(
    retention, static_instruction
):
  """The tool's parts join neither the quote nor a transient instruction."""
  caption = types.Part(text='A map.')

  def draw():
    return [caption]

  guide = guide_agent(
      model=_calling('draw'),
      tools=[draw],
      instruction='Help.',
      static_instruction=static_instruction,
  )

  request = await _last_request(
      guide, MultimodalToolResultsPlugin(retention=retention)
  )

  assert request[-1] == shared()
  assert request[2].parts[0].function_response
  assert request[2].parts[-1] == caption


async def test_context_filter_keeps_the_question_and_the_answers_before_it():
  """An answer starts no invocation, and older turns still go."""

  def lookup():
    return {}

  history = [user('Old.'), own(), answer('Kyoto.')]
  guide = guide_agent(model=_calling('lookup'), tools=[lookup])

  request = await _last_request(guide, ContextFilterPlugin(1), history=history)

  assert request[:2] == [shared('Kyoto.'), types.UserContent('Show me.')]
  assert request[4:] == [shared()]


async def test_model_armor_screens_the_prompt_and_not_a_shared_refusal():
  """A prompt that was blocked for a sibling is blocked for the receiver."""
  api = pytest.importorskip('google.cloud.modelarmor_v1')

  class Service:

    async def sanitize_user_prompt(self, request):
      is_forbidden = 'FORBIDDEN' in request.user_prompt_data.text
      verdict = 'MATCH_FOUND' if is_forbidden else 'NO_MATCH_FOUND'
      return api.SanitizeUserPromptResponse(
          sanitization_result={
              'filter_match_state': verdict,
              'invocation_result': 'SUCCESS',
          }
      )

  config = model_armor.ModelArmorConfig(
      prompt_template_name='projects/p/locations/us/templates/t'
  )
  plugin = model_armor.ModelArmorPlugin(config=config, client=Service())
  request = LlmRequest()
  await contents_for([user('FORBIDDEN'), answer('I refuse.')], request=request)

  blocked = await plugin.before_model_callback(
      callback_context=None, llm_request=request
  )

  assert request.contents[-1] == shared('I refuse.')
  assert blocked and blocked.custom_metadata == {'model_armor_blocked': True}


async def test_copy_of_a_request_still_knows_its_answers():
  """A plugin that is handed a deep copy looks past them too."""
  request = LlmRequest()
  await contents_for([user('One'), own(), event()], request=request)
  request = request.model_copy(deep=True)

  await ContextFilterPlugin(1).before_model_callback(
      callback_context=None, llm_request=request
  )

  assert request.contents[0] == user('One').content


async def test_answer_is_still_known_after_a_plugin_copies_the_contents():
  """The question is kept, and not the answer in its place."""
  request = LlmRequest()
  await contents_for([user('One'), own(), event()], request=request)
  request.contents = [c.model_copy(deep=True) for c in request.contents]

  await ContextFilterPlugin(1).before_model_callback(
      callback_context=None, llm_request=request
  )

  assert request.contents[0] == user('One').content
