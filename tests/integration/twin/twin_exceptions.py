"""Every intended difference between a peer and its local twin.

Each is a limit for the manual to state. A rule in `EXCEPTIONS` takes a
`Difference`, and returns how many copies of its marker the rule accounts for. A
rule in `PARTINGS` picks a run of the twin from which the conversation itself is
another: after it, only a raised exception fails the test.
"""

import itertools

from twin_scenarios import TWIN
from twin_stage import markers_in

_WORK = ('argument', 'result', 'narration', 'payment', 'receipt')


def _twin_has_more(d):
  return d.reader == TWIN and d.fault in ('leak', 'duplicate')


def _twin_has_less(d):
  return d.reader == TWIN and d.fault == 'loss'


def _with_history(visits):
  """Returns the runs for which a peer gets an ordinary message."""
  return [v for v in visits if v.requests and v.pause != 'answered']


def a_peer_keeps_its_work_to_itself(d):
  """Other agents get a peer's answer, but not the tool calls that led to it."""
  is_work = d.author == TWIN and d.kind in _WORK
  is_pause = d.reader == 'caller' and d.kind == 'payment'
  return d.fault == 'loss' and d.reader != TWIN and is_work and not is_pause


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
  if not _twin_has_more(d) or parent.kind != 'single_turn':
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


def narration_is_not_replayed_after_a_rewind(d):
  """Text beside a peer's call is stored as a thought, if at all."""
  is_narration = d.author == TWIN and d.kind == 'narration'
  rewinds = [v.rewound_in for v in d.home.visits if v.rewound_in is not None]
  return (
      _twin_has_less(d)
      and is_narration
      and any(d.turn_of_marker < turn <= d.local.turn for turn in rewinds)
  )


def a_request_whose_reply_was_lost_is_sent_again(d):
  """The caller cannot know that it arrived, and the peer remembers it."""
  if not _twin_has_more(d):
    return 0
  copies = 0
  for visit in d.visits[:-1]:
    was_read = any(d.marker in request for request in visit.requests)
    if visit.outage == 'lost':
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


def a_peer_is_not_called_without_news(visit, scenario, home):
  """When nobody has spoken since its reply, there is no message to send."""
  is_chat = scenario.twin.kind == 'chat' and visit.node_input is None
  return is_chat and not visit.has_news and visit.pause != 'answered'


def the_new_executor_takes_no_text_while_paused(visit, scenario, home):
  """That server asks again for the response to its call, and runs no agent."""
  return scenario.new_executor and visit.pause == 'open' and visit.requests


def a_task_that_moved_on_unseen_refuses_its_resume(visit, scenario, home):
  """After a lost reply, the caller sees a pause that the peer has left."""
  earlier = home.visits[: home.visits.index(visit)]
  failed = itertools.takewhile(lambda v: v.outage, reversed(earlier))
  return visit.pause == 'answered' and any(
      v.pause and v.outage == 'lost' for v in failed
  )


EXCEPTIONS = (
    a_peer_keeps_its_work_to_itself,
    a_node_is_sent_its_input,
    a_peer_remembers_the_input_of_a_node_that_transfers,
    a_human_answer_is_the_users_own_text,
    a_resume_carries_no_history,
    narration_is_not_replayed_after_a_rewind,
    a_request_whose_reply_was_lost_is_sent_again,
    a_paused_task_keeps_its_turns_without_contents,
)
PARTINGS = (
    a_peer_is_not_called_without_news,
    the_new_executor_takes_no_text_while_paused,
    a_task_that_moved_on_unseen_refuses_its_resume,
)
RULES = EXCEPTIONS + PARTINGS
