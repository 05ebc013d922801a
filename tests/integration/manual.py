"""Reads the examples out of the manual, and serves the peers that they need."""

import os
import re
import subprocess
from types import SimpleNamespace

from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from patching.base import ROOT
import pytest
from starlette.applications import Starlette

from tests.unittests.a2a.agent.peer_testing_utils import Peer

TROUBLESHOOTING = 'docs/troubleshooting.md'
UPGRADING = 'docs/upgrading.md'
PAGES = [
    path.relative_to(ROOT).as_posix()
    for pattern in ('*.md', 'patches/*.md', 'docs/**/*.md')
    for path in sorted(ROOT.glob(pattern))
]


def blocks(page, language):
  text = (ROOT / page).read_text(encoding='utf-8')
  return re.findall(rf'(?ms)^```{language}\n(.*?)^```$', text)


def example(page, language, holding=''):
  """Returns the page's one code block that holds some text."""
  (block,) = [b for b in blocks(page, language) if holding in b]
  return block


def run_example(code, peer=None):
  """Returns the names that the code defines, with its peer on loopback."""
  names = {}
  exec(re.sub(r'http://[^"]+', lambda _: peer.card_url, code), names)
  return names


def shows(messages, *symptoms):
  """Whether a message holds a symptom that the troubleshooting page quotes."""
  page = (ROOT / TROUBLESHOOTING).read_text(encoding='utf-8')
  assert [s for s in symptoms if f'**`{s}`**' not in page] == []
  patterns = [re.escape(s).replace('…', '.+') for s in symptoms]
  return any(re.search(p, m) for p in patterns for m in messages)


def turn_off(monkeypatch, switch):
  """Runs the manual's line for a switch in a shell, and takes its setting."""
  lines = example(UPGRADING, 'sh', 'export').splitlines()
  (line,) = [line for line in lines if line.endswith(f'# {switch} off')]
  output = subprocess.check_output(
      ['sh', '-c', f'{line}\nenv'], env={'PATH': os.defpath}, text=True
  )
  (setting,) = [s for s in output.splitlines() if s.startswith('ADK_')]
  monkeypatch.setenv(*setting.split('='))


class Host(Peer):
  """A loopback server that can serve one agent after another."""

  def __init__(self):
    super().__init__(lambda port: Starlette())
    # a2a-sdk 1.x keeps a coroutine for each paused task. Collecting one with
    # its app can deadlock, so earlier apps are kept until the server stops.
    self._earlier_apps = []

  async def serve(self, root, executor=None, **options):
    """Serves the agent with empty stores, as a restarted server would.

    Without an executor or options for one, the server is a bare `to_a2a`.
    """

    def make_executor(runner):
      return (executor or A2aAgentExecutor)(runner=runner, **options)

    app = to_a2a(
        root,
        host='127.0.0.1',
        port=self._socket.getsockname()[1],
        agent_executor_factory=make_executor if executor or options else None,
    )
    async with app.router.lifespan_context(app):  # Adds the routes.
      self._earlier_apps.append(self._app)
      self._app = app
    self.messages, self.is_down, self.loses_reply = [], False, False
    self.on_message = lambda: None


@pytest.fixture(scope='module')
def host():
  with Host().serving() as host:
    yield host


def stock_executor(**options):
  """Returns ADK's executor in a form for which the card lists no extension."""
  executor = A2aAgentExecutor(**options)
  return SimpleNamespace(execute=executor.execute, cancel=executor.cancel)
