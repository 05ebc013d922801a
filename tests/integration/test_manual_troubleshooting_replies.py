"""Each cause of a missing or broken reply gives its symptom."""

import socket

from google.adk.a2a.converters.part_converter import convert_a2a_part_to_genai_part
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.workflow import Workflow
from manual import host  # noqa: F401
from manual import shows
from pydantic import BaseModel
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import Peer
from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import data
from tests.unittests.a2a.agent.reply_testing_utils import DROP
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import status


async def test_wrong_url_gives_no_card(host):
  """The server is up, but has nothing at that path."""
  await host.serve(agent('peer', 'Hi.'))
  chat = Chat(RemoteA2aAgent('peer', host.card_url + '.wrong'))

  await chat.say('Go.')

  assert shows(chat.errors, 'Failed to resolve AgentCard')


async def test_card_with_the_default_address_is_refused():
  """The server is on another port than 8000, and `to_a2a` was not told."""
  with Peer(lambda port: to_a2a(agent('peer', 'Hi.'))).serving() as peer:
    chat = Chat(peer.remote())
    await chat.say('Go.')

  assert shows(chat.errors, 'must have the same origin')


async def test_stopped_server_gives_no_card():
  """The port is taken, but nothing listens on it."""
  with socket.socket() as unserved:
    unserved.bind(('127.0.0.1', 0))
    url = f'http://127.0.0.1:{unserved.getsockname()[1]}/card.json'
    chat = Chat(RemoteA2aAgent('peer', url))

    await chat.say('Go.')

  assert shows(chat.errors, 'Failed to resolve AgentCard')


class _Count(BaseModel):
  rows: int


_DONE = status('completed')
_MALFORMED = data({'name': ['no', 'name']}, adk_type='function_call')


@both_transports
@pytest.mark.parametrize(
    'updates, symptom',
    [
        ([status('working', 'Looking.')], 'stream ended before task'),
        ([status('working', 'Looking.'), DROP], 'peer closed connection'),
        ([_DONE], 'The A2A reply is empty'),
        ([chunk(_MALFORMED), _DONE], 'cannot be converted'),
        ([chunk(data({'count': 3})), _DONE], 'does not fit output_schema'),
        ([chunk('Three rows.'), _DONE], 'does not fit output_schema'),
    ],
)
async def test_broken_reply_gives_its_error(streaming, updates, symptom):
  """There is one error, and it is the one that the page quotes."""
  fields = {'output_schema': _Count, 'continue_on_error': True}
  async with replying(streaming, updates, **fields) as remote:
    chat = Chat(Workflow(name='flow', edges=[('START', remote)]))
    await chat.say('Go.')

  assert shows(chat.errors, symptom)
  assert len(chat.errors) == 1


async def test_own_converter_may_drop_a_malformed_part():
  """The rest of the reply is then the answer."""

  def convert(part):
    try:
      return convert_a2a_part_to_genai_part(part)
    except ValueError:
      return None

  updates = [chunk('Sunny.', _MALFORMED), _DONE]
  async with replying(True, updates, a2a_part_converter=convert) as remote:
    chat = Chat(remote)
    await chat.say('Go.')

  assert (chat.errors, chat.last_text) == ([], 'Sunny.')
