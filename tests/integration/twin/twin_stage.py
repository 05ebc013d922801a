"""The state of one run of a scenario, and the record that it leaves.

Everything that anyone says holds a marker of its own, `<author.kind.number>`.
"""

import asyncio
import collections
import dataclasses
import re

from google.adk.flows.llm_flows.context._fencing import QUOTED_CONTENT_BEGIN
from google.adk.flows.llm_flows.context._fencing import QUOTED_CONTENT_END
from twin_scenarios import TWIN

_QUOTE = re.compile(f'{QUOTED_CONTENT_BEGIN}\n.*?\n{QUOTED_CONTENT_END}', re.S)


class Outage(Exception):
  """What the twin's model raises when it is down."""


def markers_in(value):
  return re.findall(r'<\w+\.\w+\.\d+>', str(value))


def author_of(marker):
  return marker[1:].split('.')[0]


def kind_of(marker):
  return marker.split('.')[1]


@dataclasses.dataclass
class Visit:
  """One run of the twin.

  Attributes:
    turn: The index of the user's turn.
    outage: What befell it, if anything.
    node_input: Its input, if it is a chat agent run as a node.
    pause: `open` if it had paused before, `answered` if the user replied.
    has_news: Whether anyone has said anything since it last did.
    first_reading: How many readings came before it.
    requests: The markers in each request to its model.
    rewound_in: The turn that took it back, if one did.
  """

  turn: int
  outage: str | None
  node_input: object
  pause: str | None
  has_news: bool
  first_reading: int
  requests: list[list[str]] = dataclasses.field(default_factory=list)
  rewound_in: int | None = None


@dataclasses.dataclass
class Reading:
  """What one reader was given on one occasion.

  Attributes:
    reader: A model's agent, a function node, a tool, `caller` for a turn's
      events, or `state` for what the twin's `output_key` holds after a turn.
    turn: The index of the user's turn.
    visits: How many runs of the twin had begun.
    markers: In the order read.
    plain: Those of them that read as the user's own words.
  """

  reader: str
  turn: int
  visits: int
  markers: list[str]
  plain: set[str]


@dataclasses.dataclass
class Answer:
  """The user's answer to a pause.

  Attributes:
    turn: The index of the user's turn.
    author: Who paused.
    began: The turn that began the invocation which paused.
    first_reading: How many readings came before it.
  """

  turn: int
  author: str
  began: int
  first_reading: int


@dataclasses.dataclass
class Transcript:
  readings: list[Reading] = dataclasses.field(default_factory=list)
  visits: list[Visit] = dataclasses.field(default_factory=list)
  answers: list[Answer] = dataclasses.field(default_factory=list)
  rewinds: list[int] = dataclasses.field(default_factory=list)
  payments: list[str] = dataclasses.field(default_factory=list)
  story: list[str] = dataclasses.field(default_factory=list)
  streamed: set[bool] = dataclasses.field(default_factory=set)
  waited_after_stop: bool = False
  exception: Exception | None = None


class Stage:
  """Outlives the agents, which are built anew at each restart."""

  def __init__(self, scenario):
    self.scenario = scenario
    self.transcript = Transcript()
    self.turn = 0
    self.outage = None
    self.stops_later = False
    self.abort_signal = None
    self.node_input = None
    self.twin_pause = None
    self.last_turn_of_shell = {}
    self.model_calls = collections.Counter()
    self._twin_branch = None
    self._twin_replied_in = None
    self._marked = collections.Counter()

  @property
  def failure_raises(self):
    """Whether a step could follow the twin, and is not meant to.

    The Runner of a shell agent can give an answer straight to the twin.
    """
    scenario = self.scenario
    if scenario.continue_on_error or scenario.twin.kind in ('task', 'tool'):
      return False
    return any(
        node.kind in ('workflow', 'cycle')
        or (node.kind in ('sequence', 'loop') and not scenario.root.is_shell)
        or self.last_turn_of_shell.get(node.name) == self.turn
        for node in scenario.holders_of(TWIN)
    )

  def mark(self, author, kind):
    self._marked[author, kind] += 1
    return f'<{author}.{kind}.{self._marked[author, kind]}>'

  def next_step(self, node):
    if node.name == TWIN and self.outage in ('lost', 'raises', 'stop'):
      return 'late' if self.outage == 'stop' else self.outage
    self.model_calls[node.name] += 1
    step = node.script[(self.model_calls[node.name] - 1) % len(node.script)]
    if node.name == TWIN:
      self.twin_pause = 'open' if step in ('approval', 'question') else None
    return step

  def record(self, reader, markers, plain=()):
    visits = len(self.transcript.visits)
    self.transcript.readings.append(
        Reading(reader, self.turn, visits, markers, set(plain))
    )
    self.transcript.story.append(f'  {reader} reads {" ".join(markers)}')

  def record_request(self, reader, contents):
    markers, plain = [], []
    for content in contents:
      for part in content.parts or []:
        if part.text and part.thought:
          continue
        markers += markers_in(part.model_dump(exclude_none=True))
        if part.text and content.role == 'user':
          plain += markers_in(_QUOTE.sub('', part.text))
    self.record(reader, markers, plain)
    if reader == TWIN:
      self.transcript.visits[-1].requests.append(markers)

  async def starts(self, name, context=None):
    await asyncio.get_running_loop().gate(f'{name} starts')
    if name == TWIN:
      self._twin_replied_in = None
      said = [
          e for e in context.session.events if e.content and e.content.parts
      ]
      # On another branch, the twin knows nothing of its pause.
      if context.branch != self._twin_branch:
        self._twin_branch, self.twin_pause = context.branch, None
      visit = Visit(
          turn=self.turn,
          outage=self.outage,
          node_input=self.node_input,
          pause=self.twin_pause,
          has_news=said[-1].author != TWIN,
          first_reading=len(self.transcript.readings),
      )
      self.transcript.visits.append(visit)

  async def replies(self, name):
    await asyncio.get_running_loop().gate(f'{name} replies')
    if self.stops_later and self._twin_replied_in == self.turn:
      self.transcript.story.append(f'  the user stops {name}')
      self.abort_signal.set()

  async def twin_replies(self):
    """Ends a run of the twin, and returns the outage that befell it."""
    await self.replies(TWIN)
    self._twin_replied_in = self.turn
    outage, self.outage = self.outage, None
    if outage == 'stop':
      self.abort_signal.set()
    if outage:
      self.transcript.story.append(f'  outage: {outage}')
    return outage
