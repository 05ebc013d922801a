"""A loopback server that answers google-genai's generateContent requests."""

from collections import defaultdict
import contextlib
from http.server import BaseHTTPRequestHandler
from http.server import ThreadingHTTPServer
import json
import re
import threading

MODEL = 'gemini-flash-latest'


def function_call(name, **args):
  return {'functionCall': {'name': name, 'args': args}}


class _Handler(BaseHTTPRequestHandler):

  def do_POST(self):
    request = json.loads(self.rfile.read(int(self.headers['Content-Length'])))
    instruction = request['systemInstruction']['parts'][0]['text']
    name = re.search(r'internal name is "(\w+)"', instruction)[1]
    replies, requests = self.server.replies[name], self.server.requests[name]
    parts = replies[len(requests) % len(replies)]
    requests.append(request)
    content = {'role': 'model', 'parts': parts}
    body = {'candidates': [{'content': content, 'finishReason': 'STOP'}]}
    self.send_response(200)
    self.send_header('Content-Type', 'application/json')
    self.end_headers()
    self.wfile.write(json.dumps(body).encode())


@contextlib.contextmanager
def serving_gemini(monkeypatch, **replies):
  """Points Gemini clients at the stand-in, here and in child processes.

  Args:
    monkeypatch: Sets the environment.
    **replies: For each agent's name, the parts of each reply, in a cycle.

  Yields:
    The HTTP bodies received so far, by agent name.
  """
  with ThreadingHTTPServer(('127.0.0.1', 0), _Handler) as server:
    server.replies, server.requests = replies, defaultdict(list)
    monkeypatch.setenv(
        'GOOGLE_GEMINI_BASE_URL', f'http://127.0.0.1:{server.server_port}'
    )
    monkeypatch.setenv('GOOGLE_API_KEY', 'not-a-key')
    monkeypatch.delenv('GOOGLE_GENAI_USE_VERTEXAI', raising=False)
    monkeypatch.delenv('GOOGLE_GENAI_USE_ENTERPRISE', raising=False)
    threading.Thread(target=server.serve_forever).start()
    try:
      yield server.requests
    finally:
      server.shutdown()
