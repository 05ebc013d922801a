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
COMMANDS = {
    "demo": ["-q", "-e", "demo", "--"],
    "benchmark": ["-q", "-e", "benchmark", "--"],
    "evaluate": ["-q", "-e", "evaluate", "--"],
    "patch": ["-q", "-e", "patch", "--"],
    "tests": [],
}


def tox_python() -> Path:
  """Returns an interpreter that has tox."""
  folder = ROOT / ".venv-tox"
  python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
  # Written last, so that an interrupted set-up starts over.
  stamp = folder / "installed.txt"
  if not (python.exists() and stamp.exists() and stamp.read_text() == TOX):
    print(f"Installing tox in {folder}.", flush=True)
    venv.create(folder, clear=True, symlinks=os.name != "nt", with_pip=True)
    if subprocess.run([python, "-m", "pip", "install", "-q", TOX]).returncode:
      sys.exit("error: pip could not install tox; see its output above.")
    stamp.write_text(TOX)
  return python


def main() -> None:
  if sys.version_info < (3, 11):
    sys.exit(f"error: Python 3.11 or later is needed, not {sys.version}.")
  parser = argparse.ArgumentParser(description=__doc__)
  parser.add_argument("command", choices=COMMANDS)
  parser.add_argument(
      "options",
      nargs=argparse.REMAINDER,
      help=(
          "for the demo, the benchmark or the evaluation; with `patch`, its"
          " number and then pytest's; with `tests`, for `tox run`"
      ),
  )
  args = parser.parse_args()
  tox = [str(tox_python()), "-m", "tox", "run", *COMMANDS[args.command]]
  sys.exit(subprocess.run(tox + args.options, cwd=ROOT).returncode)


if __name__ == "__main__":
  main()
