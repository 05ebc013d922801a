"""Plays the user's side of a scenario against a real Runner."""

import asyncio
import dataclasses

from google.adk.agents.remote_a2a_agent import A2AClientError
from google.adk.apps.app import EventsCompactionConfig
from google.adk.apps.base_events_summarizer import BaseEventsSummarizer
from google.adk.events.event import Event
from google.adk.events.event_actions import EventActions
from google.adk.events.event_actions import EventCompaction
from google.adk.sessions.in_memory_session_service import InMemorySessionService
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from twin_agents import Builder
from twin_scenarios import TWIN
from twin_stage import Answer
from twin_stage import markers_in
from twin_stage import Outage
from twin_stage import Stage

from tests.unittests.a2a.agent.peer_testing_utils import Chat
from tests.unittests.a2a.agent.peer_testing_utils import content
from tests.unittests.a2a.agent.peer_testing_utils import result

_ABORTED = 'INVOCATION_ABORTED'
_CONFIRMATION = 'adk_request_confirmation'
_SESSION = {'user_id': 'u', 'session_id': 's'}


class _Sqlite(SqliteSessionService):
  """Tells the loop when it waits for the database's thread."""

  async def get_session(self, **kwargs):
    with asyncio.get_running_loop().busy():
      return await super().get_session(**kwargs)

  async def append_event(self, session, event):
    with asyncio.get_running_loop().busy():
      return await super().append_event(session, event)


class _Summarizer(BaseEventsSummarizer):
  """Repeats every marker that it is given."""

  async def maybe_summarize_events(self, *, events):
    parts = [p for e in events if e.content for p in e.content.parts or ()]
    parts = [part for part in parts if not (part.text and part.thought)]
    said = [part.model_dump(exclude_none=True) for part in parts]
    summary = EventCompaction(
        start_timestamp=events[0].timestamp,
        end_timestamp=events[-1].timestamp,
        compacted_content=content('model', f'Summary: {markers_in(said)}'),
    )
    return Event(author='user', actions=EventActions(compaction=summary))


@dataclasses.dataclass
class _Pause:
  author: str
  call: object
  turn: int
  model_calls: int
  is_postponed: bool = False


class _User:

  def __init__(self, stage, builder, database):
    self._stage = stage
    self._builder = builder
    self._database = database
    self._chat = None
    self._pauses = []
    # The invocation of each turn that has not been rewound.
    self._invocations = {}
    self._twin_pauses = {}

  async def take(self, turn):
    scenario = self._stage.scenario
    if scenario.restarts or not self._chat:
      self._chat = Chat(
          self._builder.build(scenario.root),
          resumable=scenario.resumable,
          sessions=(
              _Sqlite(str(self._database))
              if scenario.restarts
              else InMemorySessionService()
          ),
      )
      if scenario.compacts:
        self._chat.runner.app.events_compaction_config = EventsCompactionConfig(
            summarizer=_Summarizer(), compaction_interval=1, overlap_size=0
        )
    if turn.rewind and self._invocations:
      await self._rewind(turn.rewind)
    self._stage.outage = turn.outage
    self._stage.stops_later = turn.stops_later
    self._stage.abort_signal = asyncio.Event()
    self._twin_pauses[self._stage.turn] = self._stage.twin_pause
    session = await self._session()
    stored = len(session.events) if session else 0
    run = self._chat.runner.run_async(
        new_message=content('user', self._message(turn)),
        abort_signal=self._stage.abort_signal,
        **_SESSION,
    )
    events, has_raised = [], False
    try:
      async for event in run:
        events.append(event)
    except (A2AClientError, Outage):
      has_raised = True
    session = await self._session()
    self._invocations[self._stage.turn] = session.events[stored].invocation_id
    self._look_at(events, has_raised)
    if key := scenario.twin.output_key:
      self._stage.record('state', markers_in(session.state.get(key)))

  async def _session(self):
    sessions = self._chat.runner.session_service
    return await sessions.get_session(app_name='app', **_SESSION)

  def _start_of_invocation(self, turn):
    invocation = self._invocations[turn]
    return min(t for t, i in self._invocations.items() if i == invocation)

  async def _rewind(self, count):
    first = self._start_of_invocation(list(self._invocations)[-count:][0])
    self._tell(f'the user rewinds to before turn {first}')
    await self._chat.runner.rewind_async(
        rewind_before_invocation_id=self._invocations[first], **_SESSION
    )
    self._invocations = {
        t: i for t, i in self._invocations.items() if t < first
    }
    self._pauses = [pause for pause in self._pauses if pause.turn < first]
    self._stage.transcript.rewinds.append(self._stage.turn)
    for visit in self._stage.transcript.visits:
      if visit.turn >= first and visit.rewound_in is None:
        visit.rewound_in = self._stage.turn
        self._stage.twin_pause = self._twin_pauses[first]

  def _message(self, turn):
    # A pause is over once its agent has gone on without the answer, unless
    # the user has only put the answer off.
    self._pauses = [
        pause
        for pause in self._pauses
        if pause.is_postponed
        or pause.model_calls == self._stage.model_calls[pause.author]
    ]
    if not self._pauses or turn.is_text:
      for pause in self._pauses:
        is_postponed = turn.on_pause == 'postpone'
        pause.is_postponed = is_postponed and pause.author == TWIN
      text = self._stage.mark('user', 'text')
      self._tell(f'the user types {text}')
      if self._stage.twin_pause:
        self._stage.twin_pause = 'open'
      return text
    pause = self._pauses[-1]
    # An answer that meets a 503 can be given again.
    is_unheard = pause.author == TWIN and turn.outage == '503'
    if not is_unheard or self._stage.scenario.twin.retries:
      self._pauses.pop()
    if pause.call.name == _CONFIRMATION:
      response = {'confirmed': turn.on_pause == 'accept'}
    else:
      kind = 'reply' if pause.author == TWIN else 'aside'
      response = {'result': self._stage.mark('user', kind)}
    self._tell(f'the user answers {pause.author} with {response}')
    transcript = self._stage.transcript
    began = self._start_of_invocation(pause.turn)
    transcript.answers.append(
        Answer(self._stage.turn, pause.author, began, len(transcript.readings))
    )
    if pause.author == TWIN:
      self._stage.twin_pause = 'answered'
    elif self._stage.twin_pause == 'open':
      # A twin that goes on waiting makes no request that could fail.
      self._stage.outage = None
    return result(pause.call.name, pause.call.id, **response)

  def _look_at(self, events, has_raised):
    """Records the texts, pauses and errors that a client would show."""
    shown, pauses, errors = [], [], {}
    for event in events:
      # A stop is reported by whoever had an unanswered call, or by the root.
      if event.error_code == _ABORTED:
        errors['<user.stop.0>'] = None
      elif event.error_code or event.error_message:
        errors[f'<{event.author}.error.0>'] = None
        cause = str(event.error_message).partition('\n')[0]
        self._stage.transcript.story.append(f'  error: {cause}')
      for part in (event.content and event.content.parts) or []:
        call = part.function_call
        if call and call.id in (event.long_running_tool_ids or ()):
          shown += [f'<{event.author}.pause.0>', *markers_in(call.args)]
          calls = self._stage.model_calls[event.author]
          pauses.append(_Pause(event.author, call, self._stage.turn, calls))
        elif part.text and not part.thought:
          shown += markers_in(part.text)
    raised = ['<run.raised.0>'] * has_raised
    self._stage.record('caller', [*shown, *errors, *raised])
    # Only an agent's last pause of the turn can still be open.
    latest = {pause.author: pause for pause in self._pauses + pauses}
    # A stop closes the pauses of its invocation with an error.
    closed = [
        response.id
        for event in events
        if event.error_code == _ABORTED
        for response in event.get_function_responses()
    ]
    self._pauses = [p for p in latest.values() if p.call.id not in closed]

  def _tell(self, line):
    self._stage.transcript.story.append(f'turn {self._stage.turn}: {line}')


async def play(scenario, database, server=None):
  """Returns the transcript, with the twin behind `server` if one is given."""
  stage = Stage(scenario)
  try:
    user = _User(stage, Builder(stage, server), database)
    for stage.turn, turn in enumerate(scenario.turns):
      asyncio.get_running_loop().reseed((scenario.timing, stage.turn))
      try:
        await user.take(turn)
      finally:
        if server:
          await server.finish_turn()
  except Exception as e:
    stage.transcript.exception = e
  return stage.transcript
