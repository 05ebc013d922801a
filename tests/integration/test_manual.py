"""The manual's examples run, and do what their pages say."""

import asyncio
import re

from google.adk.agents import config_agent_utils
from google.adk.agents import ParallelAgent
from google.adk.agents import SequentialAgent
from manual import blocks
from manual import example
from manual import PAGES
import pytest
from series_base import Base
from series_base import patch_files
from series_base import ROOT

from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import plain_peer
from tests.unittests.a2a.agent.peer_testing_utils import ScriptedModel
from tests.unittests.a2a.agent.peer_testing_utils import transfer

SIBLINGS = 'docs/guides/agents/llm_agent/sibling_responses.md'
REMOTE = 'docs/remote-agents.md'
UPGRADING = 'docs/upgrading.md'


def _run(code, peer=None):
  """Returns the names that the code defines, with its peer on loopback."""
  names = {}
  exec(re.sub(r'http://[^"]+', lambda _: peer.card_url, code), names)
  return names


def test_every_python_example_has_a_test_here():
  counts = {page: len(blocks(page, 'python')) for page in PAGES}

  assert {p: n for p, n in counts.items() if n} == {
      SIBLINGS: 1,
      REMOTE: 1,
      UPGRADING: 2,
  }


@pytest.mark.parametrize('page', PAGES)
def test_links_lead_to_files(page):
  text = (ROOT / page).read_text(encoding='utf-8')
  targets = re.findall(r'\]\((?!https:)([^)#]+)', text)

  assert [t for t in targets if not ((ROOT / page).parent / t).exists()] == []


async def test_guide_reads_what_bookings_answered():
  names = _run(example(SIBLINGS, 'python'))
  names['bookings'].model = ScriptedModel(replies=['You are in Kyoto.'])
  model = names['guide'].model = ScriptedModel(replies=['Enjoy.'])
  chat = Chat(names['root_agent'])

  await chat.say('Where am I?')
  await chat.say('What can I do there?')

  assert 'You are in Kyoto.' in str(model.requests[-1])


def test_agent_config_sets_the_field(tmp_path):
  path = tmp_path / 'guide.yaml'
  path.write_text(example(SIBLINGS, 'yaml'))

  assert config_agent_utils.from_config(
      str(path)
  ).include_sibling_final_responses


def _sent_to_math():
  async def converse(root):
    chat = Chat(root)
    await chat.say('Add up my profits.')
    await chat.say('PRIVATE')

  with plain_peer() as peer:
    names = _run(example(REMOTE, 'python'), peer)
    names['trades'].model = ScriptedModel(
        replies=['Which account?', call('finish_task', result='東京: $200')]
    )
    names['root_agent'].model = ScriptedModel(
        replies=[call('trades', request='Find them.'), transfer('math')]
    )
    asyncio.run(converse(names['root_agent']))
  (message,) = peer.messages
  return message


def test_peer_receives_what_the_page_shows(on_stock):
  before, after = on_stock(_sent_to_math), _sent_to_math()

  assert example(REMOTE, 'text stock').strip() in before.user_texts
  assert example(REMOTE, 'text series').strip() in after.texts
  assert 'PRIVATE' in before.text and 'PRIVATE' not in after.text


def test_version_names_the_build(capsys):
  _run(example(UPGRADING, 'python', 'importlib'))

  label = f'{Base.pinned().version}+handoff.{len(patch_files())}.h'
  assert capsys.readouterr().out.startswith(label)


async def test_context_builder_sends_another_branchs_text():
  with plain_peer('completed') as peer:
    remote = _run(example(UPGRADING, 'python', 'all_text'), peer)['peer']
    stages = [
        ParallelAgent(name='first', sub_agents=[agent('local', 'Mine.')]),
        ParallelAgent(name='second', sub_agents=[remote]),
    ]
    chat = Chat(SequentialAgent(name='desk', sub_agents=stages))

    await chat.say('One.')
    await chat.say('Two.')

  assert [(m.texts, m.context_id) for m in peer.messages] == [
      (['user: One.', 'local: Mine.'], None),
      (['user: Two.', 'local: Mine.'], 'context-1'),
  ]
