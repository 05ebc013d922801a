"""Each cause of an agent that did not see something gives its symptom.

The upgrading tests change a peer's branch, and `stacks/` has a peer that keeps
no context.
"""

import logging
import threading

from google.adk.agents import LoopAgent
from google.adk.agents import ParallelAgent
from google.adk.agents import SequentialAgent
from google.adk.workflow import Workflow
from manual import example
from manual import host  # noqa: F401
from manual import run_example
from manual import shows
from manual import TROUBLESHOOTING
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import context_for
from tests.unittests.a2a.agent.peer_testing_utils import event
from tests.unittests.a2a.agent.peer_testing_utils import read_by

_SIBLING = event('local', 'Hi.', branch='desk.local')
_COUSIN = event('local', 'Hi.', branch='earlier.local')
_CALL = event('local', 'Hi.', call('look_up', 'c1'), branch='desk.local')


@pytest.mark.parametrize(
    'withheld, setting, symptom',
    [
        (_SIBLING, None, 'another branch'),
        (_SIBLING, None, 'is not sent what'),
        (_COUSIN, True, 'not a sibling'),
        (_CALL, True, 'tool data or media'),
        (
            _SIBLING.model_copy(update={'isolation_scope': 'c0'}),
            True,
            'inside a task',
        ),
        (
            event('local', 'Hi.', isolation_scope='c0'),
            None,
            "another task's or node's",
        ),
    ],
)
async def test_log_says_why_an_event_was_withheld(
    host, caplog, withheld, setting, symptom
):
  """The page's snippet turns on the line that gives the reason."""
  caplog.set_level(logging.NOTSET, 'google_adk')  # Restored after the test.
  await host.serve(agent('peer', 'Noted.'))
  fields = {'include_sibling_final_responses': setting} if setting else {}
  remote = host.remote(**fields)
  history = [withheld, event('user', 'Go.')]
  ctx = await context_for(remote, history, branch='desk.peer')

  run_example(example(TROUBLESHOOTING, 'python'))
  async for _ in remote.run_async(ctx):
    pass

  assert shows(caplog.messages, symptom)
  assert 'Hi.' not in host.messages[0].text


@pytest.mark.parametrize(
    'fields, cause',
    [
        (
            {'mode': 'chat', 'include_contents': 'none'},
            "include_contents='none'",
        ),
        ({'mode': 'single_turn'}, "'single_turn' mode"),
        ({'mode': 'task'}, "'task' mode"),
    ],
)
async def test_reader_without_history_is_warned_of(caplog, fields, cause):
  """The warning names the setting that defeats the field."""
  reader = agent(
      'reader', 'Hi.', include_sibling_final_responses=True, **fields
  )

  await Chat(Workflow(name='flow', edges=[('START', reader)])).say('Go.')

  assert shows([m for m in caplog.messages if cause in m], 'has no effect')


@pytest.mark.parametrize('is_later', [False, True])
async def test_reader_gets_this_turns_answer_only_in_a_later_stage(
    host, is_later
):
  """Beside the reader, a slower sibling has not answered yet."""
  await host.serve(agent('peer', 'Mine.'))
  slow = host.remote()
  reader = agent(
      'reader', 'Read.', include_sibling_final_responses='any_branch'
  )
  groups = [[slow], [reader]] if is_later else [[slow, reader]]
  stages = [
      ParallelAgent(name=f's{i}', sub_agents=g) for i, g in enumerate(groups)
  ]
  has_read = threading.Event()
  reader.after_agent_callback = lambda callback_context: has_read.set()
  host.on_message = lambda: is_later or has_read.wait()

  await Chat(SequentialAgent(name='desk', sub_agents=stages)).say('Go.')

  assert ('Mine.' in read_by(reader)) == is_later


@pytest.mark.parametrize('cause', [None, 'restart', 'no_contents'])
async def test_peer_forgets_earlier_turns(host, cause):
  """Neither cause gives an error."""
  served = agent('peer', 'Noted.')
  await host.serve(served)
  contents = 'none' if cause == 'no_contents' else 'default'
  chat = Chat(host.remote(include_contents=contents))
  await chat.say('EARLIER')
  if cause == 'restart':
    await host.serve(served)

  await chat.say('Go.')

  assert ('EARLIER' in read_by(served), chat.errors) == (not cause, [])


async def test_peer_without_news_is_not_called(host, caplog):
  """In a loop's second round, nobody has spoken since the peer's reply."""
  await host.serve(agent('peer', 'Hi.'))
  steps = SequentialAgent(name='steps', sub_agents=[host.remote()])
  loop = LoopAgent(name='loop', sub_agents=[steps], max_iterations=2)

  await Chat(loop).say('Go.')

  assert shows(caplog.messages, 'No parts to send')
  assert len(host.messages) == 1
