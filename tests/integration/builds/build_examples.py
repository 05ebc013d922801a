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
    'error_after_the_end': Program(('error_after_the_end',)),
    'malformed_progress': Program(('unconvertible_progress',)),
    'sign_in_on_the_open_stream': Program(('signed_in_elsewhere',), 'node'),
    'task_again_after_the_end': Program(('task_again',)),
    'slow_close_after_the_end': Program(('status',), closes_late=True),
    'slow_close_of_a_delegation': Program(
        ('canceled',), 'task', closes_late=True
    ),
    'one_artifact': Program(('artifact',)),
    'answer_repeated_by_the_completion': Program(
        ('chunks_then_status',), streamed=False
    ),
    'photo': Program(('chunks',), turns=('photo',)),
    'internal_error': Program(('rpc_error',)),
    'replacing_chunk': Program(('replaced',), sse=True),
    'sign_in_link': Program(('sign_in',)),
    'partials_of_a_unary_node': Program(
        Adk('answers', True), 'node', streamed=False, sse=True
    ),
    'interceptor_that_gives_the_answer': Program(
        ('chunks',), 'node', hook='redacts_at_the_end'
    ),
    'interceptor_that_reads_its_state': Program(
        ('chunks',), hook='logs_chunks'
    ),
    'relay_with_partials': Program(Adk('relays'), other=('chunks',), sse=True),
    'interim_result': Program(Adk('runs_long')),
    'partly_malformed_answer': Program(('unconvertible_answer',), 'node'),
    'peer_that_only_sets_state': Program(Adk('sets_state'), streamed=False),
    'tokens_as_progress': Program(('tokens_as_progress',)),
    'data_for_an_agent_tool': Program(('data',), 'tool'),
    'node_given_a_credential': Program(
        ('artifact',), 'node_given_a_credential'
    ),
    'node_given_one_after_true': Program(
        ('artifact',), 'node_given_one_after_true'
    ),
    'request_for_the_new_executor': Program(
        Adk('answers'), hook='asks_for_new_executor'
    ),
    'side_question_to_the_new_executor': Program(
        Adk('needs_approval', True), turns=('text', 'text')
    ),
    'answer_to_a_sign_in': Program(
        ('sign_in', 'artifact'), turns=('text', 'answer'), streamed=False
    ),
    'approval_after_a_side_question': Program(
        Adk('needs_approval'), turns=('text', 'text', 'answer')
    ),
    'approval_after_two_side_questions': Program(
        Adk('needs_approval'), turns=('text', 'text', 'text', 'answer')
    ),
    'task_with_a_named_run': Program(Adk('names_its_run', True), 'task'),
    'stopped_run': Program(('chunks',), turns=('abort',)),
    'file_before_the_text': Program(('file_then_text',)),
    'resumed_stream_that_stops_short': Program(
        ('question', 'cut_short'), turns=('text', 'answer')
    ),
}
