"""The option that chooses the fault test's seeds, and the banks that it uses."""

import contextlib
import gc

import fault_bank
import pytest


def _seeds(text):
  first, dash, last = text.partition('-')
  return range(int(first), int(last) + 1) if dash else range(int(first))


def pytest_addoption(parser):
  parser.addoption(
      '--fault-seeds',
      type=_seeds,
      default=range(20),
      metavar='N|FIRST-LAST',
      help='The conversations of the fault test: the first N, or a range.',
  )


def pytest_generate_tests(metafunc):
  if 'fault_seed' in metafunc.fixturenames:
    metafunc.parametrize('fault_seed', metafunc.config.getoption('fault_seeds'))


@contextlib.contextmanager
def _bank(call):
  url = call(fault_bank.start)
  # Looking through all that ADK imports takes the collector much of the time.
  gc.freeze()
  yield url
  gc.unfreeze()
  call(fault_bank.stop, url)


@pytest.fixture(scope='session')
def our_bank():
  """The address of a bank that runs this build."""
  with _bank(lambda function, *args: function(*args)) as url:
    yield url


@pytest.fixture(scope='session')
def stock_bank(on_stock):
  """The address of a bank in a process that runs stock ADK."""
  with _bank(on_stock) as url:
    yield url
