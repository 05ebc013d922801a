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

"""Tests that both executors of a bare `to_a2a` see the same sessions."""

import pytest

from tests.unittests.a2a.executor.server_testing_utils import approve
from tests.unittests.a2a.executor.server_testing_utils import Bank
from tests.unittests.a2a.executor.server_testing_utils import serve


@pytest.mark.parametrize('new_first', [True, False])
async def test_approval_may_go_to_the_other_executor(new_first):
  bank = Bank()
  async with serve(bank.agent) as client:
    paused = await client.send('pay 40', new=new_first)
    await client.send(
        approve(paused.pauses[0]), task_id=paused.task.id, new=not new_first
    )

  assert bank.ledger == [40]
