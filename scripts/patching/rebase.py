"""Moves the work tree's commits to another base, less what upstream merged."""

from __future__ import annotations

from pathlib import Path
import shlex
import tempfile

from patching.base import Base
from patching.process import SeriesError
from patching.process import stderr
from patching.process import try_git
from patching.worktree import WorkTree

_KEPT_SUBJECT = (
    "chore(series): Keep the guide and test helpers of a merged patch"
)


def rebase(work: WorkTree, base: Base) -> None:
  """Moves the commits onto `base`, or stops at a conflict as git does."""
  old, new = work.base_commit(), work.add_base(base)
  steps = [f"pick {commit}" for commit in _commits_to_pick(work, old, new)]
  result = try_git(
      work.path,
      *("rebase", "--interactive", "--empty=drop", "--onto", new, old),
      GIT_SEQUENCE_EDITOR=f"printf '%s\\n' noop {shlex.join(steps)} >",
  )
  if not result.returncode:
    return
  conflicts = work.git("diff", "--name-only", "--diff-filter=U")
  if not conflicts:
    raise SeriesError(f"git rebase failed:\n{stderr(result)}")
  raise SeriesError(
      f'"{_subject(work, "REBASE_HEAD")}" conflicts with google-adk'
      f" {base.version} in:\n{conflicts}\n"
      f"Resolve it in {work.path}, run `git add` and `git rebase --continue`"
      " there, then `python3 scripts/series.py export`.\n"
      "If upstream has merged it in another form, resolve it with `git restore"
      " --source=HEAD --staged --worktree src`, which keeps its guide and"
      " tests.\n"
      "`git rebase --abort` goes back. The patches and the pin are unchanged."
  )


def _commits_to_pick(work: WorkTree, old: str, new: str) -> list[str]:
  """Returns the series, with each merged commit cut down or left out.

  An sdist has no guides or tests, so those of a merged patch would vanish with
  it, and later patches that edit or import them would break.
  """
  commits = work.git("rev-list", "--reverse", f"{old}..HEAD").split()
  merged = _merged_commits(work, commits, new)
  still_changed = {
      path for c in commits if c not in merged for path in _paths(work, c)
  }
  picks = []
  for commit in commits:
    if commit not in merged:
      picks.append(commit)
      continue
    print("Dropping, as upstream has merged it:", _subject(work, commit))
    kept = []
    for path in _paths(work, commit):
      if path.startswith("src/"):
        continue
      if work.holds(f"{new}:{path}"):
        print(f"  Taking the release's own {path}")
      elif _is_spare_test(work, path) and path not in still_changed:
        print(f"  Dropping its test {path}")
      else:
        print(f"  Keeping {path}, in a patch that takes its place")
        kept.append(path)
    if kept:
      picks.append(_part_of(work, commit, kept))
  return picks


def _merged_commits(work: WorkTree, commits: list[str], base: str) -> set[str]:
  """Returns the commits whose source changes can be undone in `base`.

  Git alone would keep a merged patch for its tests and guide, which an sdist
  lacks. Undoing the newest first also finds patches that build on each other.
  """
  merged = set()
  with tempfile.TemporaryDirectory() as temp:
    env = {"GIT_INDEX_FILE": f"{temp}/index"}
    diff = Path(temp, "diff")
    work.git("read-tree", base, **env)
    for commit in reversed(commits):
      work.git("diff", f"--output={diff}", f"{commit}^", commit, "--", "src")
      undo = ("apply", "--cached", "--reverse", "-C1", diff)
      if not try_git(work.path, *undo, **env).returncode:
        merged.add(commit)
  return merged


def _is_spare_test(work: WorkTree, path: str) -> bool:
  """Whether `path` is a test module that no other test imports."""
  file = Path(path)
  importers = ("grep", "-qwF", file.stem, "HEAD", "--", "tests", f":!{path}")
  return file.match("test_*.py") and bool(
      try_git(work.path, *importers).returncode
  )


def _part_of(work: WorkTree, commit: str, paths: list[str]) -> str:
  """Returns a new commit with only what `commit` changed in `paths`."""
  with tempfile.TemporaryDirectory() as temp:
    env = {"GIT_INDEX_FILE": f"{temp}/index"}
    work.git("read-tree", f"{commit}^", **env)
    work.git("reset", "--quiet", commit, "--", *paths, **env)
    tree = work.git("write-tree", **env)
  body = (
      f"Upstream has merged this patch:\n\n  {_subject(work, commit)}\n\n"
      "A release has no guides or tests, so these files stay here for the\n"
      "manual and for later patches. Do not send this patch upstream."
  )
  return work.git(
      *("commit-tree", tree, "-p", f"{commit}^"),
      *("-m", _KEPT_SUBJECT, "-m", body),
      GIT_AUTHOR_NAME=work.git("log", "-1", "--format=%an", commit),
      GIT_AUTHOR_EMAIL=work.git("log", "-1", "--format=%ae", commit),
      GIT_AUTHOR_DATE=work.git("log", "-1", "--format=%aI", commit),
  )


def _paths(work: WorkTree, commit: str) -> list[str]:
  names = work.git(
      "diff", "-z", "--name-only", "--no-renames", f"{commit}^", commit
  )
  return [name for name in names.split("\0") if name]


def _subject(work: WorkTree, revision: str) -> str:
  return work.git("log", "-1", "--format=%s", revision)
