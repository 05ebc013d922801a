"""The banks that the fault test uses."""

import contextlib
import gc

import fault_bank
import pytest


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
