"""The model of another stack's server, and three ways to call that server."""

import contextlib
from http import server
import json
import re
import threading

from a2a.client import ClientConfig
from a2a.client import ClientFactory
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.workflow import Workflow

from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import CARD_PATH
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import content
from tests.unittests.a2a.agent.peer_testing_utils import transfer

_QUOTED_ANSWER = (
    r'(?s)\[travel\] said:\n'
    r'<<<BEGIN_QUOTED_AGENT_CONTENT>>>\n(.*?)\n<<<END_QUOTED_AGENT_CONTENT>>>'
)


def says(*chunks):
  return {'chunks': chunks}


def calls(tool, *chunks, **args):
  return {'chunks': chunks, 'tool': tool, 'args': args}


def fails(reason):
  return {'error': reason}


class Script:
  """A model on loopback, which gives its steps in turn and records requests."""

  def __init__(self):
    self.url = None
    self.play()

  def play(self, *steps):
    self.steps = list(steps)
    self.requests = []

  @contextlib.contextmanager
  def serving(self):
    script = self

    class Handler(server.BaseHTTPRequestHandler):

      def do_POST(self):
        texts = json.loads(self.rfile.read(int(self.headers['Content-Length'])))
        script.requests.append('\n'.join(texts))
        step = script.steps.pop(0) if script.steps else fails('No step left.')
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(step).encode())

      def log_message(self, *args):
        pass

    with server.HTTPServer(('127.0.0.1', 0), Handler) as http:
      self.url = f'http://127.0.0.1:{http.server_port}/'
      threading.Thread(target=http.serve_forever, daemon=True).start()
      try:
        yield self
      finally:
        http.shutdown()


class Peer:
  """A running server, as one test uses it."""

  def __init__(self, name, port, model, *, streaming):
    self.name = name
    self.model = model
    self._card_url = f'http://127.0.0.1:{port}{CARD_PATH}'
    self.streaming = streaming
    self._remotes = []
    model.play()

  def answers(self, *chunks):
    """Returns the step with which this server's model gives its answer."""
    if self.name == 'adk-task':
      return calls('finish_task', result=''.join(chunks))
    return says(*chunks)

  def sent(self, text):
    """Returns an answer as this server sends it."""
    return f'{text}\n' if self.name == 'strands' else text

  def remote(self, **fields):
    if not self.streaming:
      config = ClientConfig(
          streaming=False, httpx_client=fields.get('httpx_client')
      )
      fields['a2a_client_factory'] = ClientFactory(config)
    self._remotes.append(RemoteA2aAgent('travel', self._card_url, **fields))
    return self._remotes[-1]

  async def close(self):
    for remote in self._remotes:
      await remote.cleanup()


def texts_of(events):
  """Returns the text of each of the peer's events, without thoughts."""
  texts = [
      ''.join(p.text for p in e.content.parts if p.text and not p.thought)
      for e in events
      if e.author == 'travel' and e.content and e.content.parts
  ]
  return [text for text in texts if text]


def pauses_in(events):
  return [
      c
      for e in events
      for c in e.get_function_calls()
      if c.id in (e.long_running_tool_ids or ())
  ]


class Caller(Chat):
  """A conversation in which each request goes to the peer."""

  async def say(self, *parts):
    """Runs a turn, and keeps its events even if it raises."""
    start = len(self.events)
    async for event in self.runner.run_async(
        user_id='u', session_id='s', new_message=content('user', *parts)
    ):
      self.events.append(event)
    return self.events[start:]

  async def ask(self, request):
    """Runs a turn that sends the peer a request, and returns its events."""
    raise NotImplementedError

  async def results(self):
    """Returns what the agent or node that follows the peer has been given."""
    raise NotImplementedError


class Transfer(Caller):
  """A coordinator transfers to the peer, and has the next turn."""

  def __init__(self, peer, **fields):
    self._peer = peer
    self._root = agent('root', sub_agents=[peer.remote(**fields)])
    super().__init__(self._root)

  async def ask(self, request):
    self._root.model.replies = [transfer('travel')]
    return await self.say(request)

  async def results(self):
    model = self._root.model
    model.replies = ['Noted.']
    await self.say('Thanks.')
    assert self.last_text == 'Noted.'
    quotes = [
        re.findall(_QUOTED_ANSWER, '\n'.join(p.text or '' for p in c.parts))
        for c in model.requests[-1]
    ]
    if self._peer.streaming:
      return [quote for of_event in quotes for quote in of_event]
    # A unary reply does not say which of its parts were chunks of one text.
    return [''.join(of_event) for of_event in quotes if of_event]


class Delegate(Caller):
  """A coordinator delegates a task to the peer, and reads the result."""

  def __init__(self, peer, **fields):
    if peer.name != 'adk-task':
      fields['finish_on_answer'] = True
    remote = peer.remote(mode='task', **fields)
    self._root = agent('root', sub_agents=[remote])
    super().__init__(self._root)

  async def ask(self, request):
    model = self._root.model
    model.replies, model.requests = [
        call('travel', request=request),
        'Done.',
    ], []
    return await self.say('See to it.')

  async def results(self):
    assert self.last_text == 'Done.'
    return [
        p.function_response.response.get('result', p.function_response.response)
        for content in self._root.model.requests[-1]
        for p in content.parts
        if p.function_response
    ]


class Node(Caller):
  """A workflow runs the peer between two functions."""

  def __init__(self, peer, **fields):
    self._outputs = []

    def before():
      return self._request

    def after(node_input):
      self._outputs.append(node_input)

    edges = [('START', before, peer.remote(**fields), after)]
    super().__init__(Workflow(name='flow', edges=edges))

  async def ask(self, request):
    self._request = request
    return await self.say('See to it.')

  async def results(self):
    return self._outputs
