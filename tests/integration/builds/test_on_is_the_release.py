"""With both switches on, a program does what it does on our last release.

The requests on the wire, the emitted events and the stored events are equal,
but for the differences in `exceptions_to_release.py`. This build is given the
way back from each changed default. To try more programs:

    pytest tests/integration/builds -k seeded --build-seeds=1000
"""

from build_callers import FIELDS
from build_comparison import difference
from build_examples import RARE_PROGRAMS
from build_programs import generate
from build_recording import record
from exceptions_to_release import EXCEPTIONS
from exceptions_to_release import WAYS_BACK
import pytest


@pytest.fixture(autouse=True)
def both_on(switch):
  switch(history=True, replies=True)


def _ways_back(program):
  fields = {field: value for field, (value, _) in WAYS_BACK.items()}
  return fields | FIELDS.get(program.field, {})


def _check(program, on_release):
  runs = on_release(record, program), record(program, _ways_back(program))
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


@pytest.mark.parametrize('exception', EXCEPTIONS)
def test_exception_is_needed_and_hides_no_leak(exception, on_release):
  """Its example fails without it, or with a part added to the last message."""
  program = EXCEPTIONS[exception]
  others = [other for other in EXCEPTIONS if other is not exception]
  release, ours = _check(program, on_release)

  assert difference(program, release, ours, others)

  *_, last = (s for s in ours['live'] if 'message' in s.get('request', ()))
  last['request']['message']['parts'].append({'text': 'A secret.'})

  assert difference(program, release, ours, EXCEPTIONS)


@pytest.mark.parametrize('field', WAYS_BACK)
def test_way_back_is_needed(field, on_release):
  """This build is given no setting that makes no difference."""
  _, program = WAYS_BACK[field]
  others = {k: v for k, v in _ways_back(program).items() if k != field}
  release, _ = _check(program, on_release)

  assert difference(program, release, record(program, others), EXCEPTIONS)
