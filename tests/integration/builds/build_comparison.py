"""Compares two recordings of a program, once the exceptions are allowed for.

A recording has two lists of steps, `live` and `stored` (see `Run`). An exception
is a function of the program, the old build's list and the new build's. It edits
the old list into what the new build should give, or takes out of both lists a
difference that it has matched exactly. All that is left must be equal.
"""

import copy
import difflib
import functools
import itertools
import json
import re

from google.adk.a2a import _compat

_RANDOM_ID = re.compile(
    r'[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{12,64}\b'
)


class Exceptions(dict):
  """The exceptions in the order in which they apply, each with its example."""

  def shown_by(self, program, *, only_on_sdk_1=False):
    """Returns a decorator that adds an exception, which `program` needs."""

    def add(exception):
      if _compat.IS_A2A_V1 or not only_on_sdk_1:
        self[exception] = program
      return exception

    return add


def _numbered(steps):
  """Returns each step as JSON, its random ids numbered as they first appear.

  So the comparison still sees which steps share a task, a context or a call.
  """
  numbers = {}

  def number(match):
    return f'#{numbers.setdefault(match[0], len(numbers))}'

  return [
      _RANDOM_ID.sub(
          number, json.dumps(step, indent=1, sort_keys=True, ensure_ascii=False)
      )
      for step in steps
  ]


def _first_difference(old, new):
  """Returns the index of the first step that differs, and its two forms."""
  pairs = itertools.zip_longest(_numbered(old), _numbered(new), fillvalue='')
  return next(((i, a, b) for i, (a, b) in enumerate(pairs) if a != b), None)


def difference(program, old, new, exceptions):
  """Describes the first difference that no exception covers, or returns None."""
  for name in ('live', 'stored'):
    theirs, ours = copy.deepcopy(old[name]), copy.deepcopy(new[name])
    for exception in exceptions:
      exception(program, theirs, ours)
    if first := _first_difference(theirs, ours):
      index, expected, found = first
      return '\n'.join([
          f'{program}',
          f'The {name} steps differ (- expected, + this build):',
          *_diff(map(gist, theirs), map(gist, ours), context=3),
          f'The first that differs is step {index}:',
          *_diff(expected.split('\n'), found.split('\n'), context=4)[:60],
      ])
  return None


def parting(expect):
  """Makes an exception for a correction after which two runs go different ways.

  They can only part at a message to a peer. `expect` is given the program, the
  steps that both runs share, and what the old build sends in the next step, if
  anything (see `send_of`). It returns all that the new build should send there,
  or None. It is not shown the new build's message, so it cannot excuse a part
  that it has not named. If the two are equal, the comparison ends there.
  """

  @functools.wraps(expect)
  def exception(program, old, new):
    if not (first := _first_difference(old, new)):
      return
    index = first[0]
    theirs, ours = (
        send_of(steps[index]) if index < len(steps) else None
        for steps in (old, new)
    )
    expected = ours and expect(program, old[:index], theirs)
    if expected and not _first_difference(
        [*old[:index], expected], [*new[:index], ours]
    ):
      del old[index:], new[index:]

  return exception


def send_of(step):
  """Returns the request in a step, or None if it holds none.

  The result has the peer's name under 'to', and the 'message'. A request on the
  wire also has its headers and parameters, which an event's copy of it lacks.
  The two spellings of a message, of A2A 0.3 and 1.0, come out the same.
  """
  if 'request' in step:
    send = {key: value for key, value in step.items() if key != 'request'}
    send |= step['request']
  else:
    message = step.get('custom_metadata', {}).get('a2a:request')
    send = {'to': step.get('author'), 'message': message}
  if not (message := send.get('message')):
    return None
  return send | {'message': _in_one_spelling(message)}


def _in_one_spelling(message):
  parts = []
  for part in message['parts']:
    if file := part.get('file'):
      part = part | {'raw': file['bytes'], 'mediaType': file['mimeType']}
    parts.append(_without(part, 'kind', 'file'))
  role = message['role'].removeprefix('ROLE_').lower()
  return _without(message, 'kind') | {'role': role, 'parts': parts}


def _without(fields, *keys):
  return {key: value for key, value in fields.items() if key not in keys}


def _diff(old, new, context):
  lines = difflib.unified_diff(list(old), list(new), n=context, lineterm='')
  return list(lines)[2:]


def messages_in(value):
  """Yields each message to a peer: as sent, and as copied onto its replies."""
  if isinstance(value, dict):
    if value.get('role') in ('user', 'ROLE_USER') and 'parts' in value:
      yield value
    value = [item for key, item in value.items() if key != 'content']
  for item in value if isinstance(value, list) else ():
    yield from messages_in(item)


def state_of(step):
  """Returns the state of the task that an event came from, such as 'working'."""
  task = step.get('custom_metadata', {}).get('a2a:response', {})
  state = task.get('status', {}).get('state', '')
  return state.removeprefix('TASK_STATE_').lower().replace('_', '-')


def parts_of(event):
  return event.get('content', {}).get('parts', [])


def _part_gist(part):
  if 'text' in part:
    return f'({part["text"]})' if part.get('thought') else part['text']
  for kind in ('call', 'response'):
    if item := part.get(f'function_{kind}'):
      return f'<{kind} {item["name"]}>'
  return '<file>' if 'inline_data' in part else '<data>'


def gist(step):
  """Returns a step in one line. A thought is in brackets."""
  if 'request' in step:
    parts = step['request'].get('message', {}).get('parts', [])
    texts = [_part_gist(part)[-60:] for part in parts]
    return f'to {step["to"]}: {texts}'
  if 'author' not in step:
    return ' '.join(f'{key} {value}' for key, value in step.items())
  words = [f'{step["author"]}:', '|'.join(map(_part_gist, parts_of(step)))]
  words += ['partial'] * step.get('partial', False)
  words += ['pauses'] * bool(step.get('long_running_tool_ids'))
  words += [f'output={step["output"]!r}'] if 'output' in step else []
  words += [f'error={step["error_message"]}'] if 'error_message' in step else []
  return ' '.join(filter(None, words))
