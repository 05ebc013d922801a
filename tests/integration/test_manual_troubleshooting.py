"""Each cause on the troubleshooting page gives its symptom, and fixes work."""

import logging
import re
import threading

from google.adk.agents import LoopAgent
from google.adk.agents import ParallelAgent
from google.adk.agents import SequentialAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.tools import FunctionTool
from google.adk.workflow import Workflow
import httpx
from manual import example
from manual import Host
from manual import run_example
from pydantic import BaseModel
import pytest
from series_base import ROOT

from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import approval_agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import context_for
from tests.unittests.a2a.agent.peer_testing_utils import event
from tests.unittests.a2a.agent.peer_testing_utils import read_by
from tests.unittests.a2a.agent.peer_testing_utils import transfer
from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import data
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import status

PAGE = 'docs/troubleshooting.md'


@pytest.fixture(scope='module')
def host():
  with Host().serving() as host:
    yield host


def _shows(messages, *symptoms):
  """Whether the page quotes the symptoms, and a message holds one of them."""
  page = (ROOT / PAGE).read_text(encoding='utf-8')
  assert [s for s in symptoms if f'**`{s}`**' not in page] == []
  patterns = [re.escape(s).replace('…', '.+') for s in symptoms]
  return any(re.search(p, m) for p in patterns for m in messages)


def _boss_of(remote):
  return agent(
      'boss', call('peer', request='Go.'), 'Over.', sub_agents=[remote]
  )


def _payer(runs, *turns):
  """Returns an agent that asks to pay 40, and then says the turns."""

  def pay(amount: int):
    runs.append(amount)
    return 'Paid.'

  tool = FunctionTool(pay, require_confirmation=True)
  return agent('peer', call('pay', amount=40), *turns, tools=[tool])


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

  run_example(example(PAGE, 'python'))
  async for _ in remote.run_async(ctx):
    pass

  assert _shows(caplog.messages, symptom)
  assert 'Hi.' not in host.messages[0].text


async def test_reader_without_history_is_warned_of(caplog):
  """The warning names the setting that defeats the field."""
  reader = agent(
      'reader',
      'Hi.',
      include_sibling_final_responses=True,
      include_contents='none',
  )

  await Chat(ParallelAgent(name='desk', sub_agents=[reader])).say('Go.')

  warnings = [m for m in caplog.messages if "include_contents='none'" in m]
  assert _shows(warnings, 'has no effect')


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


@both_transports
async def test_other_stacks_answer_leaves_a_delegation_open(caplog, streaming):
  """The caller is warned, and the root agent does not get its turn back."""
  async with replying(
      streaming, [status('completed', '42')], mode='task'
  ) as remote:
    chat = Chat(_boss_of(remote))
    await chat.say('Go.')

  assert _shows(caplog.messages, 'got an answer without finish_task')
  assert chat.last_text == '42'


@pytest.mark.parametrize('is_fixed', [False, True])
async def test_chat_agent_leaves_a_delegation_open(host, caplog, is_fixed):
  """There is no warning, and `finish_on_answer` closes the delegation."""
  await host.serve(agent('peer', '42'))
  fields = {'finish_on_answer': True} if is_fixed else {}
  chat = Chat(_boss_of(host.remote(mode='task', **fields)))

  await chat.say('Go.')

  assert chat.last_text == ('Over.' if is_fixed else '42')
  assert not _shows(caplog.messages, 'got an answer without finish_task')


@pytest.mark.parametrize('fix', [None, 'streaming', 'new_executor'])
async def test_text_after_finish_task_leaves_a_delegation_open(host, fix):
  """Only a unary reply of the legacy executor loses the `finish_task`."""
  task = agent('count', call('finish_task', result='42'), mode='task')
  flow = Workflow(name='peer', edges=[('START', task, agent('last', 'Bye.'))])
  await host.serve(flow, force_new_version=fix == 'new_executor')
  chat = Chat(_boss_of(host.remote(mode='task', streaming=fix == 'streaming')))

  await chat.say('Go.')

  assert chat.last_text == ('Over.' if fix else 'Bye.')


@both_transports
@pytest.mark.parametrize('is_lost', [False, True], ids=['twice', 'lost_reply'])
async def test_task_has_ended_and_the_tool_ran(host, streaming, is_lost):
  """A second approval is refused, and the conversation goes on."""
  runs = []
  await host.serve(_payer(runs, 'Done.'))
  chat = Chat(host.remote(streaming=streaming))
  await chat.say('Go.')
  host.loses_reply = is_lost
  await chat.approve()

  await chat.approve()
  await chat.say('Thanks.')

  assert _shows(chat.errors[-1:], 'is in terminal state')
  assert (runs, len(chat.errors)) == ([40], 1 + is_lost)


@both_transports
@pytest.mark.parametrize('cause', ['lost_reply', 'outage', 'history_off'])
async def test_task_has_ended_and_the_tool_never_ran(
    host, switch, streaming, cause
):
  """A side question completes the task of the legacy executor."""
  runs = []
  switch(history=cause != 'history_off', replies=True)
  await host.serve(_payer(runs, 'Two days.'))
  chat = Chat(host.remote(streaming=streaming))
  await chat.say('Go.')
  host.loses_reply = cause == 'lost_reply'
  await chat.say('How long does it take?')
  if cause == 'outage':
    host.is_down = True
    await chat.approve()
    host.is_down = False

  await chat.approve()

  assert _shows(chat.errors[-1:], 'is in terminal state')
  assert runs == []


@pytest.mark.parametrize('new_executor', [False, True])
async def test_second_approval_for_one_tool_never_runs(host, new_executor):
  """Two pauses for the same tool run it once between them."""
  runs = []
  served = _payer(runs, call('pay', amount=50), 'Done.')
  await host.serve(served, force_new_version=new_executor)
  chat = Chat(host.remote(streaming=True))
  await chat.say('Go.')
  first = chat.answer_to(confirmed=True)
  await chat.say('Pay 50 too.')
  await chat.say(first)

  await chat.approve()

  assert _shows(chat.errors, 'is in terminal state')
  assert runs == [40]


async def test_new_executor_turns_text_away_with_history_off(host, switch):
  """The peer's complaint comes as a question, and not as an error."""
  switch(history=False, replies=True)
  await host.serve(_payer([], 'Two days.'), force_new_version=True)
  chat = Chat(host.remote())
  await chat.say('Go.')

  events = await chat.say('How long does it take?')

  questions = [str(c.args) for e in events for c in e.get_function_calls()]
  assert _shows(questions, 'not provided a function response')


@both_transports
async def test_restart_loses_the_pause(host, streaming):
  """The approval is refused, and asking again works."""
  runs = []
  await host.serve(_payer(runs, 'Done.'))
  chat = Chat(host.remote(streaming=streaming))
  await chat.say('Go.')
  await host.serve(_payer(runs, 'Done.'))

  await chat.approve()
  assert _shows(chat.errors, 'Task … not found', 'does not exist')
  assert runs == []

  await chat.say('Again.')
  await chat.approve()
  assert runs == [40]


@pytest.mark.parametrize(
    'mode, resumable', [(None, False), (None, True), ('task', False)]
)
async def test_approval_after_an_outage_runs_outside_a_delegation(
    host, mode, resumable
):
  """The error ends a delegation, so there the approval comes too late."""
  runs = []
  await host.serve(approval_agent('peer', runs, mode=mode))
  first = call('peer', request='Go.') if mode else transfer('peer')
  boss = agent('boss', first, 'Over.', sub_agents=[host.remote(mode=mode)])
  chat = Chat(boss, resumable=resumable)
  await chat.say('Go.')
  host.is_down = True
  await chat.approve()
  host.is_down = False

  await chat.approve()

  assert _shows(chat.errors, '503')
  assert runs == ([] if mode else ['peer'])


async def test_slow_peer_times_out(host):
  """The peer is still at work when the caller gives up."""
  await host.serve(agent('peer', 'Hi.'))
  remote = RemoteA2aAgent('peer', host.card_url)
  chat = Chat(remote)
  await chat.say('One.')
  has_failed = threading.Event()
  host.on_message = has_failed.wait
  remote._httpx_client.timeout = httpx.Timeout(None, read=0.05)

  try:
    await chat.say('Two.')
  finally:
    has_failed.set()

  assert _shows(chat.errors, 'timed out')


async def test_without_rerun_on_resume_nothing_happens(host):
  """The approval is never sent, and there is no error."""
  runs = []
  await host.serve(_payer(runs, 'Done.'))
  remote = host.remote(rerun_on_resume=False)
  chat = Chat(agent('boss', transfer('peer'), sub_agents=[remote]))
  await chat.say('Go.')

  assert (await chat.approve(), runs) == ([], [])


async def test_approval_beside_text_is_refused(host):
  """The caller's own Runner raises, and the approval alone then works."""
  runs = []
  await host.serve(_payer(runs, 'Done.'))
  chat = Chat(agent('boss', transfer('peer'), sub_agents=[host.remote()]))
  await chat.say('Go.')

  with pytest.raises(ValueError) as error:
    await chat.say(chat.answer_to(confirmed=True), 'Thanks.')
  await chat.approve()

  symptom = 'cannot contain both function responses and text'
  assert _shows([str(error.value)], symptom)
  assert runs == [40]


async def test_response_that_is_not_json_is_not_sent(host):
  """A response of JSON values still works afterwards."""
  runs = []
  await host.serve(_payer(runs, 'Done.'))
  chat = Chat(host.remote())
  await chat.say('Go.')

  await chat.say(chat.answer_to(confirmed=True, payload=object()))
  await chat.approve()

  assert _shows(chat.errors, 'Failed to encode the answer')
  assert runs == [40]


async def test_wrong_url_gives_no_card(host):
  """The server is up, but has nothing at that path."""
  await host.serve(agent('peer', 'Hi.'))
  chat = Chat(RemoteA2aAgent('peer', host.card_url + '.wrong'))

  await chat.say('Go.')

  assert _shows(chat.errors, 'Failed to resolve AgentCard')


async def test_peer_without_news_is_not_called(host, caplog):
  """In a loop's second round, nobody has spoken since the peer's reply."""
  await host.serve(agent('peer', 'Hi.'))
  loop = LoopAgent(name='loop', sub_agents=[host.remote()], max_iterations=2)

  await Chat(loop).say('Go.')

  assert _shows(caplog.messages, 'No parts to send')
  assert len(host.messages) == 1


class _Count(BaseModel):
  rows: int


_DONE = status('completed')
_MALFORMED = data({'name': ['no', 'name']}, adk_type='function_call')


@both_transports
@pytest.mark.parametrize(
    'updates, symptom',
    [
        ([status('working', 'Looking.')], 'stream ended before task'),
        ([_DONE], 'The A2A reply is empty'),
        ([chunk(_MALFORMED), _DONE], 'cannot be converted'),
        ([chunk(data({'count': 3})), _DONE], 'does not fit output_schema'),
        ([chunk('Three rows.'), _DONE], 'does not fit output_schema'),
    ],
)
async def test_broken_reply_gives_its_error(streaming, updates, symptom):
  """There is one error, and it is the one that the page quotes."""
  async with replying(streaming, updates, output_schema=_Count) as remote:
    chat = Chat(Workflow(name='flow', edges=[('START', remote)]))
    await chat.say('Go.')

  assert _shows(chat.errors, symptom)
  assert len(chat.errors) == 1
