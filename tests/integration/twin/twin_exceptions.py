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
  is_shared = d.kind == 'answer' and d.author != TWIN
  return any(
      d.marker in visit.requests[0] and (is_shared or visit.outage == 'stop')
      for visit in _with_history(d.visits)
      if visit.pause == 'open'
  )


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


def a_peer_remembers_an_answer_that_was_lost(d):
  """It cannot know that its reply did not arrive."""
  return _twin_has_more(d) and d.kind == 'lost'


def an_answer_without_a_reply_is_quoted_again(d):
  """It may not have arrived, so the next message has it in its history."""
  is_answer = d.kind in ('reply', 'aside')
  return (is_answer and _twin_has_more(d)) and sum(
      visit.outage in ('lost', 'stop')
      and d.marker in visit.requests[0]
      and (d.kind == 'aside' or visit.pause == 'answered')
      for visit in d.visits[:-1]
      if visit.requests
  )


def a_result_that_was_never_read_is_not_replayed(d):
  """A new context is told only what has reached the caller."""
  return (
      _is_missing_from_replay(d)
      and d.kind in _WORK
      and any(
          visit.outage in ('lost', 'stop') and visit.turn == d.turn_of_marker
          for visit in d.visits
      )
  )


def a_peer_is_sent_the_history_and_no_summary(d):
  """A summary holds what every branch said, and blurs who said it."""
  is_compacted = d.scenario.compacts and d.local.turn > 0
  is_affected = d.reader == TWIN and d.fault in ('loss', 'unquoted')
  if not is_compacted or d.turn_of_marker == d.local.turn:
    return 0
  # A call that waits is both summarized and kept, and a peer's comes only once.
  return (
      d.surplus if d.fault == 'duplicate' and d.reader != TWIN else is_affected
  )


def a_first_node_keeps_its_conversation(d):
  """Left unset, `include_contents` is 'none' only for an input of its own."""
  twin = d.scenario.twin
  is_first = d.scenario.parent_of_twin.children[0] == twin
  return twin.contents is None and is_first and _twin_has_more(d)


def a_resumed_node_keeps_to_its_own_run(d):
  """A local node then reads its later runs too, or a summary for its input."""
  if d.reader != TWIN or d.scenario.twin.contents is not None:
    return 0
  if d.visits[-1].pause != 'answered':
    return 0
  if d.fault == 'leak':
    return d.scenario.compacts and d.kind == 'output'
  asides = [visit.turn for visit in d.visits if visit.pause == 'open']
  return d.fault == 'loss' and d.turn_of_marker in asides


def a_retried_node_is_sent_its_input_again(d):
  """It keeps its context, so that the peer knows which of its tools have run."""
  is_resumed = d.local.turn in {answer.turn for answer in d.home.answers}
  if not (d.scenario.twin.retries or is_resumed) or not _twin_has_more(d):
    return 0
  failed = [v for v in d.visits[:-1] if v.outage == 'raises' and v.requests]
  return sum(d.marker in visit.requests[-1] for visit in failed)


def a_paused_task_keeps_its_turns_without_contents(d):
  """A peer that is sent only the current turn stays in a context that waits."""
  if not _twin_has_more(d) or d.scenario.twin.contents == 'default':
    return 0
  start = max(i for i, visit in enumerate(d.visits) if not visit.pause)
  visits = d.visits[start:]
  return any(visit.pause == 'open' for visit in visits) and sum(
      d.author == TWIN or any(d.marker in markers for markers in visit.requests)
      for visit in visits[:-1]
  )


def a_stopped_peer_finishes_its_work(d):
  """Unless it is cancelled, it remembers an answer that nobody heard."""
  is_cancelled = d.scenario.streamed and d.scenario.cancel_on_abort is not False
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


def a_retry_gets_the_reply_that_was_lost(scenario, home):
  """The peer has acted, so it repeats its reply and does not run again."""
  twin, resumed = scenario.twin, {answer.turn for answer in home.answers}
  for lost, visit in itertools.pairwise(home.visits):
    if lost.turn == visit.turn:
      is_retry = twin.retries or twin.contents != 'default' or lost.pause
    else:
      is_retry = visit.turn in resumed and visit.pause != 'answered'
    if lost.outage == 'lost' and is_retry:
      yield visit


def a_context_with_a_lost_reply_outlives_a_rewind(scenario, home):
  """Only that context knows whether it has acted, so it is not left for a new one."""
  unheard = None
  for visit in home.visits:
    if unheard and visit.rewound_in not in (None, unheard.rewound_in):
      # A whole reply can tell the caller that its Stop has hidden nothing.
      is_told = unheard.outage == 'stop' and scenario.streamed
      if not is_told or visit.outage:
        yield from (v for v in home.visits if v.turn >= visit.rewound_in)
    if visit.outage in ('lost', 'stop', '503'):
      unheard = visit
    elif visit.pause != 'answered':
      unheard = None


def an_approval_goes_on_in_a_context_that_holds_a_rewound_turn(scenario, home):
  """Only that context has the pause, although its side question was taken back."""
  for aside in home.visits:
    if aside.pause == 'open' and aside.rewound_in is not None:
      later = [v for v in home.visits if v.turn >= aside.rewound_in]
      yield from (visit for visit in later[:1] if visit.pause == 'answered')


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
    names = [node.name for node in scenario.root.walk()]
    agents = [name for name in earlier if name in names]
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
    a_peer_remembers_an_answer_that_was_lost,
    an_answer_without_a_reply_is_quoted_again,
    a_result_that_was_never_read_is_not_replayed,
    a_peer_is_sent_the_history_and_no_summary,
    a_first_node_keeps_its_conversation,
    a_resumed_node_keeps_to_its_own_run,
    a_retried_node_is_sent_its_input_again,
    a_paused_task_keeps_its_turns_without_contents,
    a_stopped_peer_finishes_its_work,
    a_shell_agent_waits_for_a_stopped_unary_peer,
    narration_does_not_replace_a_saved_answer,
)
PARTINGS = (
    a_peer_is_not_called_without_news,
    a_retry_gets_the_reply_that_was_lost,
    a_context_with_a_lost_reply_outlives_a_rewind,
    an_approval_goes_on_in_a_context_that_holds_a_rewound_turn,
    a_stop_always_closes_a_peers_delegation,
    siblings_work_on_while_a_stopped_unary_peer_is_awaited,
    a_peer_gets_its_answer_during_anothers_delegation,
)
RULES = EXCEPTIONS + PARTINGS
