"""A git repository that holds the base, then one commit for each patch."""

from __future__ import annotations

from pathlib import Path
import tempfile

from patching.base import Base
from patching.base import patch_files
from patching.base import PIN
from patching.process import git
from patching.process import SeriesError
from patching.process import stderr
from patching.process import try_git

# Contents by path, relative to this repository's root.
Files = dict[str, bytes]

# What the series adds under these folders is also kept as readable copies.
COPIED_FOLDERS = ("src", "tests/unittests", "docs/guides")
# The tag on the commit that was last imported or exported.
EXPORTED = "exported"


class WorkTree:
  """The git side of every command."""

  def __init__(self, path: Path) -> None:
    self.path = path

  def git(self, *args: str | Path, **env: str) -> str:
    return git(self.path, *args, **env)

  def exists(self) -> bool:
    """Whether an import has ever finished here."""
    return (self.path / ".git").is_dir() and self.holds(f"refs/tags/{EXPORTED}")

  def holds(self, name: str) -> bool:
    return not try_git(self.path, "cat-file", "-e", name).returncode

  def unfinished_work(self) -> str | None:
    """Describes work that is in no commit yet."""
    for state in ("rebase-merge", "rebase-apply"):
      if (self.path / ".git" / state).exists():
        return "a rebase or `git am` is in progress: continue or abort it"
    if changes := self.git("status", "--short"):
      return f"there are uncommitted changes: commit or stash them\n{changes}"
    return None

  def load(self, base: Base) -> None:
    """Checks out `base` with the patches on top, or changes nothing."""
    previous = self.git("rev-parse", "HEAD") if self.exists() else None
    if not previous:
      self._create()
    self.git("reset", "--hard", self.add_base(base))
    for patch in patch_files():
      result = try_git(self.path, "am", "--keep-non-patch", patch)
      if result.returncode:
        try_git(self.path, "am", "--abort")
        if previous:
          self.git("reset", "--hard", previous)
        raise SeriesError(
            f"{patch.name} does not apply to google-adk {base.version}:\n"
            + stderr(result)
        )
    self.mark_exported()

  def _create(self) -> None:
    self.path.mkdir(exist_ok=True)
    self.git("init", "--template=", "--initial-branch=series")
    self.git("config", "core.autocrlf", "false")
    (self.path / ".git/info").mkdir(exist_ok=True)
    (self.path / ".git/info/exclude").write_text(
        "__pycache__/\n.*_cache/\n.hypothesis/\n.venv/\n"
    )

  def add_base(self, base: Base) -> str:
    """Returns a parentless, tagged commit of `base`. Its message is the pin."""
    tag = f"refs/tags/base/{base.version}"
    if self.holds(tag) and base.sha256 in self.git("log", "--format=%B", tag):
      return tag
    with tempfile.TemporaryDirectory() as temp:
      env = {"GIT_INDEX_FILE": f"{temp}/index"}
      source = str(base.unpack(Path(temp)))
      self.git("add", "--all", "--force", GIT_WORK_TREE=source, **env)
      commit = self.git(
          "commit-tree",
          self.git("write-tree", **env),
          *("-m", f"google-adk {base.version}", "-m", base.to_toml()),
          GIT_AUTHOR_NAME="series.py",
          GIT_AUTHOR_EMAIL="",
      )
    self.git("update-ref", tag, commit)
    return tag

  def base_commit(self, revision: str = "HEAD") -> str:
    return self.git("rev-list", "--max-parents=0", revision)

  def mark_exported(self) -> None:
    self.git("tag", "--force", EXPORTED)

  def record(self, revision: str = "HEAD") -> Files:
    """Returns the pin and the patch files that describe `revision`."""
    base = self.base_commit(revision)
    files = {PIN: f"{self.git('log', '--format=%b', base)}\n".encode()}
    with tempfile.TemporaryDirectory() as temp:
      self.git(
          "format-patch",
          *("--zero-commit", "--no-signature", "--full-index", "--no-numbered"),
          *("-o", temp, f"{base}..{revision}"),
      )
      for patch in Path(temp).iterdir():
        files[f"patches/{patch.name}"] = patch.read_bytes()
    return files

  def copies(self) -> Files:
    """Returns the files that the series adds."""
    added = self.git(
        *("diff", "-z", "--name-only", "--no-renames", "--diff-filter=A"),
        *(self.base_commit(), "HEAD", "--", *COPIED_FOLDERS),
    )
    return {n: (self.path / n).read_bytes() for n in added.split("\0") if n}
