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

"""Tests that an approval reaches a peer that is not a task sub-agent."""

from google.adk.workflow import Workflow
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import approval_agent
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import plain_peer
from tests.unittests.a2a.agent.peer_testing_utils import transfer


@pytest.mark.parametrize('resumable', [False, True])
async def test_approval_reaches_a_peer_entered_by_transfer(resumable):
  """The approved tool runs once, and the peer's answer comes back."""
  runs = []
  with adk_peer(approval_agent('peer', runs)) as peer:
    boss = agent('boss', transfer('peer'), sub_agents=[peer.remote()])
    chat = Chat(boss, resumable=resumable)
    await chat.say('Go.')

    await chat.approve()

  assert runs == ['peer']
  assert chat.last_text == '3 rows'


async def test_approval_resumes_the_workflow_node_that_paused():
  """The next node runs after it, in a task and context of its own."""
  runs = []
  with adk_peer(approval_agent('a', runs)) as a, plain_peer() as b:
    edges = [('START', a.remote('a'), b.remote('b'))]
    chat = Chat(Workflow(name='flow', edges=edges))
    await chat.say('Go.')

    await chat.approve()

  (message,) = b.messages
  assert runs == ['a']
  assert '3 rows' in message.text
  assert (message.task_id, message.context_id) == (None, None)


async def test_finished_node_is_not_called_again_when_a_later_one_resumes():
  """Only the node that paused runs a second time."""
  runs = []
  with plain_peer() as a, adk_peer(approval_agent('b', runs)) as b:
    edges = [('START', a.remote('a'), b.remote('b'))]
    chat = Chat(Workflow(name='flow', edges=edges))
    await chat.say('Go.')

    await chat.approve()

  assert runs == ['b']
  assert len(a.messages) == 1
