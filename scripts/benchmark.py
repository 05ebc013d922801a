#!/usr/bin/env python3
"""Compares the CPU time of requests and exchanges on stock ADK and the series."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
import contextlib
import os
from pathlib import Path
import platform
import statistics
import subprocess
import sys
import tempfile

from series_base import Base
from series_base import patched_tree

# Each row's label, the worker's job, and the unit of what is measured.
BUILDING_ROWS = (
    ("Building contents, field off", "field_off", "ms"),
    ("- peak memory", "field_off", "MB"),
    ("Building contents, field on", "field_on", "ms"),
    ("- peak memory", "field_on", "MB"),
    ("Characters in that prompt", "field_on", "k"),
    ("Building a first message", "message", "ms"),
    ("- peak memory", "message", "MB"),
    ("Bytes in that message", "message", "kB"),
)
EXCHANGE_ROWS = (
    ("An ordinary exchange", "exchange", "ms"),
    ("A resume", "resume", "ms"),
    ("An exchange after a rewind", "rewind", "ms"),
)
# A longer history gets only the building rows, and fewer rounds.
LONG_HISTORY = 10_000
ROUNDS, SLOW_ROUNDS = 9, 3


class Process:
  """One of the benchmark's scripts, with one source tree imported."""

  def __init__(self, process: subprocess.Popen[str]) -> None:
    self._process = process

  def read(self) -> str:
    line = self._process.stdout.readline() if self._process.stdout else ""
    if not line:
      sys.exit("error: A process of the benchmark failed; see its output.")
    return line.strip()

  def measure(self, job: str, size: int, unit: str) -> float:
    print(job, size, unit, file=self._process.stdin, flush=True)
    return float(self.read())


@contextlib.contextmanager
def running(script: str, tree: Path, *args: str) -> Iterator[Process]:
  path = Path(__file__).with_name(script)
  with subprocess.Popen(
      [sys.executable, "-Wignore", str(path), *args],
      # The peer listens on loopback, which a proxy cannot reach.
      env=os.environ | {"PYTHONPATH": str(tree / "src"), "no_proxy": "*"},
      stdin=subprocess.PIPE,
      stdout=subprocess.PIPE,
      text=True,
  ) as process:
    try:
      yield Process(process)
    finally:
      process.terminate()


def print_row(
    stock: Process,
    ours: Process,
    row: tuple[str, str, str],
    size: int,
    rounds: int,
) -> None:
  label, job, unit = row
  # Stock has no such field.
  stock_job = "field_off" if job == "field_on" else job
  # Alternating lets a busy machine slow both sides alike. The first pair warms
  # up. Only times vary from round to round.
  pairs = [
      (stock.measure(stock_job, size, unit), ours.measure(job, size, unit))
      for _ in range(rounds + 1 if unit == "ms" else 1)
  ][-rounds:]
  print(
      f"| {label} | {size:,} |"
      f" {statistics.median(a for a, _ in pairs):,.1f} {unit} |"
      f" {statistics.median(b for _, b in pairs):,.1f} {unit} |"
      f" {statistics.median(b / a for a, b in pairs):.2f}x |",
      flush=True,
  )


def parse_arguments() -> argparse.Namespace:
  parser = argparse.ArgumentParser(description=__doc__)
  parser.add_argument(
      "--events",
      type=int,
      nargs="+",
      default=[1000, 10_000, 100_000],
      help=f"history lengths; exchanges are measured up to {LONG_HISTORY}",
  )
  parser.add_argument(
      "--chunks", type=int, default=1000, help="in the streamed reply"
  )
  parser.add_argument(
      "--rounds",
      type=int,
      help=f"default: {ROUNDS}; {SLOW_ROUNDS} for chunks and longer histories",
  )
  parser.add_argument(
      "--tree",
      type=Path,
      help="an ADK tree, such as work, in place of patches/",
  )
  args = parser.parse_args()
  too_few_rounds = args.rounds is not None and args.rounds < 1
  if too_few_rounds or min(args.events) < 4 or args.chunks < 1:
    parser.error("needs at least 1 round, 4 events and 1 chunk")
  if args.tree and not (args.tree / "src/google/adk").is_dir():
    parser.error(f"{args.tree} has no src/google/adk")
  return args


def main() -> None:
  args = parse_arguments()
  base = Base.pinned()
  print(
      f"google-adk {base.version}, Python {platform.python_version()},"
      f" {platform.machine()}, {os.cpu_count()} cores. Times are the calling"
      " process's CPU time.\n\n"
      "| Measure | Events | Stock | Series | Ratio |\n|---|--:|--:|--:|--:|"
  )
  with contextlib.ExitStack() as stack:
    start = stack.enter_context
    temp = start(tempfile.TemporaryDirectory())
    stock_tree = base.unpack(Path(temp, "stock"))
    our_tree = args.tree or patched_tree(Path(temp, "ours"))
    card_url = start(running("benchmark_peer.py", stock_tree)).read()
    stock = start(running("benchmark_worker.py", stock_tree, card_url))
    ours = start(running("benchmark_worker.py", our_tree, card_url))
    for size in args.events:
      is_long = size > LONG_HISTORY
      rounds = args.rounds or (SLOW_ROUNDS if is_long else ROUNDS)
      for row in BUILDING_ROWS + (() if is_long else EXCHANGE_ROWS):
        print_row(stock, ours, row, size, rounds)
    row = ("A streamed reply, an event a chunk", "chunks", "ms")
    print_row(stock, ours, row, args.chunks, args.rounds or SLOW_ROUNDS)


if __name__ == "__main__":
  main()
