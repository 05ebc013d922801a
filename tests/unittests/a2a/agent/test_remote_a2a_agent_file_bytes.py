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

"""Tests that only one event of a reply stores its whole task and request."""

import base64
import json

from a2a.types import Message
from a2a.types import Task
from google.adk.a2a import _compat
from google.genai import types
from google.protobuf import json_format
import pytest

from tests.unittests.a2a.agent.reply_testing_utils import both_executors
from tests.unittests.a2a.agent.reply_testing_utils import both_transports
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import calling
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import file
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import scripted
from tests.unittests.a2a.agent.reply_testing_utils import served
from tests.unittests.a2a.agent.reply_testing_utils import status
from tests.unittests.a2a.agent.reply_testing_utils import texts_of


@pytest.fixture(autouse=True)
def _feature_on(monkeypatch):
  monkeypatch.setenv('ADK_ENABLE_A2A_WHOLE_REPLIES', '1')


_PHOTO = bytes(range(256)) * 30
_ENCODED = base64.b64encode(_PHOTO).decode()
_WITH_PHOTO = [
    types.Part(text='What is this?'),
    types.Part.from_bytes(data=_PHOTO, mime_type='image/png'),
]


def _looking(calls):
  def look():
    return {}

  return scripted('peer', *[calling('look')] * calls, 'A cat.', tools=[look])


def _with_bytes(events):
  return [e for e in events if _ENCODED in json.dumps(e.custom_metadata)]


@both_transports
@both_executors
async def test_only_the_closing_event_keeps_the_users_file(
    streaming, new_executor
):
  """So the session does not grow by the file for each of the peer's calls."""
  root = _looking(calls=3)
  async with served(root, streaming, new_executor) as remote:
    caller = Caller(remote)

    await caller.say(_WITH_PHOTO)

  events = (await caller.session()).events
  assert _with_bytes(events) == [events[-1]]
  assert texts_of(events[-1:]) == ['A cat.']
  assert root.model.contents[0].parts[1].inline_data.data == _PHOTO


async def test_abridged_copies_still_parse():
  """They keep their ids."""
  async with served(_looking(calls=1), True) as remote:
    first, *_, last = await Caller(remote).say(_WITH_PHOTO)

  def parse(kind, stored):
    if _compat.IS_A2A_V1:
      return json_format.ParseDict(stored, kind())
    return kind.model_validate(stored)

  request = parse(Message, first.custom_metadata['a2a:request'])
  task = parse(Task, first.custom_metadata['a2a:response'])
  assert request.message_id == last.custom_metadata['a2a:request']['messageId']
  assert not request.parts
  assert task.id == last.custom_metadata['a2a:task_id']


async def test_peers_file_stays_in_the_content():
  """The progress that follows it stores no copy."""
  progress = [status('working', 'Wait.')] * 3
  updates = [chunk(file(_PHOTO), last=True), *progress, status('completed')]
  async with replying(True, updates) as remote:
    events = await Caller(remote).say()

  assert _with_bytes(events) == [events[-1]]
  assert events[-1].content.parts[0].inline_data.data == _PHOTO


@both_transports
async def test_file_is_not_repeated_after_a_pause_unless_it_changed(streaming):
  """The resumed task holds it again, under the same id."""
  asking = status('input-required', 'OK?')
  replies = (
      [chunk(file(b'first'), last=True), asking],
      [asking],
      [chunk(file(b'other'), last=True), status('completed')],
  )
  async with replying(streaming, *replies) as remote:
    caller = Caller(remote)

    turns = [await caller.say() for _ in replies]

  files = [
      [
          part.inline_data.data
          for event in events
          for part in (event.content.parts if event.content else ())
          if part.inline_data
      ]
      for events in turns
  ]
  assert files == [[b'first'], [], [b'other']]


@both_executors
async def test_each_tool_result_is_stored_a_fixed_number_of_times(new_executor):
  """That is in its event's content and metadata, and in the closing event."""

  def look():
    return {'found': 'A harbour.'}

  root = scripted('peer', *[calling('look')] * 5, 'A cat.', tools=[look])
  async with served(root, True, new_executor) as remote:
    *earlier, last = await Caller(remote).say()

  assert str(earlier).count('A harbour.') == 5 * 2
  assert str(last.custom_metadata['a2a:response']).count('A harbour.') == 5


async def test_last_fragment_of_a_broken_reply_keeps_the_task():
  async with replying(
      True, [status('working', 'Wait.'), chunk('Hal')]
  ) as remote:
    *_, fragment, _ = await Caller(remote).say()

  assert 'Hal' in str(fragment.custom_metadata['a2a:response']['artifacts'])
  assert fragment.custom_metadata['a2a:request']['parts']


async def test_progress_past_a_thousand_events_is_stored_only_in_the_task():
  updates = [*[status('working', 'x')] * 1010, status('completed', 'Done.')]
  async with replying(True, updates) as remote:
    events = await Caller(remote).say()

  assert [bool(e.partial) for e in events[999:]] == [False, *[True] * 11, False]
  assert str(events[-1].custom_metadata['a2a:response']).count("'x'") == 1010
