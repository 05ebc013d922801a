"""The replies of a peer that is not ADK, each as a list of A2A 0.3 updates."""

import base64

from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import data
from tests.unittests.a2a.agent.reply_testing_utils import message
from tests.unittests.a2a.agent.reply_testing_utils import SNAPSHOT
from tests.unittests.a2a.agent.reply_testing_utils import status

ANSWER = 'It is sunny.'
EARLIER_ANSWER = 'It rained.'
RPC_ERROR = {'error': {'code': -32603, 'message': 'The server broke.'}}
"""A JSON-RPC error, in the place of an update."""


def file(content):
  encoded = base64.b64encode(content).decode()
  return {'kind': 'file', 'file': {'bytes': encoded, 'mimeType': 'image/png'}}


def _call(name, call_id, **args):
  value = {'name': name, 'id': call_id, 'args': args}
  return data(value, adk_type='function_call')


def _response(name, call_id, **response):
  value = {'name': name, 'id': call_id, 'response': response}
  return data(value, adk_type='function_response')


_DONE = status('completed')
_WHOLE = chunk(ANSWER, last=True)
_MAP = chunk(file(b'a map'), artifact='map', last=True)
_CHUNKS = [
    chunk('It '),
    chunk('is ', append=True),
    chunk('sunny.', append=True, last=True),
]
_THOUGHT = {'kind': 'text', 'text': 'Hm.', 'metadata': {'adk_thought': True}}
_TOKENS = [
    {'kind': 'text', 'text': text, 'metadata': {'adk_partial': True}}
    for text in ('It is ', 'sunny.')
]
_UNCONVERTIBLE = data({'name': ['no', 'name']}, adk_type='function_call')

ANSWERS = {
    'message': [message(ANSWER)],
    'status': [status('completed', ANSWER)],
    'artifact': [_WHOLE, _DONE],
    'artifact_left_open': [chunk(ANSWER), _DONE],
    'chunks': [*_CHUNKS, _DONE],
    'chunks_left_open': [*_CHUNKS[:2], chunk('sunny.', append=True), _DONE],
    'chunks_then_empty_chunk': [
        *_CHUNKS[:2],
        chunk('sunny.', append=True),
        chunk('', append=True, last=True),
        _DONE,
    ],
    'chunks_then_whole': [*_CHUNKS[:2], _WHOLE, _DONE],
    'chunks_then_status': [*_CHUNKS, status('completed', ANSWER)],
    'progress_then_artifact': [status('working', 'Looking.'), _WHOLE, _DONE],
    'progress_then_status': [
        status('working', 'Looking.'),
        status('completed', ANSWER),
    ],
    'progress_only': [status('working', ANSWER), _DONE],
    'progress_repeated': [status('working', ANSWER), _WHOLE, _DONE],
    'artifact_then_progress': [_WHOLE, status('working', 'Tidying.'), _DONE],
    'artifact_then_remark': [_WHOLE, status('completed', 'Done.')],
    'notes_then_status': [
        chunk('Notes.', last=True),
        status('completed', ANSWER),
    ],
    'thought_then_text': [chunk(_THOUGHT, ANSWER, last=True), _DONE],
    'text_then_file': [_WHOLE, _MAP, _DONE],
    'text_and_data': [chunk(ANSWER, data({'sky': 'clear'}), last=True), _DONE],
    'file_then_status': [_MAP, status('completed', ANSWER)],
    'file_then_text': [_MAP, _WHOLE, _DONE],
    'replaced': [chunk('10%'), chunk('50%'), _WHOLE, _DONE],
}
"""Replies that give the text `ANSWER`, in the ways that servers commonly do."""

RARE_ANSWERS = {
    'task_again': [*_CHUNKS, _DONE, SNAPSHOT],
    'error_after_the_end': [_WHOLE, _DONE, RPC_ERROR],
    'tokens_as_progress': [
        *(status('working', token) for token in ('It ', 'is ', 'sunny.')),
        _DONE,
    ],
    'unconvertible_progress': [
        status('working', _UNCONVERTIBLE),
        _WHOLE,
        _DONE,
    ],
    'signed_in_elsewhere': [status('auth-required', 'Sign in.'), _WHOLE, _DONE],
    'run_in_one_artifact': [
        chunk('Let me look.', _call('look', 'look')),
        chunk(_response('look', 'look'), append=True),
        chunk(ANSWER, append=True),
        _DONE,
    ],
    'tokens_before_the_whole': [
        chunk(_TOKENS[0]),
        chunk(_TOKENS[1], append=True),
        chunk(ANSWER, append=True, last=True),
        _DONE,
    ],
    'tokens_in_another_artifact': [
        *(chunk(token, artifact='tokens') for token in _TOKENS),
        chunk(ANSWER),
        chunk(data({}, adk_partial=True), artifact='tokens', last=True),
        _DONE,
    ],
}

PAUSES = {
    'question': [status('input-required', 'Which city?')],
    'draft_then_question': [
        chunk('A draft.', artifact='draft', last=True),
        status('input-required', 'Is it right?'),
    ],
    'question_as_data': [status('input-required', data({'form': 'city'}))],
    'bare_pause': [status('input-required')],
    'sign_in': [status('auth-required', 'Sign in.')],
}

FAILURES = {
    'failed': [status('failed', 'No forecast.')],
    'chunk_then_failed': [chunk('It '), status('failed')],
    'rejected': [status('rejected', 'Not my job.')],
    'canceled': [status('canceled')],
    'cut_short': _CHUNKS[:2],
    'empty': [_DONE],
    'rpc_error': [RPC_ERROR],
}

COMMON_REPLIES = {
    **ANSWERS,
    **FAILURES,
    'data': [chunk(data({'sky': 'clear'}), last=True), _DONE],
    'finish_task': [
        status('working', _call('finish_task', 'finish', result=ANSWER)),
        status(
            'completed',
            _response('finish_task', 'finish', result='Task completed.'),
        ),
    ],
}
"""The replies that seeded programs draw from, beside `PAUSES`."""

REPLIES = {
    **COMMON_REPLIES,
    **PAUSES,
    **RARE_ANSWERS,
    'earlier_answer': [status('completed', EARLIER_ANSWER)],
    'unconvertible_answer': [chunk(ANSWER, _UNCONVERTIBLE, last=True), _DONE],
}
