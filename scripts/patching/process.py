"""Runs git, and reports the failures that a user can mend."""

from __future__ import annotations

import os
from pathlib import Path
import subprocess


class SeriesError(Exception):
  """A failure whose message is all the user needs."""


def try_git(
    folder: Path, *args: str | Path, **extra_env: str
) -> subprocess.CompletedProcess[bytes]:
  """Runs git in `folder`, untouched by the user's settings.

  An inherited GIT_DIR would aim the command at another repository. So would a
  repository above `folder`, where `git apply` succeeds and applies nothing.
  """
  env = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")}
  env.update(
      GIT_CEILING_DIRECTORIES=str(folder.resolve().parent),
      GIT_CONFIG_GLOBAL=os.devnull,
      GIT_CONFIG_NOSYSTEM="1",
      # Patches keep their authors. No committer is ever exported.
      GIT_COMMITTER_NAME="series.py",
      GIT_COMMITTER_EMAIL="",
      **extra_env,
  )
  command = ["git", "-c", f"core.attributesFile={os.devnull}", *map(str, args)]
  try:
    return subprocess.run(command, cwd=folder, env=env, capture_output=True)
  except FileNotFoundError:
    raise SeriesError(
        "git is needed to apply the patches, and it is not on PATH."
    ) from None


def git(folder: Path, *args: str | Path, **extra_env: str) -> str:
  """Returns the output of a git command that has to succeed."""
  result = try_git(folder, *args, **extra_env)
  if result.returncode:
    raise SeriesError(f"git {args[0]} failed in {folder}:\n{stderr(result)}")
  return result.stdout.decode().strip()


def stderr(result: subprocess.CompletedProcess[bytes]) -> str:
  return result.stderr.decode(errors="replace").strip()
