"""Proves the "Needs" column of patches/README.md, and that prefixes apply.

On just the patches that it names, each patch has to apply, have a test that
fails without it, and pass its tests. A patch that changes no source, such as
the one that a rebase leaves in a merged patch's place, only has to apply.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable
import compileall
from concurrent.futures import ThreadPoolExecutor
import os
from pathlib import Path
from py_compile import PycInvalidationMode
import re
import shutil
import sys
import tempfile

from checks.patch_tests import paths_of
from checks.patch_tests import pytest
from checks.patch_tests import tests_of
from patching.base import apply_patch
from patching.base import Base
from patching.base import patch_files
from patching.base import patched_tree
from patching.base import ROOT
from patching.process import SeriesError

README = "patches/README.md"
# Number, purpose, upstream issue, needs. A purpose may hold an escaped bar.
ROW = re.compile(
    r"(?m)^\| *(\d+) *\|(?:(?:\\.|[^\\|\n])*\|){2} *(None|\d+(?:, *\d+)*) *\|"
)
# pytest's exit code when tests ran and one failed. An import error gives 2.
TESTS_FAILED = 1
# The tests spend much of their time waiting for their servers to stop.
JOBS_PER_CORE = 2

# Takes a tree and the patch to apply to it; returns what it found.
Check = Callable[[Path, Path], str]


def read_needs(patches: list[Path]) -> dict[Path, list[Path]]:
  """Returns the patches that each patch says it needs, in series order."""
  readme = ROOT / README
  text = readme.read_text(encoding="utf-8") if readme.exists() else ""
  rows = [(int(number), cell) for number, cell in ROW.findall(text)]
  for number, _ in rows:
    if not 1 <= number <= len(patches):
      raise SeriesError(f"{README} has a row for {number}, which is no patch.")
  needs = {}
  for number, patch in enumerate(patches, 1):
    cells = [cell for n, cell in rows if n == number]
    if len(cells) != 1:
      raise SeriesError(
          f"{patch.name} must have one row in {README}, not {len(cells)}:\n"
          f"| {number} | purpose | upstream issue | None, or numbers: 1, 2 |"
      )
    needed = sorted({int(n) for n in re.findall(r"\d+", cells[0])})
    if not all(1 <= n < number for n in needed):
      raise SeriesError(
          f"{patch.name} can only need earlier patches, not {cells[0]}."
      )
    needs[patch] = [patches[n - 1] for n in needed]
  return needs


def check_own_tests(tree: Path, patch: Path) -> str:
  if not any(path.startswith("src/") for path in paths_of(patch, tree)):
    apply_patch(tree, patch)
    return "it applies, and changes no source"
  tests = tests_of(patch, tree)
  apply_patch(tree, patch, "--check")
  apply_patch(tree, patch, "--include=tests/*")
  without = pytest(tree, "--exitfirst", "--tb=no", *tests, capture=True)
  # With --exitfirst, a file that cannot be imported gives that code too.
  if without.returncode != TESTS_FAILED or "::" not in without.stdout:
    raise SeriesError(f"None of its tests fails without it:\n{without.stdout}")
  apply_patch(tree, patch, "--exclude=tests/*")
  return f"a test fails without it; with it, {_passing(tree, *tests)}"


def check_all_tests(tree: Path, patch: Path) -> str:
  apply_patch(tree, patch)
  return f"all tests so far: {_passing(tree, 'tests')}"


def _passing(tree: Path, *tests: str) -> str:
  result = pytest(tree, *tests, capture=True)
  if result.returncode:
    raise SeriesError(f"Tests fail with it:\n{result.stdout}")
  return result.stdout.splitlines()[-1]


def run_check(
    base: Path, check: Check, patch: Path, before: list[Path]
) -> str | None:
  """Checks `patch` on a copy of `base` with `before`. Returns any failure."""
  numbers = ", ".join(str(patch_files().index(p) + 1) for p in before)
  title = f"{patch.name}, on {numbers or 'the base alone'}"
  with tempfile.TemporaryDirectory() as temp:
    tree = shutil.copytree(base, Path(temp, "tree"))
    try:
      for earlier in before:
        apply_patch(tree, earlier)
      print(f"{title}\n  {check(tree, patch)}", flush=True)
    except SeriesError as e:
      return f"error: {title}\n{e}"
  return None


def main() -> None:
  parser = argparse.ArgumentParser(description=__doc__)
  parser.add_argument(
      "--every-prefix",
      action="store_true",
      help="also run all the tests of every prefix, which takes quadratic time",
  )
  args = parser.parse_args()
  patches = patch_files()
  jobs: list[tuple[Check, Path, list[Path]]] = []
  with tempfile.TemporaryDirectory() as temp:
    try:
      jobs += [(check_own_tests, *row) for row in read_needs(patches).items()]
      patched_tree(Path(temp, "series"))
      base = Base.pinned().unpack(Path(temp, "base"))
    except SeriesError as e:
      sys.exit(f"error: {e}")
    print(f"Every prefix of the {len(patches)} patches applies.", flush=True)
    if args.every_prefix:
      jobs += [(check_all_tests, p, patches[:i]) for i, p in enumerate(patches)]
    # Once for all the copies. A hash notices a patch where a time might not.
    compileall.compile_dir(
        base, quiet=2, invalidation_mode=PycInvalidationMode.CHECKED_HASH
    )
    with ThreadPoolExecutor(JOBS_PER_CORE * (os.cpu_count() or 1)) as pool:
      results = pool.map(lambda job: run_check(base, *job), jobs)
      if failures := [result for result in results if result]:
        sys.exit("\n\n".join(failures))


if __name__ == "__main__":
  main()
