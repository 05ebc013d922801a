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
    'task_agent_in_a_resumable_parallel': Program(
        Adk('finishes'), 'parallel', streamed=False, resumable=True
    ),
    'peer_that_escalates': Program(Adk('escalates')),
    'relay_without_partials': Program(Adk('relays'), other=('chunks',)),
    'relay_on_the_new_executor': Program(
        Adk('relays', True), other=('chunks',)
    ),
}
