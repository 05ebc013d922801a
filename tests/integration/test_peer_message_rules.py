"""What holds for every message to a peer, whatever the history."""

import asyncio
import json

from google.adk.flows.llm_flows.context._fencing import OTHER_AGENT_CONTEXT_PREAMBLE
from google.adk.flows.llm_flows.context._fencing import QUOTED_CONTENT_BEGIN
from google.adk.flows.llm_flows.context._fencing import QUOTED_CONTENT_END
from histories import histories
from histories import READER
import httpx
from hypothesis import given
from hypothesis import strategies as st
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import context_for
from tests.unittests.a2a.agent.peer_testing_utils import event
from tests.unittests.a2a.agent.peer_testing_utils import plain_peer


@pytest.fixture(scope='module')
def send():
  """Runs a RemoteA2aAgent on a history, and returns what reached its peer."""

  async def run(history, replays):
    peer.messages.clear()
    # The peer speaks plain HTTP, and loading certificates takes most of a run.
    async with httpx.AsyncClient(verify=False) as client:
      remote = peer.remote(
          READER,
          mode='task' if history.scope else None,
          full_history_when_stateless=replays,
          httpx_client=client,
      )
      ctx = await context_for(
          remote, [], branch=history.branch, isolation_scope=history.scope
      )
      ctx.session.events = history.events
      events = [e async for e in remote.run_async(ctx)]
    errors = {e.error_message for e in events if e.error_message}
    # A task whose peer already has the whole history fails this way.
    assert errors <= {'No parts to send to remote A2A agent.'}
    return list(peer.messages)

  with plain_peer() as peer:
    yield lambda history, replays: asyncio.run(run(history, replays))


@given(histories(), st.booleans())
def test_message_is_a_pure_resume_or_holds_no_call_or_response(
    send, history, replays
):
  own_ids = {c.id for e, c in history.surviving_calls() if e.author == READER}

  for message in send(history, replays):
    if message.data:
      assert message.texts == []
      assert all('response' in data for data in message.data)
      assert {data.get('id') for data in message.data} <= own_ids


@given(histories(), st.booleans())
def test_no_secret_reaches_the_peer(send, history, replays):
  wire = json.dumps([message.wire for message in send(history, replays)])

  assert [s for s in history.secrets_from_a_peer() if s in wire] == []


@given(histories(), st.booleans())
def test_stored_events_do_not_change(send, history, replays):
  before = repr(history.events)

  send(history, replays)

  assert repr(history.events) == before


@given(histories(), st.booleans())
def test_new_text_arrives_as_the_users_after_fenced_history(
    send, history, replays
):
  history.events.append(event('user', 'Go on.', isolation_scope=history.scope))
  quoted = [
      mark.text
      for mark in history.marks
      if mark.kind != 'text'
      or history.events[mark.position].author not in ('user', READER)
  ]

  (message,) = send(history, replays)

  assert message.texts[-1] == message.user_texts[-1] == 'Go on.'
  has_preamble = False
  for text in message.texts:
    if any(mark in text for mark in quoted):
      label, payload = text.split(QUOTED_CONTENT_BEGIN)
      assert has_preamble and text not in message.user_texts
      assert '#' not in label and not label.startswith('[user]')
      assert payload.index(QUOTED_CONTENT_END) == len(payload) - len(
          QUOTED_CONTENT_END
      )
    elif not text.startswith('['):
      has_preamble = text == OTHER_AGENT_CONTEXT_PREAMBLE
