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

"""Tests that a RemoteA2aAgent workflow node sends its input, once."""

import dataclasses
import datetime

from fastapi.openapi.models import HTTPBearer
from google.adk.auth.auth_credential import AuthCredential
from google.adk.auth.auth_tool import AuthConfig
from google.adk.events.event import Event
from google.adk.events.request_input import RequestInput
from google.adk.flows.llm_flows.context._fencing import quote_untrusted
from google.adk.workflow import JoinNode
from google.adk.workflow import node
from google.adk.workflow import Workflow
from google.genai import types
from pydantic import BaseModel
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import adk_peer
from tests.unittests.a2a.agent.peer_testing_utils import agent
from tests.unittests.a2a.agent.peer_testing_utils import call
from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import content
from tests.unittests.a2a.agent.peer_testing_utils import every_setup
from tests.unittests.a2a.agent.peer_testing_utils import plain_peer
from tests.unittests.a2a.agent.peer_testing_utils import result


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_SCOPED_HISTORY', '1')


_FIELDS = {'include_contents': 'default'}


class _City(BaseModel):
  city: str


def _returning(value, name='clean'):
  def function():
    return value

  function.__name__ = name
  return function


async def _sent_after(*nodes):
  with plain_peer() as peer:
    flow = Workflow(
        name='flow', edges=[('START', *nodes, peer.remote(**_FIELDS))]
    )
    await Chat(flow).say('Go.')
  (message,) = peer.messages
  return message


@pytest.mark.parametrize(
    'value, text',
    [
        ('Paris', 'Paris'),
        (0, '0'),
        ({'city': '東京'}, '{"city": "東京"}'),
        ({'on': datetime.date(2026, 3, 4)}, '{"on": "2026-03-04"}'),
        ({'raw': b'\xff'}, "{'raw': b'\\xff'}"),
    ],
)
async def test_function_output_is_sent_as_quoted_input(value, text):
  """The input follows the user's message, and is not taken for it."""
  message = await _sent_after(_returning(value))

  assert message.texts[-1] == f'[workflow_input] said:\n{quote_untrusted(text)}'
  assert message.user_texts == ['Go.']


async def test_users_message_is_not_repeated():
  """The first node's input is in the history already."""
  assert (await _sent_after()).texts == ['Go.']


@pytest.mark.parametrize(
    'answer, schema', [('Paris', None), ('{ "city":"Paris" }', _City)]
)
async def test_agents_answer_is_not_repeated(answer, schema):
  """An answer that is the input appears once, however it is formatted."""
  message = await _sent_after(agent('writer', answer, output_schema=schema))

  assert message.text.count('Paris') == 1


async def test_answer_that_follows_a_tool_call_is_not_repeated():
  """The answer is recognized among the agent's other events."""
  tool = _returning('Found.', 'look_up')

  message = await _sent_after(
      agent('writer', ['Looking.', call('look_up')], 'Paris', tools=[tool])
  )

  assert message.text.count('Paris') == 1


async def test_output_beside_a_different_message_is_sent():
  """A node's progress text does not stand in for its output."""
  message = await _sent_after(
      _returning(Event(message='Working', output='Paris'))
  )

  assert message.text.count('Paris') == 1


async def test_file_in_the_input_is_sent_once():
  """Content keeps its parts."""
  image = types.Part.from_bytes(data=b'1', mime_type='image/png')

  message = await _sent_after(
      _returning(Event(output=types.UserContent(image)))
  )

  assert str(message.wire).count('image/png') == 1


async def test_joined_outputs_are_sent():
  """After a fan-in, the peer gets each predecessor's output."""
  fan_out = (_returning('ALPHA', 'a'), _returning('BETA', 'b'))

  message = await _sent_after(fan_out, JoinNode(name='join'))

  assert (message.text.count('ALPHA'), message.text.count('BETA')) == (1, 1)


async def test_credential_is_not_sent_as_input(caplog):
  """A node's output can be the answer to its credential request."""
  message = await _sent_after(
      _returning({'exchangedAuthCredential': 'PRIVATE'})
  )

  assert message.texts == ['Go.']
  assert "'peer' is not sent its input" in caplog.text


@dataclasses.dataclass
class _Job:
  access: object


_KEY = AuthCredential(auth_type='apiKey', api_key='PRIVATE')
_CONFIG = AuthConfig(auth_scheme=HTTPBearer(), raw_auth_credential=_KEY)


@pytest.mark.parametrize(
    'value',
    [
        _KEY,
        {'jobs': [{'access': _KEY}]},
        [_Job(_CONFIG)],
        {'access': _KEY.model_dump(mode='json', by_alias=True)},
    ],
    ids=['alone', 'in_a_dict', 'in_a_dataclass', 'as_json'],
)
async def test_input_that_holds_a_credential_is_withheld(value, caplog):
  """It is found at any depth, and the warning does not repeat it."""
  message = await _sent_after(_returning(value))

  assert message.texts == ['Go.']
  assert "'peer' is not sent its input" in caplog.text
  assert 'PRIVATE' not in caplog.text


async def test_input_that_only_mentions_a_key_is_sent():
  """A field's name does not make a credential."""
  ticket = {'api_key': 'has expired', 'auth_type': 'unknown', 'author': 'Al'}

  message = await _sent_after(_returning({'ticket': ticket}))

  assert '"api_key": "has expired"' in message.texts[-1]


async def test_credential_part_is_dropped_from_the_input():
  """The other parts are still sent."""
  token = result('adk_request_credential', 'a1', token='PRIVATE')

  message = await _sent_after(
      _returning(Event(output=content('user', token, 'Paris')))
  )

  assert 'Paris' in message.text
  assert 'PRIVATE' not in message.text


async def test_tasks_request_is_not_repeated():
  """A task's input is in the call that delegated it."""
  with plain_peer('completed') as peer:
    steps = [call('peer', request='Paris'), 'Done.']
    remote = peer.remote(mode='task')

    await Chat(agent('boss', *steps, sub_agents=[remote])).say('Go.')

  assert peer.messages[0].text.count('Paris') == 1


async def test_parallel_nodes_get_only_their_own_input():
  """One node's input is invisible to the node that runs beside it."""
  with plain_peer() as a, plain_peer() as b:
    edges = [
        ('START', _returning('ALPHA', 'for_a'), a.remote('a', **_FIELDS)),
        ('START', _returning('BETA', 'for_b'), b.remote('b', **_FIELDS)),
    ]
    join = JoinNode(name='join')
    await Chat(Workflow(name='flow', edges=[(*e, join) for e in edges])).say(
        'Go.'
    )

  seen = [
      ('ALPHA' in m.text, 'BETA' in m.text) for m in a.messages + b.messages
  ]
  assert seen == [(True, False), (False, True)]


@pytest.mark.parametrize('answer, counts', [('Monday', [1, 0]), (None, [1])])
async def test_input_is_not_sent_again_on_resume(answer, counts):
  """A peer that paused on the input gets at most the user's answer."""
  with plain_peer('input-required', 'completed') as peer:
    remote = peer.remote(rerun_on_resume=True, **_FIELDS)
    remote.continue_on_error = True  # An empty answer is an error.
    edges = [('START', _returning('Paris'), remote)]
    chat = Chat(Workflow(name='flow', edges=edges))
    await chat.say('Go.')

    await chat.say(chat.answer_to(result=answer))

  assert [m.text.count('Paris') for m in peer.messages] == counts


@every_setup
@pytest.mark.parametrize('picked, count', [('Paris', 2), ('London', 1)])
async def test_message_ends_with_the_input(setup, picked, count):
  """It is repeated unless the history ends with it."""
  steps = (agent('a', 'Paris'), agent('b', 'London'), _returning(picked))
  with adk_peer(agent('peer', 'Noted.')) as peer:
    edges = [('START', *steps, setup.remote(peer, **_FIELDS))]

    await setup.chat(Workflow(name='flow', edges=edges)).say('Go.')

  (message,) = peer.messages
  assert picked in message.texts[-1]
  assert message.text.count(picked) == count


@every_setup
async def test_input_follows_the_answer_to_its_callers_question(setup):
  """A node that asks for consent and then runs the peer sends its draft."""
  with adk_peer(agent('peer', 'Sent.')) as peer:
    remote = setup.remote(peer, **_FIELDS)

    @node(rerun_on_resume=True)
    async def review(ctx):
      if not ctx.resume_inputs:
        yield RequestInput(message='Send it?', interrupt_id='consent')
      else:
        yield await ctx.run_node(remote, 'DRAFT')

    chat = setup.chat(Workflow(name='flow', edges=[('START', review)]))
    await chat.say('Go.')

    await chat.say(chat.answer_to(result='yes'))

  (message,) = peer.messages
  assert message.user_texts == ['Go.', 'yes']
  assert 'DRAFT' in message.texts[-1]


class _Trip(BaseModel):
  city: str
  hotel: str | None = None


@every_setup
@pytest.mark.parametrize('schema', [None, _Trip])
async def test_structured_answer_that_is_the_input_is_sent_once(setup, schema):
  """It stays the user's own words."""

  def ask():
    yield RequestInput(message='Where to?', response_schema=schema)

  with adk_peer(agent('peer', 'Noted.')) as peer:
    edges = [('START', ask, setup.remote(peer, **_FIELDS))]
    chat = setup.chat(Workflow(name='flow', edges=edges))
    await chat.say('Go.')

    await chat.say(chat.answer_to(city='Paris'))

  (message,) = peer.messages
  assert message.texts[-1] == message.user_texts[-1] == '{"city": "Paris"}'
  assert message.text.count('Paris') == 1


@every_setup
async def test_users_image_in_the_input_is_sent_once(setup):
  """The history's copy goes."""
  image = types.Part.from_bytes(data=b'1', mime_type='image/png')

  def caption(ctx):
    return Event(output=content('user', 'Caption:', ctx.user_content.parts[1]))

  with adk_peer(agent('peer', 'Noted.')) as peer:
    edges = [('START', caption, setup.remote(peer, **_FIELDS))]

    await setup.chat(Workflow(name='flow', edges=edges)).say('Go.', image)

  parts = peer.messages[0].wire['parts']
  assert str(parts).count('image/png') == 1
  assert 'image/png' in str(parts[-1])


@pytest.mark.parametrize(
    'typed, value, text',
    [
        ('[' * 5000, 'Paris', 'Paris'),
        ('Go.', 'caf\udce9.txt', 'caf\\udce9.txt'),
    ],
    ids=['brackets', 'surrogate'],
)
async def test_awkward_text_does_not_stop_the_send(typed, value, text):
  """Neither deep nesting nor a lone surrogate raises."""
  with plain_peer() as peer:
    edges = [('START', _returning(value), peer.remote(**_FIELDS))]

    await Chat(Workflow(name='flow', edges=edges)).say(typed)

  assert text in peer.messages[0].texts[-1]


async def test_input_is_no_event_for_a_context_builder():
  """What a builder reads of the session is what is stored."""
  seen = []

  def build(ctx, name, convert):
    seen.extend(e.author for e in ctx.session.events if e.content)
    return [convert(types.Part(text='Mine.'))], None

  with plain_peer() as peer:
    edges = [('START', _returning('Paris'), peer.remote(context_builder=build))]

    await Chat(Workflow(name='flow', edges=edges)).say('Go.')

  assert (seen, peer.messages[0].texts) == (['user'], ['Mine.'])


async def test_each_run_of_a_node_sends_its_own_input():
  """That goes for two runs in one turn, and for the first run of each turn."""
  with plain_peer('completed') as peer:
    remote = peer.remote(**_FIELDS)

    @node(rerun_on_resume=True)
    async def each_word(ctx, node_input: str):
      for word in node_input.split():
        await ctx.run_node(remote, word.upper())

    chat = Chat(Workflow(name='flow', edges=[('START', each_word)]))
    for text in ('one', 'two three'):
      await chat.say(text)

  assert [m.texts[-1] for m in peer.messages] == [
      f'[workflow_input] said:\n{quote_untrusted(word)}'
      for word in ('ONE', 'TWO', 'THREE')
  ]


async def test_users_message_is_not_repeated_after_other_text():
  """A node that hands it on adds nothing to the history."""

  with plain_peer() as peer:
    remote = peer.remote(**_FIELDS)

    @node(rerun_on_resume=True)
    async def relay(ctx):
      yield Event(message='Checked.')
      await ctx.run_node(remote, ctx.user_content)

    await Chat(Workflow(name='flow', edges=[('START', relay)])).say('Go.')

  assert peer.messages[0].text.count('Go.') == 1


async def test_users_message_is_sent_again_to_a_second_run():
  """The first run has taken it with the history."""
  with plain_peer('completed') as peer:
    remote = peer.remote(**_FIELDS)

    @node(rerun_on_resume=True)
    async def sample_twice(ctx):
      for _ in range(2):
        await ctx.run_node(remote, ctx.user_content)

    await Chat(Workflow(name='flow', edges=[('START', sample_twice)])).say(
        'Go.'
    )

  assert [message.text.count('Go.') for message in peer.messages] == [1, 1]


async def test_input_that_adds_a_null_is_no_repeat():
  """The null is news to the peer."""
  message = await _sent_after(
      agent('writer', '{"name": "Al"}'),
      _returning({'name': 'Al', 'mail': None}),
  )

  assert '"mail": null' in message.texts[-1]


@pytest.mark.parametrize(
    'said, value, text',
    [('true', 1, '1'), ('{"n": [0]}', {'n': [False]}, '{"n": [false]}')],
)
async def test_number_is_no_repeat_of_a_boolean(said, value, text):
  """Python holds the two to be equal, but the peer does not."""
  message = await _sent_after(agent('writer', said), _returning(value))

  assert message.texts[-1] == f'[workflow_input] said:\n{quote_untrusted(text)}'


async def test_image_that_a_node_also_says_is_sent_once():
  """The history ends with the input, and the user's copy goes."""
  image = types.Part.from_bytes(data=b'1', mime_type='image/png')
  with plain_peer() as peer:
    said = content('user', 'Caption:', image)
    caption = _returning(Event(content=said, output=said))
    flow = Workflow(
        name='flow', edges=[('START', caption, peer.remote(**_FIELDS))]
    )

    await Chat(flow).say('Go.', image)

  assert str(peer.messages[0].wire).count('image/png') == 1


async def test_answer_that_is_no_json_text_is_sent_once():
  """A boolean is rendered as Python writes it."""

  def ask():
    yield RequestInput(message='Insured?')

  with plain_peer() as peer:
    chat = Chat(
        Workflow(name='flow', edges=[('START', ask, peer.remote(**_FIELDS))])
    )
    await chat.say('Go.')

    await chat.say(chat.answer_to(result=False))

  assert peer.messages[0].text.count('False') == 1


async def test_name_of_a_scheme_is_no_credential():
  message = await _sent_after(
      _returning({'api': 'orders', 'auth_scheme': 'bearer'})
  )

  assert '"auth_scheme": "bearer"' in message.text
