"""The desk example, under the real `adk run` and `adk web`."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time

from gemini_stand_in import function_call
from gemini_stand_in import MODEL
from gemini_stand_in import serving_gemini
import httpx
import pytest
from series_base import ROOT

_ADK = (sys.executable, '-m', 'google.adk.cli')
_QUESTIONS = ('Where is my booking?', 'What can I do there?', 'Book that.')
_BOOKED = 'You are in Kyoto from 3 April.'
_ANSWERS = [
    ('bookings', _BOOKED),
    ('guide', "In Kyoto, walk the Philosopher's Path."),
    ('bookings', f"{_BOOKED} I have added the Philosopher's Path."),
]


@pytest.fixture(autouse=True)
def examples(tmp_path, monkeypatch):
  """A copy, as ADK stores sessions beside the agent, and a home of its own."""
  ignore = shutil.ignore_patterns('.adk', '.env', '__pycache__')
  shutil.copytree(ROOT / 'examples', tmp_path / 'examples', ignore=ignore)
  monkeypatch.chdir(tmp_path)
  for name in ('HOME', 'USERPROFILE', 'TMPDIR'):
    monkeypatch.setenv(name, str(tmp_path))
  for name in list(os.environ):
    if name.startswith(('GOOGLE_', 'GEMINI_', 'DESK_')):
      monkeypatch.delenv(name)
  return tmp_path / 'examples'


def _adk_run(*lines):
  """Returns who said what."""
  run = subprocess.run(
      [*_ADK, 'run', 'examples/desk'],
      input='\n'.join([*lines, 'exit\n']),
      capture_output=True,
      text=True,
  )
  assert run.returncode == 0, run.stdout + run.stderr
  said = run.stdout.replace('[user]: ', '').splitlines()
  return [tuple(s[1:].split(']: ', 1)) for s in said if s.startswith('[')]


def test_adk_run_gives_each_specialist_the_others_answer():
  assert _adk_run(*_QUESTIONS) == _ANSWERS


@pytest.mark.parametrize(
    'specialist, answered', [('RemoteA2aAgent(', 1), ('LlmAgent(', 2)]
)
def test_each_specialist_needs_the_field(examples, specialist, answered):
  source = examples / 'desk/agent.py'
  before, after = source.read_text().split(specialist)
  after = after.replace('final_responses=True', 'final_responses=False', 1)
  source.write_text(before + specialist + after)

  answers = _adk_run(*_QUESTIONS)

  assert answers[:answered] == _ANSWERS[:answered]
  assert 'Path' not in answers[answered][1]


def test_named_model_reads_the_answer_but_not_the_tool_result(monkeypatch):
  monkeypatch.setenv('DESK_MODEL', MODEL)
  with serving_gemini(
      monkeypatch,
      bookings=[[function_call('find_booking')], [{'text': 'Nara.'}]],
      guide=[[{'text': 'See the deer.'}]],
  ) as requests:
    answers = _adk_run(*_QUESTIONS[:2])

  assert answers == [('bookings', 'Nara.'), ('guide', 'See the deer.')]
  assert 'PAYMENT' in json.dumps(requests['bookings'])
  read = json.dumps(requests['guide'])
  assert 'Nara.' in read and 'PAYMENT' not in read


@pytest.fixture
def web(tmp_path):
  with socket.create_server(('127.0.0.1', 0)) as free:
    port = free.getsockname()[1]
  command = [*_ADK, 'web', '--host', '127.0.0.1', f'--port={port}', 'examples']
  log = tmp_path / 'web.log'
  with (
      log.open('w') as output,
      subprocess.Popen(
          command, stdin=subprocess.DEVNULL, stdout=output, stderr=output
      ) as server,
      httpx.Client(
          base_url=f'http://127.0.0.1:{port}', timeout=None, trust_env=False
      ) as client,
  ):
    try:
      while 'Uvicorn running on' not in log.read_text():
        assert server.poll() is None, log.read_text()
        time.sleep(0.1)
      yield client
    finally:
      server.kill()


def _answers_on_the_web(web, streaming):
  """Makes the requests that the page makes for a conversation."""
  session = web.post('/apps/desk/users/u/sessions').json()
  for question in _QUESTIONS:
    request = {
        'appName': 'desk',
        'userId': 'u',
        'sessionId': session['id'],
        'newMessage': {'role': 'user', 'parts': [{'text': question}]},
        'streaming': streaming,
    }
    for line in web.post('/run_sse', json=request).text.split('data: ')[1:]:
      event = json.loads(line)
      for part in event.get('content', {}).get('parts', []):
        if 'text' in part and not (part.get('thought') or event.get('partial')):
          yield event['author'], part['text']


def test_adk_web_lists_the_desk_and_runs_it(web):
  assert web.get('/list-apps').json() == ['desk']
  for streaming in (False, True):
    assert list(_answers_on_the_web(web, streaming)) == _ANSWERS
