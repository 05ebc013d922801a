"""However an application reads a peer's answer, this build serves it as well.

Each shape of reply is read in eight ways on stock ADK, on our last release and
on this build. To see how many cells each of them gets right:

    pytest tests/integration/builds/test_readers.py -s
"""

from build_readers import is_right
from build_readers import read_every_shape
from exceptions_for_readers import EXCEPTIONS


def test_no_reader_is_worse_off(on_stock, on_release, switch):
  """A right cell of the release stays right. One of stock does, or is named."""
  switch(history=True, replies=True)
  readings = read_every_shape()
  stock, release, ours = (
      {cell for cell, text in table.items() if is_right(cell, text)}
      for table in (
          on_stock(read_every_shape),
          on_release(read_every_shape),
          readings,
      )
  )
  print(
      f'Of {len(readings)} cells, stock gets {len(stock)} right, the release'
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
