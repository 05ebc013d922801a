"""series.py: import, export, check and rebase."""

import shutil

from checkouts import commit
from checkouts import git
from checkouts import replace
import pytest
from small_series import CORE
from small_series import SmallSeries

FIRST = CORE.replace('= 2\n', '= "first"\n')
BOTH = FIRST.replace('= 15\n', '= "second"\n')


@pytest.fixture
def series(tmp_path, monkeypatch):
  series = SmallSeries(tmp_path, monkeypatch)
  test = {'tests/unittests/test_first.py': 'pass\n'}
  series.add_patch('First', {'src/core.py': FIRST, **test})
  series.add_patch('Second', {'src/core.py': BOTH, 'src/_new.py': 'NEW = 1\n'})
  series.export_and_commit()
  return series


def test_export_writes_patches_and_copies_of_added_files_only(series):
  assert series.patch_names() == ['0001-First.patch', '0002-Second.patch']
  assert [p.name for p in (series.root / 'src').iterdir()] == ['_new.py']
  assert (series.root / 'tests/unittests/test_first.py').exists()


def test_fresh_import_exports_the_same_bytes(series):
  shutil.rmtree(series.work)

  series.run('import')
  series.run('export')

  assert (series.work / 'src/core.py').read_text() == BOTH
  assert series.uncommitted() == ''


@pytest.mark.parametrize('command', ['import', 'check', 'rebase 1.0'])
@pytest.mark.parametrize('is_committed', [False, True])
def test_unexported_work_is_reported_and_kept(series, command, is_committed):
  (series.work / 'src/_new.py').write_text('MINE = 1\n')
  if is_committed:
    commit(series.work, '-m', 'Mine')

  assert 'series.py export' in series.refusal(*command.split())
  assert (series.work / 'src/_new.py').read_text() == 'MINE = 1\n'


@pytest.mark.parametrize('command', ['export', 'check'])
def test_hand_edited_copy_is_reported_and_kept(series, command):
  (series.root / 'src/_new.py').write_text('MINE = 1\n')

  assert 'src/_new.py' in series.refusal(command)
  assert (series.root / 'src/_new.py').read_text() == 'MINE = 1\n'


def test_missing_copy_is_reported_and_export_mends_it(series):
  (series.root / 'src/_new.py').unlink()

  assert 'src/_new.py' in series.refusal('check')
  series.run('export')
  assert series.uncommitted() == ''


def test_newer_patches_are_imported_and_never_overwritten(series):
  replace(series.root / 'patches/0002-Second.patch', '+NEW = 1', '+NEW = 2')

  assert 'series.py import' in series.refusal('export')
  series.run('import')
  assert (series.work / 'src/_new.py').read_text() == 'NEW = 2\n'


@pytest.mark.parametrize('command', ['import', 'export'])
def test_changes_on_both_sides_stop_either_direction(series, command):
  replace(series.root / 'patches/0002-Second.patch', '+NEW = 1', '+NEW = 2')
  series.add_patch('Third', {'src/_third.py': ''})

  assert 'Both work/ and patches/' in series.refusal(command)


def test_fixup_has_to_be_folded_into_its_patch(series):
  (series.work / 'src/_new.py').write_text('NEW = 2\n')
  commit(series.work, '--fixup', 'HEAD')

  assert '--autosquash' in series.refusal('export')
  git(series.work, 'rebase', '--interactive', '--autosquash', 'base/1.0')
  series.run('export')
  assert len(series.patch_names()) == 2
  assert (series.root / 'src/_new.py').read_text() == 'NEW = 2\n'


def test_dropped_patch_takes_its_copies_along(series):
  git(series.work, 'reset', '--hard', 'HEAD^')

  series.run('export')

  assert series.patch_names() == ['0001-First.patch']
  assert not (series.root / 'src/_new.py').exists()


def test_failed_import_names_the_patch_and_keeps_the_tree(series):
  replace(series.root / 'patches/0002-Second.patch', '-LINE_15', '-OTHER')

  assert '0002-Second.patch does not apply' in series.refusal('import')
  assert (series.work / 'src/core.py').read_text() == BOTH


def test_someone_elses_work_folder_is_left_alone(series):
  shutil.rmtree(series.work / '.git')

  assert 'is not a work tree' in series.refusal('import')
  assert (series.work / 'src/_new.py').exists()


def test_rebase_moves_the_pin_and_back(series, monkeypatch):
  original = series.archive
  series.use_release('2.0', {'src/core.py': f'ADDED = 0\n{CORE}'})

  series.run('rebase', '2.0')

  series.run('check')
  assert 'version = "2.0"' in (series.root / 'base.toml').read_text()
  assert (series.work / 'src/core.py').read_text() == f'ADDED = 0\n{BOTH}'
  monkeypatch.setenv('ADK_BASE_ARCHIVE', str(original))
  series.run('rebase', '1.0')
  assert series.uncommitted() == ''


def test_rebase_drops_a_merged_patch_though_releases_lack_its_tests(series):
  series.use_release('2.0', {'src/core.py': FIRST})

  assert 'merged it: First' in series.run('rebase', '2.0')
  assert series.patch_names() == ['0001-Second.patch']


@pytest.mark.parametrize('way_out', ['--continue', '--abort'])
def test_rebase_conflict_is_an_ordinary_one(series, way_out):
  series.use_release('2.0', {'src/core.py': CORE.replace('= 15\n', '= None\n')})

  message = series.refusal('rebase', '2.0')

  assert '"Second" conflicts' in message and 'src/core.py' in message
  assert '<<<<<<<' in (series.work / 'src/core.py').read_text()
  assert 'in progress' in series.refusal('export')
  assert series.uncommitted() == ''
  (series.work / 'src/core.py').write_text(BOTH)
  git(series.work, 'add', '--all')
  git(series.work, 'rebase', way_out)
  series.run('export')
  pin = (series.root / 'base.toml').read_text()
  assert ('"2.0"' in pin) == (way_out == '--continue')
  assert len(series.patch_names()) == 2
