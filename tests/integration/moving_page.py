"""Builds the app of docs/moving.md from the page's snippets, and serves it."""

import ast
import contextlib
import importlib
import re
import socket
import sys
import threading

from google.adk.agents import LlmAgent
from google.adk.agents.run_config import RunConfig
from google.adk.agents.run_config import StreamingMode
from google.adk.artifacts import InMemoryArtifactService
from google.adk.models.llm_response import LlmResponse
from google.genai import types
from manual import blocks
from manual import example
import pytest
import uvicorn

from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import content
from tests.unittests.a2a.agent.peer_testing_utils import Peer
from tests.unittests.a2a.agent.peer_testing_utils import QuickServer
from tests.unittests.a2a.agent.peer_testing_utils import ScriptedModel
from tests.unittests.a2a.agent.peer_testing_utils import transfer

PAGE = 'docs/moving.md'
REFUND = call('refund', order='7')
STREAMING = RunConfig(streaming_mode=StreamingMode.SSE)

_SPECIALIST, BARE_SERVER, BARE_CALLER, _SERVER, _CALLER, *RECIPES = blocks(
    PAGE, 'python'
)
# The app's agent.py before the move.
LOCAL_AGENT = """
from google.adk.agents import LlmAgent
from .refunds import refunds
root_agent = LlmAgent(name="desk", sub_agents=[refunds])
"""


class StreamingModel(ScriptedModel):
  """Reports its usage, and gives a text word by word when asked to stream."""

  instruction: str = ''
  tool_names: list = []

  async def generate_content_async(self, llm_request, stream=False):
    self.instruction = llm_request.config.system_instruction
    self.tool_names = list(llm_request.tools_dict)
    async for response in super().generate_content_async(llm_request):
      for word in re.findall(r'\S+\s*', response.content.parts[0].text or ''):
        if stream:
          yield LlmResponse(content=content('model', word), partial=True)
      response.usage_metadata = types.GenerateContentResponseUsageMetadata(
          total_token_count=42
      )
      yield response


class User(Chat):
  """Ada, whose session's state has a currency and a secret."""

  def __init__(self, root):
    super().__init__(root)
    self.runner.artifact_service = InMemoryArtifactService()

  def run(self, *parts, **options):
    return self.runner.run_async(
        user_id='ada',
        session_id='s',
        new_message=content('user', *parts),
        state_delta=None if self.events else {'currency': 'EUR', 'pin': '1'},
        **options,
    )

  async def say(self, *parts, **options):
    events = [event async for event in self.run(*parts, **options)]
    self.events += events
    return events

  async def state(self):
    session = await self.runner.session_service.get_session(
        app_name='app', user_id='ada', session_id='s'
    )
    return session.state


def texts(events, partial=False):
  """Returns the texts of the whole events, thoughts too, or of the partial."""
  return [
      part.text
      for event in events
      if event.content and bool(event.partial) == partial
      for part in event.content.parts or []
      if part.text
  ]


def _assigned_name(statement):
  return isinstance(statement, ast.Assign) and statement.targets[0].id


class Support:
  """The page's `support` folder, in the current directory."""

  def __init__(self, folder, stack):
    self.files = {'refunds': _SPECIALIST, 'server': _SERVER, 'agent': _CALLER}
    self.model = StreamingModel(replies=['It is paid.'])
    self.payments = []
    self.peer = None
    self._folder = folder
    self._stack = stack
    self._port = None

  def edit(self, file, old, new=''):
    assert self.files[file].count(old) == 1
    self.files[file] = self.files[file].replace(old, new)

  def follow(self, holding):
    self.apply(example(PAGE, 'python', holding))

  def apply(self, recipe):
    """Puts a recipe in place of the definition that it ends with."""
    file = re.match(r'# (\w+)\.py\n', recipe)[1]
    name = _assigned_name(ast.parse(recipe).body[-1])
    source = self.files[file]
    (old,) = [s for s in ast.parse(source).body if _assigned_name(s) == name]
    self.edit(file, ast.get_source_segment(source, old), recipe)

  def write(self, port):
    self._folder.mkdir(exist_ok=True)
    for file, source in self.files.items():
      path = self._folder / f'{file}.py'
      path.write_text(source.replace('8001', str(port)), encoding='utf-8')

  def _load(self, file):
    """Imports a file as a new process would, and scripts the specialist."""
    self.write(self._port)
    importlib.invalidate_caches()
    try:
      module = importlib.import_module(f'support.{file}')
    finally:
      for name in [n for n in sys.modules if n.split('.')[0] == 'support']:
        del sys.modules[name]
    if isinstance(module.refunds, LlmAgent):
      module.refunds.model = self.model
      module.refunds.after_tool_callback = self._note_payment
    return module

  def _note_payment(self, tool, args, tool_context, tool_response):
    if 'paid_to' in (tool_response or {}):
      self.payments.append(tool_response)

  def serve(self, *replies, tools=(), recorded=False):
    """Starts the server, with these replies for the specialist's model.

    If it is `recorded`, `self.peer` has the messages that it gets. Such a
    server takes no other kind of request.
    """
    self.model.replies = list(replies) or self.model.replies

    def make_app(port):
      self._port = port
      server = self._load('server')
      if tools:
        server.refunds.tools += tools
      return server.app

    serving = Peer(make_app).serving() if recorded else _serving(make_app)
    self.peer = self._stack.enter_context(serving)

  def restart(self):
    """Stops the server, and starts a new one at the same address."""
    self._stack.close()
    app = self._load('server').app
    self._stack.enter_context(_serving(lambda port: app, self._port))

  def caller(self):
    return self._load('agent')

  def user(self, *replies):
    """Returns a user of the app, whose root by default always transfers."""
    root = self.caller().root_agent
    if isinstance(root, LlmAgent):
      root.model = ScriptedModel(replies=replies or [transfer('refunds')])
    return User(root)


@contextlib.contextmanager
def _serving(make_app, port=0):
  listener = socket.create_server(('127.0.0.1', port))
  app = make_app(listener.getsockname()[1])
  server = QuickServer(uvicorn.Config(app, log_config=None, ws='none'))
  # The socket already listens, so a request waits until the server is up.
  thread = threading.Thread(target=server.run, args=([listener],))
  thread.start()
  try:
    yield
  finally:
    server.should_exit = True
    thread.join()


@pytest.fixture
def support(tmp_path, monkeypatch):
  monkeypatch.chdir(tmp_path)
  monkeypatch.setenv('REFUNDS_TOKEN', 'secret')
  monkeypatch.syspath_prepend(tmp_path)
  # A file can be rewritten within the second that its bytecode records.
  monkeypatch.setattr(sys, 'dont_write_bytecode', True)
  with contextlib.ExitStack() as stack:
    yield Support(tmp_path / 'support', stack)
