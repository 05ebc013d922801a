"""The demo, run as a program."""

import subprocess
import sys

from gemini_stand_in import function_call
from gemini_stand_in import MODEL
from gemini_stand_in import serving_gemini
from patching.base import ROOT
import pytest


def _demo(*options):
  command = [sys.executable, '-Xutf8', ROOT / 'examples/demo.py', *options]
  return subprocess.run(command, capture_output=True, encoding='utf-8')


def test_scripted_demo_shows_both_changes():
  run = _demo()

  assert run.returncode == 0, run.stdout + run.stderr
  assert '[bookings] said:' in run.stdout
  for peer in ('trades', 'math', 'currency'):
    assert f'{peer} received:' in run.stdout
  assert 'answer: They earned €180.' in run.stdout


@pytest.mark.parametrize(
    'total, answer, wrong',
    [('€180', '€180', 0), ('0.9', '€180', 1), ('€180', '€7', 1)],
)
def test_model_option_decides_the_outcome(monkeypatch, total, answer, wrong):
  """The same agents run on a Gemini client, and a wrong sum fails the demo."""
  with serving_gemini(
      monkeypatch,
      bookings=[[function_call('find_booking')], [{'text': 'Kyoto.'}]],
      guide=[[{'text': 'Walk.'}]],
      orchestrator=[
          [function_call('trades', request='List them.')],
          [function_call('math', request='120 and 80, in euros.')],
          [{'text': answer}],
      ],
      trades=[
          [function_call('query_trades', city='Tokyo')],
          [function_call('finish_task', result='120 and 80')],
      ],
      math=[
          [function_call('currency', request='The rate?')],
          [function_call('finish_task', result=total)],
      ],
      currency=[[function_call('finish_task', result='0.9')]],
  ):
    run = _demo('--model', MODEL)

  assert f'answer: {answer}' in run.stdout, run.stderr
  assert (run.returncode, run.stdout.count('WRONG')) == (wrong, wrong)


def test_unknown_model_is_named():
  run = _demo('--model', 'no-such-model')

  assert run.returncode == 2
  assert 'no-such-model' in run.stderr and 'Traceback' not in run.stderr
