"""The real series, as a maintainer would take it."""

import re
import sys

from checkouts import commit
from checkouts import git
from checkouts import run
import pytest
from series_base import Base
from series_base import patch_files
from series_base import ROOT


def _needs():
  """Returns the "Needs" column of patches/README.md, by patch number."""
  table = (ROOT / 'patches/README.md').read_text(encoding='utf-8')
  rows = re.findall(r'(?m)^\| (\d+) \|[^|]*\|[^|]*\|([^|]*)\|', table)
  return {
      int(n): list(map(int, re.findall(r'\d+', needs))) for n, needs in rows
  }


@pytest.fixture
def base(tmp_path):
  tree = Base.pinned().unpack(tmp_path)
  git(tree, 'init')
  commit(tree, '-m', 'Base')
  return tree


def test_git_am_applies_the_whole_series(base):
  git(base, 'am', *patch_files())

  subjects = git(base, 'log', '--format=%s').splitlines()[:-1]
  assert len(subjects) == len(patch_files()) == len(_needs())
  for subject in subjects:
    assert re.fullmatch(r'\w+\(\w+\): [A-Z].*', subject) and len(subject) <= 72


@pytest.mark.parametrize('number', _needs())
def test_patch_works_on_only_what_it_needs(base, number):
  git(base, 'am', *[patch_files()[n - 1] for n in (*_needs()[number], number)])
  tests = git(base, 'diff', '--name-only', 'HEAD^', '--', '*/test_*.py').split()

  output = run(
      base, sys.executable, '-m', 'pytest', *tests, PYTHONPATH=base / 'src'
  )

  assert ' passed' in output
