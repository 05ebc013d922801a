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

A peer is the agent at the other end of an A2A connection. Its reply is a
stream of items: a task, updates of that task, or a message.

`_exchange.py` reads the stream, and has upstream's handlers and the
application's interceptors turn each item into an event. `_reader.py` decides
which events to emit at once, and which to hold back. When the stream closes,
it gives one outcome: an answer, a question or a failure.
"""
