"""Compares the two transcripts of a scenario, reading by reading."""

import dataclasses
import itertools

from twin_exceptions import EXCEPTIONS
from twin_exceptions import PARTINGS
from twin_exceptions import RULES
from twin_scenarios import Scenario
from twin_scenarios import TWIN
from twin_stage import author_of
from twin_stage import kind_of
from twin_stage import markers_in
from twin_stage import Reading
from twin_stage import Transcript


@dataclasses.dataclass
class Difference:
  """A marker that one reader got differently once the twin was remote.

  Attributes:
    fault: `leak`, `loss`, `duplicate`, `unquoted` or `quoted`.
    local: What the reader got with the twin at home.
    remote: What it got with the twin behind the server.
    home: The whole run with the twin at home. Nothing that the peer did may
      decide whether a difference is intended.
  """

  fault: str
  marker: str
  local: Reading
  remote: Reading
  scenario: Scenario
  home: Transcript

  @property
  def reader(self):
    return self.local.reader

  @property
  def author(self):
    return author_of(self.marker)

  @property
  def kind(self):
    return kind_of(self.marker)

  @property
  def turn_of_marker(self):
    turns = (r.turn for r in self.home.readings if self.marker in r.markers)
    return next(turns, self.local.turn)

  @property
  def surplus(self):
    counts = [r.markers.count(self.marker) for r in (self.remote, self.local)]
    return counts[0] - counts[1]

  @property
  def visits(self):
    """The twin's runs so far, but for those that have been rewound."""
    return [
        visit
        for visit in self.home.visits[: self.local.visits]
        if visit.rewound_in is None or visit.rewound_in > self.local.turn
    ]

  def __str__(self):
    return (
        f'{self.fault} of {self.marker} for {self.reader} in turn'
        f' {self.local.turn}\n    local:  {" ".join(self.local.markers)}\n   '
        f' remote: {" ".join(self.remote.markers)}'
    )


def _faults(local, remote, node_input):
  for marker in dict.fromkeys(local.markers + remote.markers + node_input):
    expected, actual = local.markers.count(marker), remote.markers.count(marker)
    if actual > expected:
      yield 'duplicate' if expected else 'leak', marker
    # To read a fact once, where a local agent reads it twice, loses nothing.
    elif not actual or (actual < expected and local.reader == 'caller'):
      yield 'loss', marker
    if marker in remote.plain and expected and marker not in local.plain:
      yield 'unquoted', marker
    elif marker in local.plain and actual and marker not in remote.plain:
      yield 'quoted', marker


def _is_intended(difference, rules):
  allowed = sum(rule(difference) for rule in EXCEPTIONS if rule in rules)
  return allowed >= max(difference.surplus, 1)


def _comparable(scenario, home, rules):
  """Returns how many readings come before the two runs may part ways."""
  partings = [rule(scenario, home) for rule in PARTINGS if rule in rules]
  points = itertools.chain(*partings)
  return min((point.first_reading for point in points), default=None)


def _secrets_read_by_siblings(scenario, transcript):
  """Yields each reading of tool data from another arm of a parallel group."""
  arms = {
      node.name: (group.name, arm.name)
      for group in scenario.root.walk()
      if group.kind in ('parallel', 'fan')
      for arm in group.children
      for node in arm.walk()
  }
  for reading in transcript.readings:
    for marker in reading.markers:
      ours, theirs = arms.get(reading.reader), arms.get(author_of(marker))
      are_siblings = ours and theirs and ours[0] == theirs[0] and ours != theirs
      if are_siblings and kind_of(marker) in ('argument', 'result', 'receipt'):
        yield f"{reading.reader} reads its sibling's {marker}"


def compare(scenario, home, away, rules=RULES):
  """Returns the differences that none of the rules accounts for."""
  faults = []
  pairs = itertools.zip_longest(home.readings, away.readings)
  parting = _comparable(scenario, home, rules)
  for local, remote in list(pairs)[:parting]:
    names = [each.reader if each else 'nobody' for each in (local, remote)]
    if names[0] != names[1]:
      faults.append(
          f'in turn {(local or remote).turn}, {names[0]} should read next, but'
          f' {names[1]} does'
      )
      break
    node_input = []
    if local.reader == TWIN:
      node_input = markers_in(home.visits[local.visits - 1].node_input)
    for fault, marker in _faults(local, remote, node_input):
      difference = Difference(fault, marker, local, remote, scenario, home)
      if not _is_intended(difference, rules):
        faults.append(difference)
  faults[:0] = _secrets_read_by_siblings(scenario, away)
  for payment in dict.fromkeys(away.payments):
    if away.payments.count(payment) > 1:
      faults.insert(0, f'the peer paid {payment} more than once')
  if away.waited_after_stop:
    faults.insert(0, 'after the stop, the run waited for a streaming peer')
  if away.exception:
    faults.insert(0, f'the remote run raised {away.exception!r}')
  # After a parting the local run is no yardstick, and stock ADK can raise there.
  if home.exception and parting is None:
    faults.insert(0, f'the local run raised {home.exception!r}')
  return faults
