"""Runs each build of ADK in a process of its own, for compare.py."""

from __future__ import annotations

from collections.abc import Iterator
import contextlib
import os
from pathlib import Path
import subprocess
import sys

from patching.base import python_path
from patching.process import SeriesError


class Process:
  """One of the benchmark's modules, with one source tree imported."""

  def __init__(self, process: subprocess.Popen[str]) -> None:
    self._process = process

  def read(self) -> str:
    line = self._process.stdout.readline() if self._process.stdout else ""
    if not line:
      raise SeriesError("A process of the benchmark failed; see its output.")
    return line.strip()

  def measure_all(self, job: str, size: int, unit: str) -> list[float]:
    print(job, size, unit, file=self._process.stdin, flush=True)
    return [float(figure) for figure in self.read().split()]

  def measure(self, job: str, size: int, unit: str) -> float:
    (figure,) = self.measure_all(job, size, unit)
    return figure


@contextlib.contextmanager
def running(module: str, tree: Path, *args: str) -> Iterator[Process]:
  path = python_path(tree)
  # The peer listens on loopback, which a proxy cannot reach. One hash seed lays
  # out the dictionaries of every build alike.
  env = {"PYTHONPATH": path, "no_proxy": "*", "PYTHONHASHSEED": "0"}
  with subprocess.Popen(
      [sys.executable, "-Wignore", "-m", module, *args],
      env=os.environ | env,
      stdin=subprocess.PIPE,
      stdout=subprocess.PIPE,
      text=True,
  ) as process:
    try:
      yield Process(process)
    finally:
      process.terminate()
