"""A rebase keeps what later patches need from one that upstream has merged."""

import sys

from checkouts import git
from checkouts import run
import pytest
from small_series import CORE
from small_series import SmallSeries

_FIRST = CORE.replace('= 2\n', '= "first"\n')
_GUIDE = 'docs/guides/feature.md'
_HELPER = 'tests/unittests/feature_testing_utils.py'
_SPARE_TEST = 'tests/unittests/test_spare.py'
_EDITED_TEST = 'tests/unittests/test_edited.py'
_IMPORTED_TEST = 'tests/unittests/test_imported.py'
_LATER_TEST = 'tests/unittests/test_later.py'
_KEPT = [_GUIDE, _HELPER, _EDITED_TEST, _IMPORTED_TEST]


@pytest.fixture
def series(tmp_path, monkeypatch):
  """The second patch edits two files of the first, and imports two others."""
  series = SmallSeries(tmp_path, monkeypatch)
  series.add_patch(
      'First',
      {
          'src/core.py': _FIRST,
          _GUIDE: 'One.\n',
          _HELPER: 'HELP = 1\n',
          _SPARE_TEST: 'SPARE = 1\n',
          _EDITED_TEST: 'ONE = 1\n',
          _IMPORTED_TEST: 'SHARED = 1\n',
      },
  )
  series.add_patch(
      'Second',
      {
          'src/_new.py': 'NEW = 1\n',
          _GUIDE: 'One.\nTwo.\n',
          _EDITED_TEST: 'ONE = 1\nTWO = 2\n',
          _LATER_TEST: 'import feature_testing_utils, test_imported\n',
      },
  )
  series.export_and_commit()
  return series


def _assert_second_patch_works(series):
  series.run('check')
  assert (series.root / _GUIDE).read_text() == 'One.\nTwo.\n'
  assert (series.root / _EDITED_TEST).read_text() == 'ONE = 1\nTWO = 2\n'
  run(series.root, sys.executable, '-B', _LATER_TEST)


def test_guide_and_helpers_stay_in_the_merged_patchs_place(series):
  """What later patches need is kept, and a test that none needs is dropped."""
  series.use_release('2.0', {'src/core.py': _FIRST})

  output = series.run('rebase', '2.0')

  _assert_second_patch_works(series)
  assert series.patch_names()[1:] == ['0002-Second.patch']
  kept = git(series.work, 'show', '--format=', '--name-only', 'HEAD^')
  assert kept.splitlines() == _KEPT
  assert 'First' in git(series.work, 'log', '-1', '--format=%b', 'HEAD^')
  assert all(f'Keeping {path}' in output for path in _KEPT)
  assert f'Dropping its test {_SPARE_TEST}' in output
  assert not (series.root / _SPARE_TEST).exists()


def test_kept_files_outlive_the_next_rebase(series):
  """The patch that holds the kept files is not itself taken for merged."""
  series.use_release('2.0', {'src/core.py': _FIRST})
  series.run('rebase', '2.0')
  series.use_release('3.0', {'src/core.py': f'ADDED = 0\n{_FIRST}'})

  assert 'merged it' not in series.run('rebase', '3.0')
  _assert_second_patch_works(series)


def test_file_that_the_release_ships_is_not_kept(series):
  """The release's own copy of a file wins over the merged patch's."""
  series.use_release('2.0', {'src/core.py': _FIRST, _HELPER: 'HELP = 2\n'})

  assert f"release's own {_HELPER}" in series.run('rebase', '2.0')
  assert (series.work / _HELPER).read_text() == 'HELP = 2\n'


def test_advice_for_a_patch_merged_in_another_form_keeps_its_files(series):
  """The command that the conflict message gives keeps the guide and tests."""
  series.use_release('2.0', {'src/core.py': _FIRST.replace('first', 'theirs')})
  advice = 'git restore --source=HEAD --staged --worktree src'
  assert advice in series.refusal('rebase', '2.0')

  git(series.work, *advice.split()[1:])
  git(series.work, 'rebase', '--continue')
  series.run('export')

  _assert_second_patch_works(series)
  assert 'theirs' in (series.work / 'src/core.py').read_text()
