"""The desk example, under the real `adk run` and `adk web`."""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time

from gemini_stand_in import function_call
from gemini_stand_in import MODEL
from gemini_stand_in import serving_gemini
import httpx
from patching.base import ROOT
import pytest

_ADK = (sys.executable, '-m', 'google.adk.cli')
_SERVE_GUIDE = (sys.executable, '-m', 'examples.desk.serve_guide')
_QUESTIONS = ('Where is my booking?', 'What can I do there?', 'Book that.')
_RESERVE = 'Reserve a tour.'
_BOOKED = 'You are in Kyoto from 3 April.'
_ANSWERS = [
    ('bookings', _BOOKED),
    ('guide', "In Kyoto, walk the Philosopher's Path."),
    ('bookings', f"{_BOOKED} I have added the Philosopher's Path."),
]


def _move_to_a_copy(tmp_path, monkeypatch):
  """Copies the examples, as ADK stores sessions beside the agent."""
  ignore = shutil.ignore_patterns('.adk', '.env', '__pycache__')
  shutil.copytree(ROOT / 'examples', tmp_path / 'examples', ignore=ignore)
  monkeypatch.chdir(tmp_path)
  for name in ('HOME', 'USERPROFILE', 'TMPDIR'):
    monkeypatch.setenv(name, str(tmp_path))
  for name in list(os.environ):
    if name.startswith(('GOOGLE_', 'GEMINI_', 'DESK_')):
      monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def examples(tmp_path, monkeypatch):
  _move_to_a_copy(tmp_path, monkeypatch)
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
  return _said_in(run.stdout)


def _said_in(output):
  return re.findall(r'(?m)^\[(\w+)\]: (.*)', output.replace('[user]: ', ''))


def test_adk_run_gives_each_specialist_the_others_answer(monkeypatch, tmp_path):
  """It does so without SQLAlchemy, which the a2a extra does not install."""
  (tmp_path / 'hidden').mkdir()
  (tmp_path / 'hidden/sqlalchemy.py').write_text('raise ImportError')
  monkeypatch.setenv('PYTHONPATH', str(tmp_path / 'hidden'), prepend=os.pathsep)

  assert _adk_run(*_QUESTIONS) == _ANSWERS


@contextlib.contextmanager
def _running(*command):
  """Runs a program, and kills it without warning at the end."""
  pipes = {'stdin': subprocess.PIPE, 'stdout': subprocess.PIPE}
  with subprocess.Popen(command, text=True, **pipes) as program:
    try:
      yield program
    finally:
      program.kill()


@contextlib.contextmanager
def _guide_program(port):
  """Runs the guide's own server, and yields the address of its card."""
  with _running(*_SERVE_GUIDE, f'--port={port}') as guide:
    name, url = guide.stdout.readline().strip().split('=')
    assert name == 'DESK_GUIDE_URL'
    yield url


def test_guide_survives_its_restart_during_an_approval(monkeypatch):
  """The server is killed before the user approves, and a new one reserves."""
  monkeypatch.setenv('DESK_GUIDE_TOKEN', 'secret')
  with contextlib.ExitStack() as stack:
    with _guide_program(port=0) as url:
      monkeypatch.setenv('DESK_GUIDE_URL', url)
      desk = stack.enter_context(_running(*_ADK, 'run', 'examples/desk'))
      print(_QUESTIONS[0], _RESERVE, sep='\n', file=desk.stdin, flush=True)
      assert any('Type "yes" to confirm' in line for line in desk.stdout)

    with _guide_program(port=httpx.URL(url).port):
      print('yes', _QUESTIONS[1], 'exit', sep='\n', file=desk.stdin, flush=True)
      output = desk.stdout.read()

  # Only the first process was told of Kyoto.
  assert _said_in(output) == [
      ('guide', 'I have reserved a tour for test_user.'),
      _ANSWERS[1],
  ]


def test_guide_refuses_a_request_without_the_token(monkeypatch):
  monkeypatch.setenv('DESK_GUIDE_TOKEN', 'secret')
  with _guide_program(port=0) as url, httpx.Client(timeout=60) as client:
    statuses = [
        client.post(httpx.URL(url).join('/'), json={}, headers=h).status_code
        for h in (
            {},
            {'Authorization': 'Bearer wrong'},
            {'Authorization': 'Bearer secret'},
        )
    ]

  assert statuses == [401, 401, 200]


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


@pytest.fixture(scope='module')
def web(tmp_path_factory):
  """One `adk web` for all the tests, since it takes seconds to start."""
  tmp_path = tmp_path_factory.mktemp('web')
  with socket.create_server(('127.0.0.1', 0)) as free:
    port = free.getsockname()[1]
  command = [*_ADK, 'web', '--host', '127.0.0.1', f'--port={port}', 'examples']
  log = tmp_path / 'web.log'
  with pytest.MonkeyPatch.context() as monkeypatch, log.open('w') as output:
    _move_to_a_copy(tmp_path, monkeypatch)
    server = subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=output, stderr=output
    )
  with (
      server,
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


class _Page:
  """Makes the requests that the web page makes for one conversation."""

  def __init__(self, web, user='u', streaming=False):
    self._web = web
    self._request = {
        'appName': 'desk',
        'userId': user,
        'sessionId': web.post(f'/apps/desk/users/{user}/sessions').json()['id'],
        'streaming': streaming,
    }
    self.answers, self.tokens, self.calls = [], [], []

  def send(self, **part):
    request = {**self._request, 'newMessage': {'role': 'user', 'parts': [part]}}
    stream = self._web.post('/run_sse', json=request).text
    for event in map(json.loads, stream.split('data: ')[1:]):
      for part in event.get('content', {}).get('parts', []):
        if 'functionCall' in part:
          self.calls.append(part['functionCall'])
        elif 'text' in part and not part.get('thought'):
          texts = self.tokens if event.get('partial') else self.answers
          texts.append((event['author'], part['text']))


def test_adk_web_lists_the_desk_and_runs_it(web):
  assert web.get('/list-apps').json() == ['desk']
  for streaming in (False, True):
    page = _Page(web, streaming=streaming)
    for question in _QUESTIONS:
      page.send(text=question)
    assert page.answers == _ANSWERS


@pytest.mark.parametrize('streaming', [True, False])
def test_guide_streams_its_tokens_when_the_page_asks(web, streaming):
  """The words arrive as partial events, and only if the page streams."""
  page = _Page(web, streaming=streaming)

  page.send(text=_QUESTIONS[0])
  page.send(text=_QUESTIONS[1])

  words = ['In ', 'Kyoto, ', 'walk ', 'the ', "Philosopher's ", 'Path.']
  tokens = [text for author, text in page.tokens if author == 'guide']
  assert tokens == (words if streaming else [])


@pytest.mark.parametrize(
    'user, confirmed, answer',
    [
        ('ada', True, 'I have reserved a tour for ada.'),
        ('grace', True, 'I have reserved a tour for grace.'),
        ('ada', False, 'I have reserved nothing.'),
    ],
)
def test_guide_knows_the_user(web, user, confirmed, answer):
  """The tool on the server runs as the user of the desk's session."""
  page = _Page(web, user)
  page.send(text=_RESERVE)
  approval = {key: page.calls[-1][key] for key in ('id', 'name')}

  page.send(functionResponse={**approval, 'response': {'confirmed': confirmed}})

  assert page.answers == [('guide', answer)]
