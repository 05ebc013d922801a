"""Random conversations with a bank, through a gateway that injects faults.

The ledger never holds an action twice, or a payment that was not approved.
Once the faults have ended and the user has tried again, it equals the ledger
of the same agent run locally, without faults.
"""

import dataclasses

from fault_bank import Bank
from fault_gateway import WHILE_IT_WORKS
from fault_scripts import script_for
from fault_scripts import Step
from fault_user import calling
from fault_user import errors_in
from fault_user import Setup
from fault_user import User
import pytest

_ASK = Step('ask')


async def _take(step, user):
  if step.kind == 'rewind':
    await user.rewind()
    return []
  if not step.is_answer:
    return await user.say(step.text)
  answer = user.answer(*step.amounts, confirmed=step.kind == 'approve')
  return await user.say(answer) if answer else []


async def _local_ledger(setup, steps):
  bank = Bank()
  mode = {'mode': setup.mode} if setup.mode else {}
  user = User(setup, lambda: bank.agent(**mode))
  for step in steps:
    await _take(step, user)
  return set(bank.ledger)


@dataclasses.dataclass
class _Conversation:
  """Plays steps through the gateway, and checks the ledger after each."""

  user: User
  gateway: object
  setup: object
  allowed: set = dataclasses.field(default_factory=set)
  doubtful: list = dataclasses.field(default_factory=list)
  """The steps of which the user cannot tell whether they have worked."""
  errors: list = dataclasses.field(default_factory=list)
  """The amount of each answer that had an error, with the error."""
  ledger: list = dataclasses.field(default_factory=list)

  async def play(self, steps):
    for step in steps:
      is_unasked = step.is_answer and not self.user.answer(*step.amounts)
      is_repeat = self.doubtful and self.doubtful[-1].amounts == step.amounts
      is_aside = self.setup.mode and step.kind == 'ask'
      if is_unasked or not (self.setup.is_chat or is_repeat or is_aside):
        await self._try_again()
      await self._take(step)
    await self._try_again()

  async def _try_again(self):
    """An answer is given again. An order is not, as that would be a new one."""
    if self.doubtful:
      await self.gateway.tell_bank('settle')
    steps, self.doubtful = self.doubtful, []
    for step in dict.fromkeys(s if s.is_answer else _ASK for s in steps):
      await self._take(dataclasses.replace(step, fault=None, worker=0))
    self.doubtful.clear()

  async def _take(self, step):
    if step.kind in ('wire', 'approve'):
      self.allowed.update(step.amounts)
    self.gateway.fault, self.gateway.worker = step.fault, step.worker
    errors = errors_in(await _take(step, self.user))
    print(step, errors)
    if step.fault or errors:
      self.doubtful.append(step)
    if step.is_answer:
      self.errors += [(*step.amounts, error) for error in errors]
    # A tool that is still running goes on into the next step.
    command = 'read' if step.fault in WHILE_IT_WORKS else 'settle'
    self.ledger = await self.gateway.tell_bank(command)
    assert len(self.ledger) == len(set(self.ledger)), 'It acted twice.'
    assert self.allowed.issuperset(self.ledger), 'It acted without approval.'
    if step.is_answer and 'Nothing has run' in str(errors):
      assert step.amounts[0] not in self.ledger, 'The error is untrue.'


async def _play(url, setup, steps):
  """Returns the conversation, and what its ledger lacks of the local one."""
  print(setup)
  async with calling(url, setup) as (user, gateway):
    talk = _Conversation(user, gateway, setup)
    await talk.play(steps)
  local = await _local_ledger(setup, steps)
  assert local.issuperset(talk.ledger)
  return (
      talk,
      local - set(talk.ledger) - _given_up(setup, steps) - user.stopped(),
  )


def _given_up(setup, steps):
  """Returns the orders that nobody asks for again if they have not arrived.

  The user has rewound them, or their error went to the agent that delegated.
  """
  return {
      amount
      for step in steps
      for amount in step.amounts
      if step.kind == 'rewind' or (setup.mode and step.is_order and step.fault)
  }


async def test_each_action_happens_once(our_bank, fault_seed):
  _, missing = await _play(our_bank, *script_for(fault_seed))

  assert not missing


_TWO = Step('pay', (1001, 1002)), Step('approve', (1001,))
_HARD_CASES = {
    'stop-after-the-tool-then-rewind': (
        Setup(),
        [_ASK, Step('wire', (1001,), 'stop early'), _ASK, Step('rewind'), _ASK],
    ),
    'stop-after-the-pause': (
        Setup(),
        [
            Step('wire', (1001,), 'timeout late'),
            Step('pay', (1002,), 'stop early'),
            Step('approve', (1002,)),
        ],
    ),
    'silent-side-question': (
        Setup('delegation', streaming=False),
        [*_TWO, _ASK, Step('approve', (1002,))],
    ),
    'dropped-side-question': (
        Setup('delegation'),
        [*_TWO, Step('ask', fault='dropped'), Step('approve', (1002,))],
    ),
}


@pytest.mark.parametrize('case', _HARD_CASES)
async def test_rare_sequence_loses_nothing(our_bank, case):
  """The quick form has too few seeds to come upon these."""
  _, missing = await _play(our_bank, *_HARD_CASES[case])

  assert not missing


async def test_stock_server_never_pays_twice(stock_bank, fault_seed):
  """A payment may be lost, but then an error says whether the tool has run."""
  setup, steps = script_for(fault_seed, is_stock=True)

  talk, missing = await _play(stock_bank, setup, steps)

  for amount in missing:
    # A refusal ends a delegation, and with it the other answers.
    told = str([e for a, e in talk.errors if a == amount or setup.mode])
    assert 'The tool may have run' in told or 'Nothing has run' in told
