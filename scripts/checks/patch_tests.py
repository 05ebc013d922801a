"""Runs one patch's tests: on work/ as it stands, or else on the whole series."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
import os
from pathlib import Path
import subprocess
import sys
import tempfile

from patching.base import patch_files
from patching.base import patched_tree
from patching.process import git
from patching.process import SeriesError
from series import WORK


def pytest(
    tree: Path, *args: str, capture: bool = False
) -> subprocess.CompletedProcess[str]:
  """Runs tests on the tree's source, which shadows an installed google-adk."""
  return subprocess.run(
      [sys.executable, "-m", "pytest", "-q", "--disable-warnings", *args],
      cwd=tree,
      env=os.environ | {"PYTHONPATH": str(tree / "src")},
      stdout=subprocess.PIPE if capture else None,
      stderr=subprocess.STDOUT,
      text=True,
  )


def paths_of(patch: Path, tree: Path) -> list[str]:
  """Returns the files that a patch touches."""
  lines = git(tree, "apply", "--numstat", patch).splitlines()
  return [line.split("\t")[2] for line in lines]


def tests_of(patch: Path, tree: Path) -> list[str]:
  """Returns the test files that a patch adds or changes."""
  return _tests_among(paths_of(patch, tree), patch.name)


def _tests_among(paths: Iterable[str], patch_name: str) -> list[str]:
  tests = [
      p for p in paths if p.startswith("tests/") and Path(p).match("test_*.py")
  ]
  if not tests:
    raise SeriesError(f"{patch_name} has no test.")
  return tests


def index_of(number: int, count: int) -> int:
  """Returns the index of a patch, whose number counts from 1."""
  if not 1 <= number <= count:
    raise SeriesError(f"There is no patch {number}: the series has {count}.")
  return number - 1


def _find_tests(number: int, temp: Path) -> tuple[Path, list[str]]:
  if not WORK.exists():
    patches = patch_files()
    patch = patches[index_of(number, len(patches))]
    print(patch.name, flush=True)
    tree = patched_tree(temp)
    return tree, tests_of(patch, tree)
  commits = WORK.git("rev-list", "--reverse", "--min-parents=1", "HEAD").split()
  commit = commits[index_of(number, len(commits))]
  subject = WORK.git("log", "-1", "--format=%s", commit)
  print(f"In work/: {subject}", flush=True)
  paths = WORK.git("diff", "--name-only", f"{commit}^", commit).splitlines()
  return WORK.path, _tests_among(paths, f'"{subject}"')


def main() -> None:
  parser = argparse.ArgumentParser(description=__doc__)
  parser.add_argument("number", type=int, help="the patch's place, from 1")
  parser.add_argument("options", nargs=argparse.REMAINDER, help="for pytest")
  args = parser.parse_args()
  try:
    with tempfile.TemporaryDirectory() as temp:
      tree, tests = _find_tests(args.number, Path(temp))
      sys.exit(pytest(tree, *tests, *args.options).returncode)
  except SeriesError as e:
    sys.exit(f"error: {e}")


if __name__ == "__main__":
  main()
