"""Each intended difference between this build and our last release.

There is none. `build_comparison.py` says what an exception is given and what it
may do, and `exceptions_to_stock.py` has examples.
"""

from build_comparison import Exceptions

EXCEPTIONS = Exceptions()
