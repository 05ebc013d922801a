"""Watches the upstream functions that the series' own code runs in place of."""

from __future__ import annotations

import ast
import tomllib

from patching.base import ROOT
from patching.process import SeriesError
from patching.worktree import WorkTree

BYPASSED = "patches/bypassed.toml"


def require_in_base(work: WorkTree) -> None:
  """Fails if the list names a function that the base does not have."""
  base = work.base_commit()
  missing = [
      f"  {name} in {path}\n"
      for path, name in listed()
      if not _definitions(work, base, path, name)
  ]
  if missing:
    raise SeriesError(
        f"{BYPASSED} lists functions that the base does not have:\n"
        + "".join(missing)
        + "List the functions that do their work now, or delete these entries."
    )


def upstream_changes(work: WorkTree, old: str, new: str) -> list[str]:
  """Returns a line for each listed function that differs between two bases."""
  changes = []
  for path, name in listed():
    definitions = _definitions(work, new, path, name)
    if not definitions:
      changes.append(f"removed: {name} in {path}")
    elif definitions != _definitions(work, old, path, name):
      changes.append(f"changed: {name} in {path}")
  return changes


def listed() -> list[tuple[str, str]]:
  """Returns the file and the dotted name of each function in the list."""
  try:
    table = tomllib.loads((ROOT / BYPASSED).read_text(encoding="utf-8-sig"))
  except ValueError as e:
    raise SeriesError(f"{BYPASSED} is not valid TOML: {e}") from None
  for path, names in table.items():
    if not isinstance(names, list):
      raise SeriesError(
          f"In {BYPASSED}, {path} must be a quoted path with a list of"
          ' functions, as in "src/a.py" = ["function", "Class.method"].'
      )
  return [(path, str(name)) for path, names in table.items() for name in names]


def _definitions(
    work: WorkTree, commit: str, path: str, name: str
) -> list[str]:
  """Returns each definition of a function, without its comments and layout.

  The result is empty if the commit lacks the file or the function. A function
  with overloads has several definitions.
  """
  if not work.holds(f"{commit}:{path}"):
    return []
  try:
    module = ast.parse(work.git("show", f"{commit}:{path}"))
  except SyntaxError as e:
    raise SeriesError(f"This Python cannot parse {path}: {e}") from None
  nodes = module.body
  *classes, function = name.split(".")
  for class_name in classes:
    nodes = [
        member
        for node in nodes
        if isinstance(node, ast.ClassDef) and node.name == class_name
        for member in node.body
    ]
  return [
      ast.dump(node)
      for node in nodes
      if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef))
      and node.name == function
  ]
