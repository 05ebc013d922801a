"""A rebase imports its result before it exports."""

import zipfile

from checkouts import commit
from checkouts import git
import pytest
from small_series import CORE
from small_series import SmallSeries

_WITHOUT_NAME = CORE.replace('LINE_9 = 9\n', '')
_USES_NAME = 'from core import LINE_9\n'
_PYPROJECT = """
[project]
dependencies = ["required"]
optional-dependencies.all = ["a2a-sdk", "not-needed"]
"""


@pytest.fixture
def series(tmp_path, monkeypatch):
  return SmallSeries(tmp_path, monkeypatch)


@pytest.mark.parametrize(
    'files',
    [
        {'src/package/_new.py': _USES_NAME},
        {'src/package/__init__.py': _USES_NAME},
        {'src/core.py': f'{CORE}OURS = LINE_9\n'},
    ],
    ids=['added', 'package', 'changed'],
)
def test_name_that_has_gone_stops_the_export(series, files):
  """A name that upstream removed is reported though git sees no conflict."""
  series.add_patch('Use', files)
  series.export_and_commit()
  series.use_release('2.0', {'src/core.py': _WITHOUT_NAME})

  message = series.refusal('rebase', '2.0')

  assert "name 'LINE_9'" in message and next(iter(files)) in message
  assert series.uncommitted() == ''


def test_rebase_finished_by_hand_is_imported_until_it_is_mended(series):
  """After a conflict, the export refuses a series that does not import."""
  ours = CORE.replace('= 2\n', '= "ours"\n')
  series.add_patch('Use', {'src/core.py': ours, 'src/_new.py': _USES_NAME})
  series.export_and_commit()
  series.use_release('2.0', {'src/core.py': 'THEIRS = 1\n'})
  assert 'conflicts' in series.refusal('rebase', '2.0')
  (series.work / 'src/core.py').write_text(_WITHOUT_NAME)
  git(series.work, 'add', '--all')
  git(series.work, 'rebase', '--continue')

  assert "name 'LINE_9'" in series.refusal('export')
  assert series.uncommitted() == ''
  (series.work / 'src/_new.py').write_text('from core import LINE_8\n')
  commit(series.work, '--amend', '--no-edit')
  assert 'All 2 modules' in series.run('export')
  assert '"2.0"' in (series.root / 'base.toml').read_text()


def test_export_on_the_same_base_imports_nothing(series):
  """An everyday export does not pay for the import check."""
  series.add_patch('Draft', {'src/_new.py': 'import not_written_yet\n'})

  assert 'Exported 1 patches' in series.run('export')


def test_python_that_does_not_exist_is_named(series, monkeypatch):
  """A wrong ADK_IMPORT_PYTHON is named, and nothing is exported."""
  series.add_patch('New', {'src/_new.py': 'NEW = 1\n'})
  series.export_and_commit()
  series.use_release('2.0', {'src/core.py': CORE})
  monkeypatch.setenv('ADK_IMPORT_PYTHON', 'no-such-python')

  message = series.refusal('rebase', '2.0')

  assert 'ADK_IMPORT_PYTHON names no-such-python' in message
  assert series.uncommitted() == ''


def _make_wheel(folder, name):
  info = f'{name}-1.dist-info'
  with zipfile.ZipFile(folder / f'{name}-1-py3-none-any.whl', 'w') as wheel:
    wheel.writestr(f'tiny_{name}.py', '')
    wheel.writestr(f'{info}/RECORD', '')
    wheel.writestr(f'{info}/WHEEL', 'Wheel-Version: 1.0\n')
    wheel.writestr(
        f'{info}/METADATA', f'Metadata-Version: 2.1\nName: {name}\nVersion: 1\n'
    )


def test_requirements_are_those_of_the_new_release(
    series, tmp_path, monkeypatch
):
  """Pip's only source is a folder, which is empty at the first attempt."""
  series.add_patch('Use', {'src/_new.py': 'import tiny_required, tiny_a2a_sdk'})
  series.export_and_commit()
  series.use_release('2.0', {'src/core.py': CORE, 'pyproject.toml': _PYPROJECT})
  monkeypatch.delenv('ADK_IMPORT_PYTHON')
  monkeypatch.setenv('PIP_NO_INDEX', '1')
  monkeypatch.setenv('PIP_FIND_LINKS', str(tmp_path))

  assert 'set ADK_IMPORT_PYTHON' in series.refusal('rebase', '2.0')
  assert series.uncommitted() == ''
  _make_wheel(tmp_path, 'required')
  _make_wheel(tmp_path, 'a2a_sdk')
  assert 'All 1 modules' in series.run('export')
