"""The checks fail when they should, and the benchmark runs."""

import re
import shutil

from checkouts import attempt
from checkouts import module
from checkouts import refusal
from checkouts import run
from patching.base import ROOT
import pytest
from small_series import CORE
from small_series import SmallSeries

_TEST = 'tests/unittests/test_new.py'


def _add(series, name, source, *uses):
  """Adds a patch whose test needs these names in the patched sources."""
  test = (
      'from pathlib import Path\n'
      'def test_it():\n'
      '  source = "".join(p.read_text() for p in Path("src").glob("*.py"))\n'
      f'  assert all(name in source for name in {uses})\n'
  )
  series.add_patch(name, {**source, f'tests/unittests/test_{name}.py': test})


def _export(series, *needs):
  """Gives each patch's row a table of its own, the last patch first."""
  series.run('export')
  tables = [
      '| Patch | Purpose | Upstream issue | Needs | Changes'
      f' |\n|---|---|---|---|---|\n| {number} | `a \\| b` | 9 | {cell} | 2 |\n'
      for number, cell in enumerate(needs, 1)
  ]
  outdated = '| 1 | test_old | Expect a quote |\n'
  readme = '\n'.join([*reversed(tables), outdated])
  (series.root / 'patches/README.md').write_text(readme)


@pytest.fixture
def three_patches(series):
  """The second needs the first to apply, and the third needs it to pass."""
  _add(series, 'one', {'src/core.py': f'{CORE}ONE = 1\n'}, 'ONE')
  _add(series, 'two', {'src/core.py': f'{CORE}ONE = 1\nTWO = 2\n'}, 'TWO')
  _add(series, 'three', {'src/new.py': 'THREE = 3\n'}, 'ONE', 'THREE')
  return series


@pytest.fixture
def series(tmp_path, monkeypatch):
  return SmallSeries(tmp_path, monkeypatch)


@pytest.mark.parametrize(
    'tests, complaint',
    [
        ({}, 'has no test'),
        ({_TEST: 'def test_it(): assert True\n'}, 'fails without it'),
        ({_TEST: 'from core import NEW\n'}, 'fails without it'),
        ({_TEST: 'def test_it(): assert False\n'}, 'Tests fail with it'),
    ],
)
def test_prefix_check_names_a_patch_that_proves_nothing(
    series, tests, complaint
):
  series.add_patch('New', {'src/core.py': 'NEW = 1\n', **tests})
  _export(series, 'None')

  output = refusal(series.root, *module('checks.prefixes'))

  assert complaint in output and '0001-New.patch' in output.split('error:')[1]


@pytest.mark.parametrize(
    'needs, patch, complaint',
    [
        (['None', 'None', '1'], '0002', 'does not apply'),
        (['None', '1', 'None'], '0003', 'Tests fail with it'),
        (['None', '1', '1, 2'], '0003', 'lists 1, which 2 needs already'),
        (['None', '1, 3', '1'], '0002', 'only need earlier patches'),
        (['None', '1'], '0003', 'must have one row'),
        (['None', '1', 'Some'], '0003', 'must have one row'),
        (['None', '1', '1', 'None'], 'patches/README.md', 'no patch'),
    ],
)
def test_prefix_check_refutes_a_wrong_needs_column(
    three_patches, needs, patch, complaint
):
  _export(three_patches, *needs)

  output = refusal(three_patches.root, *module('checks.prefixes'))

  _, error = re.split('(?m)^error: (?=000|patches/)', output)
  assert error.startswith(patch) and complaint in error


def test_prefix_check_takes_numbers_and_applies_a_parents_parents(
    three_patches,
):
  _export(three_patches, 'None', '1', '2')

  output = run(three_patches.root, *module('checks.prefixes', '3'))
  unknown = refusal(three_patches.root, *module('checks.prefixes', '4'))

  assert '0003-three.patch, on 1, 2\n' in output
  assert output.count('1 passed') == 1
  assert 'There is no patch 4' in unknown


def test_prefix_check_takes_four_parents_and_refuses_five(series):
  for name in 'abcdef':
    series.add_patch(name, {f'docs/{name}.md': name})
  roots, command = ['None'] * 5, module('checks.prefixes', '6')

  _export(series, *roots, '1, 2, 3, 4')
  four = run(series.root, *command)
  _export(series, *roots, '1, 2, 3, 4, 5')
  five = refusal(series.root, *command)

  assert '0006-f.patch, on 1, 2, 3, 4\n' in four
  assert '0006-f.patch has 5 direct parents' in five


def test_what_a_rebase_keeps_of_a_merged_patch_needs_no_test(series):
  """The patch that holds a merged patch's guide passes the prefix check."""
  merged = {'src/core.py': f'{CORE}ONE = 1\n'}
  _add(series, 'one', {**merged, 'docs/guides/one.md': 'One.\n'}, 'ONE')
  _add(series, 'two', {'src/new.py': 'TWO = 2\n'}, 'TWO')
  _export(series, 'None', '1')
  series.use_release('2.0', merged)
  series.run('rebase', '2.0')

  output = run(series.root, *module('checks.prefixes'))

  assert 'changes no source' in output and output.count('1 passed') == 1


def test_only_the_option_finds_a_patch_that_breaks_an_earlier_one(
    three_patches,
):
  _add(three_patches, 'four', {'src/new.py': 'FOUR = 4\n'}, 'FOUR')
  _export(three_patches, 'None', '1', '1', '3')

  passed = run(three_patches.root, *module('checks.prefixes'))
  failed = refusal(
      three_patches.root, *module('checks.prefixes', '--every-prefix')
  )

  assert passed.count('1 passed') == 4
  assert 'error: 0004-four.patch, on 1, 2, 3' in failed


def test_one_patchs_tests_run_on_the_work_tree_or_else_the_series(
    three_patches,
):
  series, command = three_patches, module('checks.patch_tests', '3', '-vv')
  series.run('export')
  (series.work / 'src/new.py').write_text('An edit in no commit yet.')

  edited = attempt(series.root, *command)
  unknown = refusal(series.root, *module('checks.patch_tests', '4'))
  shutil.rmtree(series.work)
  exported = run(series.root, *command)

  assert edited.returncode == 1 and '1 failed' in edited.stdout
  assert 'There is no patch 4' in unknown
  assert 'test_three.py::test_it PASSED' in exported and '1 passed' in exported


def test_lint_reports_new_findings_and_not_upstreams(series):
  settings = '[tool.pyink]\npyink-indentation = 2\n[tool.mypy]\nstrict = true\n'
  upstreams = 'OLD: int   = "old"\n'
  series.use_release(
      '2.0', {'pyproject.toml': settings, 'src/core.py': upstreams}
  )
  series.run('rebase', '2.0')
  series.add_patch(
      'New',
      {
          'src/core.py': f'{upstreams}NEW: str = 1\n',
          'src/_new.py': 'import sys\nimport os\nimport _other\nA   = 1\n',
          'src/_other.py': 'import _new\n',
      },
  )
  series.run('export')

  output = refusal(series.root, *module('checks.lint'))

  for tool in ('ruff', 'isort', 'pyink'):
    assert f'{tool}: src/_new.py' in output
    assert f'{tool}: src/core.py' not in output
  assert 'src/core.py:2: error' in output and 'src/core.py:1:' not in output
  assert 'circle:\n  _new\n  imports _other\n  imports _new' in output


def test_benchmark_prints_a_ratio_for_every_measure():
  output = run(
      ROOT,
      *module('benchmark.compare', '--events=40', '--chunks=40', '--rounds=1'),
  )

  ratios = dict(re.findall(r'(?m)^\| (\w.*?) \| 40 \|.* ([\d.]+)x \|$', output))
  assert len(ratios) == 9
  assert float(ratios['Characters in that prompt']) > 1
  assert float(ratios['Bytes in that message']) <= 0.6
