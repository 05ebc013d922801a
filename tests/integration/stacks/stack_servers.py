"""Installs the other A2A stacks at their pinned versions, and runs them."""

import contextlib
import dataclasses
import os
from pathlib import Path
import shutil
import subprocess
import sys

from patching.base import Base
import pytest

_SERVERS = Path(__file__).parent / 'servers'
_PYTHON_SDK = 'a2a-sdk[http-server]==1.4.1'
_UVICORN = 'uvicorn==0.58.0'
_NO_TELEMETRY = {
    'AGENT_FRAMEWORK_USER_AGENT_DISABLED': 'true',
    'ENABLE_INSTRUMENTATION': 'false',
    'OTEL_INSTRUMENTATION_A2A_SDK_ENABLED': 'false',
    'OTEL_SDK_DISABLED': 'true',
}


def _run(*command):
  result = subprocess.run(command, capture_output=True, text=True)
  if result.returncode:
    pytest.fail(f'{command} failed:\n{result.stderr}', pytrace=False)


@dataclasses.dataclass(frozen=True)
class PythonStack:
  """A server script, and the packages of its virtual environment."""

  script: str
  packages: tuple[str, ...]

  def install(self, folder):
    """Installs into `folder`, and returns the command that starts a server."""
    uv = (sys.executable, '-m', 'uv')
    python = folder / ('Scripts' if os.name == 'nt' else 'bin') / 'python'
    _run(*uv, 'venv', '--no-project', '--python', sys.executable, folder)
    _run(*uv, 'pip', 'install', '--python', folder, *self.packages, _UVICORN)
    return [python, _SERVERS / self.script]


@dataclasses.dataclass(frozen=True)
class NodeStack:
  """A server script, and the npm packages that it imports."""

  script: str
  packages: tuple[str, ...]

  def install(self, folder):
    node, npm = shutil.which('node'), shutil.which('npm')
    if not (node and npm):
      give_up = pytest.fail if os.environ.get('CI') == 'true' else pytest.skip
      give_up('The JavaScript peers need Node.js 20 or later, with npm.')
    options = ['--ignore-scripts', '--no-audit', '--no-update-notifier']
    # adk-js names five database drivers as peers, and needs none of them here.
    options.append('--legacy-peer-deps')
    _run(npm, 'install', '--prefix', folder, *options, *self.packages)
    # Node looks for packages from the script's folder.
    return [node, shutil.copy(_SERVERS / self.script, folder)]


PYTHON_SDK = PythonStack('python_sdk_server.py', (_PYTHON_SDK,))
JS_SDK = NodeStack('js_sdk_server.mjs', ('@a2a-js/sdk@1.3.0', 'express@5.3.0'))
ADK_JS = NodeStack('adk_js_server.mjs', ('@google/adk@2.0.0', 'express@5.3.0'))
STRANDS = PythonStack(
    'strands_server.py', ('strands-agents[a2a]==1.70.0', 'a2a-sdk==0.3.26')
)
AGENT_FRAMEWORK = PythonStack(
    'agent_framework_server.py',
    (
        'agent-framework-core==1.26.0',
        'agent-framework-a2a==1.0.0b261112',
        _PYTHON_SDK,
    ),
)
# With `==`, a build of the series would match too.
STOCK_ADK = PythonStack(
    'stock_adk_server.py',
    (f'google-adk[a2a]==={Base.pinned().version}', _PYTHON_SDK),
)

# Each server's stack, and the variant that its script is given.
SERVERS = {
    'python-sdk': (PYTHON_SDK, 'default'),
    'python-sdk-message': (PYTHON_SDK, 'message'),
    'js-sdk': (JS_SDK, 'default'),
    'strands': (STRANDS, 'default'),
    'strands-compliant': (STRANDS, 'compliant'),
    'agent-framework': (AGENT_FRAMEWORK, 'default'),
    'agent-framework-stream': (AGENT_FRAMEWORK, 'stream'),
    'adk': (STOCK_ADK, 'default'),
    'adk-task': (STOCK_ADK, 'task'),
    'adk-js': (ADK_JS, 'whole'),
    'adk-js-tokens': (ADK_JS, 'tokens'),
}
# These ask their model twice for each request.
TWO_STEP_SERVERS = {
    'adk-js-steps': (ADK_JS, 'steps'),
    'adk-js-steps-tokens': (ADK_JS, 'steps,tokens'),
}


@contextlib.contextmanager
def running(command, log):
  """Starts a server, and gives its port."""
  # Neither the user's credentials nor a PYTHONPATH that leads to this build.
  kept = ('PATH', 'LD_LIBRARY_PATH', 'SYSTEMROOT')
  env = {name: os.environ[name] for name in kept if name in os.environ}
  with (
      log.open('w') as stderr,
      subprocess.Popen(
          command,
          cwd=log.parent,
          env=env | _NO_TELEMETRY | {'HOME': str(log.parent)},
          stdin=subprocess.PIPE,
          stdout=subprocess.PIPE,
          stderr=stderr,
      ) as process,
  ):
    try:
      if not (port := process.stdout.readline()):
        pytest.fail(f'A server did not start:\n{log.read_text()}')
      yield int(port)
    finally:
      process.kill()
