"""However an application reads a peer's answer, this build serves it as well.

Each shape of reply is read in eight ways on stock ADK, on our last release and
on this build. To see how many cells each of them gets right:

    pytest tests/integration/builds/test_readers.py -s
"""

from build_readers import CELLS
from build_readers import is_right
from build_readers import read
from exceptions_for_readers import EXCEPTIONS


def _right(readings):
  return {cell for cell, text in readings.items() if is_right(cell, text)}


def test_no_reader_is_worse_off(on_stock, on_release, switch, pytestconfig):
  """A right cell of the release stays right. One of stock does, or is named."""
  switch(history=True, replies=True)
  readings = read(CELLS)
  ours = _right(readings)
  # The verdict needs the other builds only where this one is wrong.
  shows_scores = pytestconfig.getoption('capture') == 'no'
  cells = CELLS if shows_scores else CELLS - ours
  stock, release = (_right(on(read, cells)) for on in (on_stock, on_release))
  if shows_scores:
    print(
        f'Of {len(CELLS)} cells, stock gets {len(stock)} right, the release'
        f' {len(release)} and this build {len(ours)}.'
    )

  excused = {cell for exception in EXCEPTIONS for cell in exception()}
  faults = {
      'right on the release': release - ours,
      'right only on stock': stock - release - ours - excused,
      'excused without need': excused - (stock - ours),
  }
  assert not any(faults.values()), '\n'.join(
      f'{cell} is {fault}. It reads {readings[cell]!r}.'
      for fault, cells in faults.items()
      for cell in sorted(cells)
  )
