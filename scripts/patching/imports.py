"""Imports the modules that the series adds or changes, on a new base.

Git reports no conflict when upstream removes a name that a patch only uses.
Importing finds such a name if a module needs it as it loads. A name that is
only used inside a function is left to mypy, in checks/lint.py, and to the tests.
"""

from __future__ import annotations

import os
from pathlib import Path
import shutil
import subprocess
import sys
import tempfile
import tomllib
import venv

from patching.base import module_name
from patching.process import SeriesError
from patching.process import stderr
from patching.worktree import WorkTree

PYTHON_VARIABLE = "ADK_IMPORT_PYTHON"
# The optional packages that those modules import. Their version bounds come
# from upstream's `all` extra, which is too large to install whole.
OPTIONAL_PACKAGES = ("a2a-sdk", "google-cloud-modelarmor")


def require_importable(work: WorkTree) -> None:
  """Fails, with Python's own error, if one of the modules does not import."""
  paths = work.git(
      *("diff", "--name-only", "--no-renames", "--diff-filter=AM"),
      *(work.base_commit(), "HEAD", "--", "src/*.py"),
  )
  modules = [module_name(Path(path)) for path in paths.splitlines()]
  program = "".join(f"import {name}\n" for name in modules)
  with tempfile.TemporaryDirectory() as temp:
    python = _chosen_python() or _install(work.path, Path(temp))
    result = subprocess.run(
        [python, "-B", "-P", "-Wignore", "-c", program],
        env=os.environ | {"PYTHONPATH": str(work.path / "src")},
        capture_output=True,
    )
  if result.returncode:
    error = stderr(result).removeprefix("Traceback (most recent call last):\n")
    raise SeriesError(
        f"The series does not import on the new base:\n{error}\n"
        f"Fix the patch in {work.path}, then run `python3 scripts/series.py"
        " export`. If an optional package is missing, add it to"
        " OPTIONAL_PACKAGES in scripts/patching/imports.py.\n"
        "`git reset --hard exported` there goes back. The patches and the pin"
        " are unchanged."
    )
  print(f"All {len(modules)} modules that the series adds or changes import.")


def _chosen_python() -> str | None:
  """Returns the Python that the user has named, if any."""
  name = os.environ.get(PYTHON_VARIABLE)
  if name and not shutil.which(name):
    raise SeriesError(
        f"{PYTHON_VARIABLE} names {name}, which is not a program. Correct or"
        " unset it, then run `python3 scripts/series.py export`."
    )
  return name


def _install(tree: Path, folder: Path) -> Path:
  """Returns the Python of a new environment with the tree's requirements."""
  print("Installing the new base's requirements, to import it.", flush=True)
  venv.create(folder, symlinks=os.name != "nt")
  python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
  command = [sys.executable, "-m", "pip", "--python", str(python), "install"]
  command += ["--quiet", "--no-compile", *_requirements(tree)]
  # pip would skip any package that it found on the caller's PYTHONPATH.
  env = os.environ | {"PYTHONPATH": ""}
  result = subprocess.run(command, env=env, capture_output=True)
  if result.returncode:
    raise SeriesError(
        "pip could not install the new base's requirements. Check pip's index"
        f" settings, or set {PYTHON_VARIABLE} to a Python that has them. Then"
        f" run `python3 scripts/series.py export`. pip said:\n{stderr(result)}"
    )
  return python


def _requirements(tree: Path) -> list[str]:
  pyproject = tomllib.loads((tree / "pyproject.toml").read_text("utf-8"))
  try:
    required: list[str] = pyproject["project"]["dependencies"]
    optional = pyproject["project"]["optional-dependencies"]["all"]
  except KeyError as e:
    raise SeriesError(
        f"The new base's pyproject.toml has no {e} to take requirements from."
        f" Set {PYTHON_VARIABLE} to a Python that has them, then run `python3"
        " scripts/series.py export`."
    ) from None
  return required + [r for r in optional if r.startswith(OPTIONAL_PACKAGES)]
