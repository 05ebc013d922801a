"""Runs functions of the tests on another build of ADK."""

from concurrent.futures import ProcessPoolExecutor
import contextlib
import multiprocessing


@contextlib.contextmanager
def running_on(tree):
  """Yields what calls a module-level function in a process with that ADK."""
  source = str(tree / 'src')
  with ProcessPoolExecutor(1, multiprocessing.get_context('spawn')) as process:

    def call(function, *args):
      return process.submit(function, *args).result()

    # Sent as text: to unpickle a function of ours would import ADK too early.
    call(exec, f'import sys; sys.path.insert(0, {source!r})', {})
    imported = call(eval, '__import__("google.adk").adk.__file__', {})
    assert imported.startswith(source)
    yield call
