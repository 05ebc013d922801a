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

"""Tests for reading and writing the extensions on an agent card."""

from google.adk.a2a import _compat
from google.adk.a2a._extensions import params_of
from google.adk.a2a._extensions import with_extension


def _card(*extensions):
  return _compat.build_agent_card(
      name='bank',
      description='A bank.',
      version='1',
      url='http://localhost/',
      protocol_binding='JSONRPC',
      capabilities={'streaming': True, 'extensions': list(extensions)},
      security_schemes={'key': _compat.make_api_key_scheme(name='X-Key')},
  )


def test_extension_is_added_to_a_copy():
  card = _card({'uri': 'urn:other'})

  extended = with_extension(card, 'urn:new')

  assert params_of(card, 'urn:new') is None
  assert params_of(extended, 'urn:new') == {}
  assert extended == _card({'uri': 'urn:other'}, {'uri': 'urn:new'})


def test_listed_extension_keeps_its_entry_and_gains_params():
  card = _card({'uri': 'urn:x', 'required': True, 'params': {'a': 'old'}})

  extended = with_extension(card, 'urn:x', {'b': True})

  assert params_of(card, 'urn:x') == {'a': 'old'}
  assert params_of(extended, 'urn:x') == {'a': 'old', 'b': True}
  assert [e.required for e in extended.capabilities.extensions] == [True]


def test_signed_card_is_left_alone_with_a_warning(caplog):
  signatures = [{'protected': 'e30', 'signature': 'c2ln'}]
  card = _compat.parse_agent_card(
      {**_compat.a2a_to_dict(_card()), 'signatures': signatures}
  )

  assert params_of(with_extension(card, 'urn:new'), 'urn:new') is None
  assert 'signed, so urn:new was not added' in caplog.text
