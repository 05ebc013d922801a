"""Counts the questions that a model answers from what another agent hands it.

The same agent is asked locally and behind A2A, on the series and on stock ADK.
"""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Iterator
import json
import os
from pathlib import Path
import subprocess
import sys
import tempfile
from typing import Any
from urllib.parse import urlsplit

from evaluation.questions import cases
from evaluation.questions import PLACES
from evaluation.questions import SITUATIONS
from patching.base import Base
from patching.base import patched_tree
from patching.base import python_path
from patching.process import SeriesError

BUILDS = ("series", "stock")

# One reply, as evaluation/worker.py prints it.
Record = dict[str, Any]


def replies(
    build: str, tree: Path, args: argparse.Namespace
) -> Iterator[Record]:
  """Yields the replies of a process that has imported ADK from `tree`."""
  names = ("url", "model", "api_key", "max_tokens", "questions", "seed")
  settings = {name: getattr(args, name) for name in names} | {"build": build}
  path = python_path(tree)
  with subprocess.Popen(
      [sys.executable, "-Wignore", "-m", "evaluation.worker"],
      env=os.environ | {"PYTHONPATH": path},
      stdin=subprocess.PIPE,
      stdout=subprocess.PIPE,
      text=True,
  ) as process:
    # Sent this way, the key does not show in the list of processes.
    print(json.dumps(settings), file=process.stdin)
    if process.stdin:
      process.stdin.close()
    yield from map(json.loads, process.stdout or ())
  if process.returncode:
    sys.exit("The evaluation stopped, so it gives no scores.")


def ask_all(trees: dict[str, Path], args: argparse.Namespace) -> list[Record]:
  """Returns every reply, and shows each one as it comes."""
  total = args.questions * sum(len(cases(build)) for build in BUILDS)
  records = []
  for build in BUILDS:
    for record in replies(build, trees[build], args):
      records.append(record)
      print(
          f"[{len(records)}/{total}] {SITUATIONS[record['situation']]}"
          f" ({build}, {record['place']}):"
          f" {'right' if record['is_right'] else 'wrong'}",
          file=sys.stderr,
      )
      if args.transcript:
        with args.transcript.open("a", encoding="utf-8") as file:
          print(json.dumps(record), file=file)
  return records


def table(records: list[Record]) -> str:
  right: Counter[tuple[str, str, str]] = Counter()
  for record in records:
    cell = record["situation"], record["build"], record["place"]
    right[cell] += record["is_right"]
  lines = [
      "| The facts are in | Local | Remote | Stock, local | Stock, remote |",
      "|---|--:|--:|--:|--:|",
  ]
  for situation, label in SITUATIONS.items():
    cells = [(situation, build, place) for build in BUILDS for place in PLACES]
    scores = [str(right[cell]) if cell in right else "n/a" for cell in cells]
    lines.append(f"| {label} | {' | '.join(scores)} |")
  return "\n".join(lines)


def server_url(text: str) -> str:
  url = urlsplit(text)
  # Reading the port raises ValueError if it is no port number.
  if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
    raise argparse.ArgumentTypeError(
        f"{text} is not an address such as http://127.0.0.1:8080/v1"
    )
  return text


def parse_arguments() -> argparse.Namespace:
  parser = argparse.ArgumentParser(description=__doc__)
  parser.add_argument(
      "--url",
      type=server_url,
      required=True,
      help="an OpenAI-compatible server's address, without /chat/completions",
  )
  parser.add_argument("--model", required=True, help="its name on that server")
  parser.add_argument(
      "--api-key-env",
      metavar="NAME",
      help=(
          "the environment variable that holds the key; by default none is sent"
      ),
  )
  parser.add_argument(
      "--questions", type=int, default=20, help="for each cell; default: 20"
  )
  parser.add_argument("--seed", type=int, default=0, help="default: 0")
  parser.add_argument(
      "--max-tokens", type=int, default=32, help="in one reply; default: 32"
  )
  parser.add_argument(
      "--transcript",
      type=Path,
      metavar="FILE",
      help="gets every prompt and reply, as one line of JSON each",
  )
  parser.add_argument(
      "--tree",
      type=Path,
      help="an ADK tree, such as work, in place of patches/",
  )
  args = parser.parse_args()
  if args.questions < 1 or args.max_tokens < 1:
    parser.error("needs at least 1 question and 1 token")
  if args.tree and not (args.tree / "src/google/adk").is_dir():
    parser.error(f"{args.tree} has no src/google/adk")
  args.api_key = None
  if args.api_key_env:
    args.api_key = os.environ.get(args.api_key_env, "").strip()
    if not args.api_key:
      parser.error(f"the environment variable {args.api_key_env} has no key")
    # The HTTP client's own error would print the key.
    if not (args.api_key.isascii() and args.api_key.isprintable()):
      parser.error(f"the key in {args.api_key_env} is not one line of ASCII")
  if args.transcript:
    try:
      args.transcript.write_text("")
    except OSError as e:
      parser.error(f"cannot write the transcript: {e}")
  return args


def main() -> None:
  args = parse_arguments()
  try:
    base = Base.pinned()
    with tempfile.TemporaryDirectory() as temp:
      trees = {
          "series": args.tree or patched_tree(Path(temp, "series")),
          "stock": base.unpack(Path(temp, "stock")),
      }
      records = ask_all(trees, args)
  except SeriesError as e:
    sys.exit(f"error: {e}")
  print(
      f"{args.model} on google-adk {base.version}, seed {args.seed}. Each cell"
      f" gives the right answers out of {args.questions}.\n\n{table(records)}"
  )
  if cut_off := sum(record["is_cut_off"] for record in records):
    print(
        f"\n{cut_off} of the {len(records)} replies reached the limit of"
        f" {args.max_tokens} tokens, and were scored as far as they went."
    )


if __name__ == "__main__":
  main()
