"""Each intended difference between this build and our last release.

`build_comparison.py` says what an exception is given, and what it may do.
"""

from build_comparison import Exceptions
from build_comparison import gist
from build_comparison import messages_in
from build_comparison import parting
from build_comparison import parts_of
from build_comparison import state_of
from build_programs import Adk
from build_programs import Program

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


@EXCEPTIONS.shown_by(Program(('status',), closes_late=True))
def outcome_waits_for_the_stream_to_close(program, release, ours):
  """A reply's last events come when its stream closes, as more may follow."""
  for index, step in enumerate(release):
    if step.get('arrives') != 'end':
      continue
    start = index
    while release[start - 1].get('author') == step['from']:
      start -= 1
    if start < index and state_of(release[index - 1]) in _ENDS:
      release.insert(start, release.pop(index))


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
  ours[:] = [step for step in ours if not gist(step).endswith(': 50% partial')]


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
      step.get('node_info', {}).pop('message_as_output', None)
      step.get('node_info', {}).pop('output_for', None)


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
  old, new = (next(messages_in(steps), {}) for steps in (release, ours))
  return 'adk_request_confirmation' in str(new) and old.keys() - new.keys() == {
      'taskId'
  }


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
