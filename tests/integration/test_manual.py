"""The manual's examples run, and do what their pages say."""

import asyncio
import re

from manual import blocks
from manual import example
from manual import PAGES
from manual import run_example
from manual import TROUBLESHOOTING
from manual import UPGRADING
from patching.base import Base
from patching.base import patch_files
from patching.base import ROOT
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import plain_peer
from tests.unittests.a2a.agent.peer_testing_utils import ScriptedModel
from tests.unittests.a2a.agent.peer_testing_utils import transfer

README = 'README.md'
REMOTE = 'docs/remote-agents.md'


def test_no_python_example_is_added_without_a_test():
  counts = {page: len(blocks(page, 'python')) for page in PAGES}

  assert {p: n for p, n in counts.items() if n} == {
      README: 2,
      'docs/compaction.md': 1,
      'docs/guides/agents/llm_agent/sibling_responses.md': 2,
      'docs/guides/apps/compaction/branch_tool_data.md': 1,
      'docs/moving.md': 10,
      TROUBLESHOOTING: 1,
      UPGRADING: 1,
  }


def test_no_symptom_is_added_without_a_test():
  """A troubleshooting test names each message that the page quotes."""
  page = (ROOT / TROUBLESHOOTING).read_text(encoding='utf-8')
  files = ROOT.glob('tests/integration/test_manual_troubleshooting_*.py')
  tests = ''.join(path.read_text(encoding='utf-8') for path in files)

  symptoms = re.findall(r'\*\*`([^`]+)`\*\*', page)

  assert symptoms
  assert [s for s in symptoms if repr(s) not in tests] == []


def test_manual_stays_short():
  pages = [ROOT / README, *ROOT.glob('docs/*.md')]
  limits = (ROOT / 'docs/limits.md').read_text(encoding='utf-8')

  assert sum(len(p.read_text(encoding='utf-8').split()) for p in pages) <= 9000
  assert 0 < len(re.findall(r'(?m)^\d+\. ', limits)) <= 20


@pytest.mark.parametrize('page', PAGES)
def test_links_lead_to_files(page):
  text = (ROOT / page).read_text(encoding='utf-8')
  targets = re.findall(r'\]\((?!https:)([^)#]+)', text)

  assert [t for t in targets if not ((ROOT / page).parent / t).exists()] == []


@pytest.mark.parametrize('page', PAGES)
def test_links_lead_to_headings(page):
  text = (ROOT / page).read_text(encoding='utf-8')

  for target, anchor in re.findall(r'\]\((?!https:)([^)#]*)#([^)]+)', text):
    path = (ROOT / page).parent / target if target else ROOT / page
    headings = re.findall(r'(?m)^#+ (.*)', path.read_text(encoding='utf-8'))
    assert anchor in [
        re.sub(r'[^\w -]', '', h).lower().replace(' ', '-') for h in headings
    ]


async def test_guide_reads_what_bookings_answered():
  names = run_example(example(README, 'python', 'ParallelAgent'))
  names['bookings'].model = ScriptedModel(replies=['You are in Kyoto.'])
  model = names['guide'].model = ScriptedModel(replies=['Enjoy.'])
  chat = Chat(names['root_agent'])

  await chat.say('Where am I?')
  await chat.say('What can I do there?')

  assert 'You are in Kyoto.' in str(model.requests[-1])


def _sent_to_math():
  async def converse(root):
    chat = Chat(root)
    await chat.say('Add up my profits.')
    await chat.say('PRIVATE')

  with plain_peer() as peer:
    names = run_example(example(README, 'python', 'trades'), peer)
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
  run_example(example(UPGRADING, 'python', 'importlib'))

  label = f'{Base.pinned().version}+handoff.{len(patch_files())}.h'
  assert capsys.readouterr().out.startswith(label)


async def test_peer_is_sent_the_sign_in_line_that_the_page_shows():
  """The line stands in for the user's response, which holds a token."""
  with plain_peer('auth-required', 'completed') as peer:
    chat = Chat(peer.remote())
    await chat.say('Go.')

    await chat.say(chat.answer_to(token='PRIVATE'))

  (line,) = peer.messages[-1].texts
  assert f'`{line}`' in (ROOT / REMOTE).read_text(encoding='utf-8')
  assert 'PRIVATE' not in str(peer.messages)
