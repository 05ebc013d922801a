"""What a seed stands for: agents, scripts, settings and a user's turns."""

from __future__ import annotations

import dataclasses
import itertools
import random

TWIN = 'twin'
LOOP_ROUNDS = 2
OUTPUT_KEY = 'saved'


@dataclasses.dataclass(frozen=True)
class Node:
  """An agent or a workflow node.

  Attributes:
    kind: `chat`, `task`, `tool` (under AgentTool) and `single_turn` are agents
      with a model. `sequence`, `parallel` and `loop` are the shell agents. A
      `workflow` runs its children in a line, and a `cycle` does so twice. A
      `fan` within them runs its own side by side, and joins them. `function`
      and `ask` are function nodes.
    name: Unique in the scenario. The agent named `twin` is the one that moves.
    script: What the model does at each call, over and over.
    children: Sub-agents or nodes.
    siblings: The agent's `include_sibling_final_responses`.
    contents: The agent's `include_contents`, or None to leave it unset.
    output_key: The agent's `output_key`.
    retries: Whether the node has a `retry_config`.
    decides: Whether the twin is a workflow, in which a function follows the
      model and gives the output.
  """

  kind: str
  name: str
  script: tuple[str, ...] = ()
  children: tuple[Node, ...] = ()
  siblings: bool | str = False
  contents: str | None = 'default'
  output_key: str | None = None
  retries: bool = False
  decides: bool = False

  @property
  def is_shell(self):
    return self.kind in ('sequence', 'parallel', 'loop')

  def walk(self):
    yield self
    for child in self.children:
      yield from child.walk()

  def lines(self):
    line = f'{self.kind} {self.name}'
    if self.script:
      line += f': {", ".join(self.script)}'
    if self.siblings:
      line += f'; include_sibling_final_responses={self.siblings!r}'
    if self.contents != 'default':
      line += f'; include_contents={self.contents!r}'
    if self.output_key:
      line += f'; output_key={self.output_key!r}'
    line += '; retries' * self.retries + '; decides' * self.decides
    yield line
    for child in self.children:
      yield from (f'  {line}' for line in child.lines())


@dataclasses.dataclass(frozen=True)
class Turn:
  """One message of the user's.

  Attributes:
    on_pause: Whether to `accept`, `decline`, `ignore` or `postpone` an open
      pause. To postpone it, the user asks a side question, and may answer the
      twin in a later turn. With none open, the user types text.
    rewind: How many turns to take back first.
    outage: What befalls the twin's first run: a `503`, a reply that is `lost`,
      a model that `raises`, or a `stop`, which the user presses while its model
      is writing.
    stops_later: Whether the user presses Stop once the twin has replied, while
      another agent's model is writing.
  """

  on_pause: str = 'accept'
  rewind: int = 0
  outage: str | None = None
  stops_later: bool = False

  @property
  def is_text(self):
    return self.on_pause in ('ignore', 'postpone')


@dataclasses.dataclass(frozen=True)
class Scenario:
  root: Node
  turns: tuple[Turn, ...]
  timing: int = 0
  resumable: bool = False
  streamed: bool = True
  new_executor: bool = False
  restarts: bool = False
  cancel_on_abort: bool | None = None
  continue_on_error: bool = False
  compacts: bool = False

  @property
  def twin(self):
    return next(node for node in self.root.walk() if node.name == TWIN)

  @property
  def parent_of_twin(self):
    return next(node for node in self.root.walk() if self.twin in node.children)

  def holders_of(self, name):
    """Returns the nodes around the one with that name, outermost first."""
    return [
        node
        for node in self.root.walk()
        if node.name != name and name in [each.name for each in node.walk()]
    ]

  def __str__(self):
    settings = (
        'resumable' if self.resumable else 'not resumable',
        'streamed' if self.streamed else 'unary',
        'new executor' if self.new_executor else 'legacy executor',
        'SQLite, restarted every turn' if self.restarts else 'in memory',
        f'cancel_on_abort={self.cancel_on_abort}',
        f'continue_on_error={self.continue_on_error}',
        'compacted every turn' if self.compacts else 'never compacted',
    )
    return '\n'.join([', '.join(settings), *self.root.lines()])


def generate(seed):
  """Returns the seed's first scenario that is small enough to read."""
  generator = _Generator(seed)
  while True:
    scenario = generator.scenario()
    is_small = _runs(scenario.root) * len(scenario.turns) <= 24
    if is_small and not _upsets_a_local_agent(scenario):
      return scenario


def _upsets_a_local_agent(scenario):
  """Whether stock ADK goes wrong with no peer at all, leaving no yardstick."""
  # A resume loses the output of a node that transferred, or runs it again.
  if _pauses(scenario.root) and any(
      node.kind == 'single_turn' and node.children
      for node in scenario.root.walk()
  ):
    return True
  # A resumable ParallelAgent skips its agents in a workflow's second round.
  if scenario.resumable and any(
      node.kind == 'cycle' and 'parallel' in [n.kind for n in node.walk()]
      for node in scenario.root.walk()
  ):
    return True
  if scenario.root.kind != 'chat':
    return False
  pausing = [node for node in scenario.root.walk() if _pauses(node)]
  # After a transfer, an agent in a ParallelAgent is resumed off its branch.
  if any(node.kind == 'parallel' for node in pausing):
    return True
  if not any(turn.is_text for turn in scenario.turns):
    return False
  # Text for a task that waits on a call gets no reply, or raises.
  if any(node.kind == 'task' for node in pausing):
    return True
  # Text skips the root, for an agent that is barred from keeping the turn.
  return scenario.resumable and 'approval' in scenario.twin.script


def _pauses(node):
  steps = {step for each in node.walk() for step in (each.kind, *each.script)}
  return bool(steps & {'ask', 'approval', 'question'})


def _runs(node):
  """Returns about how many agents and functions run in one turn."""
  runs = sum(map(_runs, node.children))
  if node.kind in ('loop', 'cycle'):
    return runs * LOOP_ROUNDS
  return runs + bool(node.script or not node.children)


class _Generator:
  """Each method builds a subtree, which holds the twin if `twin` is set."""

  def __init__(self, seed):
    self._random = random.Random(seed)
    self._root = self._pick(self._shell, self._coordinator, self._workflow)

  def scenario(self):
    self._numbers = itertools.count(1)
    root = self._root(twin=True, depth=2)
    must_raise = any(node.retries or node.decides for node in root.walk())
    return Scenario(
        root=root,
        turns=self._turns(),
        timing=self._random.randrange(1000),
        resumable=self._chance(0.5),
        streamed=self._chance(0.5),
        new_executor=self._chance(0.5),
        restarts=self._chance(0.2),
        cancel_on_abort=self._pick(None, None, True, False),
        continue_on_error=self._chance(0.3) and not must_raise,
        compacts=self._chance(0.2),
    )

  def _chance(self, probability):
    return self._random.random() < probability

  def _pick(self, *choices):
    return self._random.choice(choices)

  def _name(self, kind, twin=False):
    return TWIN if twin else f'{kind}{next(self._numbers)}'

  def _several(self, build, twin, depth, least=2):
    count = self._random.randint(least, 3 if twin else 2)
    slot = self._random.randrange(count) if twin else None
    return tuple(build(twin=i == slot, depth=depth) for i in range(count))

  def _turns(self):
    turns = [Turn(outage=self._outage() if self._chance(0.1) else None)]
    length = self._random.randint(2, 5)
    while len(turns) < length:
      if self._chance(0.3):
        turns.append(self._turn('postpone'))
      on_pause = self._pick(*['accept'] * 4, 'decline', 'ignore')
      turns.append(self._turn(on_pause))
      # What has failed is the likeliest to be taken back.
      if self._chance(0.4 if turns[-1].outage else 0.2):
        turns.append(Turn(rewind=self._pick(1, 1, 1, 2)))
    return tuple(turns)

  def _turn(self, on_pause):
    if self._chance(0.3):
      return Turn(on_pause, outage=self._outage())
    return Turn(on_pause, stops_later=self._chance(0.1))

  def _outage(self):
    return self._pick('503', 'lost', 'raises', 'stop')

  def _output_key(self, twin):
    return OUTPUT_KEY if twin and self._chance(0.5) else None

  def _script(self, last, *steps, pauses):
    steps += ('tool', 'narrated tool', last)
    script = self._random.choices(steps, k=self._random.randint(0, 2))
    while self._chance(pauses) and len(script) < 4:
      index = self._random.randint(0, len(script))
      script.insert(index, self._pick('approval', 'question'))
    return (*script, last)

  def _chat(self, twin, depth=0):
    contents = 'none' if self._chance(0.2 if twin else 0.05) else 'default'
    return Node(
        'chat',
        self._name('agent', twin),
        self._script('answer', 'thought', pauses=0.55 if twin else 0.15),
        siblings=self._pick(False, False, True, 'any_branch'),
        contents=contents,
        output_key=self._output_key(twin),
    )

  def _task(self, twin, depth=0):
    # Never include_contents='none': a local task then loses its own request.
    helpers = ()
    if twin and self._chance(0.3):
      helpers = (Node('task', 'helper', self._script('finish', pauses=0)),)
    steps = [f'delegate {helper.name}' for helper in helpers] * 3
    return Node(
        'task',
        self._name('task', twin),
        self._script('finish', 'answer', *steps, pauses=0.45),
        helpers,
        output_key=self._output_key(twin),
    )

  def _tool(self, twin, depth=0):
    if self._chance(0.5):
      return self._workflow(twin, depth=1)
    script = self._script('answer', 'thought', pauses=0)
    name = self._name('tool', twin)
    return Node('tool', name, script, output_key=self._output_key(twin))

  def _agent(self, twin, depth):
    if depth and self._chance(0.5 if twin else 0.2):
      return self._pick(self._shell, self._shell, self._router)(twin, depth)
    return self._chat(twin)

  def _shell(self, twin, depth):
    kind = self._pick('sequence', 'parallel', 'parallel', 'loop')
    children = self._several(self._agent, twin, depth - 1)
    return Node(kind, self._name(kind), children=children)

  def _router(self, twin, depth):
    return self._parent(self._several(self._agent, twin, depth - 1, least=1))

  def _coordinator(self, twin, depth):
    def build(twin, depth):
      kinds = (*[self._task] * 4, *[self._agent] * 3, self._tool)
      return self._pick(*kinds)(twin, depth)

    return self._parent(self._several(build, twin, depth - 1, least=1))

  def _parent(self, children):
    verbs = dict(task='delegate', tool='use', workflow='use', cycle='use')
    steps = [f'{verbs.get(c.kind, "transfer")} {c.name}' for c in children]
    steps += self._random.choices([*steps, 'tool'], k=2)
    self._random.shuffle(steps)
    return Node('chat', self._name('router'), (*steps, 'answer'), children)

  def _workflow(self, twin, depth):
    steps = self._several(self._step, twin, depth - 1, least=1)
    # The last node shows what the one before it gave as output.
    end = Node('function', self._name('function'))
    kind = 'cycle' if self._chance(0.2) else 'workflow'
    return Node(kind, self._name(kind), children=(*steps, end))

  def _step(self, twin, depth):
    if self._chance(0.4 if twin else 0.15):
      arms = self._several(self._node, twin, depth)
      return Node('fan', self._name('fan'), children=arms)
    return self._node(twin, depth)

  def _node(self, twin, depth):
    if depth and self._chance(0.3):
      return self._pick(self._workflow, self._workflow, self._shell)(
          twin, depth
      )
    if self._chance(0.1):
      router = self._parent((self._chat(twin),))
      return dataclasses.replace(router, kind='single_turn', contents='none')
    kind = self._pick('chat', 'single_turn', 'function', 'function', 'ask')
    if not twin and kind in ('function', 'ask'):
      return Node(kind, self._name(kind))
    agent = self._chat(twin)
    if twin:
      agent = dataclasses.replace(agent, retries=self._chance(0.4))
    if twin and self._chance(0.4):
      return self._after_a_function(agent)
    if kind == 'single_turn' or agent.contents == 'none':
      return dataclasses.replace(agent, kind='single_turn', contents='none')
    return agent

  def _after_a_function(self, agent):
    """Returns a workflow in which a node with default settings has an input."""
    agent = dataclasses.replace(
        agent, kind='single_turn', contents=None, siblings=False
    )
    if self._chance(0.5):
      agent = dataclasses.replace(agent, decides=True, output_key=None)
    first = Node('function', self._name('function'))
    return Node('workflow', self._name('workflow'), children=(first, agent))
