"""run.py hands its options to tox as they were meant."""

import pytest
from run import tox_arguments


@pytest.mark.parametrize('command', ['tests', 'matrix'])
@pytest.mark.parametrize(
    'options',
    [['--', 'tests/unittests'], ['-e', 'py311', '--', '-k', 'rules'], ['-r']],
)
def test_options_reach_tox_unchanged(command, options):
  assert (
      tox_arguments([command, *options]) == tox_arguments([command]) + options
  )


@pytest.mark.parametrize('dashes', [[], ['--']])
def test_options_of_the_demo_follow_one_pair_of_dashes(dashes):
  arguments = tox_arguments(['demo', *dashes, '--model', 'tiny'])

  assert arguments[-4:] == ['demo', '--', '--model', 'tiny']
