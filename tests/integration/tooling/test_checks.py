"""The lint and prefix checks fail when they should, and the benchmark runs."""

import re

from checkouts import refusal
from checkouts import run
from checkouts import script
import pytest
from series_base import ROOT
from small_series import SmallSeries

_TEST = 'tests/unittests/test_new.py'
_NEEDS_THE_PATCH = 'import core\ndef test_it(): assert core.NEW\n'


@pytest.fixture
def series(tmp_path, monkeypatch):
  return SmallSeries(tmp_path, monkeypatch)


@pytest.mark.parametrize(
    'tests, complaint',
    [
        ({}, 'has no test'),
        ({_TEST: 'def test_it(): assert True\n'}, 'fails without it'),
        ({_TEST: 'from core import NEW\n'}, 'fails without it'),
        ({_TEST: 'def test_it(): assert False\n'}, 'The series fails up to'),
    ],
)
def test_prefix_check_names_a_patch_that_proves_nothing(
    series, tests, complaint
):
  series.add_patch('New', {'src/core.py': 'NEW = 1\n', **tests})
  series.run('export')

  output = refusal(series.root, *script('check_prefixes'))

  assert complaint in output and '0001-New.patch' in output.split('error:')[1]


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
          'src/_new.py': 'import sys\nimport os\nA   = 1\n',
      },
  )
  series.run('export')

  output = refusal(series.root, *script('lint'))

  for tool in ('ruff', 'isort', 'pyink'):
    assert f'{tool}: src/_new.py' in output
    assert f'{tool}: src/core.py' not in output
  assert 'src/core.py:2: error' in output and 'src/core.py:1:' not in output


def test_benchmark_prints_a_ratio_for_every_measure():
  output = run(ROOT, *script('benchmark', '--events', '40', '--rounds', '1'))

  ratios = dict(re.findall(r'(?m)^\| (\w.*?) \| 40 \|.* ([\d.]+)x \|$', output))
  assert len(ratios) == 4
  assert float(ratios['Bytes in that message']) <= 0.6
