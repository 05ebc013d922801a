"""Each intended difference between stock ADK and this build, switched off.

`build_comparison.py` says what an exception is given, and what it may do.
"""

from base64 import b64encode
import json
import pprint
import re

from build_comparison import Exceptions
from build_comparison import gist
from build_comparison import messages_in
from build_comparison import parting
from build_comparison import parts_of
from build_comparison import send_of
from build_comparison import state_of
from build_programs import Adk
from build_programs import Program
from build_recording import PHOTO
from google.adk.flows.llm_flows.context._fencing import OTHER_AGENT_CONTEXT_PREAMBLE
from google.adk.flows.llm_flows.context._fencing import quote_untrusted

EXCEPTIONS = Exceptions()

OUR_DEFAULTS = {'rerun_on_resume': True}
"""The defaults that this build changes. Stock's remote agents are given them.

With `rerun_on_resume`, an approval reaches a peer that is a workflow node or the
target of a transfer.
"""

_NEW_EXECUTOR = 'https://google.github.io/adk-docs/a2a/a2a-extension/'
_BARE_RESULT = re.compile(r'Tool (\w+) returned: (.*)')


def _messages_and_echoes(steps):
  """On a2a-sdk 0.3, a stream's first event repeats the message as thoughts."""
  echoes = (s for s in steps if state_of(s) == 'submitted' and parts_of(s))
  return [*messages_in(steps), *(step['content'] for step in echoes)]


@EXCEPTIONS.shown_by(
    Program(
        ('artifact',),
        'two_peers',
        ('text', 'answer', 'text'),
        other=Adk('needs_approval'),
    )
)
def verdict_of_a_confirmation_is_left_out(program, stock, ours):
  """A peer could take the user's approval of another's tool for its own."""
  verdict = 'Tool adk_request_confirmation returned: {"confirmed": true}'
  for message in _messages_and_echoes(stock):
    message['parts'] = [p for p in message['parts'] if p.get('text') != verdict]


@EXCEPTIONS.shown_by(Program(('artifact',), 'transfer_after_a_task'))
def result_is_quoted(program, stock, ours):
  """A result is quoted under its caller's name, and is not the user's input."""
  sent = {p.get('text') for m in messages_in(ours) for p in m['parts']}
  for message in _messages_and_echoes(stock):
    message['parts'] = [
        new for part in message['parts'] for new in _quoted(part, stock, sent)
    ]


def _quoted(part, steps, sent):
  """Returns the parts that take the place of a bare line about a result."""
  if not (match := _BARE_RESULT.fullmatch(part.get('text', ''))):
    return [part]
  name, value = match[1], json.loads(match[2])
  # Stock's line does not say which of two agents with such a call it answers.
  quotes = {
      _quote(step['author'], name, value)
      for step in steps
      if f'<call {name}>' in gist(step)
  }
  bare = {key: value for key, value in part.items() if 'metadata' not in key}
  texts = [OTHER_AGENT_CONTEXT_PREAMBLE, *quotes & sent]
  return [bare | {'text': text} for text in texts]


def _quote(author, name, value):
  text = quote_untrusted(pprint.pformat(value, width=10**6))
  return f'[{author}] `{name}` tool returned result:\n{text}'


def _response_in(part):
  is_response = part.get('metadata', {}).get('adk_type') == 'function_response'
  return part['data'] if is_response else None


def _with_parts(send, parts):
  return send | {'message': send['message'] | {'parts': parts}}


@EXCEPTIONS.shown_by(
    Program(Adk('needs_approval'), turns=('text', 'outage', 'text'))
)
@parting
def response_never_goes_as_data_beside_text(program, before, stock):
  """An answer that did not reach the peer is quoted. ADK refuses such a mix."""
  if not stock or all(map(_response_in, stock['message']['parts'])):
    return None
  parts = []
  for part in stock['message']['parts']:
    if not (response := _response_in(part)):
      parts.append(part)
    elif response['name'] != 'adk_request_confirmation':
      quote = _quote(stock['to'], response['name'], response['response'])
      parts += [{'text': OTHER_AGENT_CONTEXT_PREAMBLE}, {'text': quote}]
  # Without a response to leave out, the two builds have no reason to part.
  return (
      _with_parts(stock, parts) if parts != stock['message']['parts'] else None
  )


@EXCEPTIONS.shown_by(Program(Adk('finishes'), 'tasks', other=Adk('finishes')))
@parting
def result_of_another_delegation_is_no_resume(program, before, stock):
  """Stock sends the second task the first one's result, and not its request."""
  responses = map(_response_in, stock['message']['parts']) if stock else ()
  if [response and response['name'] for response in responses] != ['peer']:
    return None
  calls = [
      f'[boss] called tool `{name}` with parameters:\n'
      + quote_untrusted(str({'request': f'For {name}.'}))
      for name in ('peer', 'other')
  ]
  texts = [OTHER_AGENT_CONTEXT_PREAMBLE, *calls]
  return _with_parts(stock, [{'text': text} for text in texts])


@EXCEPTIONS.shown_by(
    Program(('question', 'finish_task'), 'task', ('text', 'text'))
)
@parting
def typed_answer_reaches_a_task_peer(program, before, stock):
  """Text answers a task peer's question. Stock then does nothing at all."""
  pauses = [step for step in before if step.get('long_running_tool_ids')]
  if stock or not pauses or not program.topology.startswith('task'):
    return None
  peer, ids = pauses[-1]['author'], pauses[-1]['custom_metadata']
  turn = [step for step in before if 'turn' in step][-1]
  parts = [{'text': f'Turn {turn["turn"]}.'}]
  if turn['action'] == 'photo':
    parts.append({'raw': b64encode(PHOTO).decode(), 'mediaType': 'image/png'})
  # The first send to the peer shows the form of every later one.
  first = next(s for s in map(send_of, before) if s and s['to'] == peer)
  message = {
      'contextId': ids['a2a:context_id'],
      'taskId': ids['a2a:task_id'],
      'role': 'user',
      'parts': [part | {'metadata': {'is_user_input': True}} for part in parts],
  }
  return first | {'message': message}


@EXCEPTIONS.shown_by(
    Program(Adk('answers'), hook='asks_for_new_executor'), only_on_sdk_1=True
)
@parting
def request_for_the_new_executor_is_sent(program, before, stock):
  """`use_legacy=False` adds a header, which stock loses on a2a-sdk 1.x."""
  if program.hook != 'asks_for_new_executor' or not stock:
    return None
  # An event's copy of the request has no headers, so there it is unchanged.
  return stock | {'extensions': [_NEW_EXECUTOR]} if 'method' in stock else stock
