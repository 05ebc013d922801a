"""Runs upstream's formatters, linter and type checker, with its settings.

Our own files have to be clean. An upstream file that a patch touches may keep
the findings it has at the base, and gain none. import_rules.py adds our own
rules for imports.
"""

from __future__ import annotations

import argparse
from collections import Counter
import os
from pathlib import Path
import re
import subprocess
import sys
import tempfile

from checks.import_rules import import_findings
from patching.base import Base
from patching.base import patched_tree
from patching.base import ROOT
from patching.process import SeriesError

OUR_SOURCE = ("scripts", "examples")
OUR_TESTS = ("tests/integration",)

# Each tool's command, up to the settings file, and what it takes to only check.
STYLE_TOOLS = (
    (("ruff", "check", "-q", "--no-cache", "--fix", "--config"), "--no-fix"),
    (("isort", "-q", "--settings-file"), "--check"),
    (("pyink", "-q", "--config"), "--check"),
)


def run(
    folder: Path, *command: str | Path, **env: str
) -> subprocess.CompletedProcess[str]:
  return subprocess.run(
      [sys.executable, "-m", *command],
      cwd=folder,
      env=os.environ | env,
      stdout=subprocess.PIPE,
      stderr=subprocess.STDOUT,
      text=True,
  )


def our_files(*folders: str) -> list[Path]:
  return sorted(
      path for name in folders for path in (ROOT / name).rglob("*.py")
  )


def changed_files(base: Path, tree: Path) -> list[Path]:
  """Returns the Python files that differ from the base, relative to `tree`."""
  names = sorted(path.relative_to(tree) for path in tree.rglob("*.py"))
  return [
      name
      for name in names
      if not (base / name).exists()
      or (base / name).read_bytes() != (tree / name).read_bytes()
  ]


def style_findings(base: Path, tree: Path, files: list[Path]) -> list[str]:
  findings = []
  for command, check in STYLE_TOOLS:
    options = (*command, "pyproject.toml", check, "--diff")
    if not run(tree, *options, *files).returncode:
      continue
    for name in files:
      result = run(tree, *options, name)
      is_upstreams = not name.is_absolute() and (base / name).exists()
      if result.returncode and not (
          is_upstreams and run(base, *options, name).returncode
      ):
        findings.append(f"{command[0]}: {name}\n{result.stdout}")
  return findings


def type_errors(tree: Path, files: list[Path]) -> dict[tuple[str, int], str]:
  """Returns mypy's errors in `files`, keyed so that moving a line is no change."""
  folders = os.pathsep.join(str(ROOT / name) for name in OUR_SOURCE)
  result = run(
      tree, "mypy", "--follow-imports=silent", *files, MYPYPATH=folders
  )
  if result.returncode not in (0, 1) or not re.search(
      "(?m)^(Success:|Found) ", result.stdout
  ):
    raise SeriesError(f"mypy did not finish:\n{result.stdout}")
  seen: Counter[str] = Counter()
  errors = {}
  for line in result.stdout.splitlines():
    if ": error: " in line:
      message = re.sub(r":\d+: error: ", ": ", line)
      seen[message] += 1
      errors[message, seen[message]] = line
  return errors


def check(base: Path, tree: Path) -> list[str]:
  changed = changed_files(base, tree)
  findings = style_findings(
      base, tree, changed + our_files(*OUR_SOURCE, *OUR_TESTS)
  )
  source = [name for name in changed if name.parts[0] == "src"]
  known = type_errors(base, [n for n in source if (base / n).exists()])
  errors = type_errors(tree, source + our_files(*OUR_SOURCE))
  findings += [line for key, line in errors.items() if key not in known]
  return findings + import_findings(base, tree)


def fix(base: Path, tree: Path) -> None:
  """Formats our own files, and in work/ those that the series changes."""
  files = our_files(*OUR_SOURCE, *OUR_TESTS)
  if (work := ROOT / "work").is_dir():
    files += [
        work / name
        for name in changed_files(base, work)
        if name.parts[0] in ("src", "tests")
    ]
  for command, _ in STYLE_TOOLS:
    print(run(tree, *command, "pyproject.toml", *files).stdout, end="")


def main() -> None:
  parser = argparse.ArgumentParser(description=__doc__)
  parser.add_argument("--fix", action="store_true", help=fix.__doc__)
  args = parser.parse_args()
  try:
    with tempfile.TemporaryDirectory() as temp:
      base = Base.pinned().unpack(Path(temp, "base"))
      tree = patched_tree(Path(temp, "patched"))
      if args.fix:
        fix(base, tree)
      elif findings := check(base, tree):
        sys.exit("\n".join(findings))
      else:
        print(
            "ruff, isort, pyink, mypy and the import rules found nothing new."
        )
  except SeriesError as e:
    sys.exit(f"error: {e}")


if __name__ == "__main__":
  main()
