"""Each intended difference between stock ADK and this build, switched off.

`build_comparison.py` says what an exception is given, and what it may do.
"""

from build_comparison import Exceptions
from build_comparison import messages_in
from build_comparison import stop_at_turn
from build_comparison import turns_of
from build_programs import Program

EXCEPTIONS = Exceptions()

OUR_DEFAULTS = {'rerun_on_resume': True}
"""The defaults that this build changes. Stock's remote agents are given them.

With `rerun_on_resume`, an approval reaches a peer that is a workflow node or the
target of a transfer.
"""


@EXCEPTIONS.shown_by(
    Program(('question', 'finish_task'), 'task', ('text',) * 2)
)
def typed_answer_reaches_a_task_peer(program, stock, ours):
  """Text answers a task peer's question. Stock sends nothing, for ever after."""
  if not program.topology.startswith('task'):
    return
  is_asking = False
  for theirs, mine in zip(turns_of(stock), turns_of(ours)):
    if is_asking and not _has_a_reply(theirs) and _has_a_reply(mine):
      return stop_at_turn(theirs[0]['turn'], stock, ours)
    is_asking = is_asking or 'mock_function_call_for_required' in str(theirs)


def _has_a_reply(turn):
  return any(messages_in(turn))
