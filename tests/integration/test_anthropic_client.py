"""What ADK's Anthropic class and the anthropic SDK put in the HTTP body."""

import asyncio
from http.server import BaseHTTPRequestHandler
from http.server import ThreadingHTTPServer
import json
import threading

from google.adk.agents import LlmAgent
from google.adk.agents import ParallelAgent
from google.adk.agents.context_cache_config import ContextCacheConfig
from google.adk.apps.app import App
from google.adk.models.anthropic_llm import AnthropicLlm
from google.adk.runners import InMemoryRunner
from google.genai import types
import pytest

from tests.unittests.flows.llm_flows.context.sibling_testing_utils import Model


class _Handler(BaseHTTPRequestHandler):
  """Thinks, and then calls a tool or answers, in turn."""

  def do_POST(self):
    requests = self.server.requests
    requests.append(
        json.loads(self.rfile.read(int(self.headers['Content-Length'])))
    )
    count = len(requests)
    thinking = {'type': 'thinking', 'thinking': 'Hm.', 'signature': f's{count}'}
    block, stop_reason = {'type': 'text', 'text': 'Walk.'}, 'end_turn'
    if count % 2:
      stop_reason = 'tool_use'
      block = {
          'type': 'tool_use',
          'id': f'toolu_{count}',
          'name': 'weather',
          'input': {},
      }
    body = {
        'id': f'msg_{count}',
        'type': 'message',
        'role': 'assistant',
        'model': requests[-1]['model'],
        'content': [thinking, block],
        'stop_reason': stop_reason,
        'usage': {'input_tokens': 5000, 'output_tokens': 5},
    }
    self.send_response(200)
    self.send_header('Content-Type', 'application/json')
    self.end_headers()
    self.wfile.write(json.dumps(body).encode())


@pytest.fixture
def requests(monkeypatch):
  """Points Anthropic clients at a stand-in, and yields the bodies it got."""
  with ThreadingHTTPServer(('127.0.0.1', 0), _Handler) as server:
    server.requests = []
    monkeypatch.setenv(
        'ANTHROPIC_BASE_URL', f'http://127.0.0.1:{server.server_port}'
    )
    monkeypatch.setenv('ANTHROPIC_API_KEY', 'not-a-key')
    monkeypatch.delenv('ANTHROPIC_AUTH_TOKEN', raising=False)
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    try:
      yield server.requests
    finally:
      server.shutdown()


def _take_breakpoints(messages):
  """Removes the cache breakpoints, and returns the messages that had one."""
  return [
      index
      for index, message in enumerate(messages)
      for block in message['content']
      if block.pop('cache_control', None)
  ]


async def test_prefix_is_stable_and_the_cache_breakpoint_moves(requests):
  """Each turn, the sibling answers while Claude's first call is in flight."""
  is_in_flight, has_answered = asyncio.Event(), asyncio.Event()

  async def wait_for_request(callback_context):
    await is_in_flight.wait()
    is_in_flight.clear()

  async def wait_for_answer(callback_context, llm_response):
    if len(requests) % 2:
      is_in_flight.set()
      await has_answered.wait()
      has_answered.clear()

  def weather():
    return {'sky': 'clear'}

  bookings = LlmAgent(
      name='bookings',
      model=Model(replies=[types.Part(text='Kyoto.')]),
      before_agent_callback=wait_for_request,
      after_agent_callback=lambda callback_context: has_answered.set(),
  )
  guide = LlmAgent(
      name='guide',
      model=AnthropicLlm(model='claude-stand-in'),
      tools=[weather],
      after_model_callback=wait_for_answer,
      include_sibling_final_responses=True,
  )
  app = App(
      name='app',
      root_agent=ParallelAgent(name='desk', sub_agents=[bookings, guide]),
      context_cache_config=ContextCacheConfig(),
  )

  await InMemoryRunner(app=app).run_debug(['One.', 'Two.'], quiet=True)

  sent = [request['messages'] for request in requests]
  assert [str(messages).count('Kyoto.') for messages in sent] == [0, 1, 1, 2]
  assert [_take_breakpoints(m) for m in sent] == [[len(m) - 1] for m in sent]
  for earlier, later in zip(sent, sent[1:]):
    assert later[: len(earlier)] == earlier
    assert later[len(earlier)]['content'][0]['type'] == 'thinking'
