"""The real series, as a maintainer would take it."""

import ast
import re

from checkouts import commit
from checkouts import git
from patching.base import Base
from patching.base import patch_files
from patching.imports import require_importable
from patching.worktree import WorkTree
import pytest

_REGISTRY = 'src/google/adk/features/_feature_registry.py'
_SWITCHES = ('A2A_WHOLE_REPLIES', 'A2A_SCOPED_HISTORY')


@pytest.fixture(scope='module')
def tree(tmp_path_factory):
  """A repository of the base, with the series applied by `git am`."""
  tree = Base.pinned().unpack(tmp_path_factory.mktemp('series'))
  git(tree, 'init')
  commit(tree, '-m', 'Base')
  git(tree, 'am', *patch_files())
  return tree


@pytest.fixture(scope='module')
def commits(tree):
  """The base comes first, so that a patch's number is its index."""
  return git(tree, 'rev-list', '--reverse', 'HEAD').split()


def _source_lines(tree, old, new):
  """Returns how many lines under src/ are added, and how many are deleted."""
  stat = git(tree, 'diff', '--numstat', '--no-renames', old, new, '--', 'src')
  rows = [line.split('\t') for line in stat.splitlines()]
  return sum(int(row[0]) for row in rows), sum(int(row[1]) for row in rows)


def _switch_defaults(tree, revision):
  """Returns `default_on` for each of our flags that the registry has."""
  registry = ast.parse(git(tree, 'show', f'{revision}:{_REGISTRY}'))
  (table,) = [
      node.value
      for node in registry.body
      if isinstance(node, ast.AnnAssign)
      and node.target.id == '_FEATURE_REGISTRY'
  ]
  defaults = {}
  for flag, config in zip(table.keys, table.values):
    if (name := flag.attr.lstrip('_')) in _SWITCHES:
      settings = {keyword.arg: keyword.value for keyword in config.keywords}
      defaults[name] = ast.literal_eval(settings['default_on'])
  return defaults


def test_git_am_applies_the_whole_series(tree):
  subjects = git(tree, 'log', '--format=%s').splitlines()[:-1]

  assert len(subjects) == len(patch_files())
  for subject in subjects:
    assert re.fullmatch(r'\w+\(\w+\): [A-Z].*', subject) and len(subject) <= 72


def test_quoting_fix_adds_at_most_90_source_lines(tree, commits):
  """Patch 2 stays small enough to review at one reading."""
  added, _ = _source_lines(tree, commits[1], commits[2])

  assert added <= 90


def test_quoting_fix_calls_upstreams_presenter(tree, commits):
  """Patch 2 reuses upstream's quoting, and has none of its own."""
  diff = git(tree, 'diff', commits[1], commits[2], '--', 'src')

  assert re.search(r'(?m)^\+[^#\n]*\b_present_other_agent_message\(', diff)


def test_core_adds_at_most_700_source_lines(tree, commits):
  """Patches 1 to 3 stay small enough to merge together."""
  added = [_source_lines(tree, f'{c}^', c)[0] for c in commits[1:4]]

  assert sum(added) <= 700


def test_series_deletes_at_most_100_of_upstreams_lines(tree, commits):
  """The series adds beside upstream's code, and rewrites little of it."""
  _, deleted = _source_lines(tree, commits[0], commits[-1])

  assert deleted <= 100


def test_only_the_last_patch_turns_the_switches_on(tree, commits):
  """A maintainer can stop before the last patch and keep both flags off."""
  *before, last = [_switch_defaults(tree, revision) for revision in commits]

  assert [n for n, flags in enumerate(before) if any(flags.values())] == []
  assert before[-1] == dict.fromkeys(_SWITCHES, False)
  assert last == dict.fromkeys(_SWITCHES, True)


def test_series_imports_with_the_packages_that_a_rebase_installs(
    tree, monkeypatch, capsys
):
  """OPTIONAL_PACKAGES has all that the real series needs to be imported."""
  monkeypatch.delenv('ADK_IMPORT_PYTHON', raising=False)

  require_importable(WorkTree(tree))

  assert re.search(r'All [1-9]\d* modules', capsys.readouterr().out)
