"""The troubleshooting page quotes real messages, and its fixes work."""

import logging
import re

from manual import example
from manual import run_example
import pytest
from series_base import ROOT

from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import approval_agent
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import event
from tests.unittests.a2a.agent.peer_testing_utils import sent_for
from tests.unittests.a2a.agent.peer_testing_utils import transfer

PAGE = 'docs/troubleshooting.md'


def _is_quoted_on_the_page(message):
  page = (ROOT / PAGE).read_text(encoding='utf-8')
  symptoms = re.findall(r'(?m)^\| ([^|]+) \|', page)
  quotes = [q for cell in symptoms for q in re.findall('`(.+?)`', cell)]
  quotes.remove('A2A request failed')  # Every error starts with it.
  return any(
      re.search(re.escape(q).replace('…', '.+'), message) for q in quotes
  )


async def test_log_names_what_was_withheld(caplog):
  # Restores the level that the example sets.
  caplog.set_level(logging.NOTSET, 'google_adk')
  run_example(example(PAGE, 'python'))
  history = [event('local', 'Hi.', branch='desk.local'), event('user', 'Go.')]

  await sent_for(history, context={'branch': 'desk.peer'})

  (line,) = [m for m in caplog.messages if m.startswith('Withheld from agent')]
  assert _is_quoted_on_the_page(line)


@pytest.mark.parametrize('streaming', [True, False])
@pytest.mark.parametrize('mishap', ['restart', 'lost_reply'])
async def test_refused_approval_is_followed_by_a_new_task(streaming, mishap):
  runs = []
  with (
      adk_peer(approval_agent('peer', runs)) as peer,
      adk_peer(agent('peer', 'Hi.')) as restarted,
  ):
    chat = Chat(peer.remote(streaming=streaming))
    await chat.say('Go.')
    if mishap == 'restart':
      peer._app = restarted._app
    else:
      peer.loses_reply = True
      await chat.approve()

    (refusal,) = await chat.approve()
    following = await chat.say('Again.')

  assert _is_quoted_on_the_page(refusal.error_message)
  assert len(runs) == (mishap == 'lost_reply')
  assert not any(e.error_message for e in following)


@pytest.mark.parametrize('resumable', [False, True])
async def test_approval_sent_again_after_an_outage_runs_the_tool(resumable):
  runs = []
  with adk_peer(approval_agent('peer', runs)) as peer:
    boss = agent('boss', transfer('peer'), sub_agents=[peer.remote()])
    chat = Chat(boss, resumable=resumable)
    await chat.say('Go.')
    peer.is_down = True
    await chat.approve()
    peer.is_down = False

    await chat.approve()

  assert runs == ['peer']
