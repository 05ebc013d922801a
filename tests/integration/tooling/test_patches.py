"""The real series, as a maintainer would take it."""

import re

from checkouts import commit
from checkouts import git
from series_base import Base
from series_base import patch_files


def test_git_am_applies_the_whole_series(tmp_path):
  base = Base.pinned().unpack(tmp_path)
  git(base, 'init')
  commit(base, '-m', 'Base')

  git(base, 'am', *patch_files())

  subjects = git(base, 'log', '--format=%s').splitlines()[:-1]
  assert len(subjects) == len(patch_files())
  for subject in subjects:
    assert re.fullmatch(r'\w+\(\w+\): [A-Z].*', subject) and len(subject) <= 72
