"""Scratch copies of this repository, and ways to run programs in them."""

import os
import shutil
import subprocess
import sys

from patching.base import ROOT

_GIT_SETTINGS = {
    'GIT_CONFIG_GLOBAL': os.devnull,
    'GIT_AUTHOR_NAME': 'test',
    'GIT_AUTHOR_EMAIL': 'test@example.com',
    'GIT_COMMITTER_NAME': 'test',
    'GIT_COMMITTER_EMAIL': 'test@example.com',
    'GIT_EDITOR': 'true',
}


def attempt(folder, *command, **env):
  """Runs a program. Its errors are in the result's `stdout` too."""
  return subprocess.run(
      command,
      cwd=folder,
      env=os.environ | {name: str(value) for name, value in env.items()},
      stdin=subprocess.DEVNULL,
      stdout=subprocess.PIPE,
      stderr=subprocess.STDOUT,
      text=True,
  )


def run(folder, *command, **env):
  result = attempt(folder, *command, **env)
  assert result.returncode == 0, result.stdout
  return result.stdout.strip()


def refusal(folder, *command, **env):
  """Returns the output of a program that has to fail without a traceback."""
  result = attempt(folder, *command, **env)
  assert result.returncode and 'Traceback' not in result.stdout, result.stdout
  return result.stdout


def git(folder, *args):
  return run(folder, 'git', *args, **_GIT_SETTINGS)


def commit(folder, *options):
  git(folder, 'add', '--all')
  git(folder, 'commit', *options)


def script(name, *args):
  return sys.executable, f'scripts/{name}.py', *args


def module(name, *args):
  """Returns the command that runs a module under scripts/, as tox does."""
  return 'env', 'PYTHONPATH=scripts', sys.executable, '-m', name, *args


def copy_of(folder, *names):
  """Copies parts of this repository, as they stand, into a new repository."""
  folder.mkdir()
  for name in ('.gitattributes', '.gitignore', 'scripts', *names):
    if (ROOT / name).is_dir():
      # Another environment may be writing bytecode there.
      bytecode = shutil.ignore_patterns('__pycache__')
      shutil.copytree(ROOT / name, folder / name, ignore=bytecode)
    else:
      shutil.copy(ROOT / name, folder)
  git(folder, 'init')
  commit(folder, '-m', 'Copy')
  return folder


def buildable_copy(folder):
  return copy_of(folder, 'base.toml', 'patches', 'pyproject.toml')


def replace(path, old, new):
  text = path.read_text(encoding='utf-8')
  assert old in text
  path.write_text(text.replace(old, new), encoding='utf-8')
