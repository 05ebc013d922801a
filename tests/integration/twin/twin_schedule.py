"""An event loop on which parallel agents take turns in a seeded order.

An agent waits at a gate before it starts, and again before its reply lands. One
gate opens whenever nothing else can move, so the order of events does not
depend on how long a server or a database takes.
"""

import asyncio
import collections
import contextlib
import random
import selectors


class _IdleSelector(selectors.DefaultSelector):
  """Calls `on_idle` when the loop is about to wait."""

  def __init__(self, on_idle):
    super().__init__()
    self._on_idle = on_idle

  def select(self, timeout=None):
    if timeout != 0 and self._on_idle():
      timeout = 0
    return super().select(timeout)


class GatedLoop(asyncio.SelectorEventLoop):

  def __init__(self):
    super().__init__(_IdleSelector(self._open_a_gate))
    self._busy = 0
    self.reseed(0)

  def reseed(self, timing):
    self._timing = timing
    self._arrivals = collections.Counter()
    self._gates = {}

  async def gate(self, name):
    self._arrivals[name] += 1
    rank = random.Random(f'{self._timing} {name} {self._arrivals[name]}')
    opened = self.create_future()
    self._gates[opened] = rank.random()
    try:
      await opened
    finally:
      self._gates.pop(opened, None)

  @contextlib.contextmanager
  def busy(self):
    """Keeps the gates shut while another thread works for this loop."""
    self._busy += 1
    try:
      yield
    finally:
      self._busy -= 1

  def run_in_executor(self, executor, func, *args):
    future = super().run_in_executor(executor, func, *args)
    stack = contextlib.ExitStack()
    stack.enter_context(self.busy())
    future.add_done_callback(lambda _: stack.close())
    return future

  def _open_a_gate(self):
    if self._busy or not self._gates:
      return False
    min(self._gates, key=self._gates.get).set_result(None)
    return True
