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

"""Tests that a replayed reply of a Workflow holds the workflow's output."""

from google.adk.a2a._extensions import DELIVERY
from google.adk.features import FeatureName
from google.adk.features._feature_registry import temporary_feature_override
from google.adk.runners import Runner
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from google.adk.workflow import Workflow

from tests.unittests.a2a.executor.server_testing_utils import approve
from tests.unittests.a2a.executor.server_testing_utils import Bank
from tests.unittests.a2a.executor.server_testing_utils import every_mode
from tests.unittests.a2a.executor.server_testing_utils import serve


@every_mode
async def test_repeated_approval_gets_the_workflows_output(mode, tmp_path):
  def receipt():
    return {'id': 2**70 + 1, 'rate': 2.0}

  bank = Bank()
  workflow = Workflow(name='payment', edges=[('START', bank.agent, receipt)])
  service = SqliteSessionService(str(tmp_path / 'db'))
  runner = Runner(node=workflow, session_service=service)
  with (
      temporary_feature_override(FeatureName.A2A_SCOPED_HISTORY, True),
      temporary_feature_override(FeatureName.A2A_WHOLE_REPLIES, True),
  ):
    async with serve(workflow, mode, runner=runner) as client:
      paused = await client.send('pay 40', metadata={DELIVERY: {'key': 'a'}})
      yes, metadata = approve(paused.pauses[0]), {DELIVERY: {'key': 'b'}}
      replies = [await client.send(yes, metadata=metadata) for _ in range(2)]

  outputs = [reply.metadata['adk_output'] for reply in replies]
  assert outputs == ['{"id": 1180591620717411303425, "rate": 2.0}'] * 2
  assert bank.ledger == [40]
