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

"""Finds the remote agent's question that a user's typed message answers."""

from __future__ import annotations

from .event import Event

# The calls that a2a.converters.to_adk_event makes up for a peer that asks in
# plain text. That module cannot be imported without the a2a extra.
_QUESTION_CALL_NAMES = frozenset({
    'mock_function_call_for_required_user_input',
    'mock_function_call_for_required_user_auth',
})


class PeerQuestions:
  """Tracks the unanswered questions of remote agents that run in task mode.

  When a remote agent asks a question in plain text, ADK stores it as a call
  that it makes up. The remote agent expects an ordinary message in return, so
  the user's next message in that task answers the question, just as a function
  response would. A call that the remote agent really made, such as a request
  for confirmation, can only be answered by its function response.
  """

  def __init__(self) -> None:
    self._scope_by_call_id: dict[str, str] = {}

  def answered_by(self, event: Event) -> list[str]:
    """Returns the call ids of the questions that this event answers by text.

    Call it once for each event of the session, in order, because it also
    records the questions that the event asks.
    """
    scope = event.isolation_scope
    if not scope or not event.content or not event.content.parts:
      return []
    open_questions = self._scope_by_call_id
    for call in event.get_function_calls():
      if call.id and call.name in _QUESTION_CALL_NAMES:
        open_questions[call.id] = scope
    responses = event.get_function_responses()
    for response in responses:
      open_questions.pop(response.id or '', None)
    # A user event with a node path is a node's input, which nobody typed.
    if event.author != 'user' or responses or event.node_info.path:
      return []
    answered = [id_ for id_, s in open_questions.items() if s == scope]
    for call_id in answered:
      del open_questions[call_id]
    return answered
