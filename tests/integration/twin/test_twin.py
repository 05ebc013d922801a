"""An agent that moves behind A2A reads, and gives its caller, the same facts.

Each scenario runs twice: with the agent named `twin` at home, and behind a
loopback server. The same models, tools and function nodes must run both times.
They and the caller must get the same markers, but for the differences in
`twin_exceptions.py`.

    pytest tests/integration/twin --twin-seeds=2000
"""

import asyncio
import dataclasses
import difflib
import itertools
import traceback

import pytest
from twin_comparison import compare
from twin_examples import ALIKE
from twin_examples import ALIKE_ON_BOTH_EXECUTORS
from twin_examples import DIFFERENT
from twin_exceptions import RULES
from twin_scenarios import generate
from twin_schedule import GatedLoop
from twin_server import Server
from twin_user import play

pytestmark = pytest.mark.filterwarnings(r'ignore:\w+Agent is deprecated')


def pytest_generate_tests(metafunc):
  if 'seed' in metafunc.fixturenames:
    metafunc.parametrize('seed', metafunc.config.getoption('twin_seeds'))


@pytest.fixture(scope='module')
def run_both(tmp_path_factory):
  """Returns a scenario's transcripts, with the twin at home and away."""
  folder, numbers = tmp_path_factory.mktemp('twin'), itertools.count()

  def run(scenario, server):
    database = folder / f'{next(numbers)}.db'
    transcript = runner.run(play(scenario, database, server))
    database.unlink(missing_ok=True)
    return transcript

  with asyncio.Runner(loop_factory=GatedLoop) as runner:
    with Server().serving(runner) as server:
      yield lambda scenario: (run(scenario, None), run(scenario, server))


def _report(scenario, home, away, faults):
  story = difflib.ndiff(home.story, away.story)
  lines = [
      *map(str, faults[:3]),
      '',
      str(scenario),
      '',
      'What happened (- only with the local twin, + only with the remote one):',
      *(line for line in story if not line.startswith('?')),
  ]
  for exception in filter(None, (home.exception, away.exception)):
    lines += ['', ''.join(traceback.format_exception(exception))]
  return '\n'.join(lines)


def _check(scenario, home, away, footer=''):
  if faults := compare(scenario, home, away):
    pytest.fail(_report(scenario, home, away, faults) + footer, pytrace=False)
  assert away.streamed <= {scenario.streamed}


def test_a_peer_is_the_twin_of_a_local_agent(seed, run_both):
  """Nothing leaks, is lost, comes twice or raises."""
  scenario = generate(seed)
  replay = f'pytest tests/integration/twin -k local --twin-seeds={seed}-{seed}'

  _check(scenario, *run_both(scenario), footer=f'\n\nTo replay: {replay}')


@pytest.mark.parametrize('name', ALIKE)
def test_rare_scenario(name, run_both):
  """The same holds where chance seldom leads."""
  _check(ALIKE[name], *run_both(ALIKE[name]))


@pytest.mark.parametrize('new_executor', [True, False])
@pytest.mark.parametrize('name', ALIKE_ON_BOTH_EXECUTORS)
def test_scenario_on_each_executor(name, new_executor, run_both):
  """Side questions, stops and saved answers are tested whatever the seeds."""
  scenario = ALIKE_ON_BOTH_EXECUTORS[name]
  scenario = dataclasses.replace(scenario, new_executor=new_executor)

  _check(scenario, *run_both(scenario))


@pytest.mark.parametrize('rule', RULES)
def test_intended_difference(rule, run_both):
  """Each rule is needed, so one goes when the difference does."""
  scenario = DIFFERENT[rule.__name__]

  home, away = run_both(scenario)

  _check(scenario, home, away)
  assert compare(scenario, home, away, set(RULES) - {rule})
