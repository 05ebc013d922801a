"""What ADK's Gemini class and google-genai put in the HTTP body."""

import asyncio
import json

from gemini_stand_in import function_call
from gemini_stand_in import MODEL
from gemini_stand_in import serving_gemini
from google.adk.agents import LlmAgent
from google.adk.agents import ParallelAgent
from google.adk.flows.llm_flows.context._fencing import OTHER_AGENT_CONTEXT_PREAMBLE
from google.adk.flows.llm_flows.context._fencing import quote_untrusted
from google.adk.models.google_llm import Gemini

from tests.unittests.a2a.agent.peer_testing_utils import Chat

_SIGNATURE = 'c2lnbmF0dXJl'


async def test_answer_given_during_own_call_follows_its_result(monkeypatch):
  """The sibling answers between the guide's call and that call's result."""
  has_called, has_answered = asyncio.Event(), asyncio.Event()

  async def find_booking(account: str):
    await has_called.wait()
    return {'card': 'PRIVATE-RESULT'}

  async def weather():
    has_called.set()
    await has_answered.wait()
    return {'sky': 'clear'}

  bookings = LlmAgent(
      name='bookings',
      model=Gemini(model=MODEL),
      tools=[find_booking],
      after_agent_callback=lambda callback_context: has_answered.set(),
  )
  guide = LlmAgent(
      name='guide',
      model=Gemini(model=MODEL),
      tools=[weather],
      include_sibling_final_responses=True,
  )
  chat = Chat(ParallelAgent(name='desk', sub_agents=[bookings, guide]))
  answer = [
      {'text': 'PRIVATE-THOUGHT', 'thought': True},
      {'text': 'Kyoto.', 'thoughtSignature': _SIGNATURE},
  ]

  with serving_gemini(
      monkeypatch,
      bookings=[[function_call('find_booking', account='PRIVATE-ARG')], answer],
      guide=[[function_call('weather')], [{'text': 'Walk.'}]],
  ) as requests:
    await chat.say('Plan my day.')

  body = requests['guide'][-1]
  assert [(c['role'], c['parts']) for c in body['contents']] == [
      ('user', [{'text': 'Plan my day.'}]),
      ('model', [function_call('weather')]),
      (
          'user',
          [{
              'functionResponse': {
                  'name': 'weather',
                  'response': {'sky': 'clear'},
              }
          }],
      ),
      (
          'user',
          [
              {'text': OTHER_AGENT_CONTEXT_PREAMBLE},
              {'text': f'[bookings] said:\n{quote_untrusted("Kyoto.")}'},
          ],
      ),
  ]
  for private in ('PRIVATE', 'find_booking', _SIGNATURE):
    assert private not in json.dumps(body)
  assert 'PRIVATE-RESULT' in json.dumps(requests['bookings'][-1])
