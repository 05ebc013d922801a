"""Installs with the real pip and uv, from the configured package index."""

import email
import os
from pathlib import Path
import sys
import sysconfig
import zipfile

from checkouts import buildable_copy
from checkouts import run
from manual import example
from patching.base import Base
from patching.base import patch_files
from patching.base import ROOT
import pytest

_UPGRADING = 'docs/upgrading.md'
_BASE = Base.pinned().version
_ADDED_MODULES = [p.relative_to(ROOT / 'src') for p in ROOT.glob('src/**/*.py')]
_VERSION = 'import importlib.metadata as m; print(m.version("google-adk"))'
_USE_BOTH_CHANGES = """
from google.adk import Agent, __version__
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
assert RemoteA2aAgent("peer", "card.json").rerun_on_resume
Agent(name="guide", include_sibling_final_responses=True)
print(__version__)
"""


class _Environment:
  """A virtual environment outside the checkout."""

  def __init__(self, folder, installer):
    self._folder = folder
    self._installer = installer
    self.bin = folder / 'venv/bin'
    seed = ['--seed'] if installer == 'pip' else []
    run(folder, 'uv', 'venv', *seed, '--python', sys.executable, 'venv')

  def install(self, *args):
    if self._installer == 'uv':
      return run(self._folder, 'uv', 'pip', 'install', '-p', 'venv', *args)
    return run(self._folder, self.bin / 'pip', 'install', *args)

  def python(self, code):
    return run(self._folder, self.bin / 'python', '-Wignore', '-c', code)

  def modules_of_the_series(self):
    (packages,) = self._folder.glob('venv/lib/*/site-packages')
    return [name for name in _ADDED_MODULES if (packages / name).exists()]


@pytest.fixture(scope='module')
def sources(tmp_path_factory):
  clone = buildable_copy(tmp_path_factory.mktemp('sources') / 'clone')
  run(clone, sys.executable, '-m', 'build', '--sdist', '--wheel')
  return {
      'folder': str(clone),
      'git': f'git+file://localhost{clone}',
      'wheel': str(*clone.glob('dist/*.whl')),
      'sdist': str(*clone.glob('dist/*.tar.gz')),
  }


@pytest.fixture(params=['pip', 'uv'])
def environment(request, tmp_path):
  return _Environment(tmp_path, request.param)


def _follow(recipe, clone, *path):
  """Runs a shell block of the manual."""
  path = os.pathsep.join([*map(str, path), os.environ['PATH']])
  return run(clone, 'bash', '-ec', recipe, PATH=path)


def test_install_brings_requirements_and_extras(environment, sources):
  environment.install(f'{sources["folder"]}[a2a]')

  assert environment.python(_USE_BOTH_CHANGES) == _BASE


@pytest.mark.parametrize('source', ['folder', 'git', 'wheel', 'sdist'])
def test_install_replaces_stock(environment, sources, source):
  environment.install('--no-deps', f'google-adk==={_BASE}')

  environment.install('--no-deps', sources[source])

  assert environment.python(_VERSION).startswith(f'{_BASE}+handoff.')
  assert environment.modules_of_the_series() == _ADDED_MODULES != []


def test_metadata_is_upstreams_but_for_the_version(sources, tmp_path):
  upstreams = (Base.pinned().unpack(tmp_path) / 'PKG-INFO').read_bytes()
  (info,) = [
      p
      for p in zipfile.Path(sources['wheel']).iterdir()
      if '.dist-info' in p.name
  ]
  ours = (info / 'METADATA').read_bytes()

  ours, upstreams = map(email.message_from_bytes, (ours, upstreams))
  for field in ('Name', 'Requires-Python', 'Requires-Dist', 'Provides-Extra'):
    assert sorted(ours.get_all(field)) == sorted(upstreams.get_all(field))


def test_reinstall_notices_a_deleted_patch(environment, tmp_path):
  clone = buildable_copy(tmp_path / 'clone')
  environment.install('--no-deps', clone)
  max(clone.glob('patches/*.patch')).unlink()

  environment.install('--no-deps', clone)

  assert f'+handoff.{len(patch_files()) - 1}.' in environment.python(_VERSION)


def test_recipe_goes_back_to_stock(sources, tmp_path):
  environment = _Environment(tmp_path, 'pip')
  environment.install('--no-deps', sources['wheel'])

  _follow(
      example(_UPGRADING, 'sh', '--force-reinstall'), tmp_path, environment.bin
  )

  assert environment.python(_VERSION) == _BASE
  assert not environment.modules_of_the_series()


def test_deploy_recipe_installs_the_wheel_after_stock(tmp_path):
  """A stand-in for gcloud keeps the files that adk deploy renders."""
  clone = buildable_copy(tmp_path / 'clone')
  (clone / 'my_agent').mkdir()
  (clone / 'my_agent/requirements.txt').write_text(f'google-adk=={_BASE}\n')
  gcloud = tmp_path / 'gcloud'
  gcloud.write_text(
      '#!/bin/sh\nwhile [ "$1" != --source ]; do shift; done\ncp -r "$2" sent\n'
  )
  gcloud.chmod(0o755)

  recipe = example(_UPGRADING, 'sh', 'adk deploy')
  _follow(recipe, clone, tmp_path, Path(sysconfig.get_path('scripts')))

  (wheel,) = clone.glob('sent/*+handoff.*.whl')
  dockerfile = (clone / 'sent/Dockerfile').read_text().splitlines()
  installs = [line for line in dockerfile if '"pip", "install"' in line]
  assert installs[0].endswith(f']=={_BASE}"]')
  assert f'/tmp/extra_packages/{wheel.name}' in installs[-1]
