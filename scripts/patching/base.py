"""The upstream release under the series: its pin, its archive, its tree."""

from __future__ import annotations

import dataclasses
import hashlib
import importlib.util
import os
from pathlib import Path
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib

from patching.process import SeriesError
from patching.process import stderr
from patching.process import try_git

ROOT = Path(__file__).resolve().parents[2]
PIN = "base.toml"
ARCHIVE_VARIABLE = "ADK_BASE_ARCHIVE"


@dataclasses.dataclass(frozen=True)
class Base:
  """One google-adk sdist."""

  version: str
  sha256: str

  @classmethod
  def pinned(cls) -> Base:
    try:
      pin = tomllib.loads((ROOT / PIN).read_text(encoding="utf-8-sig"))
      base = cls(str(pin["version"]), str(pin["sha256"]).lower())
    except (ValueError, KeyError) as e:
      raise SeriesError(f"{PIN} needs a version and a sha256: {e}") from None
    if not re.fullmatch("[0-9a-f]{64}", base.sha256):
      raise SeriesError(f"The sha256 in {PIN} is not 64 hex digits.")
    return base

  @classmethod
  def released(cls, version: str) -> Base:
    """Gets a release that has no pin yet, and trusts its hash."""
    local = _local_archive()
    return cls(version, _sha256(local or _download(version, sha256=None)))

  def to_toml(self) -> str:
    return (
        "# The google-adk sdist that the series applies to."
        " Written by scripts/series.py.\n"
        f'version = "{self.version}"\n'
        f'sha256 = "{self.sha256}"\n'
    )

  def archive(self) -> Path:
    """Returns the sdist, checked against the hash."""
    if local := _local_archive():
      if (found := _sha256(local)) != self.sha256:
        raise SeriesError(
            f"Wrong hash: {local} has sha256 {found}, but google-adk"
            f" {self.version} is pinned to {self.sha256}."
        )
      return local
    cached = _cache_path(self.sha256)
    if cached.is_file() and _sha256(cached) == self.sha256:
      return cached
    return _download(self.version, self.sha256)

  def unpack(self, folder: Path) -> Path:
    """Unpacks the sdist inside `folder` and returns its top directory."""
    with tarfile.open(self.archive()) as tar:
      # Python 3.11.0 to 3.11.3 have no extraction filters.
      tar.extraction_filter = getattr(tarfile, "data_filter", None)
      tar.extractall(folder)
    tree = folder / f"google_adk-{self.version}"
    if not tree.is_dir():
      raise SeriesError(
          f"The archive with sha256 {self.sha256} is not google-adk"
          f" {self.version}."
      )
    return tree


def patch_files() -> list[Path]:
  return sorted((ROOT / "patches").glob("*.patch"))


def apply_patch(tree: Path, patch: Path, *options: str) -> None:
  result = try_git(tree, "apply", *options, patch)
  if result.returncode:
    raise SeriesError(f"{patch.name} does not apply:\n{stderr(result)}")


def patched_tree(folder: Path) -> Path:
  """Unpacks the pinned base inside `folder` and applies the series."""
  patches = patch_files()
  if not patches:
    raise SeriesError(
        f"No patches in {ROOT / 'patches'}: the result would be stock ADK."
    )
  tree = Base.pinned().unpack(folder)
  for patch in patches:
    apply_patch(tree, patch)
  return tree


def tree_at(commit: str, folder: Path) -> Path:
  """Builds, inside `folder`, the series as it was at an earlier commit."""
  folder.mkdir(exist_ok=True)
  archive = folder / "series.tar"
  result = try_git(
      ROOT, "archive", "-o", archive, "--end-of-options", commit, PIN, "patches"
  )
  if result.returncode:
    raise SeriesError(
        f"Cannot read the series at {commit}. A shallow clone may lack that"
        f" commit. git said:\n{stderr(result)}"
    )
  shutil.unpack_archive(archive, folder)
  pin = tomllib.loads((folder / PIN).read_text(encoding="utf-8-sig"))
  tree = Base(**pin).unpack(folder)
  for patch in sorted(folder.glob("patches/*.patch")):
    apply_patch(tree, patch)
  return tree


def python_path(tree: Path) -> str:
  """Returns the PYTHONPATH on which our scripts and examples use that tree."""
  folders = tree / "src", ROOT / "scripts", ROOT / "examples"
  return os.pathsep.join(map(str, folders))


def module_name(path: Path) -> str:
  """Returns the dotted name of a module or package, given as `src/...`."""
  parts = path.with_suffix("").parts[1:]
  return ".".join(parts).removesuffix(".__init__")


def _sha256(path: Path) -> str:
  return hashlib.sha256(path.read_bytes()).hexdigest()


def _local_archive() -> Path | None:
  if not (name := os.environ.get(ARCHIVE_VARIABLE)):
    return None
  if not Path(name).is_file():
    raise SeriesError(
        f"{ARCHIVE_VARIABLE} names {Path(name).absolute()}, which is not a"
        " file."
    )
  return Path(name)


def _cache_path(sha256: str) -> Path:
  cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
  return cache / "adk-handoff" / f"{sha256}.tar.gz"


def _download(version: str, sha256: str | None) -> Path:
  """Downloads an sdist into the cache with pip, so index settings hold."""
  # A pip that inherits these would take this build's backend for the sdist's.
  hook_variables = ("_PYPROJECT_HOOKS_", "PEP517_")
  env = {
      k: v for k, v in os.environ.items() if not k.startswith(hook_variables)
  }
  with tempfile.TemporaryDirectory() as temp:
    requirement = Path(temp, "base.txt")
    requirement.write_text(
        f"google-adk==={version}"
        + (f" --hash=sha256:{sha256}" if sha256 else "")
    )
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
    command += ["--no-binary=google-adk", "-d", temp, "-r", str(requirement)]
    if importlib.util.find_spec("flit_core"):
      command.append("--no-build-isolation")
    result = subprocess.run(command, cwd=temp, env=env, capture_output=True)
    if result.returncode:
      raise SeriesError(
          f"pip could not get the google-adk {version} sdist. Check {PIN} and"
          f" pip's index settings, or set {ARCHIVE_VARIABLE} to a local copy."
          f" pip said:\n{stderr(result)}"
      )
    (archive,) = Path(temp).glob("*.tar.gz")
    cached = _cache_path(_sha256(archive))
    cached.parent.mkdir(parents=True, exist_ok=True)
    # Renamed into place, so a concurrent build never reads half a file.
    Path(shutil.copy(archive, f"{cached}.{os.getpid()}")).replace(cached)
    return cached
