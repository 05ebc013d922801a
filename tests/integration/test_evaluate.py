"""The evaluation runs against a stand-in for a model's server on loopback."""

import contextlib
import http.server
import json
import os
import re
import socket
import subprocess
import sys
import threading

from evaluation import score
from evaluation.model import ChatModel
from evaluation.model import EvaluationError
from evaluation.questions import Question
from evaluation.questions import questions
from google.adk.models.llm_request import LlmRequest
import httpx
from patching.base import ROOT
import pytest


def _completion(text, finish_reason='stop'):
  choice = {'message': {'content': text}, 'finish_reason': finish_reason}
  return 200, json.dumps({'choices': [choice]})


def _perfect_reader(body):
  """Answers rightly if the prompt holds both the question and its fact."""
  prompt = '\n'.join(message['content'] for message in body['messages'])
  asked = re.search(r'What is (.*? number)\?', prompt)
  if asked and (fact := re.search(rf'{asked[1]} is \d+', prompt)):
    return _completion(fact[0])
  return _completion('I do not', 'length')


@contextlib.contextmanager
def _stand_in(answer):
  """Yields a server's address, and the list of the requests that it gets."""
  requests = []

  class Handler(http.server.BaseHTTPRequestHandler):

    def do_POST(self):
      body = json.loads(self.rfile.read(int(self.headers['Content-Length'])))
      requests.append((self.path, self.headers['Authorization'], body))
      status, text = answer(body)
      self.send_response(status)
      self.end_headers()
      self.wfile.write(text.encode())

    def log_message(self, *args):
      pass

  with http.server.HTTPServer(('127.0.0.1', 0), Handler) as server:
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    try:
      yield f'http://127.0.0.1:{server.server_port}/v1', requests
    finally:
      server.shutdown()


@pytest.fixture
def dead_url():
  """An address whose port is ours, with nothing that listens on it."""
  with socket.socket() as reserved:
    reserved.bind(('127.0.0.1', 0))
    yield f'http://127.0.0.1:{reserved.getsockname()[1]}/v1'


def _evaluate(url, *options):
  command = [sys.executable, '-m', 'evaluation.score']
  return subprocess.run(
      [*command, f'--url={url}', '--model=tiny', *options],
      cwd=ROOT / 'scripts',
      env=os.environ | {'MODEL_KEY': 'sesame', 'no_proxy': '127.0.0.1'},
      capture_output=True,
      text=True,
      timeout=600,
  )


def test_whole_run_scores_where_the_facts_reach_the_model(tmp_path):
  """A run shows progress, prints the table and keeps what the model saw."""
  transcript = tmp_path / 'transcript.jsonl'
  with _stand_in(_perfect_reader) as (url, requests):
    result = _evaluate(
        url,
        '--questions=2',
        '--max-tokens=9',
        '--api-key-env=MODEL_KEY',
        f'--transcript={transcript}',
    )

  assert result.returncode == 0, result.stderr
  assert re.findall(r'(?m)^\| .*', result.stdout) == [
      '| The facts are in | Local | Remote | Stock, local | Stock, remote |',
      "| A sibling's answer, not shared | 0 | 0 | 0 | 2 |",
      "| A sibling's answer, shared | 2 | 2 | n/a | n/a |",
      "| A task's result | 2 | 2 | 2 | 2 |",
      "| A node's input | 2 | 2 | 2 | 0 |",
      '| A node\'s input, `include_contents="none"` | n/a | 2 | n/a | n/a |',
  ]
  assert '8 of the 30 replies reached the limit of 9 tokens' in result.stdout
  steps = re.findall(r'(?m)^\[(\d+)/30\]', result.stderr)
  assert steps == [str(step) for step in range(1, 31)]
  assert {
      (path, key, body['model'], body['temperature'], body['max_tokens'])
      for path, key, body in requests
  } == {('/v1/chat/completions', 'Bearer sesame', 'tiny', 0, 9)}
  records = map(json.loads, transcript.read_text().splitlines())
  assert [record['messages'] for record in records] == [
      body['messages'] for *_, body in requests
  ]


def test_unreachable_server_gives_an_error_and_no_scores(dead_url):
  """The error names the address and the option, with no traceback."""
  result = _evaluate(dead_url)

  assert result.returncode == 1
  assert f'error: No reply from {dead_url}/chat/completions' in result.stderr
  assert '--url' in result.stderr and 'Traceback' not in result.stderr
  assert not result.stdout


@pytest.mark.parametrize(
    'response, error',
    [
        ((404, 'no model named tiny'), 'HTTP 404: no model named tiny'),
        ((200, '<html>'), 'did not send a chat completion: <html>'),
        ((200, '{"choices": []}'), 'did not send a chat completion'),
        (_completion(None), 'a completion with no text'),
        (_completion('', 'length'), 'Raise --max-tokens'),
    ],
)
async def test_server_failure_is_not_scored_as_a_wrong_answer(response, error):
  """A response that holds no answer raises an error that names the cause."""
  with _stand_in(lambda body: response) as (url, _):
    async with httpx.AsyncClient(base_url=url, trust_env=False) as client:
      model = ChatModel(model='tiny', client=client, max_tokens=9)
      async for _ in model.generate_content_async(LlmRequest()):
        pass

  with pytest.raises(EvaluationError, match=error):
    model.take_completion()


@pytest.mark.parametrize(
    'option, error',
    [
        ('--url=/v1', '/v1 is not an address such as'),
        ('--questions=0', 'at least 1 question'),
        ('--max-tokens=0', '1 token'),
        ('--tree=missing', 'missing has no src/google/adk'),
        ('--transcript=missing/file', 'cannot write the transcript'),
        ('--api-key-env=BLANK_KEY', 'BLANK_KEY has no key'),
        ('--api-key-env=SPLIT_KEY', 'SPLIT_KEY is not one line'),
    ],
)
def test_bad_option_is_refused(
    option, error, dead_url, tmp_path, monkeypatch, capsys
):
  """Each bad option gets an error that names it, before anything runs."""
  monkeypatch.chdir(tmp_path)
  monkeypatch.setenv('BLANK_KEY', ' ')
  monkeypatch.setenv('SPLIT_KEY', 'open\nsesame')
  argv = ['score.py', f'--url={dead_url}', '--model=tiny', option]
  monkeypatch.setattr(sys, 'argv', argv)

  with pytest.raises(SystemExit):
    score.parse_arguments()

  assert error in capsys.readouterr().err


def test_seed_decides_the_questions():
  """One seed repeats its twenty different questions; another gives others."""
  assert questions(0, 20) == questions(0, 20) != questions(1, 20)
  assert len(set(questions(0, 20))) == 20


@pytest.mark.parametrize(
    'reply, is_right',
    [
        ('It is 123.', True),
        ('It is 456.', False),
        ('It is 123 or 456.', False),
        ('It is 1234.', False),
        ('I do not know.', False),
    ],
)
def test_only_the_asked_number_alone_is_right(reply, is_right):
  """Copying both facts, or a longer number, earns nothing."""
  question = Question('', '', answer=123, decoy=456)

  assert question.is_answered_by(reply) == is_right
