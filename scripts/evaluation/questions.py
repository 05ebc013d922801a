"""The evaluation's seeded questions, and the table that they fill."""

from __future__ import annotations

import dataclasses
import random
import re

NAMES = (
    *("Alice", "Bruno", "Chen", "Dana", "Emeka", "Farah", "Greta", "Hugo"),
    *("Ines", "Jonas", "Keiko", "Liam", "Maya", "Nikhil", "Olga", "Pedro"),
)
THINGS = ("room", "locker", "order", "invoice", "flight", "parcel")


@dataclasses.dataclass(frozen=True)
class Question:
  """A question, and the facts that answer it.

  The facts hold two numbers, so a reply that copies them all is not right.
  """

  text: str
  facts: str
  answer: int
  decoy: int

  def is_answered_by(self, reply: str) -> bool:
    numbers = re.findall(r"\d+", reply)
    return str(self.answer) in numbers and str(self.decoy) not in numbers


def questions(seed: int, count: int) -> list[Question]:
  """Returns `count` questions. A longer list starts with the same ones."""
  rng = random.Random(seed)
  result = []
  for index in range(count):
    thing = rng.choice(THINGS)
    names, numbers = rng.sample(NAMES, 2), rng.sample(range(100, 1000), 2)
    facts = " ".join(
        f"{name}'s {thing} number is {number}."
        for name, number in zip(names, numbers)
    )
    # Taking turns keeps a model that always picks the first fact at half.
    asked = index % 2
    text = f"What is {names[asked]}'s {thing} number?"
    result.append(Question(text, facts, numbers[asked], numbers[1 - asked]))
  return result


# Each situation's label in the table.
SITUATIONS = {
    "sibling_off": "A sibling's answer, not shared",
    "sibling_on": "A sibling's answer, shared",
    "task": "A task's result",
    "node": "A node's input",
    "node_alone": 'A node\'s input, `include_contents="none"`',
}
PLACES = ("local", "remote")


def cases(build: str) -> list[tuple[str, str]]:
  """Returns each situation and place that "series" or "stock" can run."""
  every = [(situation, place) for situation in SITUATIONS for place in PLACES]
  # A local node reads its input alone already.
  every.remove(("node_alone", "local"))
  # These situations set a field that the series adds.
  lacking = ("sibling_on", "node_alone") if build == "stock" else ()
  return [case for case in every if case[0] not in lacking]
