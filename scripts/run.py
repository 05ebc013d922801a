#!/usr/bin/env python3
"""Runs the demo, a measurement or tests with tox, installed in .venv-tox/."""

from __future__ import annotations

import argparse
import os
from pathlib import Path
import subprocess
import sys
import venv

ROOT = Path(__file__).resolve().parent.parent
TOX = "tox>=4.33,<5"
# Two environments at a time: one keeps the cores busy while the other installs,
# runs mypy or waits for a server.
SIDE_BY_SIDE = ["run-parallel", "--parallel=2"]
COMMANDS = {
    "demo": ["run", "-q", "-e", "demo", "--"],
    "benchmark": ["run", "-q", "-e", "benchmark", "--"],
    "evaluate": ["run", "-q", "-e", "evaluate", "--"],
    "patch": ["run", "-q", "-e", "patch", "--"],
    "tests": [*SIDE_BY_SIDE, "--parallel-live"],
    "matrix": [*SIDE_BY_SIDE, "-m", "matrix"],
}


def tox_python() -> Path:
  """Returns an interpreter that has tox."""
  folder = ROOT / ".venv-tox"
  python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
  # Written last, so that an interrupted set-up starts over.
  stamp = folder / "installed.txt"
  # The environment `py` takes tox's Python, so that has to be the caller's.
  wanted = f"{TOX} on Python {sys.version}"
  if not (python.exists() and stamp.exists() and stamp.read_text() == wanted):
    print(f"Installing tox in {folder}.", flush=True)
    venv.create(folder, clear=True, symlinks=os.name != "nt", with_pip=True)
    if subprocess.run([python, "-m", "pip", "install", "-q", TOX]).returncode:
      sys.exit("error: pip could not install tox; see its output above.")
    stamp.write_text(wanted)
  return python


def tox_arguments(argv: list[str]) -> list[str]:
  """Returns tox's command line for ours."""
  parser = argparse.ArgumentParser(description=__doc__)
  parser.add_argument("command", choices=COMMANDS)
  parser.add_argument(
      "options",
      nargs=argparse.REMAINDER,
      help=(
          "for the demo, the benchmark or the evaluation; with `patch`, its"
          " number and then pytest's; with `tests` or `matrix`, for"
          " `tox run-parallel`"
      ),
  )
  args = parser.parse_args(argv)
  # argparse drops a leading `--`, which tox needs before pytest's options.
  is_for_tox = "--" not in COMMANDS[args.command]
  return [*COMMANDS[args.command], *(argv[1:] if is_for_tox else args.options)]


def main() -> None:
  if sys.version_info < (3, 11):
    sys.exit(f"error: Python 3.11 or later is needed, not {sys.version}.")
  arguments = tox_arguments(sys.argv[1:])
  tox = [str(tox_python()), "-m", "tox", *arguments]
  # The tests often wait for a server, so one more worker than cores is faster.
  workers = (os.cpu_count() or 1) + 1
  os.environ.setdefault("PYTEST_XDIST_AUTO_NUM_WORKERS", str(workers))
  sys.exit(subprocess.run(tox, cwd=ROOT).returncode)


if __name__ == "__main__":
  main()
