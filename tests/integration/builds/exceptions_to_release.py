"""Each intended difference between this build and our last release.

`build_comparison.py` says what an exception is given, and what it may do. Those
that add or remove steps come first, so that the later ones can compare the two
lists step by step.
"""

import json
import uuid

from build_comparison import Exceptions
from build_comparison import parting
from build_comparison import parts_of
from build_comparison import send_of
from build_comparison import state_of
from build_programs import Adk
from build_programs import Program

EXCEPTIONS = Exceptions()

WAYS_BACK = {
    'continue_on_error': (True, Program(('failed',), 'sequence')),
    'cancel_on_abort': (False, Program(('chunks',), turns=('abort',))),
    'include_contents': ('default', Program(('artifact',), 'node')),
}
"""The value that undoes each changed default, and a program that needs it.

This build's remote agents are given these values. None is given `use_legacy`,
because every served agent here has an `agent_executor_factory`.
"""

_DELIVERY = 'urn:google-adk:a2a:delivery:1'
_NOTE = '__adk_internal_a2a_delivery'
_NEW_EXECUTOR = 'https://google.github.io/adk-docs/a2a/a2a-extension/'
_MARKS = ('adk_app_name', 'adk_author', 'adk_branch', _NEW_EXECUTOR)
_LOOK_UPS = ('GetTask', 'tasks/get')
_OPEN_STATES = ('submitted', 'working', 'auth-required')
_PEERS = ('peer', 'other')
_ADK_PEER = Program(Adk('answers'))
_LATE_ANSWER = ('text', 'text', 'answer')
_STOP_BEFORE_ANY_REPLY = Program(
    Adk('answers'), 'parallel_peers', ('abort',), other=Adk('answers')
)
_LOST_APPROVAL = Program(
    Adk('needs_approval'), 'loop', ('text', 'lost_reply'), resumable=True
)


def _objects(value):
  """Returns each JSON object in a value, at any depth."""
  if isinstance(value, dict):
    return [value, *_objects(list(value.values()))]
  items = value if isinstance(value, list) else ()
  return [found for item in items for found in _objects(item)]


def _pairs(old, new):
  """Yields the JSON objects that stand at the same place in two values."""
  if isinstance(old, dict) and isinstance(new, dict):
    yield old, new
    for key in old.keys() & new.keys():
      yield from _pairs(old[key], new[key])
  elif isinstance(old, list) and isinstance(new, list):
    for items in zip(old, new):
      yield from _pairs(*items)


def _remove(holder, field, key):
  """Removes a key from a field, and the field too if that leaves it empty."""
  del holder[field][key]
  if not holder[field]:
    del holder[field]


def _notes(step):
  return step.get('custom_metadata', {})


def _ended(step):
  """Returns the author of an event that only marks its agent as done."""
  actions = {k: v for k, v in step.get('actions', {}).items() if v}
  is_mark = actions == {'end_of_agent': True} and not parts_of(step)
  return step['author'] if is_mark else None


def _is_adk(program, name):
  return name in _PEERS and isinstance(getattr(program, name), Adk)


@EXCEPTIONS.shown_by(Program(('rpc_error',), 'sequence', resumable=True))
def failed_peer_that_is_passed_over_is_done(program, old, new):
  """With `continue_on_error`, a resumed run does not go back to that peer."""
  done = set()
  for index, theirs in enumerate([*old, {}]):
    while index < len(new) and _ended(new[index]) in done - {_ended(theirs)}:
      del new[index]
    if 'turn' in theirs:
      done.clear()
    elif 'error_message' in theirs and theirs['author'] in _PEERS:
      # A `ParallelAgent`, which opens the branch, is done once its agents are.
      done |= {theirs['author'], theirs.get('branch', '').partition('.')[0]}


@EXCEPTIONS.shown_by(_STOP_BEFORE_ANY_REPLY)
def request_without_a_reply_is_stored_after_stop(program, old, new):
  """The peer may have had it, so the next turn has to know of it."""
  action = None
  for index, theirs in enumerate(old):
    action = theirs.get('action', action)
    while action == 'abort' and index < len(new):
      is_bare = _notes(new[index]).keys() - {_NOTE} == {'a2a:request'}
      if not is_bare or parts_of(new[index]) or 'error_code' in new[index]:
        break
      del new[index]


@EXCEPTIONS.shown_by(Program(('question', 'artifact'), turns=_LATE_ANSWER))
def error_says_whether_a_refused_answer_has_acted(program, old, new):
  """The user has to know whether it is safe to ask again."""
  advice = 'The peer refused the answer. Nothing has run.'
  for theirs, ours in zip(old, new):
    if ours.get('error_message') == f'{theirs.get("error_message")} {advice}':
      theirs['error_message'] = ours['error_message']


@EXCEPTIONS.shown_by(_LOST_APPROVAL)
def task_is_looked_up_before_an_answer_is_repeated(program, old, new):
  """The peer may have acted. If the look-up fails too, nothing is sent."""
  for theirs, ours in zip(old, new):
    task_id = theirs.get('request', {}).get('message', {}).get('taskId')
    if task_id and ours.get('method') in _LOOK_UPS:
      theirs |= {'method': ours['method'], 'request': {'id': task_id}}
    # a2a-sdk 0.3 reports a lost reply as a 503, unless it is to a stream.
    lost, said = 'The reply was lost.', theirs.get('error_message', '')
    text = said.replace(
        lost, f'HTTP Error 503: Network communication error: {lost}'
    )
    is_answer = 'taskId' in _notes(theirs).get('a2a:request', ())
    if is_answer and said != text == ours.get('error_message'):
      theirs['error_message'] = text
      _notes(theirs).update({'a2a:error': text, 'a2a:status_code': '503'})


@EXCEPTIONS.shown_by(_ADK_PEER)
def events_note_how_a_message_was_sent(program, old, new):
  """The next request needs to know whether this one was delivered."""
  for fields in _objects(new):
    for field in ('custom_metadata', 'adk_custom_metadata'):
      if _NOTE in fields.get(field, ()):
        _remove(fields, field, _NOTE)


@EXCEPTIONS.shown_by(_ADK_PEER)
def caller_chooses_the_first_context(program, old, new):
  """A lost reply would lose the server's choice.

  The ids in the replies still show which messages share a context.
  """
  for theirs, ours in zip(old, new):
    if not _is_adk(program, ours.get('to') or ours.get('author')):
      continue
    sent = [
        step.get('request', {}).get('message')
        or _notes(step).get('a2a:request')
        for step in (theirs, ours)
    ]
    if all(sent) and 'contextId' not in sent[0]:
      sent[1].pop('contextId', None)


@EXCEPTIONS.shown_by(_ADK_PEER)
def message_to_an_adk_peer_has_a_key(program, old, new):
  """By its key, the server knows a message that it has already acted on."""
  for step in new:
    if _is_adk(program, step.get('to') or step.get('author')):
      for fields in _objects(step):
        if list(fields.get('metadata', {}).get(_DELIVERY, ())) == ['key']:
          _remove(fields, 'metadata', _DELIVERY)


@EXCEPTIONS.shown_by(_ADK_PEER)
def server_says_that_the_run_has_finished(program, old, new):
  """The last status of a reply tells the caller that its key was used."""
  for fields in _objects(new):
    if fields.get('metadata', {}).get(_DELIVERY) == {'unfinished': False}:
      _remove(fields, 'metadata', _DELIVERY)


@EXCEPTIONS.shown_by(Program(Adk('names_its_run', True), 'task'))
def tool_use_in_a_branch_of_the_peer_is_a_thought(program, old, new):
  """The caller's other agents do not read what a branch keeps to itself."""
  for theirs, ours in zip(old, new):
    if not any('adk_branch' in fields for fields in _objects(theirs)):
      continue
    for part, our_part in zip(parts_of(theirs), parts_of(ours)):
      is_tool_use = 'function_call' in part or 'function_response' in part
      if is_tool_use and our_part.get('thought'):
        part['thought'] = True


@EXCEPTIONS.shown_by(Program(('artifact',)))
def earlier_events_hold_only_their_share(program, old, new):
  """Only the event that closes a reply has the whole request and task.

  The others have the ids, the status, a few marks, and new artifacts.
  """
  known = [_outline(item) for item in _objects(old) if 'artifactId' in item]
  for theirs, ours in _pairs(old, new):
    if ours.get('a2a:request', {}).get('parts') != []:
      continue
    if state_of({'custom_metadata': theirs}) not in _OPEN_STATES:
      continue
    request, task = theirs['a2a:request'], theirs['a2a:response']
    request['parts'] = []
    request.pop('metadata', None)
    task.pop('history', None)
    for key in set(task.get('metadata', ())) - set(_MARKS):
      _remove(task, 'metadata', key)
    task.pop('artifacts', None)
    artifacts = ours['a2a:response'].get('artifacts', ())
    if all(_outline(artifact) in known for artifact in artifacts):
      ours['a2a:response'].pop('artifacts', None)
    # An artifact's event does not repeat an earlier status that had no parts.
    is_bare = not task['status'].get('message', {}).get('parts')
    if is_bare and 'message' not in ours['a2a:response']['status']:
      task['status'].pop('message', None)


def _outline(artifact):
  """Returns an artifact's texts and the names of its tools, without ids."""
  return [
      part.get('text') or part.get('data', {}).get('name')
      for part in artifact['parts']
  ]


@EXCEPTIONS.shown_by(Program(Adk('names_its_run', True), 'task'))
def served_workflow_gives_its_own_output(program, old, new):
  """It comes in the task's metadata, and is noted on the closing event."""
  for theirs, ours in zip(old, new):
    task = _notes(ours).get('a2a:response', {})
    if output := task.get('metadata', {}).get('adk_output'):
      if json.loads(output) == theirs.get('output'):
        _notes(theirs)['a2a:output'] = output
        _notes(theirs)['a2a:response']['metadata']['adk_output'] = output


def _is_empty_after_stop(program, step):
  is_empty = state_of(step) == 'working' and not parts_of(step)
  return is_empty and 'abort' in program.turns


@EXCEPTIONS.shown_by(Program(Adk('answers', True), 'node', ('abort',)))
def event_stored_after_stop_names_its_node(program, old, new):
  """The release stores that event without the path of the peer's node."""
  for theirs, ours in zip(old, new):
    path = ours.get('node_info', {}).get('path', '')
    is_own = path.rpartition('/')[2].startswith(f'{theirs.get("author")}@')
    if is_own and _is_empty_after_stop(program, theirs):
      theirs.setdefault('node_info', {'path': path})


@EXCEPTIONS.shown_by(Program(Adk('takes_steps'), 'parallel', ('abort',)))
def empty_event_after_stop_is_only_stored(program, old, new):
  """An empty partial event is emitted in its place."""
  for theirs, ours in zip(old, new):
    is_signal = ours.get('partial') and not _notes(ours)
    if is_signal and _is_empty_after_stop(program, theirs):
      del theirs['custom_metadata']
      theirs['partial'] = True


@EXCEPTIONS.shown_by(Program(('bare_pause',)))
def pause_without_words_pauses_the_run(program, old, new):
  """The release goes on, so the comparison ends after the whole pause event."""
  for index, step in enumerate(old):
    if state_of(step) == 'input-required' and not parts_of(step):
      call = {
          'id': str(uuid.uuid4()),
          'name': 'mock_function_call_for_required_user_input',
          'args': {
              'input_required': 'The remote agent is waiting for a reply.'
          },
      }
      step['content'] = {'role': 'model', 'parts': [{'function_call': call}]}
      step['long_running_tool_ids'] = [call['id']]
      del old[index + 1 :], new[index + 1 :]
      return


@EXCEPTIONS.shown_by(Program(Adk('needs_approval'), turns=('text', 'text')))
@parting
def text_for_a_paused_adk_peer_goes_to_a_new_task(program, before, release):
  """The paused task stays open for the answer that may still come."""
  if not release or not _is_adk(program, release['to']):
    return None
  message = dict(release['message'])
  task_id = message.pop('taskId', None)
  is_paused = any(
      _notes(step).get('a2a:task_id') == task_id
      and state_of(step) == 'input-required'
      for step in before
  )
  if not is_paused or any('data' in part for part in message['parts']):
    return None
  return release | {'message': message}


# On a2a-sdk 0.3 the stored runs part earlier, at the peer's echo of the message.
@EXCEPTIONS.shown_by(
    Program(Adk('takes_steps'), turns=('abort', 'text')), only_on_sdk_1=True
)
@parting
def stopped_message_to_an_adk_peer_is_sent_again(program, before, release):
  """The peer may not have taken it, and runs only the parts that are new."""
  if not release or not _is_adk(program, release['to']):
    return None
  action, stopped = None, []
  for step in before:
    action = step.get('action', action)
    send = send_of(step)
    if send and send['to'] == release['to'] and send['message']['parts']:
      stopped = send['message']['parts'] if action == 'abort' else []
  if not stopped:
    return None
  begun = {_DELIVERY: {'begun': True}}
  parts = [p | {'metadata': p.get('metadata', {}) | begun} for p in stopped]
  message = release['message']
  return release | {'message': message | {'parts': parts + message['parts']}}
