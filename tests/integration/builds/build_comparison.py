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


def parting(matches):
  """Makes an exception for a correction after which two runs go different ways.

  `matches` is given the program, and each build's steps from the first one that
  differs to the end of that turn. If it returns True, the comparison ends there.
  """

  @functools.wraps(matches)
  def exception(program, old, new):
    if first := _first_difference(old, new):
      index = first[0]
      rests = (
          list(itertools.takewhile(lambda s: 'turn' not in s, steps[index:]))
          for steps in (old, new)
      )
      if matches(program, *rests):
        del old[index:], new[index:]

  return exception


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


def first_messages(old, new):
  """Returns the first message to a peer in each of two lists of steps."""
  return (next(messages_in(steps), {'parts': []}) for steps in (old, new))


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
