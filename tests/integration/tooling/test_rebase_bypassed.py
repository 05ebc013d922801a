"""A rebase names the bypassed functions that upstream has changed."""

from checkouts import git
import pytest
from small_series import SmallSeries

_FILE = 'src/agent.py'
_STOCK = """
def render():
  return 'render'

def unlisted():
  return 'unlisted'

class Agent:
  async def run(self):
    return 'run'

  def build(self):
    pass
    return 'build'

class Other:
  def build(self):
    return 'other'
"""
_LIST = f'"{_FILE}" = ["render", "Agent.run", "Agent.build"]'


@pytest.fixture
def series(tmp_path, monkeypatch):
  """Our patch edits `Agent.build`, which is no change of upstream's."""
  series = SmallSeries(tmp_path, monkeypatch)
  series.use_release('2.0', {_FILE: _STOCK})
  series.run('rebase', '2.0')
  series.list_bypassed(_LIST)
  hooked = _STOCK.replace('pass', 'ours()')
  series.add_patch('Hook', {_FILE: f'{hooked}\ndef ours():\n  pass\n'})
  series.export_and_commit()
  return series


def _named(output):
  return [
      line.strip() for line in output.splitlines() if f' in {_FILE}' in line
  ]


def test_changed_and_removed_functions_are_named(series):
  """The rebase names both kinds, and `check` then refuses the removed one."""
  new = _STOCK.replace("'run'", "'fixed'").replace('def render', 'def show')
  series.use_release('3.0', {_FILE: new})

  assert _named(series.run('rebase', '3.0')) == [
      f'removed: render in {_FILE}',
      f'changed: Agent.run in {_FILE}',
  ]
  assert _named(series.refusal('check')) == [f'render in {_FILE}']


def test_comments_layout_and_unlisted_functions_are_no_change(series):
  """Only a change to the code of a listed function is reported."""
  new = _STOCK.replace("'unlisted'", '1').replace("'render'", '"render"  # A.')
  series.use_release('3.0', {_FILE: f'MOVED = 1\n{new}'})

  assert 'none of the 3' in series.run('rebase', '--strict', '3.0')


def test_strict_rebase_exports_and_then_fails(series):
  """With --strict the series still moves, and the exit code asks for review."""
  series.use_release('3.0', {_FILE: _STOCK.replace("'run'", "'fixed'")})

  output = series.refusal('rebase', '--strict', '3.0')

  assert _named(output) == [f'changed: Agent.run in {_FILE}']
  assert '"3.0"' in (series.root / 'base.toml').read_text()


def test_rebase_finished_by_hand_names_them_too(series):
  """After a conflict, the export gives the report."""
  new = _STOCK.replace("'other'", '1').replace("'run'", "'fixed'")
  series.use_release('3.0', {_FILE: new})
  assert 'conflicts' in series.refusal('rebase', '3.0')
  git(series.work, 'rebase', '--skip')

  assert _named(series.run('export')) == [f'changed: Agent.run in {_FILE}']


@pytest.mark.parametrize(
    'toml, complaint',
    [
        (f'"{_FILE}" = ["ours"]', f'ours in {_FILE}'),
        ('"src/gone.py" = ["render"]', 'render in src/gone.py'),
        (f'"{_FILE}" = "render"', 'with a list of functions'),
        ('[', 'not valid TOML'),
    ],
)
def test_check_refuses_a_wrong_list(series, toml, complaint):
  """A mistake in the list is an error that names the file and the cause."""
  series.list_bypassed(toml)

  message = series.refusal('check')

  assert 'patches/bypassed.toml' in message and complaint in message
