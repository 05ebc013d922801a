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

A peer is the agent at the other end of an A2A connection. `_view.py` reads the
session as that peer may see it, and `_send.py` follows one message from its
plan to its reply. A message is one of two kinds.

A resume carries the user's answers to calls that the peer paused on, and
nothing else. `_resume.py` finds them.

Any other message carries history. Say that a local task agent has found a
price, and the root then transfers to the peer. `_history.py` takes these steps:

1. `_unsent.py` finds what the peer lacks. Before its first reply, that is all.
2. `_visibility.py` drops the task's private turns, and keeps its result.
3. Credentials are dropped.
4. `_quoting.py` leaves the user's question plain, quotes the result in the
   root's name, and converts both to A2A parts.
"""

from .._stored_reply import REFUSED_KEY
from ._delivery import starts_new_task
from ._history import build_history
from ._node_input import has_own_input
from ._node_input import hold_node_input
from ._resume import resume_message
from ._resume import UnsendableAnswerError
from ._rewinds import successor_of
from ._send import Send
from ._view import PeerView
from ._visibility import check_setting

__all__ = [
    "build_history",
    "check_setting",
    "has_own_input",
    "hold_node_input",
    "PeerView",
    "REFUSED_KEY",
    "resume_message",
    "Send",
    "starts_new_task",
    "successor_of",
    "UnsendableAnswerError",
]
