"""Programs that the seeds may miss: each hook at work, and unusual replies."""

from build_callers import HOOKS
from build_programs import Adk
from build_programs import Program

_HISTORY_THEN_RESUME = ('text', 'answer', 'text')

RARE_PROGRAMS = {
    **{
        hook: Program(
            ('draft_then_question', 'progress_then_artifact', 'chunks'),
            'transfer',
            _HISTORY_THEN_RESUME,
            hook=hook,
        )
        for hook in HOOKS
    },
    'approval_after_an_outage': Program(
        Adk('needs_approval'), turns=('text', 'outage', 'answer')
    ),
    'approval_whose_reply_is_lost': Program(
        Adk('needs_approval'), 'loop', ('text', 'lost_reply'), resumable=True
    ),
    'slow_close': Program(
        ('draft_then_question', 'artifact_then_remark', 'failed'),
        turns=_HISTORY_THEN_RESUME,
        closes_late=True,
    ),
    'nested_task': Program(Adk('delegates'), 'task'),
    'tokens_of_the_new_executor': Program(Adk('answers', True, True), sse=True),
    # TMP
    'a': Program(('task_again',)),
    'b': Program(('error_after_the_end',)),
    'c': Program(('chunks',), 'node', hook='redacts_at_the_end'),
    'd': Program(('chunks',), hook='logs_chunks'),
    'e': Program(Adk('relays'), other=('chunks',), sse=True),
    'e2': Program(Adk('relays', True), other=('chunks',)),
    'e3': Program(Adk('relays'), other=('chunks',)),
    'f': Program(Adk('runs_long')),
    'g': Program(Adk('names_its_run'), 'task'),
    'h': Program(('unconvertible_progress',)),
    'i': Program(('unconvertible_answer',), 'node'),
    'j': Program(Adk('sets_state')),
    'k': Program(Adk('escalates')),
    'l': Program(('tokens_as_progress',)),
    'm': Program(('signed_in_elsewhere',), 'node'),
    'n': Program(('artifact',), 'node_given_a_credential'),
    'o': Program(('artifact',), 'node_given_one_after_true'),
    'p': Program(Adk('needs_approval', True), turns=('text', 'text')),
    'q': Program(Adk('answers'), hook='asks_for_new_executor'),
    'r': Program(('data',), 'tool'),
}
