"""A build is patched, or it fails and names the cause."""

import sys
import zipfile

from checkouts import buildable_copy
from checkouts import git
from checkouts import refusal
from checkouts import replace
from checkouts import run
from patching.base import Base
import pytest

# The hook that pip and uv call. They print its error when it fails.
_BUILD = (
    sys.executable,
    '-c',
    'import patching.build_backend as b; b.build_wheel("dist")',
)


@pytest.fixture
def clone(tmp_path, monkeypatch):
  monkeypatch.setenv('PYTHONPATH', 'scripts')
  folder = buildable_copy(tmp_path / 'clone')
  (folder / 'dist').mkdir()
  return folder


def _error(clone, **env):
  message = refusal(clone, *_BUILD, **env)
  assert list((clone / 'dist').iterdir()) == []
  return message


def test_wrong_pinned_hash(clone):
  replace(clone / 'base.toml', Base.pinned().sha256, '0' * 64)

  message = _error(clone)

  assert '0' * 64 in message and Base.pinned().sha256 in message


def test_wrong_local_archive(clone):
  assert 'Wrong hash' in _error(clone, ADK_BASE_ARCHIVE=clone / 'base.toml')


def test_patch_that_does_not_apply(clone):
  patch = min(clone.glob('patches/*.patch'))
  patch.with_name('9999-twice.patch').write_bytes(patch.read_bytes())

  assert '9999-twice.patch does not apply' in _error(clone)


def test_no_patches(clone):
  git(clone, 'rm', '-r', 'patches')

  assert 'would be stock ADK' in _error(clone)


def test_no_git(clone):
  archive = Base.pinned().archive()

  assert 'git is needed' in _error(clone, PATH=clone, ADK_BASE_ARCHIVE=archive)


def test_no_index_until_a_local_archive_is_named(clone, tmp_path):
  archive = Base.pinned().archive()
  offline = {
      'PIP_NO_INDEX': 1,
      'PIP_FIND_LINKS': clone,
      'XDG_CACHE_HOME': tmp_path,
  }

  assert 'set ADK_BASE_ARCHIVE' in _error(clone, ADK_BASE_ARCHIVE='', **offline)
  run(clone, *_BUILD, ADK_BASE_ARCHIVE=archive, **offline)
  assert len(list(clone.glob('dist/*.whl'))) == 1


def test_editable_install_points_to_the_work_tree(clone):
  install = (sys.executable, '-m', 'pip', 'install', '--dry-run', '--no-deps')

  assert 'pip install -e work' in refusal(clone, *install, '-e', '.')


def test_users_git_settings_cannot_unpatch_the_wheel(clone, tmp_path):
  """The build runs inside a repository, with GIT_DIR and autocrlf set."""
  archive = Base.pinned().archive()
  (tmp_path / '.gitconfig').write_text('[core]\nautocrlf = true\n')
  settings = {'HOME': tmp_path, 'GIT_DIR': clone / '.git', 'TMPDIR': clone}

  run(clone, *_BUILD, ADK_BASE_ARCHIVE=archive, **settings)

  wheel = zipfile.Path(*clone.glob('dist/*.whl'))
  source = (wheel / 'google/adk/agents/llm_agent.py').read_bytes()
  assert b'include_sibling_final_responses' in source and b'\r' not in source
  assert git(clone, 'status', '--short') == ''
