# Copyright 2026 Google LLC
#
# Licensed under the Apache License, Version 2.0 (the "License");
# you may not use this file except in compliance with the License.
# You may obtain a copy of the License at
#
#     http://www.apache.org/licenses/LICENSE-2.0
#
# Unless required by applicable law or agreed to in writing, software
# distributed under the License is distributed on an "AS IS" BASIS,
# WITHOUT WARRANTIES OR CONDITIONS OF ANY KIND, either express or implied.
# See the License for the specific language governing permissions and
# limitations under the License.

"""Tests for an approval that the user gives after asking something else."""

import contextlib
import dataclasses

from google.adk.tools.function_tool import FunctionTool
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import Peer
from tests.unittests.a2a.agent.peer_testing_utils import plain_peer
from tests.unittests.a2a.agent.peer_testing_utils import Setup
from tests.unittests.a2a.agent.peer_testing_utils import transfer

_ANSWER = 'Three days.'

_both_executors = pytest.mark.parametrize(
    'new_executor', [False, True], ids=['legacy', 'new']
)
_both_transports = pytest.mark.parametrize(
    'streaming', [True, False], ids=['streamed', 'unary']
)


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_SCOPED_HISTORY', '1')


@dataclasses.dataclass
class _Desk:
  """A chat in which a refund of 80 waits for `approval`."""

  chat: Chat
  peer: Peer
  approval: object
  paid: list


@contextlib.asynccontextmanager
async def _paused_refund(new_executor, streaming, *turns, place='root'):
  """Yields a _Desk. The peer's model says `turns`, and then that it is done."""
  paid = []

  def refund(amount: int):
    paid.append(amount)
    return {'paid': amount}

  mode = {'mode': 'task'} if place == 'task' else {}
  done = call('finish_task', result='Refunded.') if mode else 'Refunded.'
  tool = FunctionTool(refund, require_confirmation=True)
  served = agent(
      'peer', call('refund', amount=80), *turns, done, tools=[tool], **mode
  )
  with adk_peer(served, new_executor=new_executor, as_stock=True) as peer:
    root = peer.remote(streaming=streaming, **mode)
    if place == 'transfer':
      root = agent('boss', transfer('peer'), sub_agents=[root])
    elif place == 'task':
      steps = [call('peer', request='Refund 80.'), 'Refunded.']
      root = agent('boss', *steps, sub_agents=[root])
    # The streamed chats also reload their session from disk for each turn.
    chat = Setup(streaming, sqlite=streaming).chat(root)
    await chat.say('Refund 80.')
    yield _Desk(chat, peer, chat.answer_to(confirmed=True), paid)


@_both_executors
@_both_transports
@pytest.mark.parametrize('place', ['root', 'transfer'])
async def test_tool_runs_once_after_a_question(new_executor, streaming, place):
  """The question is answered, and the approval still counts."""
  async with _paused_refund(
      new_executor, streaming, _ANSWER, place=place
  ) as desk:
    await desk.chat.say('How long does it take?')
    assert (desk.chat.last_text, desk.paid) == (_ANSWER, [])

    await desk.chat.say(desk.approval)

  assert desk.paid == [80]
  assert (desk.chat.errors, desk.chat.last_text) == ([], 'Refunded.')


@_both_executors
@_both_transports
async def test_tasks_tool_runs_once_after_a_question(new_executor, streaming):
  """A task that waits for an approval takes no text, as a local one does."""
  async with _paused_refund(new_executor, streaming, place='task') as desk:
    assert await desk.chat.say('How long does it take?') == []

    await desk.chat.say(desk.approval)

  assert desk.paid == [80]
  assert (desk.chat.errors, desk.chat.last_text) == ([], 'Refunded.')


@_both_executors
async def test_tool_runs_once_after_several_questions(new_executor):
  """Every message stays in the context of the pause."""
  answers = [_ANSWER, 'To your card.', 'No fee.']
  async with _paused_refund(new_executor, True, *answers) as desk:
    for answer in answers:
      await desk.chat.say('A question.')
      assert desk.chat.last_text == answer

    await desk.chat.say(desk.approval)

  assert (desk.paid, desk.chat.errors) == ([80], [])
  assert len({message.context_id for message in desk.peer.messages[1:]}) == 1


@_both_executors
async def test_refusal_after_a_question_reaches_the_peer(new_executor):
  """The tool does not run, and the peer has the last word."""
  async with _paused_refund(new_executor, False, _ANSWER, 'Dropped.') as desk:
    await desk.chat.say('How long does it take?')

    await desk.chat.say(desk.chat.answer_to(confirmed=False))

  assert desk.paid == []
  assert (desk.chat.errors, desk.chat.last_text) == ([], 'Dropped.')


@_both_executors
async def test_approval_from_before_the_question_is_not_paid_again(
    new_executor,
):
  """Its reply was lost, so the user asks what happened and approves again."""
  async with _paused_refund(new_executor, False) as desk:
    desk.peer.loses_reply = True
    await desk.chat.say(desk.approval)
    await desk.chat.say('Did it work?')

    await desk.chat.say(desk.approval)

  assert desk.paid == [80]


@_both_executors
async def test_approval_without_a_question_stays_in_its_task(new_executor):
  """A new task is begun only where the paused one would turn it away."""
  async with _paused_refund(new_executor, False) as desk:
    task_id = desk.chat.events[-1].custom_metadata['a2a:task_id']

    await desk.chat.say(desk.approval)

  assert (desk.peer.messages[-1].task_id, desk.paid) == (task_id, [80])


@pytest.mark.parametrize('state', ['input-required', 'completed'])
async def test_peer_of_another_stack_keeps_its_task(state):
  """It may keep its pause in the task, so every message names that task."""
  with plain_peer('input-required', state, 'completed') as peer:
    chat = Chat(peer.remote())
    await chat.say('Refund 80.')
    answer = chat.answer_to(result='Yes.')
    await chat.say('How long does it take?')

    await chat.say(answer)

  assert [m.task_id for m in peer.messages] == [None, 'task-1', 'task-1']


@_both_executors
@_both_transports
async def test_old_approval_leaves_a_later_pause_alone(new_executor, streaming):
  """The user clicks the button of a refund that has been paid."""
  turns = 'Refunded.', call('refund', amount=30)
  async with _paused_refund(new_executor, streaming, *turns) as desk:
    await desk.chat.say(desk.approval)
    await desk.chat.say('Refund 30 too.')
    second = desk.chat.answer_to(confirmed=True)
    await desk.chat.say(desk.approval)

    await desk.chat.say(second)

  assert desk.paid == [80, 30]


@_both_executors
@_both_transports
async def test_tool_runs_once_after_a_question_that_failed(
    new_executor, streaming
):
  """The peer's model raises, which fails the task that it was asked in."""
  not_a_part = object()
  async with _paused_refund(new_executor, streaming, not_a_part) as desk:
    await desk.chat.say('How long does it take?')
    assert desk.chat.errors

    for _ in range(2):
      await desk.chat.say(desk.approval)

  assert desk.paid == [80]
