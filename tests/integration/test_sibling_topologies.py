"""The guide's topologies that the patch's own tests do not run."""

from google.adk.agents import BaseAgent
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import transfer


class _Dispatcher(BaseAgent):
  """Runs the specialist that the user names, on a branch of its own."""

  async def _run_async_impl(self, ctx):
    name = ctx.user_content.parts[0].text
    own = ctx.model_copy(update={'branch': f'{self.name}.{name}'})
    async for event in self.find_sub_agent(name).run_async(own):
      yield event


def _look_up():
  return {'card': 'PRIVATE'}


@pytest.mark.parametrize('opted_in', [True, False])
async def test_dispatcher_shares_answers_only_on_request(opted_in):
  bookings = agent('bookings', call('_look_up'), 'Kyoto.', tools=[_look_up])
  guide = agent('guide', 'Enjoy.', include_sibling_final_responses=opted_in)
  chat = Chat(_Dispatcher(name='desk', sub_agents=[bookings, guide]))

  await chat.say('bookings')
  await chat.say('guide')

  (request,) = map(str, guide.model.requests)
  assert ('Kyoto.' in request, 'PRIVATE' in request) == (opted_in, False)


@pytest.mark.parametrize('opted_in', [True, False])
async def test_transfer_shares_everything_either_way(opted_in):
  replies = [call('_look_up'), ['Kyoto.', transfer('guide')]]
  bookings = agent('bookings', *replies, tools=[_look_up])
  guide = agent('guide', 'Enjoy.', include_sibling_final_responses=opted_in)
  chat = Chat(agent('desk', transfer('bookings'), sub_agents=[bookings, guide]))

  await chat.say('Go.')

  (request,) = map(str, guide.model.requests)
  assert (request.count('Kyoto.'), request.count('PRIVATE')) == (1, 1)
