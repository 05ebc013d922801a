"""Each intended difference between this build and our last release.

`build_comparison.py` says what an exception is given, and what it may do.
"""

import itertools

from build_comparison import Exceptions
from build_comparison import first_messages
from build_comparison import gist
from build_comparison import messages_in
from build_comparison import parting
from build_comparison import parts_of
from build_comparison import state_of
from build_programs import Adk
from build_programs import Program
from build_replies import ANSWER
from exceptions_to_stock import request_for_the_new_executor_is_sent
from google.adk.flows.llm_flows.context._fencing import quote_untrusted

EXCEPTIONS = Exceptions()

_ENDS = (
    'completed',
    'failed',
    'rejected',
    'canceled',
    'input-required',
    'auth-required',
)
_SIGNED_IN = 'I have answered the request to sign in. Please continue.'


def _replies_with(program, reply):
  return not isinstance(program.peer, Adk) and reply in program.peer


def _is_served(program, *agents):
  return isinstance(program.peer, Adk) and program.peer.agent in agents


def _drop(steps, matches):
  steps[:] = [step for step in steps if not matches(step)]


def _replace_output(steps, old, new):
  """Changes what the node after the peer has collected."""
  for step in steps:
    if step.get('output') == {'collected': old}:
      step['output'] = {'collected': new}


@EXCEPTIONS.shown_by(Program(('error_after_the_end',)))
def error_after_the_completion_is_ignored(program, release, ours):
  """The answer is whole by then."""
  if _replies_with(program, 'error_after_the_end'):
    _drop(release, lambda s: 'The server broke.' in s.get('error_message', ''))


@EXCEPTIONS.shown_by(Program(('unconvertible_progress',)))
def malformed_progress_is_ignored(program, release, ours):
  """The release follows a whole answer with an error about the progress."""
  if _replies_with(program, 'unconvertible_progress'):
    _drop(release, lambda s: 'be converted' in s.get('error_message', ''))


@EXCEPTIONS.shown_by(Program(('signed_in_elsewhere',), 'node'))
def sign_in_on_the_open_stream_is_no_pause(program, release, ours):
  """The release leaves a pause open, so the next node never runs."""
  if _replies_with(program, 'signed_in_elsewhere') and program.streamed:
    _drop(release, lambda step: state_of(step) == 'auth-required')
    _drop(ours, lambda step: step.get('output') == {'collected': ANSWER})


@EXCEPTIONS.shown_by(Program(('task_again',)))
def items_after_the_completion_are_read_first(program, release, ours):
  """They may add to the answer. On a2a-sdk 0.3, the release reports an error."""
  _drop(release, lambda s: 'Task is already set' in s.get('error_message', ''))
  _read_before_the_outcome(release, 'item', ['completed'])


@EXCEPTIONS.shown_by(Program(('status',), closes_late=True))
def outcome_waits_for_the_stream_to_close(program, release, ours):
  """A reply's last events come when its stream closes, as more may follow."""
  _read_before_the_outcome(release, 'end', _ENDS)


@EXCEPTIONS.shown_by(Program(('canceled',), 'task', closes_late=True))
def delegation_waits_for_the_stream_to_close(program, release, ours):
  """The release leaves the stream as soon as the delegation has a result."""
  for steps in release, ours:
    for index in reversed(range(len(steps))):
      if steps[index].get('arrives') == 'end':
        events = itertools.takewhile(
            lambda s: 'author' in s, steps[index + 1 :]
        )
        if any('<response finish_task>' in gist(event) for event in events):
          del steps[index]


def _read_before_the_outcome(steps, arrival, states):
  """Moves each such arrival before the events that end in one of the states."""
  for index, step in enumerate(steps):
    if step.get('arrives') != arrival:
      continue
    start = index
    while steps[start - 1].get('author') == step['from']:
      start -= 1
    if start < index and state_of(steps[index - 1]) in states:
      steps.insert(start, steps.pop(index))


@EXCEPTIONS.shown_by(Program(('artifact',)))
def answer_and_completion_are_one_event(program, release, ours):
  """No empty event follows an answer to say that the task has completed."""
  for index in reversed(range(1, len(release))):
    answer, completion = release[index - 1 : index + 1]
    if (
        state_of(answer) == state_of(completion) == 'completed'
        and answer['custom_metadata']['a2a:response']
        == completion['custom_metadata']['a2a:response']
        and not parts_of(completion)
    ):
      release[index - 1 : index + 1] = [completion | answer]


@EXCEPTIONS.shown_by(Program(('chunks_then_status',), streamed=False))
def answer_that_the_completion_repeats_comes_once(program, release, ours):
  """The release gives a unary reply's text as a remark, and again in chunks."""
  for index in reversed(range(1, len(release))):
    remark, answer = release[index - 1 : index + 1]
    texts = [part.get('text') for part in parts_of(answer)]
    if (
        parts_of(remark) == [{'text': ANSWER}]
        and texts == ['It ', 'is ', 'sunny.']
        and remark['author'] == answer['author']
        and (state_of(remark), state_of(answer)) == ('working', 'completed')
    ):
      del release[index - 1]
      answer.update(content=remark['content'], long_running_tool_ids=[])


@EXCEPTIONS.shown_by(Program(('chunks',), turns=('photo',)))
def only_the_closing_event_keeps_file_bytes(program, release, ours):
  """Earlier events hold their copies of the request and the task without them."""
  for step in release:
    if state_of(step) in ('submitted', 'working'):
      _empty_files(step['custom_metadata'])


def _empty_files(value):
  if isinstance(value, dict):
    value.update({key: '' for key in value.keys() & {'raw', 'bytes'}})
    value = list(value.values())
  for item in value if isinstance(value, list) else ():
    _empty_files(item)


@EXCEPTIONS.shown_by(Program(('rpc_error',)))
def internal_error_is_no_refusal(program, release, ours):
  """A peer's internal error may pass, so the request can be sent again."""
  for step in release:
    if 'The server broke.' in step.get('error_message', ''):
      step.get('custom_metadata', {}).pop('__adk_internal_a2a_refused', None)


@EXCEPTIONS.shown_by(Program(('replaced',), sse=True))
def replacing_chunk_is_shown(program, release, ours):
  """A chunk that replaces an artifact's text is a partial event too."""
  _drop(ours, lambda step: gist(step).endswith(': 50% partial'))


@EXCEPTIONS.shown_by(Program(('sign_in',)))
def sign_in_link_is_shown_at_once(program, release, ours):
  """On a stream, the link comes as text while the peer still waits."""
  ours[:] = [
      step
      for step in ours
      if not (
          program.streamed
          and state_of(step) == 'auth-required'
          and parts_of(step) == [{'text': 'Sign in.'}]
      )
  ]


@EXCEPTIONS.shown_by(
    Program(Adk('answers', True), 'node', streamed=False, sse=True)
)
def partial_event_is_never_marked_as_the_output(program, release, ours):
  """The release lets a unary reply's partial event share the answer's marks."""
  for step in release:
    if step.get('partial') and not program.streamed:
      _unmark_as_output(step)


def _unmark_as_output(step):
  step.get('node_info', {}).pop('message_as_output', None)
  step.get('node_info', {}).pop('output_for', None)


@EXCEPTIONS.shown_by(Program(('chunks',), 'node', hook='redacts_at_the_end'))
def interceptor_gives_the_answer(program, release, ours):
  """What it puts on an empty completion wins. The raw chunks are a thought."""
  redacted = [{'text': 'It is ****.'}]
  for first, last in itertools.pairwise(release):
    if (parts_of(first), parts_of(last)) == (redacted, [{'text': ANSWER}]):
      first['content']['parts'] = [{'text': ANSWER, 'thought': True}]
      last['content']['parts'] = redacted
      del last['partial']
      _replace_output(release, ANSWER, 'It is ****.')


@EXCEPTIONS.shown_by(Program(('chunks',), hook='logs_chunks'))
def interceptor_reads_its_own_state_changes(program, release, ours):
  """A list that it extends for each chunk keeps them all, not only the last."""
  for step in release:
    delta = step.get('actions', {}).get('state_delta', {})
    if delta.get('log') == ['sunny.']:
      delta['log'] = ['It ', 'is ', 'sunny.']


@EXCEPTIONS.shown_by(Program(Adk('relays'), other=('chunks',), sse=True))
def relay_passes_chunks_on(program, release, ours):
  """It sends more items, which the task's history and partial events show."""
  if not _is_served(program, 'relays'):
    return
  for steps in release, ours:
    partials = [step for step in steps if step.get('partial')]
    if ''.join(p['text'] for s in partials for p in parts_of(s)) == ANSWER:
      _drop(steps, lambda step: step.get('partial'))
    _drop(steps, lambda step: 'arrives' in step)
    for step in filter(state_of, steps):
      step['custom_metadata']['a2a:response'].pop('history', None)


@EXCEPTIONS.shown_by(Program(Adk('runs_long')))
def call_comes_before_its_interim_result(program, release, ours):
  """It is not marked as a pause there. The pause repeats it."""
  early_calls = [
      first
      for first, second in itertools.pairwise(ours)
      if (gist(first), gist(second))
      == ('peer: <call book>', 'peer: <response book>')
  ]
  _drop(ours, lambda step: step in early_calls)


@EXCEPTIONS.shown_by(Program(('unconvertible_answer',), 'node'))
def partly_malformed_answer_is_no_output(program, release, ours):
  """The release reports an error, and passes the rest of the answer on."""
  if _replies_with(program, 'unconvertible_answer'):
    for step in filter(state_of, release):
      _unmark_as_output(step)
    _replace_output(release, ANSWER, None)


@EXCEPTIONS.shown_by(Program(Adk('sets_state'), streamed=False))
def peer_that_only_acts_has_answered(program, release, ours):
  """It is no error if an ADK peer only sets state, or only escalates."""
  if _is_served(program, 'sets_state', 'escalates'):
    for step in release:
      if step.get('error_message', '').startswith('The A2A reply is empty.'):
        del step['error_message'], step['error_code']


@EXCEPTIONS.shown_by(Program(('tokens_as_progress',)))
def tokens_sent_as_progress_are_joined(program, release, ours):
  """The release takes the last token for the answer."""
  if _replies_with(program, 'tokens_as_progress'):
    for step in release:
      if parts_of(step) == [{'text': 'sunny.'}]:
        step['content']['parts'] = [{'text': ANSWER}]


@EXCEPTIONS.shown_by(Program(('data',), 'tool'))
def agent_tool_returns_data(program, release, ours):
  """The release returns an empty text for a peer that answers with data."""
  if program.topology != 'tool' or not _replies_with(program, 'data'):
    return
  results = (
      [
          p['function_response']
          for s in steps
          for p in parts_of(s)
          if 'function_response' in p
      ]
      for steps in (release, ours)
  )
  for old, new in zip(*results):
    if (old['response'], new['response']) == ({'result': ''}, {'sky': 'clear'}):
      old['response'] = new['response']


@EXCEPTIONS.shown_by(Program(('artifact',), 'node_given_a_credential'))
def credential_is_withheld_from_a_node(program, release, ours):
  """The release quotes it as the node's input, after the usual preamble."""
  for message in messages_in(release):
    if '"api_key": "a key"' in message['parts'][-1].get('text', ''):
      del message['parts'][-2:]


@EXCEPTIONS.shown_by(Program(('artifact',), 'node_given_one_after_true'))
def input_of_one_is_no_repeat_of_true(program, release, ours):
  """The release drops the node's input, because 1 equals True in Python."""
  said, given = (
      f'[{author}] said:\n{quote_untrusted(text)}'
      for author, text in (('judge', 'true'), ('workflow_input', '1'))
  )
  for message in messages_in(release):
    if message['parts'][-1].get('text') == said:
      message['parts'].append(message['parts'][-1] | {'text': given})


EXCEPTIONS.shown_by(
    Program(Adk('answers'), hook='asks_for_new_executor'), only_on_sdk_1=True
)(request_for_the_new_executor_is_sent)


@EXCEPTIONS.shown_by(
    Program(Adk('needs_approval', True), turns=('text', 'text'))
)
@parting
def side_question_to_the_new_executor_starts_a_task(program, release, ours):
  """That executor turns away text for a task that waits for a response."""
  name = ours and ours[0].get('to', ours[0].get('author'))
  peer = program.other if name == 'other' else program.peer
  old, new = first_messages(release, ours)
  return (
      isinstance(peer, Adk)
      and peer.new_executor
      and old.keys() - new.keys() == {'taskId'}
      and old['parts'] == new['parts']
      and not any('data' in part for part in new['parts'])
  )


@EXCEPTIONS.shown_by(
    Program(('sign_in', 'artifact'), turns=('text', 'answer'), streamed=False)
)
@parting
def answer_to_a_sign_in_reaches_the_peer(program, release, ours):
  """One fixed line goes to the paused task. The release sends nothing."""
  return any(m['parts'][0].get('text') == _SIGNED_IN for m in messages_in(ours))


@EXCEPTIONS.shown_by(
    Program(Adk('needs_approval'), turns=('text', 'text', 'answer'))
)
@parting
def approval_after_a_side_question_starts_a_task(program, release, ours):
  """The side question completed the paused task, which refuses the approval."""
  old, new = first_messages(release, ours)
  return 'adk_request_confirmation' in str(new) and old.keys() - new.keys() == {
      'taskId'
  }


@EXCEPTIONS.shown_by(
    Program(Adk('needs_approval'), turns=('text', 'text', 'text', 'answer'))
)
def approval_goes_to_the_task_that_asked_again(program, release, ours):
  """Two approvals of one tool then meet in one task, so it cannot run twice."""
  pauses = {
      part['function_call']['id']: step['custom_metadata']['a2a:task_id']
      for step in ours
      if state_of(step) == 'input-required'
      for part in parts_of(step)
      if part.get('function_call', {}).get('name') == 'adk_request_confirmation'
  }

  @parting
  def from_the_approval(program, release, ours):
    _, new = first_messages(release, ours)
    call_ids = [part.get('data', {}).get('id') for part in new['parts']]
    tasks = list(pauses.values())
    return any(
        new.get('taskId') in set(tasks[tasks.index(pauses[i]) :]) - {pauses[i]}
        for i in pauses.keys() & call_ids
    )

  from_the_approval(program, release, ours)


@EXCEPTIONS.shown_by(Program(Adk('names_its_run', True), 'task'))
@parting
def task_with_a_named_run_finishes(program, release, ours):
  """The release takes it for a nested delegation, and drops its result."""
  return _is_served(program, 'names_its_run') and [
      '<response finish_task>' in str(list(map(gist, steps)))
      for steps in (release, ours)
  ] == [False, True]


@EXCEPTIONS.shown_by(Program(('chunks',), turns=('abort',)))
@parting
def stopped_run_does_not_wait_for_the_peer(program, release, ours):
  """The run returns with what it has, and keeps the peer's ids."""
  is_stopped = ours and 'aborted by client' in ours[-1].get('error_message', '')
  return is_stopped and not any('arrives' in step for step in ours)


@EXCEPTIONS.shown_by(Program(('file_then_text',)))
@parting
def text_comes_before_a_file(program, release, ours):
  """An answer begins with its text, which is where many callers look for it."""
  old, new = (parts_of(steps[0]) if steps else [] for steps in (release, ours))
  return len(old) == 2 and 'inline_data' in old[0] and new == old[::-1]


@EXCEPTIONS.shown_by(
    Program(('question', 'cut_short'), turns=('text', 'answer'))
)
@parting
def resumed_stream_that_stops_short_is_a_failure(program, release, ours):
  """The release asks the old question again."""
  asks_again = any(step.get('long_running_tool_ids') for step in release[:2])
  return asks_again and 'stream ended before task' in str(ours[:2])
