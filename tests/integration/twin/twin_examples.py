"""Scenarios written by hand, which few seeds would arrive at."""

import dataclasses

from twin_scenarios import Node
from twin_scenarios import OUTPUT_KEY
from twin_scenarios import Scenario
from twin_scenarios import Turn
from twin_scenarios import TWIN

_ANSWER = Turn()
_TEXT = Turn('ignore')
_SIDE_QUESTION = Turn('postpone')
_REWIND = Turn(rewind=1)


def _twin(*steps, **settings):
  return Node('chat', TWIN, (*steps, 'answer'), **settings)


def _lone_node(*steps):
  return Node('single_turn', TWIN, (*steps, 'answer'), contents='none')


def _node(*steps, **settings):
  """Returns the twin as a workflow node that leaves `include_contents` unset."""
  script = (*steps, 'answer')
  return Node('single_turn', TWIN, script, contents=None, **settings)


def _other(*steps):
  return Node('chat', 'other', (*steps, 'answer'))


def _group(kind, *children):
  return Node(kind, f'the_{kind}', children=children)


def _router(*children, steps=(f'transfer {TWIN}',), kind='chat'):
  return Node(kind, 'router', (*steps, 'answer'), children)


def _failing(turn, outage):
  return dataclasses.replace(turn, outage=outage)


_FUNCTION = Node('function', 'function')
_LAST = Node('function', 'last')
_ASK = Node('ask', 'ask')

# The twin reads and gives the same in each of these.
ALIKE = {
    'an approval that meets a 503 in a loop': Scenario(
        _group('loop', _twin('approval'), _other()),
        (_TEXT, _failing(_ANSWER, '503'), _TEXT),
        resumable=True,
    ),
    'an approval after a failed turn is rewound': Scenario(
        _group('sequence', _twin('approval')),
        (_TEXT, _failing(_TEXT, '503'), _REWIND),
    ),
    'text after an approval that met a 503': Scenario(
        _group('sequence', _twin('approval')),
        (_TEXT, _failing(_ANSWER, '503'), _TEXT),
    ),
    'a second answer after the first met a 503': Scenario(
        _group('sequence', _twin('question')),
        (_TEXT, _failing(_ANSWER, '503'), _ANSWER, _TEXT),
    ),
    'text for the parent during a pause': Scenario(
        _router(_twin('question')), (_TEXT, _TEXT, _ANSWER, _TEXT)
    ),
    'a resume beside a peer that has finished': Scenario(
        _group('parallel', _twin(), _other('question')),
        (_TEXT, _ANSWER),
        resumable=True,
    ),
    'a resume beside a peer that is paused': Scenario(
        _group(
            'parallel',
            _twin('approval', siblings=True),
            _other('question'),
            Node('chat', 'third', ('answer',)),
        ),
        (_TEXT, _ANSWER, _ANSWER),
        resumable=True,
    ),
    'a node without contents or input': Scenario(
        _group('workflow', _group('sequence', _other()), _lone_node()),
        (_TEXT,),
    ),
    'a node that is retried after a 503': Scenario(
        _group('workflow', _FUNCTION, _node('tool', retries=True), _LAST),
        (_failing(_TEXT, '503'), _TEXT),
    ),
    'a summary beside a parallel peer': Scenario(
        _group(
            'parallel',
            _twin('tool'),
            _other('tool'),
            Node('chat', 'third', ('answer',)),
        ),
        (_TEXT, _TEXT),
        compacts=True,
    ),
    'a resume after a peer that may fail': Scenario(
        _group('workflow', _twin(), _ASK, _FUNCTION),
        (_failing(_TEXT, '503'), _ANSWER),
        resumable=True,
        continue_on_error=True,
    ),
    'a task within a task': Scenario(
        _router(
            Node(
                'task',
                TWIN,
                ('delegate helper', 'answer', 'finish'),
                (Node('task', 'helper', ('finish',)),),
            ),
            steps=(f'delegate {TWIN}',),
        ),
        (_TEXT, _TEXT),
    ),
}

# These run with each of ADK's executors.
ALIKE_ON_BOTH_EXECUTORS = {
    'an approval after a side question': Scenario(
        _group('sequence', _twin('approval', 'answer')),
        (_TEXT, _SIDE_QUESTION, _ANSWER, _TEXT),
    ),
    'a stop that cancels the peer': Scenario(
        _group('sequence', _twin(), _other()),
        (_failing(_TEXT, 'stop'), _TEXT),
    ),
    'a served workflow that fails, and then decides': Scenario(
        _group('workflow', _FUNCTION, _node(decides=True), _LAST),
        (_failing(_TEXT, 'raises'), _TEXT),
    ),
    'a stop that closes a delegation': Scenario(
        _router(Node('task', TWIN, ('finish',)), steps=(f'delegate {TWIN}',)),
        (_failing(_TEXT, 'stop'), _TEXT, _TEXT),
        cancel_on_abort=True,
    ),
    'a saved answer outlasts a pause and a failure': Scenario(
        _group('sequence', _twin('thought', 'question', output_key=OUTPUT_KEY)),
        (_TEXT, _TEXT, _failing(_ANSWER, '503'), _ANSWER),
    ),
}

# The smallest scenario that needs each rule of twin_exceptions.py.
DIFFERENT = {
    'a_peer_keeps_its_work_to_itself': Scenario(
        _group('sequence', _twin('tool'), _other()), (_TEXT,)
    ),
    'a_node_is_sent_its_input': Scenario(
        _group('workflow', _FUNCTION, _twin()), (_TEXT,)
    ),
    'a_peer_remembers_the_input_of_a_node_that_transfers': Scenario(
        _group('workflow', _FUNCTION, _router(_twin(), kind='single_turn')),
        (_TEXT, _TEXT, _TEXT),
    ),
    'a_human_answer_is_the_users_own_text': Scenario(
        _group('workflow', _ASK, _twin()), (_TEXT, _ANSWER)
    ),
    'a_resume_carries_no_history': Scenario(
        _router(_twin('question', 'tool')), (_TEXT, _TEXT, _ANSWER)
    ),
    'a_late_answer_hides_what_came_with_a_side_question': Scenario(
        _group(
            'parallel',
            _twin('approval', 'answer', siblings=True),
            _other('tool'),
        ),
        (_TEXT, _SIDE_QUESTION, _ANSWER),
        streamed=False,
    ),
    'a_turn_begins_earlier_without_a_peers_work': Scenario(
        _group(
            'loop',
            _twin('approval'),
            dataclasses.replace(_other(), contents='none'),
        ),
        (_TEXT, _failing(Turn('decline'), '503')),
        resumable=True,
        continue_on_error=True,
        streamed=False,
    ),
    'siblings_work_on_while_a_stopped_unary_peer_is_awaited': Scenario(
        _group('parallel', _twin(), _other()),
        (_failing(_TEXT, 'stop'),),
        streamed=False,
        timing=3,
    ),
    'a_peer_gets_its_answer_during_anothers_delegation': Scenario(
        _router(
            Node('task', 'other', ('answer', 'finish')),
            _group('sequence', _twin('question')),
            steps=('transfer the_sequence', 'delegate other'),
        ),
        (_TEXT, _SIDE_QUESTION, _ANSWER),
    ),
    'narration_is_not_replayed_after_a_rewind': Scenario(
        _group('sequence', _twin('narrated tool')), (_TEXT, _TEXT, _REWIND)
    ),
    'a_peer_remembers_an_answer_that_was_lost': Scenario(
        _group('sequence', _twin()), (_TEXT, _failing(_TEXT, 'lost'), _TEXT)
    ),
    'a_paused_task_keeps_its_turns_without_contents': Scenario(
        _group('sequence', _twin('question', contents='none')), (_TEXT, _TEXT)
    ),
    'a_stop_always_closes_a_peers_delegation': dataclasses.replace(
        ALIKE_ON_BOTH_EXECUTORS['a stop that closes a delegation'],
        resumable=True,
    ),
    'a_stopped_peer_finishes_its_work': Scenario(
        _group('sequence', _twin()),
        (_failing(_TEXT, 'stop'), _TEXT),
        cancel_on_abort=False,
    ),
    'a_shell_agent_waits_for_a_stopped_unary_peer': Scenario(
        _group('sequence', _twin()), (_failing(_TEXT, 'stop'),), streamed=False
    ),
    'narration_does_not_replace_a_saved_answer': Scenario(
        _group(
            'sequence',
            _twin('answer', 'narrated tool', 'question', output_key=OUTPUT_KEY),
        ),
        (_TEXT, _TEXT),
    ),
    'a_peer_is_not_called_without_news': Scenario(
        _group('loop', _group('sequence', _twin())), (_TEXT,)
    ),
    'a_peer_is_sent_the_history_and_no_summary': Scenario(
        _group('parallel', _twin(), _other()), (_TEXT, _TEXT), compacts=True
    ),
    'a_first_node_keeps_its_conversation': Scenario(
        _group('workflow', _node()), (_TEXT, _TEXT)
    ),
    'a_retried_node_is_sent_its_input_again': Scenario(
        _group('workflow', _FUNCTION, _node(retries=True)),
        (_failing(_TEXT, 'raises'),),
    ),
    'a_retry_gets_the_reply_that_was_lost': Scenario(
        _group('workflow', _FUNCTION, _node(retries=True)),
        (_failing(_TEXT, 'lost'),),
    ),
    'an_approval_goes_on_in_a_context_that_holds_a_rewound_turn': Scenario(
        _group('sequence', _twin('approval', 'answer', 'tool')),
        (_TEXT, _SIDE_QUESTION, _REWIND),
    ),
    'an_answer_without_a_reply_is_quoted_again': Scenario(
        _group('sequence', _twin('question', 'answer')),
        (_TEXT, _failing(_ANSWER, 'lost'), _TEXT),
    ),
    'a_resumed_node_keeps_to_its_own_run': Scenario(
        _group('workflow', _FUNCTION, _node('question', 'answer', 'tool')),
        (_TEXT, _SIDE_QUESTION, _ANSWER),
    ),
    'a_result_that_was_never_read_is_not_replayed': Scenario(
        _group('sequence', _twin('approval', 'answer')),
        (_TEXT, _failing(_ANSWER, 'stop'), _TEXT, _TEXT, _REWIND),
    ),
    'a_context_with_a_lost_reply_outlives_a_rewind': Scenario(
        _group('sequence', _twin()),
        (_TEXT, _failing(_TEXT, 'lost'), _TEXT, _REWIND),
    ),
}
