"""With both switches on, a program does what it does on our last release.

The requests on the wire, the emitted events and the stored events are equal,
but for the differences in `exceptions_to_release.py`. To try more programs:

    pytest tests/integration/builds -k seeded --build-seeds=1000
"""

from build_comparison import difference
from build_examples import RARE_PROGRAMS
from build_programs import generate
from build_recording import record
from exceptions_to_release import EXCEPTIONS
import pytest


@pytest.fixture(autouse=True)
def both_on(switch):
  switch(history=True, replies=True)


def _check(program, on_release):
  runs = on_release(record, program), record(program)
  if report := difference(program, *runs, EXCEPTIONS):
    pytest.fail(report, pytrace=False)
  return runs


def test_seeded_program(build_seed, on_release):
  """Every step is the same, and comes at the same point of a slow reply."""
  _check(generate(build_seed, with_fields=True), on_release)


@pytest.mark.parametrize('name', RARE_PROGRAMS)
def test_rare_program(name, on_release):
  """The same holds where chance seldom leads."""
  _check(RARE_PROGRAMS[name], on_release)


def test_every_exception_is_needed(on_release):
  """Each exception applies to its example, so it goes when its cause does."""
  for exception, program in EXCEPTIONS.items():
    others = [other for other in EXCEPTIONS if other is not exception]
    runs = _check(program, on_release)

    assert difference(program, *runs, others), exception.__name__
