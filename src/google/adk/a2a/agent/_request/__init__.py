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

"""Builds the message for a peer, when the feature A2A_SCOPED_HISTORY is on.

A peer is the agent at the other end of an A2A connection. Each message to it is
one of two kinds. A resume carries the user's answers to calls that the peer
paused on (`_resume.py`). Any other message carries the part of the session's
history that the peer lacks and may see, as text.
"""
