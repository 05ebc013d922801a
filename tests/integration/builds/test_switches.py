"""Each switch gives one half of stock's behaviour back, and defeats no field."""

import types

from build_comparison import gist
from build_comparison import parts_of
from build_programs import Adk
from build_programs import Program
from build_recording import record
from build_replies import ANSWER
from google.adk.a2a import _compat
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.flows.llm_flows.context._fencing import quote_untrusted
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import event
from tests.unittests.a2a.agent.peer_testing_utils import result

both_transports = pytest.mark.parametrize(
    'streamed', [True, False], ids=['streamed', 'unary']
)


@pytest.fixture(params=[True, False], ids=['history_on', 'history_off'])
def history(request):
  return request.param


@pytest.fixture(params=[True, False], ids=['replies_on', 'replies_off'])
def replies(request):
  return request.param


@pytest.fixture(autouse=True)
def every_setting(switch, history, replies):
  switch(history=history, replies=replies)


def _sent(run, to='peer'):
  """Returns the text of each message that a peer was sent."""
  messages = [s['request']['message'] for s in run['live'] if s.get('to') == to]
  return ['\n'.join(p.get('text', '') for p in m['parts']) for m in messages]


def _stored(run, author='peer'):
  return [step for step in run['stored'] if step.get('author') == author]


def _results(run):
  parts = [part for step in run['stored'] for part in parts_of(step)]
  responses = filter(None, (part.get('function_response') for part in parts))
  return [r['response'] for r in responses if r['name'] == 'peer']


@both_transports
def test_history_decides_whether_other_branches_are_sent(history, streamed):
  """A tool's result on another branch is sent only with History off."""
  run = record(Program(('artifact',), 'later_stage', streamed=streamed))

  (sent,) = _sent(run)
  assert ('look_up' not in sent) == history


@both_transports
def test_history_decides_whether_a_rewound_turn_is_sent(history, streamed):
  """The peer keeps the context that holds the turn only with History off."""
  turns = ('text', 'text', 'rewind')
  run = record(Program(('artifact',), turns=turns, streamed=streamed))

  contexts = [e['custom_metadata']['a2a:context_id'] for e in _stored(run)]
  assert (contexts[-1] != contexts[0]) == history


def test_replies_decides_whether_chunks_are_joined(replies):
  """With Replies off, only the last chunk is stored, as on stock."""
  run = record(Program(('chunks',)))

  texts = [part['text'] for e in _stored(run) for part in parts_of(e)]
  assert texts == [ANSWER if replies else 'sunny.']


@both_transports
def test_replies_decides_whether_a_rejection_is_an_error(replies, streamed):
  """With Replies off, the notice of a rejected task is ordinary text."""
  run = record(Program(('rejected',), streamed=streamed))

  assert any('error_message' in e for e in _stored(run)) == replies


@pytest.mark.parametrize('new_executor', [False, True], ids=['legacy', 'new'])
def test_either_switch_makes_a_streamed_answer_a_nodes_output(
    history, replies, new_executor
):
  """The node after a streamed peer gets nothing only with both switches off."""
  run = record(Program(Adk('answers', new_executor), 'node'))

  expected = ANSWER if history or replies else None
  assert run['stored'][-1]['output'].get('collected') == expected


@both_transports
def test_include_contents_works(streamed):
  """The peer is sent the current turn alone, in a new context."""
  program = Program(('artifact',), 'node', streamed=streamed)

  (sent,) = _sent(record(program, {'include_contents': 'none'}))

  assert 'Paris' in sent and 'Turn 1.' not in sent


@both_transports
@pytest.mark.parametrize('value', ['any_branch', False])
def test_sibling_field_works(value, streamed):
  """The field shares another branch's answer or not, and never its tools."""
  program = Program(('artifact',), 'later_stage', streamed=streamed)

  (sent,) = _sent(record(program, {'include_sibling_final_responses': value}))

  assert (quote_untrusted('Kyoto.') in sent) == bool(value)
  assert 'look_up' not in sent


@both_transports
def test_finish_on_answer_works(streamed):
  """The peer's whole answer closes the delegation."""
  reply = 'chunks' if streamed else 'artifact'
  program = Program((reply,), 'task', streamed=streamed)

  run = record(program, {'finish_on_answer': True})

  assert _results(run) == [{'result': ANSWER}]


def test_cancel_on_abort_works():
  """Stopping the run cancels the peer's task."""
  program = Program(('chunks',), turns=('abort',))

  run = record(program, {'cancel_on_abort': True})

  requests = [step for step in run['live'] if 'request' in step]
  assert [step['method'] for step in requests[1:]] == ['tasks/cancel']
  assert requests[1]['request']['id'] == 'task-peer-1'


@both_transports
def test_output_key_works(streamed):
  """The peer's whole answer is saved in the session's state."""
  reply = 'chunks' if streamed else 'artifact'

  run = record(Program((reply,), streamed=streamed), {'output_key': 'sky'})

  deltas = [e.get('actions', {}).get('state_delta') for e in _stored(run)]
  assert list(filter(None, deltas)) == [{'sky': ANSWER}]


@both_transports
@pytest.mark.parametrize('new_executor', [False, True], ids=['legacy', 'new'])
def test_peer_answers_after_a_finished_task(new_executor, streamed):
  """The chain of upstream issue 6831 runs end to end."""
  peer = Adk('answers', new_executor)

  run = record(Program(peer, 'transfer_after_a_task', streamed=streamed))

  (sent,) = _sent(run)
  assert '[boss] `trades` tool returned result:' in sent
  assert any(ANSWER in gist(step) for step in _stored(run))
  assert not any('error_message' in step for step in run['stored'])


def test_builder_takes_a_hand_made_context():
  """Called as in upstream issue 6831, the builder quotes a task's result."""
  events = [
      event('user', 'Add up my trades.'),
      event('orchestrator', call('trades', 'call-1', request='List them.')),
      event('user', result('trades', 'call-1', total=200)),
      event('orchestrator', 'Now for the sum.'),
  ]
  ctx = types.SimpleNamespace(
      session=types.SimpleNamespace(events=events),
      app_name='app',
      user_id='u',
      invocation_id='now',
      branch=None,
  )
  math = RemoteA2aAgent('math', 'never-read.json')

  parts, context_id = math._construct_message_parts_from_session(ctx)

  assert context_id is None and all(map(_compat.is_text_part, parts))
  is_users = {
      _compat.part_text(part): 'is_user_input' in _compat.part_metadata(part)
      for part in parts
  }
  assert [text for text in is_users if is_users[text]] == ['Add up my trades.']
  quote = quote_untrusted(str({'total': 200}))
  assert f'[orchestrator] `trades` tool returned result:\n{quote}' in is_users
