"""The real scripts around a tiny upstream, which tests can release at will."""

import hashlib
from pathlib import Path
import shutil
import sys

from checkouts import commit
from checkouts import copy_of
from checkouts import git
from checkouts import refusal
from checkouts import run
from checkouts import script
from patching.base import Base

CORE = ''.join(f'LINE_{number} = {number}\n' for number in range(20))


class SmallSeries:
  """A repository with no patches yet, whose base has `src/core.py`."""

  def __init__(self, folder, monkeypatch):
    self._folder = folder
    self._monkeypatch = monkeypatch
    self.root = copy_of(folder / 'repository')
    self.work = self.root / 'work'
    # The tiny upstream has no requirements to install.
    monkeypatch.setenv('ADK_IMPORT_PYTHON', sys.executable)
    self.list_bypassed('')
    self.use_release('1.0', {'src/core.py': CORE})
    sha256 = hashlib.sha256(self.archive.read_bytes()).hexdigest()
    (self.root / 'base.toml').write_text(Base('1.0', sha256).to_toml())
    self.run('import')

  def use_release(self, version, files):
    """Makes an sdist, and has the scripts take it from now on."""
    name = f'google_adk-{version}'
    write(self._folder / name, files)
    self.archive = Path(
        shutil.make_archive(self._folder / name, 'gztar', self._folder, name)
    )
    self._monkeypatch.setenv('ADK_BASE_ARCHIVE', str(self.archive))

  def list_bypassed(self, toml):
    write(self.root, {'patches/bypassed.toml': toml})

  def add_patch(self, subject, files):
    write(self.work, files)
    commit(self.work, '-m', subject)

  def run(self, *args):
    return run(self.root, *script('series', *args))

  def refusal(self, *args):
    return refusal(self.root, *script('series', *args))

  def export_and_commit(self):
    self.run('export')
    commit(self.root, '-m', 'Export')

  def patch_names(self):
    return sorted(path.name for path in self.root.glob('patches/*.patch'))

  def uncommitted(self):
    return git(self.root, 'status', '--short')


def write(folder, files):
  for name, text in files.items():
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text)
