"""Describes a program that can run on any build, and makes seeded ones."""

import dataclasses
import random

from build_callers import FIELDS
from build_callers import HOOKS
from build_callers import PARALLEL
from build_callers import TOPOLOGIES
from build_peers import ADK_AGENTS
from build_peers import ADK_TASK_AGENTS
from build_replies import COMMON_REPLIES
from build_replies import PAUSES


@dataclasses.dataclass(frozen=True)
class Adk:
  """A peer that is an ADK agent, served by the build under test."""

  agent: str
  new_executor: bool = False
  streams_tokens: bool = False


@dataclasses.dataclass(frozen=True)
class Program:
  """An application, its peers, and what its user does.

  Attributes:
    peer: An `Adk`, or the names of a scripted peer's replies, which repeat.
    topology: Where the peer stands among the application's agents.
    turns: What the user does in each turn. See `build_recording._User`.
    other: A second peer, for the topologies that have two.
    streamed: Whether the A2A client asks for a stream of updates.
    sse: Whether the run asks for partial events.
    resumable: Whether the app is resumable.
    hook: How the application customises its remote agents.
    field: A setting of the remote agents that stock ADK does not have.
    closes_late: Whether a reply stays open for a while after its last item.
    timing: Seeds the order in which parallel agents take turns.
  """

  peer: Adk | tuple[str, ...]
  topology: str = 'root'
  turns: tuple[str, ...] = ('text',)
  other: Adk | tuple[str, ...] = ('artifact',)
  streamed: bool = True
  sse: bool = False
  resumable: bool = False
  hook: str | None = None
  field: str | None = None
  closes_late: bool = False
  timing: int = 0


_LATER_TURNS = (
    *['answer'] * 7,
    *['text'] * 2,
    *['rewind'] * 2,
    'outage',
    'lost_reply',
    'photo',
    'abort',
)


def _peer(chance, is_task):
  if chance.random() < 0.5:
    agents = ADK_TASK_AGENTS if is_task else ADK_AGENTS
    new_executor, tokens = chance.random() < 0.5, chance.random() < 0.25
    return Adk(chance.choice(list(agents)), new_executor, tokens)
  return tuple(
      chance.choice(list(PAUSES if chance.random() < 0.3 else COMMON_REPLIES))
      for _ in range(3)
  )


def generate(seed, *, with_fields):
  """Returns a seed's program. Consecutive seeds go through every topology."""
  chance = random.Random(seed)
  topology = list(TOPOLOGIES)[seed % len(TOPOLOGIES)]
  is_task = topology.startswith('task')
  program = Program(
      peer=_peer(chance, is_task),
      topology=topology,
      turns=('text', *chance.choices(_LATER_TURNS, k=chance.randint(1, 3))),
      other=_peer(chance, is_task),
      streamed=chance.random() < 0.6,
      sse=chance.random() < 0.3,
      resumable=chance.random() < 0.4,
      hook=chance.choice(list(HOOKS)) if chance.random() < 0.5 else None,
      closes_late=topology not in PARALLEL and chance.random() < 0.3,
      timing=seed,
  )
  if with_fields and not program.hook and chance.random() < 0.6:
    field = 'finish_on_answer' if is_task else chance.choice(list(FIELDS))
    return dataclasses.replace(program, field=field)
  return program
