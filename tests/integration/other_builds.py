"""Runs functions of the tests on another build of ADK."""

from concurrent.futures import ProcessPoolExecutor
import contextlib
import multiprocessing
import os

from patching.base import ROOT
from patching.base import tree_at
from patching.process import try_git
import pytest

FIRST_RELEASE = '30f010e'
SECOND_RELEASE = '2238f6c'
RELEASE = '38c1f81'


def release_tree(commit, folder):
  """Returns the ADK tree that this repository built at an earlier commit.

  A shallow clone lacks the commit. The test is then skipped, except in CI.
  """
  if try_git(ROOT, 'cat-file', '-e', commit).returncode:
    give_up = pytest.fail if os.environ.get('CI') else pytest.skip
    give_up(f'Commit {commit} is not in this clone.')
  return tree_at(commit, folder)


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
