"""Compares the time, memory and bytes of the series with stock ADK's."""

from __future__ import annotations

import argparse
import contextlib
import os
from pathlib import Path
import platform
from statistics import median
import sys
import tempfile
from typing import NamedTuple

from benchmark.builds import Process
from benchmark.builds import running
from patching.base import Base
from patching.base import patched_tree
from patching.base import tree_at
from patching.process import SeriesError


class Row(NamedTuple):
  label: str
  # What worker.py runs, and the quantity that it measures.
  job: str
  unit: str


BUILDING_ROWS = (
    Row("Building contents, field off", "field_off", "ms"),
    Row("- peak memory", "field_off", "MB"),
    Row("Building contents, field on", "field_on", "ms"),
    Row("- peak memory", "field_on", "MB"),
    Row("Characters in that prompt", "field_on", "k"),
    Row("Building a first message", "message", "ms"),
    Row("- peak memory", "message", "MB"),
    Row("Bytes in that message", "message", "kB"),
)
EXCHANGE_ROWS = (
    Row("An ordinary exchange", "exchange", "ms"),
    Row("- with the delivery extension", "exchange_keyed", "ms"),
    Row("A resume", "resume", "ms"),
    Row("- with the delivery extension", "resume_keyed", "ms"),
    Row("An exchange after a rewind", "rewind", "ms"),
)
CHUNKS_ROW = Row("A streamed reply, an event a chunk", "chunks", "ms")
STATUSES_ROW = Row("Tokens as statuses", "statuses", "ms")
CALLS_ROW = Row("Tool calls with 10 kB results", "calls", "ms")
STORAGE_ROWS = (
    Row("Stored for a 1 MB file, streamed", "file_streamed", "stored"),
    Row("Stored for a 1 MB file, unary", "file_unary", "stored"),
)
PARTS = ("history", "replies", "storage")
# A longer history gets only the building rows, and fewer rounds.
LONG_HISTORY = 10_000
# A short job meets more noise, and can be repeated more often.
SHORT_HISTORY = 1000
QUICK_ROUNDS, ROUNDS, SLOW_ROUNDS = 150, 30, 10
# The long reply is this many times as long as the short one.
LONGER = 10

# Each round's figure for each build: "stock", "series" and perhaps "earlier".
Samples = dict[str, list[float]]


def ratio_to(build: str, samples: Samples) -> float:
  """Returns the series' ratio to a build, as the median over the rounds.

  A shared machine changes its speed from second to second. So each figure is
  compared only with the one that was measured next to it.
  """
  return median(a / b for a, b in zip(samples["series"], samples[build]))


class Benchmark:
  """Prints rows as it measures them, and keeps what the targets need."""

  def __init__(self, builds: dict[str, Process], args: argparse.Namespace):
    self._builds = builds
    self._args = args
    # Each target's label, the measured figure, its limit and their unit.
    self._targets: list[tuple[str, float, float, str]] = []
    # Each row's ratio to the earlier commit, and the row's name.
    self._changes: list[tuple[float, str]] = []

  def history(self) -> None:
    self._print_header("Events")
    for size in self._args.events:
      is_long = size > LONG_HISTORY
      for row in BUILDING_ROWS + (() if is_long else EXCHANGE_ROWS):
        is_exchange = row.job.startswith(("exchange", "resume"))
        is_quick = is_exchange or size <= SHORT_HISTORY
        rounds = QUICK_ROUNDS if is_quick else ROUNDS
        self._row(row, size, SLOW_ROUNDS if is_long else rounds)
    if self._changes:
      ratio, name = max(self._changes)
      label = f"The worst row against {self._args.against} ({name})"
      self._targets.append((label, ratio, 1.1, "x"))

  def replies(self) -> None:
    size = self._args.chunks
    self._print_header("Length")
    chunks = self._row(CHUNKS_ROW, size, ROUNDS // 2)
    if "earlier" in chunks:
      label = f"{size:,} chunks against {self._args.against}"
      self._targets.append((label, ratio_to("earlier", chunks), 1.1, "x"))
    tokens, calls = size * 2, max(size // 20, 1)
    ratio = self._stored_reply(STATUSES_ROW, tokens, 5)
    self._targets.append(("- time against stock", ratio, 0.1, "x"))
    self._stored_reply(CALLS_ROW, calls, 3)
    print(
        f"\n| The series alone | Short | {LONGER} times as long | Ratio |"
        "\n|---|--:|--:|--:|"
    )
    self._longer_reply(CHUNKS_ROW, size)
    self._longer_reply(STATUSES_ROW, tokens)
    self._longer_reply(CALLS_ROW, calls)

  def storage(self) -> None:
    self._print_header("The peer's tool calls")
    for row in STORAGE_ROWS:
      one, ten = (self._row(row, calls, 1)["series"][0] for calls in (1, 10))
      self._targets.append((row.label, max(one, ten), 7, " MB"))
      # Each call adds a little text. One more copy of the file would add 20%.
      self._targets.append(("- ten calls against one", ten / one, 1.05, "x"))

  def print_targets(self) -> None:
    if self._targets:
      print("\n| Target | Measured | At most | Result |\n|---|--:|--:|---|")
    for label, figure, limit, unit in self._targets:
      result = "met" if figure <= limit else "MISSED"
      print(f"| {label} | {figure:.2f}{unit} | {limit}{unit} | {result} |")

  def _print_header(self, size: str) -> None:
    names = [size, "Stock", "Series", "Ratio"]
    if commit := self._args.against:
      names += [commit, f"Ratio to {commit}"]
    print(f"\n| Measure | {' | '.join(names)} |\n|---|{'--:|' * len(names)}")

  def _row(self, row: Row, size: int, rounds: int) -> Samples:
    """Prints a row, and returns its figures."""
    # Only times vary from round to round.
    rounds = (self._args.rounds or rounds) if row.unit == "ms" else 1
    samples: Samples = {name: [] for name in self._builds}
    order = list(self._builds)
    for _ in range(rounds):
      for name in order:
        stock_lacks_field = name == "stock" and row.job == "field_on"
        job = "field_off" if stock_lacks_field else row.job
        samples[name].append(self._builds[name].measure(job, size, row.unit))
      order.reverse()  # No build always has the first turn.
    self._print_row(row, size, samples)
    return samples

  def _print_row(self, row: Row, size: int, samples: Samples) -> None:
    unit = "MB" if row.unit == "stored" else row.unit
    usual = {name: median(figures) for name, figures in samples.items()}
    cells = [row.label, f"{size:,}"]
    cells += [f"{usual[name]:,.1f} {unit}" for name in ("stock", "series")]
    cells.append(f"{ratio_to('stock', samples):.2f}x")
    if "earlier" in samples:
      change = ratio_to("earlier", samples)
      cells += [f"{usual['earlier']:,.1f} {unit}", f"{change:.2f}x"]
      # Below a megabyte, one small buffer of a fixed size decides the ratio.
      if row.unit != "MB" or usual["series"] >= 1:
        self._changes.append((change, f"{row.job}, {size:,} events, {unit}"))
    print(f"| {' | '.join(cells)} |", flush=True)

  def _stored_reply(self, row: Row, size: int, megabytes: float) -> float:
    """Prints a reply's time and stored bytes, and returns the ratio of times.

    Each build runs once, because stock can take a minute.
    """
    times, stored = {}, {}
    for name, build in self._builds.items():
      figures = build.measure_all(row.job, size, "ms,stored")
      times[name], stored[name] = figures[:1], figures[1:]
    self._print_row(row, size, times)
    self._print_row(Row("- stored", row.job, "stored"), size, stored)
    label = f"{row.label}, {size:,}, stored"
    self._targets.append((label, stored["series"][0], megabytes, " MB"))
    return ratio_to("stock", times)

  def _longer_reply(self, row: Row, size: int) -> None:
    """Prints the time and the stored bytes of a short reply and of a long one.

    Stock is left out. It copies the whole reply so far into each event, so its
    time and memory grow with the square of the length.
    """
    measure = self._builds["series"].measure_all
    shorts, longs = [], []
    for _ in range(self._args.rounds or SLOW_ROUNDS // 3):
      # Both samples are as long, so they meet as much noise.
      runs = [measure(row.job, size, "ms,stored") for _ in range(LONGER)]
      shorts.append([sum(figures) / LONGER for figures in zip(*runs)])
      longs.append(measure(row.job, size * LONGER, "ms,stored"))
    labels = f"{row.label}, {size:,}", "- stored"
    for label, unit, short, long in zip(
        labels, ("ms", "MB"), min(shorts), min(longs)
    ):
      print(
          f"| {label} | {short:,.1f} {unit} | {long:,.1f} {unit} |"
          f" {long / short:.2f}x |",
          flush=True,
      )
      target = f"{row.label}, {LONGER} times as long, {unit}"
      self._targets.append((target, long / short, 12, "x"))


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
      "--chunks",
      type=int,
      default=1000,
      help=(
          "in a reply; others have twice the statuses, or a twentieth the calls"
      ),
  )
  parser.add_argument(
      "--rounds",
      type=int,
      help=f"default: {SLOW_ROUNDS} to {QUICK_ROUNDS}, by how long a row takes",
  )
  parser.add_argument(
      "--tree",
      type=Path,
      help="an ADK tree, such as work, in place of patches/",
  )
  parser.add_argument(
      "--against",
      metavar="COMMIT",
      help="also measures the series as it was at this commit",
  )
  parser.add_argument(
      "--only", nargs="+", choices=PARTS, default=PARTS, help="default: all"
  )
  args = parser.parse_args()
  too_few_rounds = args.rounds is not None and args.rounds < 1
  if too_few_rounds or min(args.events) < 4 or args.chunks < 1:
    parser.error("needs at least 1 round, 4 events and 1 chunk")
  if args.tree and not (args.tree / "src/google/adk").is_dir():
    parser.error(f"{args.tree} has no src/google/adk")
  return args


def run(args: argparse.Namespace) -> None:
  base = Base.pinned()
  with contextlib.ExitStack() as stack:
    start = stack.enter_context
    temp = start(tempfile.TemporaryDirectory())
    trees = {}
    # In each round, the series runs between the two that it is compared with.
    if args.against:
      trees["earlier"] = tree_at(args.against, Path(temp, "earlier"))
    trees["series"] = args.tree or patched_tree(Path(temp, "series"))
    trees["stock"] = base.unpack(Path(temp, "stock"))
    print(
        f"google-adk {base.version}, Python {platform.python_version()},"
        f" {platform.machine()}, {os.cpu_count()} cores. Times are the calling"
        " process's CPU time. Times and ratios are medians over the rounds."
    )
    peer_url = start(running("benchmark.peer", trees["stock"])).read()
    builds = {
        name: start(running("benchmark.worker", tree, peer_url))
        for name, tree in trees.items()
    }
    benchmark = Benchmark(builds, args)
    if "history" in args.only:
      benchmark.history()
    if "replies" in args.only:
      benchmark.replies()
    if "storage" in args.only:
      benchmark.storage()
    benchmark.print_targets()


def main() -> None:
  try:
    run(parse_arguments())
  except SeriesError as e:
    sys.exit(f"error: {e}")


if __name__ == "__main__":
  main()
