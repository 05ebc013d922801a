"""Runs functions of the tests on another build of ADK."""

from concurrent.futures import ProcessPoolExecutor
import contextlib
import multiprocessing
import os
import shutil
import tomllib

import pytest
from series_base import apply_patch
from series_base import Base
from series_base import ROOT
from series_process import try_git

FIRST_RELEASE = '30f010e'
SECOND_RELEASE = '2238f6c'
RELEASE = '38c1f81'


def tree_at(commit, folder):
  """Returns the ADK tree that this repository built at an earlier commit.

  A shallow clone lacks the commit. The test is then skipped, except in CI.
  """
  archive = folder / 'release.tar'
  paths = ('base.toml', 'patches')
  if try_git(ROOT, 'archive', '-o', archive, commit, *paths).returncode:
    give_up = pytest.fail if os.environ.get('CI') else pytest.skip
    give_up(f'Commit {commit} is not in this clone.')
  shutil.unpack_archive(archive, folder)
  base = Base(**tomllib.loads((folder / 'base.toml').read_text()))
  tree = base.unpack(folder)
  for patch in sorted(folder.glob('patches/*.patch')):
    apply_patch(tree, patch)
  return tree


@contextlib.contextmanager
def running_on(tree):
  """Yields what calls a module-level function in a process with that ADK."""
  source = str(tree / 'src')
  with ProcessPoolExecutor(1, multiprocessing.get_context('spawn')) as process:

    def call(function, *args):
      return process.submit(function, *args).result()

    # Sent as text: to unpickle a function of ours would import ADK too early.
    call(exec, f'import sys; sys.path.insert(0, {source!r})', {})
    imported = call(eval, '__import__("google.adk").adk.__file__', {})
    assert imported.startswith(source)
    yield call
