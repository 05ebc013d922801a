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

"""Tests that scoped history and whole replies are on unless turned off."""

import warnings

from google.adk.features import _feature_registry
from google.adk.features import FeatureName
from google.adk.features import is_feature_enabled
import pytest

from tests.unittests.a2a.agent.peer_testing_utils import event
from tests.unittests.a2a.agent.peer_testing_utils import sent_for
from tests.unittests.a2a.agent.reply_testing_utils import Caller
from tests.unittests.a2a.agent.reply_testing_utils import chunk
from tests.unittests.a2a.agent.reply_testing_utils import replying
from tests.unittests.a2a.agent.reply_testing_utils import status
from tests.unittests.a2a.agent.reply_testing_utils import texts_of

_HISTORY, _REPLIES = 'A2A_SCOPED_HISTORY', 'A2A_WHOLE_REPLIES'


@pytest.fixture(autouse=True)
def _nothing_set(monkeypatch):
  for feature in (_HISTORY, _REPLIES):
    monkeypatch.delenv(f'ADK_ENABLE_{feature}', raising=False)
    monkeypatch.delenv(f'ADK_DISABLE_{feature}', raising=False)


async def _features_at_work():
  """Returns the features whose behavior a RemoteA2aAgent shows."""
  message = await sent_for(
      [event('local', 'PRIVATE', branch='desk.local'), event('user', 'Go.')],
      context={'branch': 'desk.peer'},
  )
  chunks = [chunk('Par'), chunk('is', append=True, last=True)]
  async with replying(True, [*chunks, status('completed')]) as remote:
    stored = [e for e in await Caller(remote).say() if not e.partial]
  is_at_work = {
      _HISTORY: 'PRIVATE' not in message.text,
      _REPLIES: texts_of(stored) == ['Paris'],
  }
  return [feature for feature in is_at_work if is_at_work[feature]]


async def test_both_features_are_on_by_default():
  """Another branch is withheld, and a chunked answer is stored whole."""
  assert await _features_at_work() == [_HISTORY, _REPLIES]


@pytest.mark.parametrize(
    'turned_off, left_on', [(_HISTORY, _REPLIES), (_REPLIES, _HISTORY)]
)
async def test_each_variable_turns_off_its_own_feature(
    turned_off, left_on, monkeypatch
):
  """The other feature stays on."""
  monkeypatch.setenv(f'ADK_DISABLE_{turned_off}', '1')

  assert await _features_at_work() == [left_on]


@pytest.mark.parametrize('feature', [_HISTORY, _REPLIES])
def test_feature_is_on_without_a_warning(feature, monkeypatch):
  """A program that never asked for the feature is not warned about it."""
  # A feature warns once in a process, and an earlier test may have used it.
  monkeypatch.setattr(_feature_registry, '_WARNED_FEATURES', set())
  monkeypatch.delenv(
      'ADK_SUPPRESS_EXPERIMENTAL_FEATURE_WARNINGS', raising=False
  )

  with warnings.catch_warnings():
    warnings.simplefilter('error')
    assert is_feature_enabled(FeatureName[feature])
