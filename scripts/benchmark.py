#!/usr/bin/env python3
"""Compares the cost of building requests on stock ADK and on the series."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
from pathlib import Path
import platform
import statistics
import subprocess
import sys
import tempfile

from series_base import Base
from series_base import patched_tree

# Label, then the worker's job on stock and on the series.
MEASURES = (
    ("Building contents, field off", "field_off", "field_off"),
    ("Building contents, field on", "field_off", "field_on"),
    ("Rebuilding a peer's message", "message", "message"),
)


class Worker:
  """A process that has one source tree imported and one history built."""

  def __init__(self, tree: Path, events: int) -> None:
    script = Path(__file__).with_name("benchmark_worker.py")
    self._process = subprocess.Popen(
        [sys.executable, str(script), str(events)],
        env={**os.environ, "PYTHONPATH": str(tree / "src")},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )

  def measure(self, job: str, quantity: str) -> float:
    print(job, quantity, file=self._process.stdin, flush=True)
    line = self._process.stdout.readline() if self._process.stdout else ""
    if not line:
      sys.exit("error: The benchmark's worker failed; see its output above.")
    return float(json.loads(line))

  def close(self) -> None:
    self._process.communicate()


def compare(stock: Worker, ours: Worker, events: int, rounds: int) -> None:
  def row(label: str, unit: str, a: float, b: float, ratio: float) -> None:
    print(
        f"| {label} | {events:,} | {a:,.1f} {unit} | {b:,.1f} {unit} |"
        f" {ratio:.2f}x |",
        flush=True,
    )

  for label, stock_job, our_job in MEASURES:
    # Alternating lets a busy machine slow both sides alike. The first pair
    # warms up.
    pairs = [
        (stock.measure(stock_job, "ms"), ours.measure(our_job, "ms"))
        for _ in range(rounds + 1)
    ][1:]
    row(
        label,
        "ms",
        statistics.median(a for a, _ in pairs),
        statistics.median(b for _, b in pairs),
        statistics.median(b / a for a, b in pairs),
    )
    a, b = stock.measure(stock_job, "peak"), ours.measure(our_job, "peak")
    row("- peak memory", "MB", a, b, b / a)
  a, b = stock.measure("message", "size"), ours.measure("message", "size")
  row("Bytes in that message", "kB", a, b, b / a)


def main() -> None:
  parser = argparse.ArgumentParser(description=__doc__)
  parser.add_argument(
      "--events", type=int, nargs="+", default=[1000, 10_000, 100_000]
  )
  parser.add_argument("--rounds", type=int, default=15)
  args = parser.parse_args()
  if args.rounds < 1 or min(args.events) < 4:
    parser.error("needs at least 1 round and 4 events")

  base = Base.pinned()
  print(
      f"google-adk {base.version}, Python {platform.python_version()},"
      f" {platform.machine()}, {os.cpu_count()} cores\n\n"
      "| Measure | Events | Stock | Series | Ratio |\n|---|--:|--:|--:|--:|"
  )
  with tempfile.TemporaryDirectory() as temp:
    stock_tree = base.unpack(Path(temp, "stock"))
    our_tree = patched_tree(Path(temp, "ours"))
    for events in args.events:
      with (
          contextlib.closing(Worker(stock_tree, events)) as stock,
          contextlib.closing(Worker(our_tree, events)) as ours,
      ):
        compare(stock, ours, events, args.rounds)


if __name__ == "__main__":
  main()
