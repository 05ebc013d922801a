"""Proves the "Needs" column of patches/README.md, and that prefixes apply.

The column lists a patch's direct parents. On just those and their ancestors,
each patch has to apply, have a test that fails without it, and pass its tests.
A patch that changes no source, such as the one that a rebase leaves in a merged
patch's place, only has to apply.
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

from checks.patch_tests import index_of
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
MAX_PARENTS = 4
# pytest's exit code when tests ran and one failed. An import error gives 2.
TESTS_FAILED = 1
# The tests spend much of their time waiting for their servers to stop.
JOBS_PER_CORE = 2

# Takes a tree and the patch to apply to it; returns what it found.
Check = Callable[[Path, Path], str]


def read_parents(patches: list[Path]) -> dict[int, set[int]]:
  """Returns the numbers in each patch's row, by the patch's own number."""
  readme = ROOT / README
  text = readme.read_text(encoding="utf-8") if readme.exists() else ""
  rows = [(int(number), cell) for number, cell in ROW.findall(text)]
  for number, _ in rows:
    if not 1 <= number <= len(patches):
      raise SeriesError(f"{README} has a row for {number}, which is no patch.")
  parents = {}
  for number, patch in enumerate(patches, 1):
    cells = [cell for n, cell in rows if n == number]
    if len(cells) != 1:
      raise SeriesError(
          f"{patch.name} must have one row in {README}, not {len(cells)}:\n"
          f"| {number} | purpose | upstream issue | None, or numbers: 1, 2 |"
      )
    parents[number] = {int(n) for n in re.findall(r"\d+", cells[0])}
    if not all(1 <= n < number for n in parents[number]):
      raise SeriesError(
          f"{patch.name} can only need earlier patches, not {cells[0]}."
      )
  return parents


def read_needs(patches: list[Path]) -> dict[Path, list[Path]]:
  """Returns all that each patch needs, directly or not, in series order."""
  ancestors: dict[int, set[int]] = {}
  for number, parents in read_parents(patches).items():
    name = patches[number - 1].name
    for parent in sorted(parents):
      if implied := parents & ancestors[parent]:
        raise SeriesError(
            f"{name} lists {min(implied)}, which {parent} needs already. List"
            f" only direct parents in {README}."
        )
    if len(parents) > MAX_PARENTS:
      raise SeriesError(
          f"{name} has {len(parents)} direct parents in {README}, and may have"
          f" at most {MAX_PARENTS}."
      )
    ancestors[number] = parents.union(*(ancestors[n] for n in parents))
  return {
      patches[number - 1]: [patches[n - 1] for n in sorted(needed)]
      for number, needed in ancestors.items()
  }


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
      "numbers",
      nargs="*",
      type=int,
      metavar="NUMBER",
      help="run the tests of only these patches",
  )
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
      chosen = [patches[index_of(n, len(patches))] for n in args.numbers]
      chosen = chosen or patches
      needs = read_needs(patches)
      jobs += [(check_own_tests, patch, needs[patch]) for patch in chosen]
      patched_tree(Path(temp, "series"))
      base = Base.pinned().unpack(Path(temp, "base"))
    except SeriesError as e:
      sys.exit(f"error: {e}")
    print(f"Every prefix of the {len(patches)} patches applies.", flush=True)
    if args.every_prefix:
      jobs += [
          (check_all_tests, p, patches[: patches.index(p)]) for p in chosen
      ]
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
