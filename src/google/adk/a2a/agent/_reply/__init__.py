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

"""Reads a peer's reply, when the feature A2A_WHOLE_REPLIES is on.

A peer is the agent at the other end of an A2A connection. Its reply passes
through these modules in one direction:

1. `_exchange.py` sends the message, and drives the steps below.
2. `_updates.py` turns the response into items: a task, updates of that task, or
   a message. A unary reply gives the same items as a streamed one.
3. Upstream's handlers and the application's interceptors make an event of each.
4. `_reader.py` emits that event, or holds it back if it may be the reply's end.
5. When the stream closes, `_outcome.py` decides how the reply has ended: with
   an answer, a question or a failure. The exchange emits that last.

Say that a peer streams "That is " and "110 euros.", and then completes. The
reader holds all three items, and `_answer.py` joins them. The outcome is an
answer, and the session gets one event: "That is 110 euros."
"""
