"""Every intended difference between a peer and its local twin.

Each is a limit for the manual to state. A rule in `EXCEPTIONS` takes a
`Difference`, and returns how many copies of its marker the rule accounts for. A
rule in `PARTINGS` yields the points from which the conversation itself is
another: after the first, only an exception in the remote run fails the test.
"""

import itertools

from twin_scenarios import TWIN
from twin_stage import author_of
from twin_stage import kind_of
from twin_stage import markers_in

_WORK = ('argument', 'result', 'narration', 'payment', 'receipt')


def _twin_has_more(d):
  return d.reader == TWIN and d.fault in ('leak', 'duplicate')


def _twin_has_less(d):
  return d.reader == TWIN and d.fault == 'loss'


def _is_missing_from_replay(d):
  """Whether the twin lacks something of its own from before a rewind."""
  if not _twin_has_less(d) or d.author != TWIN:
    return False
  return any(d.turn_of_marker < turn <= d.local.turn for turn in d.home.rewinds)


def _with_history(visits):
  """Returns the runs for which a peer gets an ordinary message."""
  return [v for v in visits if v.requests and v.pause != 'answered']


def _reply_never_came(scenario, visit):
  """Whether the peer got the request, and the caller nothing of its reply."""
  is_abandoned = not scenario.streamed and not scenario.root.is_shell
  return visit.outage == 'lost' or (visit.outage == 'stop' and is_abandoned)


def a_peer_keeps_its_work_to_itself(d):
  """Other agents get a peer's answer, but not the tool calls that led to it."""
  inside = [node.name for node in d.scenario.twin.walk()]
  is_work = d.author in inside and d.reader not in inside and d.kind in _WORK
  is_pause = d.reader == 'caller' and d.kind == 'payment'
  return d.fault == 'loss' and is_work and not is_pause


def a_node_is_sent_its_input(d):
  """A chat agent never reads a node's input; a peer's message ends with it."""

  def copies(visit):
    markers = markers_in(visit.node_input)
    is_text = not isinstance(visit.node_input, dict)
    ends_history = is_text and visit.requests[0][-1:] == markers
    return 0 if ends_history else markers.count(d.marker)

  return _twin_has_more(d) and sum(map(copies, _with_history(d.visits)))


def a_peer_remembers_the_input_of_a_node_that_transfers(d):
  """A local agent reads that input only while the node runs."""
  parent = d.scenario.parent_of_twin
  is_extra = d.reader == TWIN and d.surplus > 0
  if not is_extra or parent.kind != 'single_turn':
    return 0
  inputs = [
      [
          reading.markers
          for reading in d.home.readings[: visit.first_reading]
          if reading.reader == parent.name
      ][-1]
      for visit in _with_history(d.visits[:-1])
  ]
  return sum(d.marker in markers for markers in inputs)


def a_human_answer_is_the_users_own_text(d):
  """The answer to another agent's question reaches a peer as plain text."""
  return d.fault == 'unquoted' and d.reader == TWIN and d.kind == 'aside'


def a_resume_carries_no_history(d):
  """What was said since the pause comes with the next ordinary message."""
  return (
      _twin_has_less(d)
      and d.visits[-1].pause == 'answered'
      and d.author != TWIN
      and d.kind != 'reply'
      and not any(d.marker in v.requests[0] for v in _with_history(d.visits))
  )


def a_late_answer_hides_what_came_with_a_side_question(d):
  """ADK leaves out what lies between a call and its answer, unless it shares it.

  To the peer, a sibling's answer is part of the user's message.
  """
  if not _twin_has_less(d) or d.visits[-1].pause != 'answered':
    return False
  sent = [v.requests[0] for v in _with_history(d.visits) if v.pause == 'open']
  is_shared = d.kind == 'answer' and d.author != TWIN
  return is_shared and any(d.marker in request for request in sent)


def a_turn_begins_earlier_without_a_peers_work(d):
  """With `include_contents='none'`, an agent starts at the last thing it sees."""
  nodes = [n for n in d.scenario.root.walk() if n.name == d.reader != TWIN]
  if d.fault != 'leak' or not any(n.contents == 'none' for n in nodes):
    return False
  first = d.local.markers[:1]
  return any(author_of(m) == TWIN and kind_of(m) in _WORK for m in first)


def narration_is_not_replayed_after_a_rewind(d):
  """Text beside a peer's call is stored as a thought, if at all."""
  return _is_missing_from_replay(d) and d.kind == 'narration'


def a_lost_reply_is_not_replayed_after_a_rewind(d):
  """A result that never reached the caller is only in the old context."""
  if not _is_missing_from_replay(d) or d.kind != 'receipt':
    return False
  first = next(v for v in d.visits if any(d.marker in r for r in v.requests))
  return first.outage in ('lost', 'stop')


def a_request_whose_reply_was_lost_is_sent_again(d):
  """The caller cannot know that it arrived, and the peer remembers it."""
  if not _twin_has_more(d):
    return 0
  copies = 0
  for visit in d.visits[:-1]:
    was_read = any(d.marker in request for request in visit.requests)
    if _reply_never_came(d.scenario, visit):
      copies += was_read or d.kind == 'lost'
    elif was_read and visit.pause != 'answered':
      break
  return copies


def a_paused_task_keeps_its_turns_without_contents(d):
  """With `include_contents='none'`, text still goes on with a paused task."""
  if not _twin_has_more(d) or d.scenario.twin.contents != 'none':
    return 0
  start = max(i for i, visit in enumerate(d.visits) if not visit.pause)
  visits = d.visits[start:]
  return any(visit.pause == 'open' for visit in visits) and sum(
      d.author == TWIN or any(d.marker in markers for markers in visit.requests)
      for visit in visits[:-1]
  )


def a_stopped_peer_finishes_its_work(d):
  """Unless it is cancelled, it remembers an answer that nobody heard."""
  is_cancelled = d.scenario.streamed and d.scenario.cancel_on_abort
  return _twin_has_more(d) and d.kind == 'late' and not is_cancelled


def a_shell_agent_waits_for_a_stopped_unary_peer(d):
  """Its whole answer then arrives, and is stored like any other."""
  if d.scenario.streamed or not d.scenario.root.is_shell:
    return 0
  if d.reader == 'state' and d.fault == 'loss':
    return 'late' in map(kind_of, d.remote.markers)
  return d.reader != TWIN and d.fault == 'leak' and d.kind == 'late'


def narration_does_not_replace_a_saved_answer(d):
  """A local agent saves the text beside a call, even if it then pauses."""
  kinds = set(map(kind_of, d.local.markers))
  return d.reader == 'state' and d.fault == 'leak' and kinds == {'narration'}


def a_peer_is_not_called_without_news(scenario, home):
  """When nobody has spoken since its reply, there is no message to send."""
  for visit in home.visits:
    is_chat = scenario.twin.kind == 'chat' and visit.node_input is None
    if is_chat and not visit.has_news and visit.pause != 'answered':
      yield visit


def a_task_that_moved_on_unseen_refuses_its_resume(scenario, home):
  """After a lost reply, the caller sees a pause that the peer has left."""
  has_moved_on = left_no_trace = False
  for visit in home.visits:
    if has_moved_on and (visit.pause == 'answered' or left_no_trace):
      yield visit
    if visit.outage != '503':
      has_moved_on = visit.outage and visit.pause
    # Without an error event, even the user's text goes to that task.
    left_no_trace = visit.outage == 'stop' and _reply_never_came(
        scenario, visit
    )
  # After a stopped side question, even a local agent may not take the answer.
  stops = [
      v.turn for v in home.visits if (v.outage, v.pause) == ('stop', 'open')
  ]
  for answer in home.answers:
    if answer.author == TWIN and any(
        answer.began < t < answer.turn for t in stops
    ):
      yield answer


def a_failed_resume_is_repeated_without_contents(scenario, home):
  """A local agent with `include_contents='none'` drops it in the next round."""
  for failed, visit in itertools.pairwise(home.visits):
    is_retry = failed.turn == visit.turn and visit.pause == 'answered'
    if is_retry and failed.outage and scenario.twin.contents == 'none':
      yield visit


def a_retried_round_takes_the_resume_of_a_later_one(scenario, home):
  """A resume belongs to the agent, not to one of its runs as a node."""
  if scenario.twin.kind != 'single_turn':
    return
  for answer in home.answers:
    visits = [v for v in home.visits if answer.began <= v.turn < answer.turn]
    if answer.author == TWIN and any(v.outage and not v.pause for v in visits):
      yield answer


def a_failed_peer_runs_again_on_a_resume(scenario, home):
  """A resumable app retries it, but takes a failed LlmAgent for done."""
  retrying = ('workflow', 'cycle', 'fan', 'parallel')
  if not scenario.resumable or scenario.parent_of_twin.kind not in retrying:
    return
  for answer in home.answers:
    visits = [v for v in home.visits if answer.began <= v.turn < answer.turn]
    # An answer for the twin runs it again on both sides.
    if any(v.outage and v.pause != 'answered' for v in visits) or (
        visits and visits[-1].outage and answer.author != TWIN
    ):
      yield answer


def a_stop_always_closes_a_peers_delegation(scenario, home):
  """A resumable app can take a local task's checkpoint for a question."""
  if scenario.resumable and scenario.twin.kind == 'task':
    yield from (visit for visit in home.visits if visit.outage == 'stop')


def siblings_work_on_while_a_stopped_unary_peer_is_awaited(scenario, home):
  """A shell agent's runner notices the stop only at the next event."""
  is_parallel = any(node.kind == 'parallel' for node in scenario.root.walk())
  if is_parallel and scenario.root.is_shell and not scenario.streamed:
    yield from (visit for visit in home.visits if visit.outage == 'stop')


def a_peer_gets_its_answer_during_anothers_delegation(scenario, home):
  """A local agent is shown that delegation, and not the answer."""
  tasks = [n.name for n in scenario.root.walk() if n.kind == 'task']
  for visit in home.visits:
    earlier = [r.reader for r in home.readings[: visit.first_reading]]
    agents = [name for name in earlier if name not in ('caller', 'state')]
    if visit.pause == 'answered' and agents[-1] in tasks:
      if scenario.twin.kind != 'task':
        yield visit


EXCEPTIONS = (
    a_peer_keeps_its_work_to_itself,
    a_node_is_sent_its_input,
    a_peer_remembers_the_input_of_a_node_that_transfers,
    a_human_answer_is_the_users_own_text,
    a_resume_carries_no_history,
    a_late_answer_hides_what_came_with_a_side_question,
    a_turn_begins_earlier_without_a_peers_work,
    narration_is_not_replayed_after_a_rewind,
    a_lost_reply_is_not_replayed_after_a_rewind,
    a_request_whose_reply_was_lost_is_sent_again,
    a_paused_task_keeps_its_turns_without_contents,
    a_stopped_peer_finishes_its_work,
    a_shell_agent_waits_for_a_stopped_unary_peer,
    narration_does_not_replace_a_saved_answer,
)
PARTINGS = (
    a_peer_is_not_called_without_news,
    a_task_that_moved_on_unseen_refuses_its_resume,
    a_failed_resume_is_repeated_without_contents,
    a_retried_round_takes_the_resume_of_a_later_one,
    a_failed_peer_runs_again_on_a_resume,
    a_stop_always_closes_a_peers_delegation,
    siblings_work_on_while_a_stopped_unary_peer_is_awaited,
    a_peer_gets_its_answer_during_anothers_delegation,
)
RULES = EXCEPTIONS + PARTINGS
