"""Checks that imports among the series' modules go one way.

Imports under TYPE_CHECKING and inside functions count. Python accepts a circle
of those, but it still ties the modules together for a reader.
"""

from __future__ import annotations

import ast
import graphlib
from importlib.util import resolve_name
from pathlib import Path

from patching.base import module_name

_AGENT_FILE = Path("src/google/adk/a2a/agent/_remote_a2a_agent.py")
_AGENT = module_name(_AGENT_FILE)
# Upstream's public names for that module and its class.
_AGENT_ALIASES = {
    "google.adk.a2a.agent.RemoteA2aAgent",
    "google.adk.agents.remote_a2a_agent",
}
# The agent calls these packages, and they must not know about it.
_BELOW_AGENT = (_AGENT_FILE.parent / "_request", _AGENT_FILE.parent / "_reply")


def import_findings(base: Path, tree: Path) -> list[str]:
  """Returns the forbidden imports in `tree`, and one import circle if any."""
  names = sorted(path.relative_to(tree) for path in tree.glob("src/**/*.py"))
  modules = {module_name(name) for name in names}
  findings = []
  graph = {}
  for name in names:
    if name != _AGENT_FILE and (base / name).exists():
      continue
    imported = _imported_modules(tree, name, modules)
    graph[module_name(name)] = sorted(imported)
    if _AGENT in imported and any(map(name.is_relative_to, _BELOW_AGENT)):
      findings.append(
          f"imports: {name} must not import {_AGENT_FILE.name}, even for"
          " types. Have the agent pass it the values that it needs."
      )
  try:
    graphlib.TopologicalSorter(graph).prepare()
  except graphlib.CycleError as e:
    circle = "\n  imports ".join(reversed(e.args[1]))
    findings.append(f"imports: These modules form a circle:\n  {circle}")
  return findings


def _imported_modules(tree: Path, name: Path, modules: set[str]) -> set[str]:
  """Returns those of `modules` that a file imports."""
  package = module_name(name.parent)
  imported = set()
  for target in _import_targets(tree / name, package):
    parts = target.split(".")
    prefixes = [".".join(parts[: n + 1]) for n in range(len(parts))]
    if _AGENT_ALIASES.intersection(prefixes):
      imported.add(_AGENT)
    # The last of these is the module that was asked for. The packages above it
    # are imported too, but for the file's own, which are already loading.
    loaded = [prefix for prefix in prefixes if prefix in modules]
    imported.update(loaded[-1:])
    imported.update(p for p in loaded if not f"{package}.".startswith(f"{p}."))
  return imported


def _import_targets(path: Path, package: str) -> list[str]:
  """Returns the absolute, dotted name of everything that a file imports."""
  targets = []
  for node in ast.walk(ast.parse(path.read_bytes(), path)):
    if isinstance(node, ast.Import):
      targets += [alias.name for alias in node.names]
    elif isinstance(node, ast.ImportFrom):
      source = resolve_name("." * node.level + (node.module or ""), package)
      targets += [f"{source}.{alias.name}" for alias in node.names]
  return targets
