"""With both switches off, a program does what it does on stock ADK.

The requests on the wire, the emitted events and the stored events are equal,
but for the differences in `exceptions_to_stock.py`. To try more programs:

    pytest tests/integration/builds -k seeded --build-seeds=1000
"""

from build_comparison import difference
from build_examples import RARE_PROGRAMS
from build_programs import Adk
from build_programs import generate
from build_programs import Program
from build_recording import record
from exceptions_to_stock import EXCEPTIONS
from exceptions_to_stock import OUR_DEFAULTS
import pytest


@pytest.fixture(autouse=True)
def both_off(switch):
  switch(history=False, replies=False)


def _check(program, on_stock):
  runs = on_stock(record, program, OUR_DEFAULTS), record(program)
  if report := difference(program, *runs, EXCEPTIONS):
    pytest.fail(report, pytrace=False)
  return runs


def test_seeded_program(build_seed, on_stock):
  """Every step is the same, and comes at the same point of a slow reply."""
  _check(generate(build_seed, with_fields=False), on_stock)


@pytest.mark.parametrize('name', RARE_PROGRAMS)
def test_rare_program(name, on_stock):
  """The same holds where chance seldom leads."""
  _check(RARE_PROGRAMS[name], on_stock)


@pytest.mark.parametrize('exception', EXCEPTIONS)
def test_exception_is_needed(exception, on_stock):
  """Each exception applies to its example, so it goes when its cause does."""
  program = EXCEPTIONS[exception]
  others = [other for other in EXCEPTIONS if other is not exception]

  assert difference(program, *_check(program, on_stock), others)


@pytest.mark.parametrize('exception', EXCEPTIONS)
def test_exception_hides_no_leak(exception, on_stock):
  """One more part in the last message fails, even where the two runs part."""
  program = EXCEPTIONS[exception]
  stock, ours = _check(program, on_stock)
  *_, last = (step for step in ours['live'] if 'request' in step)

  last['request']['message']['parts'].append({'text': 'A secret.'})

  assert difference(program, stock, ours, EXCEPTIONS)


@pytest.mark.parametrize('field', OUR_DEFAULTS)
def test_changed_default_is_needed(field, on_stock):
  """Stock is given no setting that makes no difference."""
  program = Program(Adk('needs_approval'), 'transfer', ('text', 'answer'))
  others = {key: value for key, value in OUR_DEFAULTS.items() if key != field}
  _, ours = _check(program, on_stock)

  theirs = on_stock(record, program, others)

  assert difference(program, theirs, ours, EXCEPTIONS)
