#!/usr/bin/env python3
"""Moves the series between patches/ and the git-ignored work tree, work/."""

from __future__ import annotations

import argparse
from pathlib import Path
import sys
import tempfile

from patching.base import Base
from patching.base import patch_files
from patching.base import PIN
from patching.base import ROOT
from patching.bypassed import BYPASSED
from patching.bypassed import listed
from patching.bypassed import require_in_base
from patching.bypassed import upstream_changes
from patching.imports import require_importable
from patching.process import SeriesError
from patching.process import try_git
from patching.rebase import rebase
from patching.worktree import COPIED_FOLDERS
from patching.worktree import EXPORTED
from patching.worktree import Files
from patching.worktree import WorkTree

WORK = WorkTree(ROOT / "work")
IMPORT = "`python3 scripts/series.py import`"
EXPORT = "`python3 scripts/series.py export`"


def import_series() -> None:
  """Make work/ from the base and patches/."""
  if _has_work_tree():
    _require_finished_work()
    if WORK.record() not in (_record(), WORK.record(EXPORTED)):
      raise SeriesError(_mismatch())
    WORK.load(Base.pinned())
  else:
    # Made aside, so that a failure leaves no half-made work tree.
    with tempfile.TemporaryDirectory(dir=ROOT, prefix=".import-") as temp:
      fresh = WorkTree(Path(temp, "work"))
      fresh.load(Base.pinned())
      fresh.path.replace(WORK.path)
  print(f"Imported {len(patch_files())} patches into {WORK.path}.")


def export_series() -> None:
  """Write patches/, the pin and the readable copies from work/."""
  if not _has_work_tree():
    raise SeriesError(f"There is no work tree. Run {IMPORT} first.")
  _require_finished_work()
  record, copies = WORK.record(), WORK.copies()
  if _record() not in (record, WORK.record(EXPORTED)):
    raise SeriesError(_mismatch())
  for subject in WORK.git("log", "--format=%s").splitlines():
    if subject.startswith(("fixup!", "squash!", "amend!")):
      raise SeriesError(
          f'"{subject}" belongs inside its patch. Run `git -C work rebase -i'
          f" --autosquash {WORK.base_commit()[:12]}` first."
      )
  old_copies = _copies()
  for name in _differences(old_copies, copies):
    if name in old_copies and not _is_in_git(name):
      raise SeriesError(
          f"{name} was edited by hand, and export would overwrite it. Make the"
          " edit in work/ and commit it, or delete the file."
      )
  # Here and not in `rebase`, because a rebase may be finished by hand.
  if record[PIN] != _record()[PIN]:
    _report_bypassed()
    require_importable(WORK)
  old, new = _record() | old_copies, record | copies
  for name in _differences(old, new):
    if name in new:
      (ROOT / name).parent.mkdir(parents=True, exist_ok=True)
      (ROOT / name).write_bytes(new[name])
    else:
      (ROOT / name).unlink()
  WORK.mark_exported()
  print(f"Exported {len(patch_files())} patches. Commit them here.")


def check_series() -> None:
  """Fail unless patches/, the readable copies and work/ agree."""
  if _has_work_tree():
    _require_finished_work()
    if WORK.record() != _record():
      raise SeriesError(_mismatch())
  with tempfile.TemporaryDirectory() as temp:
    fresh = WorkTree(Path(temp, "work"))
    fresh.load(Base.pinned())
    require_in_base(fresh)
    stale = _differences(_record() | _copies(), fresh.record() | fresh.copies())
  if stale:
    raise SeriesError(
        "These files are not what the series exports:\n"
        + "".join(f"  {name}\n" for name in stale)
        + f"Run {IMPORT}, make any edit in work/, then run {EXPORT}."
    )
  print(f"The {len(patch_files())} patches and their copies agree.")


def rebase_series(version: str, strict: bool = False) -> None:
  """Move the series to another google-adk release."""
  import_series()
  old = WORK.base_commit()
  rebase(WORK, Base.released(version))
  export_series()
  if strict and upstream_changes(WORK, old, WORK.base_commit()):
    raise SeriesError(
        "The series has moved, but the functions named above need a review."
    )


def _report_bypassed() -> None:
  """Names the bypassed functions that differ since the last export's base."""
  old, new = WORK.base_commit(EXPORTED), WORK.base_commit()
  if not (changes := upstream_changes(WORK, old, new)):
    count = len(listed())
    print(f"Upstream has changed none of the {count} functions in {BYPASSED}.")
    return
  print(
      "Upstream has changed functions that the series bypasses:\n"
      + "".join(f"  {change}\n" for change in changes)
      + "A fix in them does not run on our paths until you make it there too."
      f" To read the changes, run `git -C work diff {old[:12]} {new[:12]} --"
      " FILE`."
  )


def _has_work_tree() -> bool:
  """Whether work/ is ours. Anything else there may be someone's only copy."""
  if WORK.exists():
    return True
  if WORK.path.exists() and any(WORK.path.iterdir()):
    raise SeriesError(
        f"{WORK.path} is not a work tree: it has no git tag `{EXPORTED}`. Move"
        f" it away, then run {IMPORT}."
    )
  return False


def _record() -> Files:
  """Returns the pin and the patches as they stand in this repository."""
  patches = {f"patches/{p.name}": p.read_bytes() for p in patch_files()}
  return patches | {PIN: Base.pinned().to_toml().encode()}


def _copies() -> Files:
  return {
      path.relative_to(ROOT).as_posix(): path.read_bytes()
      for folder in COPIED_FOLDERS
      for path in (ROOT / folder).rglob("*")
      if path.is_file()
      and "__pycache__" not in path.parts
      and not path.name.startswith(".")
  }


def _differences(a: Files, b: Files) -> list[str]:
  return sorted(name for name in a | b if a.get(name) != b.get(name))


def _is_in_git(name: str) -> bool:
  """Whether either repository could give this file's content back."""
  blob = WORK.git("hash-object", "--no-filters", ROOT / name)
  return (
      WORK.holds(blob) or not try_git(ROOT, "cat-file", "-e", blob).returncode
  )


def _require_finished_work() -> None:
  if problem := WORK.unfinished_work():
    raise SeriesError(f"In work/, {problem}\nThen run {EXPORT}.")


def _mismatch() -> str:
  """Says which side has moved since they last agreed, and what mends it."""
  exported = WORK.record(EXPORTED)
  if _record() == exported:
    return f"work/ has commits that are not exported. Run {EXPORT}."
  if WORK.record() == exported:
    return f"patches/ or {PIN} is newer than work/. Run {IMPORT}."
  return (
      "Both work/ and patches/ have changed. In work/, run `git branch mine`"
      f" and `git reset --hard {EXPORTED}`. Then run {IMPORT}, and cherry-pick"
      " your commits from `mine`."
  )


def main() -> None:
  parser = argparse.ArgumentParser(description=__doc__)
  commands = parser.add_subparsers(required=True, metavar="COMMAND")
  for run in (import_series, export_series, check_series, rebase_series):
    command = commands.add_parser(
        run.__name__.removesuffix("_series"), help=run.__doc__
    )
    command.set_defaults(run=run)
    if run is rebase_series:
      command.add_argument("version", metavar="VERSION")
      command.add_argument(
          "--strict",
          action="store_true",
          help=f"fail at the end if upstream changed a function in {BYPASSED}",
      )
  args = vars(parser.parse_args())
  try:
    args.pop("run")(**args)
  except (SeriesError, OSError) as e:
    sys.exit(f"error: {e}")


if __name__ == "__main__":
  main()
