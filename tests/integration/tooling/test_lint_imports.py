"""Lint's rules for imports. test_checks.py runs them through lint.py."""

from checks.import_rules import import_findings
import pytest
from small_series import write

_FOLDER = 'src/google/adk/a2a/agent'
_PACKAGE = 'google.adk.a2a.agent'
_UPSTREAM = {'__init__.py': '', '_remote_a2a_agent.py': '', 'utils.py': ''}


@pytest.fixture
def findings(tmp_path):
  """Lints upstream's package with the given files added or replaced."""

  def lint(files):
    write(tmp_path / 'base' / _FOLDER, _UPSTREAM)
    write(tmp_path / 'tree' / _FOLDER, _UPSTREAM | files)
    return import_findings(tmp_path / 'base', tmp_path / 'tree')

  return lint


def _circle(finding):
  """Returns each printed pair of a module and the one that it imports."""
  lines = finding.splitlines()[1:]
  names = [line.split()[-1].removeprefix(f'{_PACKAGE}.') for line in lines]
  return set(zip(names, names[1:]))


@pytest.mark.parametrize(
    'source',
    [
        'from ._remote_a2a_agent import Name',
        'from . import _remote_a2a_agent',
        'from . import RemoteA2aAgent',
        'from ...agents.remote_a2a_agent import RemoteA2aAgent',
        f'import {_PACKAGE}._remote_a2a_agent',
        'if TYPE_CHECKING:\n  from ._remote_a2a_agent import Name',
        'def late():\n  from ._remote_a2a_agent import Name',
    ],
)
def test_circle_is_printed_in_the_order_of_its_imports(findings, source):
  """Every form of import counts towards a circle."""
  (finding,) = findings({
      '_remote_a2a_agent.py': 'from . import _first',
      '_first.py': 'from ._second import Name',
      '_second.py': source,
  })

  assert _circle(finding) == {
      ('_remote_a2a_agent', '_first'),
      ('_first', '_second'),
      ('_second', '_remote_a2a_agent'),
  }


def test_importing_a_module_also_imports_its_package(findings):
  """A circle through a package's __init__.py is found."""
  (finding,) = findings({
      '_first.py': 'from ._reply._reader import Name',
      '_reply/__init__.py': 'from .. import _first',
      '_reply/_reader.py': '',
  })

  assert _circle(finding) == {('_first', '_reply'), ('_reply', '_first')}


@pytest.mark.parametrize('name', ['_request/_plan.py', '_reply/__init__.py'])
def test_neither_package_may_import_the_agent(findings, name):
  """Importing the agent is a finding even when it makes no circle."""
  source = 'if TYPE_CHECKING:\n  from .._remote_a2a_agent import Name'

  (finding,) = findings({name: source})

  assert f'{name} must not import _remote_a2a_agent.py' in finding


def test_imports_that_go_one_way_pass(findings):
  """The agent may import the packages, and other modules may import it."""
  assert not findings({
      '_remote_a2a_agent.py': 'from ._reply import read',
      '_reply/__init__.py': 'from ._reader import read',
      '_reply/_reader.py': 'from . import _items',
      '_reply/_items.py': '',
      '_above.py': 'from ._remote_a2a_agent import Name',
  })


def test_circle_through_another_of_upstreams_modules_passes(findings):
  """Of upstream's modules, only the agent's is part of the rule."""
  assert not findings({
      '_first.py': 'from . import utils',
      'utils.py': 'def late():\n  from . import _first',
  })
