"""Each intended difference between stock ADK and this build, switched off.

`build_comparison.py` says what an exception is given, and what it may do.
"""

import json
import pprint
import re

from build_comparison import Exceptions
from build_comparison import first_messages
from build_comparison import gist
from build_comparison import messages_in
from build_comparison import parting
from build_comparison import parts_of
from build_comparison import state_of
from build_programs import Adk
from build_programs import Program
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
  name, value = match[1], pprint.pformat(json.loads(match[2]), width=10**6)
  # Stock's line does not say which of two agents with such a call it answers.
  quotes = {
      f'[{step["author"]}] `{name}` tool returned'
      f' result:\n{quote_untrusted(value)}'
      for step in steps
      if f'<call {name}>' in gist(step)
  }
  bare = {key: value for key, value in part.items() if 'metadata' not in key}
  texts = [OTHER_AGENT_CONTEXT_PREAMBLE, *quotes & sent]
  return [bare | {'text': text} for text in texts]


def _responses_in(message):
  return [
      part['data']
      for part in message['parts']
      if part.get('metadata', {}).get('adk_type') == 'function_response'
  ]


@EXCEPTIONS.shown_by(
    Program(Adk('needs_approval'), turns=('text', 'outage', 'text'))
)
@parting
def response_never_goes_as_data_beside_text(program, stock, ours):
  """An answer that did not reach the peer is quoted. ADK refuses such a mix."""
  old, new = first_messages(stock, ours)
  is_mixed = 0 < len(_responses_in(old)) < len(old['parts'])
  return is_mixed and new['parts'] and not _responses_in(new)


@EXCEPTIONS.shown_by(Program(Adk('finishes'), 'tasks', other=Adk('finishes')))
@parting
def result_of_another_delegation_is_no_resume(program, stock, ours):
  """Stock sends the second task the first one's result, and not its request."""
  old, new = first_messages(stock, ours)
  names = [response['name'] for response in _responses_in(old)]
  return names == ['peer'] and 'For other.' in str(new)


@EXCEPTIONS.shown_by(
    Program(('question', 'finish_task'), 'task', ('text', 'text'))
)
@parting
def typed_answer_reaches_a_task_peer(program, stock, ours):
  """Text answers a task peer's question. Stock then does nothing at all."""
  is_task = program.topology.startswith('task')
  return is_task and not stock and any(messages_in(ours))


@EXCEPTIONS.shown_by(
    Program(Adk('answers'), hook='asks_for_new_executor'), only_on_sdk_1=True
)
@parting
def request_for_the_new_executor_is_sent(program, stock, ours):
  """`use_legacy=False` adds a header, which stock loses on a2a-sdk 1.x."""
  if program.hook != 'asks_for_new_executor' or not (stock and ours):
    return False
  # The first step is the request, or among stored events its first reply.
  return _NEW_EXECUTOR in str(ours[0]) and _NEW_EXECUTOR not in str(stock[0])
