"""RemoteA2aAgent against real servers of other A2A stacks."""

import contextlib
import json
import re

from google.adk.agents.remote_a2a_agent import A2AClientError
from google.adk.agents.run_config import RunConfig
from google.adk.agents.run_config import StreamingMode
from google.genai import types
import httpx
from patching.base import ROOT
import pydantic
import pytest
from stack_servers import SERVERS
from stack_servers import TWO_STEP_SERVERS
from stack_testing_utils import calls
from stack_testing_utils import Delegate
from stack_testing_utils import fails
from stack_testing_utils import Node
from stack_testing_utils import pauses_in
from stack_testing_utils import says
from stack_testing_utils import texts_of
from stack_testing_utils import Transfer

from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import content

CHUNKS = ('Take the ', '9:05 to 東', '京.')
ANSWER = ''.join(CHUNKS)
BOOKS = calls('book', question='Which seat?')

# An ADK task agent answers with `finish_task`, which only a delegation reads.
CHAT_SERVERS = [name for name in SERVERS if name != 'adk-task']
ADK_JS_SERVERS = ['adk-js', 'adk-js-tokens']
CHUNKING_SERVERS = [
    'python-sdk',
    'js-sdk',
    'strands-compliant',
    'agent-framework-stream',
]


def on(*servers):
  return pytest.mark.parametrize('server', servers)


def in_every_role(*servers):
  cases = [
      pytest.param(server, role, id=f'{server}-{role.__name__.lower()}')
      for server in servers
      for role in (Transfer, Delegate, Node)
      if server in CHAT_SERVERS or role is Delegate
  ]
  return pytest.mark.parametrize('server, role', cases)


def narration(peer, role):
  """adk-js sends it as an event, which a coordinator reads as it does locally."""
  is_read = peer.name in ADK_JS_SERVERS and role is Transfer
  return ['Let me look.'] if is_read else []


def stopping(role):
  """A peer's failure raises in a workflow, where a step would follow it."""
  if role is Node:
    return pytest.raises(A2AClientError, match='travel')
  return contextlib.nullcontext()


@on(*SERVERS)
async def test_server_replies_by_the_transport_under_test(peer, transport):
  replies = []

  async def record(response):
    if response.request.method == 'POST':
      replies.append(response.headers['content-type'].split(';')[0])

  peer.model.play(peer.answers(*CHUNKS))
  async with httpx.AsyncClient(event_hooks={'response': [record]}) as client:
    await Transfer(peer, httpx_client=client).ask('To Tokyo?')

  streamed = transport == 'streamed'
  assert replies == ['text/event-stream' if streamed else 'application/json']


@in_every_role(*SERVERS)
async def test_two_requests_arrive_and_each_answer_comes_back_once(peer, role):
  peer.model.play(peer.answers(*CHUNKS), peer.answers('At ', 'noon.'))
  caller = role(peer)

  await caller.ask('To Tokyo?')
  await caller.ask('And back?')

  first, second = peer.model.requests
  assert (first.count('To Tokyo?'), second.count('And back?')) == (1, 1)
  assert second.count('To Tokyo?') <= 1
  answers = [peer.sent(ANSWER), peer.sent('At noon.')]
  if peer.name in CHAT_SERVERS:
    assert texts_of(caller.events) == answers
  assert await caller.results() == answers
  assert caller.errors == []


@on('strands', 'strands-compliant', 'adk', *ADK_JS_SERVERS)
async def test_second_turn_continues_the_peers_conversation(peer):
  peer.model.play(says(*CHUNKS), says('At noon.'))
  caller = Transfer(peer)

  await caller.ask('To Tokyo?')
  await caller.ask('And back?')

  read = re.findall(rf'To Tokyo|{ANSWER}|And back', peer.model.requests[-1])
  assert read == ['To Tokyo', ANSWER, 'And back']


@on('agent-framework')
async def test_agent_framework_forgets_the_first_turn(peer):
  peer.model.play(says(*CHUNKS), says('At noon.'))
  caller = Transfer(peer)

  await caller.ask('To Tokyo?')
  await caller.ask('And back?')

  assert 'To Tokyo?' not in peer.model.requests[1]


@in_every_role(
    'python-sdk',
    'js-sdk',
    'strands',
    'agent-framework',
    'adk',
    'adk-task',
    *ADK_JS_SERVERS,
)
async def test_narration_is_not_the_answer(peer, role):
  peer.model.play(calls('look_up', 'Let me ', 'look.'), peer.answers(*CHUNKS))
  caller = role(peer)

  await caller.ask('To Tokyo?')

  assert await caller.results() == [*narration(peer, role), peer.sent(ANSWER)]


@on(*TWO_STEP_SERVERS)
async def test_last_step_is_the_answer_only_when_streamed(peer):
  """A unary reply of adk-js does not say who said which artifact."""
  peer.model.play(says('A ', 'draft. '), says(*CHUNKS))
  caller = Node(peer)

  await caller.ask('To Tokyo?')

  assert texts_of(caller.events) == (
      ['A draft. ', ANSWER] if peer.streaming else [f'A draft. {ANSWER}']
  )
  assert await caller.results() == texts_of(caller.events)[-1:]


@on('strands-compliant', 'agent-framework-stream')
async def test_narration_that_the_peer_appends_is_part_of_the_answer(peer):
  peer.model.play(calls('look_up', 'Let me ', 'look. '), says(*CHUNKS))
  caller = Node(peer)

  await caller.ask('To Tokyo?')

  assert await caller.results() == [f'Let me look. {ANSWER}']


@on('agent-framework')
@pytest.mark.parametrize('transport', ['streamed'])
async def test_answer_sent_as_progress_is_a_thought_and_then_the_answer(peer):
  """Progress is not held back, and only the task's end shows that it is all."""
  peer.model.play(says(*CHUNKS))

  events = await Chat(peer.remote()).say('To Tokyo?')

  parts = [p for e in events if e.content for p in e.content.parts or []]
  assert [(p.text, bool(p.thought)) for p in parts] == [
      (ANSWER, True),
      (ANSWER, False),
  ]


@on(*CHUNKING_SERVERS, *ADK_JS_SERVERS, 'python-sdk-message')
async def test_caller_that_prints_every_event_prints_the_answer_once(peer):
  """`adk run` prints thoughts too. The other servers send the text twice."""
  peer.model.play(says(*CHUNKS))

  events = await Chat(peer.remote()).say('To Tokyo?')

  parts = [p for e in events if e.content for p in e.content.parts or []]
  assert ''.join(p.text or '' for p in parts) == ANSWER


@on(*CHUNKING_SERVERS)
async def test_chunks_are_one_part_only_when_streamed(peer):
  peer.model.play(says(*CHUNKS))

  events = await Chat(peer.remote()).say('To Tokyo?')

  texts = [p.text for e in events if e.content for p in e.content.parts or []]
  expected = [ANSWER] if peer.streaming else list(CHUNKS)
  assert list(filter(None, texts)) == expected


@on(*CHUNKING_SERVERS, 'adk-js-tokens')
@pytest.mark.parametrize('transport', ['streamed'])
async def test_streaming_run_gets_the_chunks_and_then_the_whole(peer):
  peer.model.play(says(*CHUNKS))
  run = Chat(peer.remote()).runner.run_async(
      user_id='u',
      session_id='s',
      new_message=content('user', 'To Tokyo?'),
      run_config=RunConfig(streaming_mode=StreamingMode.SSE),
  )

  events = [event async for event in run]

  assert texts_of(events) == [*CHUNKS, ANSWER]
  assert texts_of(e for e in events if not e.partial) == [ANSWER]


@on(*CHAT_SERVERS)
async def test_json_in_chunks_is_a_delegations_structured_result(peer):
  class Train(pydantic.BaseModel):
    to: str
    platform: int

  peer.model.play(says('{"to": "To', 'kyo", "plat', 'form": 14}'))
  caller = Delegate(peer, output_schema=Train)

  await caller.ask('To Tokyo?')

  assert await caller.results() == [{'to': 'Tokyo', 'platform': 14}]


async def _pause(peer, role):
  """Returns a caller whose peer has paused, and has said so once."""
  peer.model.play(BOOKS, peer.answers(*CHUNKS), peer.answers('At noon.'))
  caller = role(peer)
  (pause,) = pauses_in(await caller.ask('To Tokyo?'))
  assert 'Which seat?' in str(pause.args)
  return caller


async def _assert_resumed(peer, caller, reading):
  """The peer's model has read the reply, and the conversation goes on."""
  _, resumed = peer.model.requests
  assert resumed.count(reading) == 1
  await caller.ask('And back?')
  assert len(pauses_in(caller.events)) == 1
  assert 'And back?' in peer.model.requests[-1]
  assert await caller.results() == [peer.sent(ANSWER), peer.sent('At noon.')]


@in_every_role('python-sdk', 'js-sdk', *ADK_JS_SERVERS)
async def test_response_to_a_question_resumes_the_task(peer, role):
  caller = await _pause(peer, role)

  await caller.say(caller.answer_to(result='Seat 12A'))

  await _assert_resumed(peer, caller, 'Seat 12A')
  assert caller.errors == []


@on('python-sdk', 'js-sdk')
async def test_typed_text_resumes_a_delegation(peer):
  caller = await _pause(peer, Delegate)

  await caller.say('Seat 12A')

  await _assert_resumed(peer, caller, 'Seat 12A')
  assert caller.errors == []


@in_every_role('adk', 'adk-task')
async def test_approval_runs_an_adk_peers_tool(peer, role):
  caller = await _pause(peer, role)

  await caller.approve()

  await _assert_resumed(peer, caller, 'BOOKED')
  assert caller.errors == []


@on('adk')
async def test_approval_runs_the_tool_after_a_side_question(peer):
  peer.model.play(BOOKS, says('At noon.'), says(*CHUNKS))
  caller = Chat(peer.remote())
  asked = await caller.say('To Tokyo?')

  aside = await caller.say('When?')
  await caller.approve()

  first, second = (e[-1].custom_metadata['a2a:task_id'] for e in (asked, aside))
  assert first != second
  assert peer.model.requests[-1].count('BOOKED') == 1
  assert (texts_of(caller.events), caller.errors) == (['At noon.', ANSWER], [])


def _interrupt_response(events, response):
  """Returns the data part that answers the interrupt of a Strands agent."""
  blobs = [p.inline_data for e in events if e.content for p in e.content.parts]
  (blob,) = filter(None, blobs)
  (interrupt_id,) = re.findall(r'"interruptId": ?"(.*?)"', blob.data.decode())
  data = {'interruptId': interrupt_id, 'response': response}
  text = json.dumps({'interruptResponse': data})
  return types.Part.from_bytes(
      data=f'<a2a_datapart_json>{text}</a2a_datapart_json>'.encode(),
      mime_type='text/plain',
  )


@in_every_role('strands', 'strands-compliant')
async def test_data_part_resumes_a_strands_interrupt(peer, role):
  caller = await _pause(peer, role)

  await caller.say(
      caller.answer_to(), _interrupt_response(caller.events, 'Seat 12A')
  )

  await _assert_resumed(peer, caller, 'Seat 12A')
  assert caller.errors == []


@in_every_role('strands')
async def test_text_that_strands_refuses_for_an_interrupt_is_an_error(
    peer, role
):
  caller = await _pause(peer, role)

  with stopping(role):
    await caller.say(caller.answer_to(result='Seat 12A'))

  assert 'awaiting an interrupt response' in caller.errors[0]


@on('adk-task')
async def test_adk_task_agent_asks_in_text_and_then_finishes(peer):
  peer.model.play(says('Which day?'), peer.answers(*CHUNKS))
  caller = Delegate(peer)

  assert texts_of(await caller.ask('To Tokyo?')) == ['Which day?']
  await caller.say('Monday')

  assert 'Monday' in peer.model.requests[-1]
  assert await caller.results() == [ANSWER]


@in_every_role('agent-framework', 'agent-framework-stream')
async def test_approval_that_agent_framework_drops_is_an_error(peer, role):
  peer.model.play(BOOKS)
  caller = role(peer)

  with stopping(role):
    await caller.ask('To Tokyo?')

  assert 'travel' in caller.errors[0]
  assert pauses_in(caller.events) == []


@in_every_role(*SERVERS)
async def test_failure_is_no_answer_and_the_next_turn_works(peer, role):
  narrates = [calls('look_up', 'Let me ', 'look.')]
  if peer.name == 'python-sdk-message':
    narrates = []
  peer.model.play(*narrates, fails('Out of order.'), peer.answers(*CHUNKS))
  caller = role(peer)

  with stopping(role):
    await caller.ask('To Tokyo?')
  errors = caller.errors
  await caller.ask('Try again.')

  assert errors and caller.errors == errors
  *failed, answer = await caller.results()
  assert answer == peer.sent(ANSWER)
  assert [f for f in failed if 'Let me' in str(f)] == narration(peer, role)
  if role is Delegate:
    assert [list(result) for result in failed] == [['error']]
  if role is Node:
    assert failed == []


def test_manual_names_the_pinned_versions():
  manual = (ROOT / 'docs/stacks.md').read_text(encoding='utf-8')
  pins = {pin for stack, _ in SERVERS.values() for pin in stack.packages}
  versions = {re.split('[=@]', p)[-1] for p in pins if 'express' not in p}

  assert set(re.findall(r'\d+\.\d+\.\w+', manual)) == versions
