"""Makes a random conversation with the bank from a seed."""

import dataclasses
import itertools
import random

from fault_gateway import FAULTS
from fault_gateway import WHILE_IT_WORKS
from fault_user import ROOTS
from fault_user import Setup


@dataclasses.dataclass(frozen=True)
class Step:
  """One turn. Each order has an amount of its own, which names it."""

  kind: str
  """"wire", "pay", "approve", "decline", "ask" or "rewind"."""
  amounts: tuple[int, ...] = ()
  fault: str | None = None
  worker: int = 0

  @property
  def is_order(self):
    return self.kind in ('wire', 'pay')

  @property
  def is_answer(self):
    return self.kind in ('approve', 'decline')

  @property
  def text(self):
    orders = [f'{self.kind} {amount}' for amount in self.amounts]
    return ' and '.join(orders) or 'Did it work?'


def script_for(seed, *, is_stock=False):
  """Returns the setup and the steps. Any 20 seeds in a row cover the setups."""
  rng = random.Random(seed)
  root = ROOTS[seed % 5]
  setup = Setup(
      root,
      streaming=seed % 2 == 0,
      use_legacy=seed % 4 < 2,
      resumable=root == 'sequence' or rng.random() < 0.5,
  )
  workers = rng.choice([(0,), (0,), (0, 1), (0, 2)])
  steps = []
  for step in _conversation(rng, setup):
    # A stock server cannot tell that it has had an order before.
    is_spared = step.kind == 'rewind' or (is_stock and step.is_order)
    fault = rng.choice(FAULTS) if rng.random() < 0.5 and not is_spared else None
    worker = rng.choice(workers)
    steps.append(dataclasses.replace(step, fault=fault, worker=worker))
    if step.is_answer and fault in WHILE_IT_WORKS and rng.random() < 0.7:
      # The user clicks again at once, while the tool may still be running.
      steps.append(dataclasses.replace(step, worker=rng.choice(workers)))
  return setup, steps


def _conversation(rng, setup):
  """Yields steps that work with a local agent, under that kind of root.

  A sequence goes on after the first answer, so it gets one payment at a time.
  While a payment waits, text would start a sequence or a workflow anew.
  """
  is_chat = setup.is_chat
  payments = [1] if setup.root == 'sequence' else [1, 1, 2]
  amounts = itertools.count(1001)
  waiting, answered = [], []
  for _ in range(rng.randint(3, 6)):
    kinds = ['answer'] * 3 * bool(waiting) + ['repeat'] * 2 * bool(answered)
    if is_chat or not waiting:
      kinds += ['wire', 'pay', 'pay', 'ask']
    elif setup.root == 'delegation':
      kinds += ['aside']
    kind = rng.choice(kinds)
    if kind == 'answer':
      amount = waiting.pop(rng.randrange(len(waiting)))
      verdict = rng.choice(['approve', 'approve', 'decline'])
      answered.append(Step(verdict, (amount,)))
      yield answered[-1]
    elif kind == 'aside':
      yield Step('ask')
    elif kind == 'repeat':
      yield rng.choice(answered if is_chat else answered[-1:])
    else:
      count = {'ask': 0, 'wire': 1, 'pay': rng.choice(payments)}[kind]
      step = Step(kind, tuple(itertools.islice(amounts, count)))
      yield step
      if rng.random() < 0.2:
        yield Step('rewind', step.amounts)
      elif kind == 'pay':
        waiting += step.amounts
      if not is_chat:
        answered.clear()
  for amount in waiting:
    yield Step('approve', (amount,))
