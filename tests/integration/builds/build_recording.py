"""Runs a program on the ADK of this process, and records what happens."""

import ast
import asyncio
import dataclasses
import functools
import gc
import json
import pprint
import re
import warnings

from build_callers import application
from build_network import Network
from build_peers import adk_app
from build_peers import scripted_app
from build_programs import Adk
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.agents.run_config import RunConfig
from google.adk.agents.run_config import StreamingMode
from google.adk.apps.app import App
from google.adk.apps.app import ResumabilityConfig
from google.adk.events.event import Event
from google.adk.runners import Runner
from google.adk.sessions.in_memory_session_service import InMemorySessionService
from google.genai import types
from tests.integration.twin.twin_schedule import GatedLoop

from tests.unittests.a2a.agent.peer_testing_utils import content
from tests.unittests.a2a.agent.peer_testing_utils import result

PHOTO = b'a photo'
_QUOTED_DICT = re.compile(r"^\{'.*\}$", re.MULTILINE)
_SETS_OF_IDS = ('long_running_tool_ids', 'interrupts')
_SESSION = {'user_id': 'u', 'session_id': 's'}

# Otherwise the collector walks all of ADK's modules between short programs.
gc.freeze()


@dataclasses.dataclass
class Run:
  """What happened in a program. Both lists mark the start of each turn.

  Attributes:
    live: The requests, the arrivals of their replies' items, the emitted events
      and any exception, in the order in which they happened.
    stored: The events that the session holds at the end.
    root: The application's root agent.
  """

  live: list = dataclasses.field(default_factory=list)
  stored: list = dataclasses.field(default_factory=list)
  root: object = None


class _PatientLoop(GatedLoop):
  """Has a slow clock, so that a busy machine never runs into a time limit."""

  def time(self):
    return super().time() / 30


class _User:
  """Takes a program's turns, each of which is one of these.

  text: Types something, even if the run is paused.
  answer: Answers the oldest open pause, or else types something.
  outage, lost_reply: The same, while the network has that fault.
  photo: Types something and attaches a file.
  abort: Types something, and presses Stop after two items of the reply.
  rewind: Takes the last turn back, and then does as in 'answer'.
  """

  def __init__(self, program, network, run):
    self._network, self._run = network, run
    mode = StreamingMode.SSE if program.sse else StreamingMode.NONE
    self._config = RunConfig(streaming_mode=mode)
    resumability = ResumabilityConfig(is_resumable=program.resumable)
    app = App(name='app', root_agent=run.root, resumability_config=resumability)
    self._runner = Runner(
        app=app,
        session_service=InMemorySessionService(),
        auto_create_session=True,
    )
    self._events, self._surviving, self._starts = [], [], {}

  async def take_turn(self, number, action):
    marker = {'turn': number, 'action': action}
    self._run.live.append(marker)
    self._starts[len(self._events)] = dict(marker)
    if action == 'rewind':
      await self._rewind()
    stop = asyncio.Event()
    self._network.fault = action
    self._network.on_item = lambda count: (
        action == 'abort' and count == 2 and not stop.set()
    )
    events = self._runner.run_async(
        **_SESSION,
        new_message=self._message(number, action),
        run_config=self._config,
        abort_signal=stop if action == 'abort' else None,
    )
    try:
      async for event in events:
        self._run.live.append(event.model_copy(deep=True))
    except Exception as e:  # What a build raises is compared too.
      self._run.live.append({'raised': f'{type(e).__name__}: {e}'})
    await self._reload()

  async def _reload(self):
    sessions = self._runner.session_service
    session = await sessions.get_session(app_name='app', **_SESSION)
    self._surviving += session.events[len(self._events) :]
    self._events = session.events
    self._run.stored.clear()
    for index, event in enumerate(self._events):
      if index in self._starts:
        self._run.stored.append(self._starts[index])
      self._run.stored.append(event)

  async def _rewind(self):
    ids = [event.invocation_id for event in self._surviving]
    await self._runner.rewind_async(
        **_SESSION, rewind_before_invocation_id=ids[-1]
    )
    del self._surviving[ids.index(ids[-1]) :]

  def _message(self, number, action):
    text = f'Turn {number}.'
    if action == 'photo':
      photo = types.Part.from_bytes(data=PHOTO, mime_type='image/png')
      return content('user', text, photo)
    if action in ('text', 'abort') or not (pause := self._open_pause()):
      return content('user', text)
    is_approval = pause.name == 'adk_request_confirmation'
    response = {'confirmed': True} if is_approval else {'result': text}
    return content('user', result(pause.name, pause.id, **response))

  def _open_pause(self):
    pauses = {}
    for event in self._surviving:
      for call in event.get_function_calls():
        if call.id in (event.long_running_tool_ids or ()):
          pauses[call.id] = call
      for response in event.get_function_responses():
        if event.author == 'user':
          pauses.pop(response.id, None)
    return next(iter(pauses.values()), None)


def _app(name, peer, network):
  def relayed():
    factory = network.client_factory(streamed=True, slow=False)
    url = network.card_url('other')
    return RemoteA2aAgent('inner', url, a2a_client_factory=factory)

  if isinstance(peer, Adk):
    return adk_app(name, network.port, peer, relayed)
  return scripted_app(name, peer)


async def _play(program, overrides):
  asyncio.get_running_loop().reseed(program.timing)
  run = Run()
  network = Network(run.live, closes_late=program.closes_late)
  for name in ('peer', 'other'):
    network.apps[name] = _app(name, getattr(program, name), network)
  run.root = application(program, network, **overrides)
  user = _User(program, network, run)
  async with network.serving():
    for number, action in enumerate(program.turns, 1):
      await user.take_turn(number, action)
  return run


def play(program, overrides=None):
  """Returns the program's `Run`. `overrides` are fields of its remote agents."""
  with warnings.catch_warnings():
    warnings.filterwarnings('ignore', r'\[EXPERIMENTAL\]|.* is deprecated')
    with asyncio.Runner(loop_factory=_PatientLoop) as loop:
      return loop.run(_play(program, overrides or {}))


def record(program, overrides=None):
  """Returns the two lists of the program's `Run` as plain data.

  Times and ports are left out. Where an event's notes name another event by
  its id, they name it by its turn and author instead.
  """
  run, names, turn = play(program, overrides), {}, None
  for step in run.stored:
    if isinstance(step, Event):
      names[step.id] = f'an event of {step.author} in turn {turn}'
    else:
      turn = step['turn']
  text = json.dumps({'live': run.live, 'stored': run.stored}, default=_dumped)
  text = re.sub(r'127\.0\.0\.1:\d+', 'loopback', text)
  text = re.sub(r'(?<=")[0-9a-f-]{36}', lambda m: names.get(m[0], m[0]), text)
  return json.loads(text, object_hook=functools.partial(_without_chance, text))


def _dumped(event):
  return event.model_dump(
      mode='json', exclude_defaults=True, exclude_none=True, exclude={'id'}
  )


def _without_chance(recording, fields):
  """Returns a JSON object without what differs from one run to the next."""
  for ids in filter(None, map(fields.get, _SETS_OF_IDS)):
    ids.sort(key=recording.index)
  if isinstance(fields.get('text'), str):
    fields['text'] = _QUOTED_DICT.sub(_with_sorted_keys, fields['text'])
  aside = ('timestamp', 'messageId', 'adk_event_id')
  return {key: value for key, value in fields.items() if key not in aside}


def _with_sorted_keys(match):
  """Protobuf gives a map's keys in another order in each process."""
  return pprint.pformat(ast.literal_eval(match[0]), width=10**6)
