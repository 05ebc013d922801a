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

"""Tests that only one event of a reply stores the bytes of its files."""

import base64
import json

from a2a.types import Message
from a2a.types import Task
from google.adk.a2a import _compat
from google.adk.a2a.converters.part_converter import convert_a2a_part_to_genai_part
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


async def test_emptied_copies_still_parse():
  """They keep their ids, their text and the file's type."""
  async with served(_looking(calls=1), True) as remote:
    first, *_, last = await Caller(remote).say(_WITH_PHOTO)

  def parse(kind, stored):
    if _compat.IS_A2A_V1:
      return json_format.ParseDict(stored, kind())
    return kind.model_validate(stored)

  request = parse(Message, first.custom_metadata['a2a:request'])
  task = parse(Task, first.custom_metadata['a2a:response'])
  text, photo = map(convert_a2a_part_to_genai_part, request.parts)
  assert text.text == 'What is this?'
  assert photo.inline_data == types.Blob(data=b'', mime_type='image/png')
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
