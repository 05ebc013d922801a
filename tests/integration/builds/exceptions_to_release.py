"""Each intended difference between this build and our last release."""

from build_comparison import Exceptions

EXCEPTIONS = Exceptions()
