#!/usr/bin/env python3
"""Shows that every prefix of the series works, and every patch is tested."""

from __future__ import annotations

import os
from pathlib import Path
import subprocess
import sys
import tempfile

from series_base import apply_patch
from series_base import Base
from series_base import patch_files
from series_process import git
from series_process import SeriesError

# pytest's exit code when tests ran and one failed. An import error gives 2.
TESTS_FAILED = 1


def pytest(tree: Path, *args: str) -> tuple[int, str]:
  """Runs tests on the tree's source, which shadows an installed google-adk."""
  result = subprocess.run(
      [sys.executable, "-m", "pytest", "-q", "--disable-warnings", *args],
      cwd=tree,
      env=os.environ | {"PYTHONPATH": str(tree / "src")},
      stdout=subprocess.PIPE,
      stderr=subprocess.STDOUT,
      text=True,
  )
  return result.returncode, result.stdout.strip()


def check_patch(tree: Path, patch: Path) -> None:
  """Applies the patch to `tree`, its tests first."""
  paths = [
      Path(line.split("\t")[2])
      for line in git(tree, "apply", "--numstat", patch).splitlines()
  ]
  tests = [
      str(p) for p in paths if p.parts[0] == "tests" and p.match("test_*.py")
  ]
  if not tests:
    raise SeriesError(f"{patch.name} has no test.")

  apply_patch(tree, patch, "--include=tests/*")
  code, output = pytest(tree, "--tb=no", *tests)
  if code != TESTS_FAILED:
    raise SeriesError(f"No test of {patch.name} fails without it:\n{output}")
  print(f"  its tests, without it: {output.splitlines()[-1]}", flush=True)

  apply_patch(tree, patch, "--exclude=tests/*")
  code, output = pytest(tree, "-n", "auto", "tests")
  if code:
    raise SeriesError(f"The series fails up to {patch.name}:\n{output}")
  print(f"  all tests so far, with it: {output.splitlines()[-1]}", flush=True)


def main() -> None:
  try:
    with tempfile.TemporaryDirectory() as temp:
      tree = Base.pinned().unpack(Path(temp))
      for patch in patch_files():
        print(patch.name, flush=True)
        check_patch(tree, patch)
  except SeriesError as e:
    sys.exit(f"error: {e}")


if __name__ == "__main__":
  main()
