"""Runs each build of ADK in a process of its own, for benchmark.py."""

from __future__ import annotations

from collections.abc import Iterator
import contextlib
import os
from pathlib import Path
import shutil
import subprocess
import sys
import tomllib

from series_base import apply_patch
from series_base import Base
from series_base import PIN
from series_base import ROOT
from series_process import SeriesError
from series_process import stderr
from series_process import try_git


class Process:
  """One of the benchmark's scripts, with one source tree imported."""

  def __init__(self, process: subprocess.Popen[str]) -> None:
    self._process = process

  def read(self) -> str:
    line = self._process.stdout.readline() if self._process.stdout else ""
    if not line:
      raise SeriesError("A process of the benchmark failed; see its output.")
    return line.strip()

  def measure(self, job: str, size: int, unit: str) -> float:
    print(job, size, unit, file=self._process.stdin, flush=True)
    return float(self.read())


@contextlib.contextmanager
def running(script: str, tree: Path, *args: str) -> Iterator[Process]:
  path = os.pathsep.join([str(tree / "src"), str(ROOT / "examples")])
  # The peer listens on loopback, which a proxy cannot reach. One hash seed lays
  # out the dictionaries of every build alike.
  env = {"PYTHONPATH": path, "no_proxy": "*", "PYTHONHASHSEED": "0"}
  with subprocess.Popen(
      [sys.executable, "-Wignore", str(ROOT / "scripts" / script), *args],
      env=os.environ | env,
      stdin=subprocess.PIPE,
      stdout=subprocess.PIPE,
      text=True,
  ) as process:
    try:
      yield Process(process)
    finally:
      process.terminate()


def tree_at(commit: str, folder: Path) -> Path:
  """Builds, inside `folder`, the series as it was at an earlier commit."""
  folder.mkdir()
  archive = folder / "series.tar"
  result = try_git(
      ROOT, "archive", "-o", archive, "--end-of-options", commit, PIN, "patches"
  )
  if result.returncode:
    raise SeriesError(
        f"Cannot read the series at {commit}. A shallow clone may lack that"
        f" commit. git said:\n{stderr(result)}"
    )
  shutil.unpack_archive(archive, folder)
  pin = tomllib.loads((folder / PIN).read_text(encoding="utf-8-sig"))
  tree = Base(**pin).unpack(folder)
  for patch in sorted(folder.glob("patches/*.patch")):
    apply_patch(tree, patch)
  return tree
