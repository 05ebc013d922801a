"""Fixtures that several integration tests share."""

from hypothesis import HealthCheck
from hypothesis import settings
from other_builds import FIRST_RELEASE
from other_builds import RELEASE
from other_builds import release_tree
from other_builds import running_on
from other_builds import SECOND_RELEASE
from patching.base import Base
import pytest

# The same examples on every run, and no verdict that depends on the clock.
settings.register_profile(
    'seeded',
    derandomize=True,
    max_examples=300,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile(
    'deep', settings.get_profile('seeded'), derandomize=False, max_examples=5000
)
settings.load_profile('seeded')


def seed_range(text):
  first, dash, last = text.partition('-')
  return range(int(first), int(last) + 1) if dash else range(int(first))


def pytest_addoption(parser):
  parser.addoption(
      '--twin-seeds',
      type=seed_range,
      default=range(36),
      metavar='N|FIRST-LAST',
      help='The scenarios of the twin test: the first N, or a range of seeds.',
  )
  parser.addoption(
      '--build-seeds',
      type=seed_range,
      default=range(18),
      metavar='N|FIRST-LAST',
      help='The programs that are compared with stock ADK and the release.',
  )
  parser.addoption(
      '--fault-seeds',
      type=seed_range,
      default=range(20),
      metavar='N|FIRST-LAST',
      help='The conversations of the fault test: the first N, or a range.',
  )


def pytest_generate_tests(metafunc):
  for name in 'build_seed', 'fault_seed':
    if name in metafunc.fixturenames:
      metafunc.parametrize(name, metafunc.config.getoption(f'{name}s'))


@pytest.fixture
def switch(monkeypatch):
  """Sets the two switches of this process, as a user's environment would."""

  def set_to(*, history, replies):
    for name, is_on in ('SCOPED_HISTORY', history), ('WHOLE_REPLIES', replies):
      monkeypatch.delenv(f'ADK_ENABLE_A2A_{name}', raising=False)
      monkeypatch.delenv(f'ADK_DISABLE_A2A_{name}', raising=False)
      if not is_on:
        monkeypatch.setenv(f'ADK_DISABLE_A2A_{name}', '1')

  return set_to


@pytest.fixture(scope='session')
def on_stock(tmp_path_factory):
  """Calls a module-level function in a process that runs stock ADK."""
  with running_on(
      Base.pinned().unpack(tmp_path_factory.mktemp('stock'))
  ) as call:
    yield call


def _on_release(commit):
  @pytest.fixture(scope='session')
  def on_that_release(tmp_path_factory):
    """Calls a module-level function in a process that runs a release of ours."""
    folder = tmp_path_factory.mktemp('release')
    with running_on(release_tree(commit, folder)) as call:
      yield call

  return on_that_release


on_first_release = _on_release(FIRST_RELEASE)
on_second_release = _on_release(SECOND_RELEASE)
on_release = _on_release(RELEASE)
