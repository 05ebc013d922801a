"""PEP 517 backend: gets the base, applies the series, hands over to flit."""

from __future__ import annotations

from collections.abc import Callable
import contextlib
import hashlib
from pathlib import Path
import re
import tempfile
from typing import NoReturn

from flit_core import buildapi
from patching.base import Base
from patching.base import patch_files
from patching.base import patched_tree
from patching.process import SeriesError


def build_wheel(
    wheel_directory: str,
    config_settings: object = None,
    metadata_directory: str | None = None,
) -> str:
  return _build(buildapi.build_wheel, wheel_directory)


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
  """Builds an sdist of the patched tree. Installing it needs no git."""
  return _build(buildapi.build_sdist, sdist_directory)


def build_editable(*args: object, **kwargs: object) -> NoReturn:
  raise SystemExit(
      "error: This repository holds patches, so it has no editable install."
      " Run `python3 scripts/series.py import`, then install the work tree:"
      " `pip install -e work`."
  )


def _build(flit_hook: Callable[[str], str], directory: str) -> str:
  output = str(Path(directory).resolve())
  try:
    with tempfile.TemporaryDirectory() as temp:
      tree = patched_tree(Path(temp))
      _set_version(tree / "pyproject.toml")
      with contextlib.chdir(tree):
        return flit_hook(output)
  except (SeriesError, OSError) as e:
    raise SystemExit(f"error: {e}") from None


def _set_version(pyproject: Path) -> None:
  """Labels the package metadata with the patches' count and digest.

  `version.py` stays as it is: `adk deploy` pins that string with pip, and it
  also becomes a Kubernetes label. Neither can take a local version.
  """
  patches = patch_files()
  digest = hashlib.sha256(b"".join(p.read_bytes() for p in patches)).hexdigest()
  version = f"{Base.pinned().version}+handoff.{len(patches)}.h{digest[:8]}"
  text, count = re.subn(
      r'(?m)^dynamic = \[\s*"version"\s*\]',
      f'version = "{version}"',
      pyproject.read_text(encoding="utf-8"),
  )
  if count != 1:
    raise SeriesError(
        "The base's pyproject.toml has no dynamic version to set."
    )
  pyproject.write_text(text, encoding="utf-8")
