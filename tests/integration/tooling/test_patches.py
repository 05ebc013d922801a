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
_AGENT_FOLDER = 'src/google/adk/a2a/agent'

# Words from the subject of one patch.
_QUOTING_FIX = 'Quote historical function responses'
_END_OF_THE_CORE = 'Deliver an approval to a remote agent entered by transfer'
_PATCHES_IN_THE_CORE = 4

# Lines are those that are added under src/, unless the name says otherwise.
_MAX_LINES_OF_THE_QUOTING_FIX = 130
_MAX_LINES_OF_THE_CORE = 750
_MAX_LINES_OF_A_PATCH = 900
_MAX_LINES_IN_THE_AGENTS_FILE = 300
_MAX_LINES_OF_THE_SERIES = 9550
_MAX_DELETED_LINES = 100
_MAX_REQUEST_AND_REPLY_MODULES = 20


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


def _patch(tree, words):
  """Returns the commit of the one patch whose subject has these words."""
  log = git(tree, 'log', '--format=%H %s').splitlines()
  found = [line.split()[0] for line in log if words in line]
  assert len(found) == 1, f'{len(found)} subjects have "{words}".'
  return found[0]


def _lines_added_by(tree, patch):
  return _source_lines(tree, f'{patch}^', patch)[0]


def _source_lines(tree, old, new, path='src'):
  """Returns how many lines in `path` are added, and how many are deleted."""
  stat = git(tree, 'diff', '--numstat', '--no-renames', old, new, '--', path)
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


def test_quoting_fix_is_small(tree):
  """It can be reviewed at one reading."""
  added = _lines_added_by(tree, _patch(tree, _QUOTING_FIX))

  assert added <= _MAX_LINES_OF_THE_QUOTING_FIX


def test_quoting_fix_calls_upstreams_presenter(tree):
  """It reuses upstream's quoting, and has none of its own."""
  diff = git(tree, 'show', '--format=', _patch(tree, _QUOTING_FIX), '--', 'src')

  assert re.search(r'(?m)^\+[^#\n]*\b_present_other_agent_message\(', diff)


def test_core_comes_first_and_is_small(tree, commits):
  """Its patches can be merged together, before any other."""
  core = commits[1 : commits.index(_patch(tree, _END_OF_THE_CORE)) + 1]

  assert len(core) == _PATCHES_IN_THE_CORE
  assert _patch(tree, _QUOTING_FIX) in core
  assert sum(_lines_added_by(tree, c) for c in core) <= _MAX_LINES_OF_THE_CORE


def test_no_patch_is_too_large_to_review(tree, commits):
  sizes = {
      git(tree, 'log', '-1', '--format=%s', patch): _lines_added_by(tree, patch)
      for patch in commits[1:]
  }

  assert {s: n for s, n in sizes.items() if n > _MAX_LINES_OF_A_PATCH} == {}


def test_request_and_reply_have_few_modules(tree):
  """One idea has one file."""
  request, reply = (
      list((tree / _AGENT_FOLDER / package).rglob('*.py'))
      for package in ('_request', '_reply')
  )
  modules = [path for path in request + reply if path.name != '__init__.py']

  assert request and reply
  assert len(modules) <= _MAX_REQUEST_AND_REPLY_MODULES


def test_series_adds_little_to_the_agents_file(tree, commits):
  """Upstream's class gets fields and hand-offs, and the logic lives apart."""
  path = f'{_AGENT_FOLDER}/_remote_a2a_agent.py'
  added, _ = _source_lines(tree, commits[0], commits[-1], path)

  assert 0 < added <= _MAX_LINES_IN_THE_AGENTS_FILE


def test_series_does_not_grow(tree, commits):
  added, _ = _source_lines(tree, commits[0], commits[-1])

  assert added <= _MAX_LINES_OF_THE_SERIES


def test_series_deletes_few_of_upstreams_lines(tree, commits):
  """The series adds beside upstream's code, and rewrites little of it."""
  _, deleted = _source_lines(tree, commits[0], commits[-1])

  assert deleted <= _MAX_DELETED_LINES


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
