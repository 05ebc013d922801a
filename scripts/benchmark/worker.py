"""Measures whichever google-adk is on the path, for compare.py."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable
from collections.abc import Callable
import functools
import gc
import json
import logging
import sys
import time
import tracemalloc
from typing import Any

from benchmark.storage import stored_megabytes
from google.adk.a2a import _compat
from google.adk.agents import BaseAgent
from google.adk.agents import LlmAgent
from google.adk.agents import RunConfig
from google.adk.agents.invocation_context import InvocationContext
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.events import Event
from google.adk.events import EventActions
from google.adk.flows.llm_flows import contents
from google.adk.models.llm_request import LlmRequest
from google.adk.sessions import InMemorySessionService
from google.adk.sessions import Session
from google.genai import types

AGENTS = ("guide", "bookings", "cars", "hotels")
CONTEXT_ID = "context"

# What is measured. All that comes before it is not.
Job = Callable[[], Awaitable[Any]]


def local_turn(turn: int) -> list[Event]:
  """Returns a question, a call, a result and a 200-character answer."""
  name, call_id = AGENTS[turn % len(AGENTS)], f"adk-{turn}"
  call = types.FunctionCall(id=call_id, name="lookup", args={"turn": turn})
  result = types.FunctionResponse(
      id=call_id, name="lookup", response={"rows": turn}
  )
  events = [
      Event(author="user", content=types.UserContent(f"Question {turn}?"))
  ]
  for role, part in (
      ("model", types.Part(function_call=call)),
      ("user", types.Part(function_response=result)),
      ("model", types.Part(text=f"Answer {turn} ".ljust(200, "x"))),
  ):
    content = types.Content(role=role, parts=[part])
    events.append(Event(author=name, branch=f"desk.{name}", content=content))
  return events


def peer_turn(turn: int) -> list[Event]:
  """Returns a question and the peer's answer, as stock ADK stores it."""
  metadata = {
      "a2a:response": {"status": {"state": "completed"}},
      "a2a:context_id": CONTEXT_ID,
      "a2a:task_id": f"task-{turn}",
  }
  answer = types.ModelContent(f"Answer {turn} ".ljust(200, "x"))
  return [
      Event(author="user", content=types.UserContent(f"Question {turn}?")),
      Event(author="peer", content=answer, custom_metadata=metadata),
  ]


@functools.lru_cache(maxsize=1)
def history(size: int, *, with_peer: bool) -> list[Event]:
  """Returns whole turns. With the peer, every fifth is its, from the first."""
  events: list[Event] = []
  turn = 0
  while len(events) < size:
    is_peers = with_peer and turn % 5 == 0
    for event in peer_turn(turn) if is_peers else local_turn(turn):
      event.invocation_id = f"e-{turn}"  # As a Runner begins its ids.
      events.append(event)
    turn += 1
  return events


def context(
    agent: BaseAgent, events: list[Event], branch: str | None = None
) -> InvocationContext:
  return InvocationContext(
      session_service=InMemorySessionService(),
      session=Session(id="s", app_name="app", user_id="u", events=events),
      invocation_id="now",
      agent=agent,
      branch=branch,
      run_config=RunConfig(),
  )


def building_contents(size: int, **fields: Any) -> Job:
  # The model is only named, never called.
  guide = LlmAgent(name="guide", model="gemini-flash-latest", **fields)
  ctx = context(guide, history(size, with_peer=False), "desk.guide")

  async def job() -> list[types.Content]:
    request = LlmRequest()
    async for _ in contents.request_processor.run_async(ctx, request):
      pass
    return request.contents

  return job


def building_first_message(size: int, peer: RemoteA2aAgent) -> Job:
  ctx = context(peer, history(size, with_peer=False))

  async def job() -> Any:
    # A run first looks for a resume, so that search is part of the cost.
    peer._create_a2a_request_for_user_function_response(ctx)
    return peer._construct_message_parts_from_session(ctx)[0]

  return job


class Conversation:
  """Real turns with the peer, after a history that has earlier ones.

  There is no Runner: its session store would copy the history for each turn,
  at the same cost on both builds.
  """

  def __init__(self, size: int, peer: RemoteA2aAgent) -> None:
    self._peer = peer
    self._ctx = context(peer, list(history(size, with_peer=True)))
    self.events = self._ctx.session.events

  def turn(
      self, invocation_id: str, message: str | types.Part, ends: str
  ) -> Job:
    """Stores the user's message, and returns the agent's run on it."""
    content = types.UserContent(message)
    self.events.append(
        Event(author="user", content=content, invocation_id=invocation_id)
    )
    ctx = self._ctx.model_copy(
        update={"invocation_id": invocation_id, "user_content": content}
    )

    async def job() -> list[Event]:
      text = ""
      async for event in self._peer.run_async(ctx):
        if event.error_message:
          sys.exit(f"error: {event.error_message}")
        if not event.partial:
          self.events.append(event)
          parts = (event.content and event.content.parts) or []
          text += "".join(part.text or "" for part in parts)
      if not text.endswith(ends):
        sys.exit(f"error: The peer's reply does not end with {ends!r}.")
      return self.events

    return job


async def prepare(name: str, size: int, peer: RemoteA2aAgent) -> Job:
  if name == "field_off":
    return building_contents(size)
  if name == "field_on":
    return building_contents(size, include_sibling_final_responses=True)
  if name == "message":
    return building_first_message(size, peer)
  if name == "chunks":
    chat = Conversation(0, peer)
    return chat.turn("now", f"Send {size} chunks.", "Streamed.")
  if name in ("statuses", "calls"):
    chat = Conversation(0, peer)
    return chat.turn("now", f"Send {size} {name}.", "Answered.")
  if name in ("file_streamed", "file_unary"):
    streaming = name == "file_streamed"
    return functools.partial(stored_megabytes, size, streaming=streaming)

  # Each build stores the peer's last reply in its own way.
  chat = Conversation(size, peer)
  if name == "resume":
    await chat.turn("now", "Book it.", "")()
    *_, call = (c for e in chat.events for c in e.get_function_calls())
    approval = types.FunctionResponse(
        id=call.id, name=call.name, response={"confirmed": True}
    )
    return chat.turn("now", types.Part(function_response=approval), "Booked.")
  await chat.turn("last", "What is on?", "Answered.")()
  if name == "rewind":
    rewind = EventActions(rewind_before_invocation_id="last")
    chat.events.append(Event(author="user", actions=rewind))
  else:
    chat.events += local_turn(size)
  return chat.turn("now", "And tomorrow?", "Answered.")


async def cpu_milliseconds(job: Job) -> float:
  start = time.process_time()
  await job()
  return (time.process_time() - start) * 1e3


async def peak_megabytes(job: Job) -> float:
  tracemalloc.start()
  await job()
  _, peak = tracemalloc.get_traced_memory()
  tracemalloc.stop()
  return peak / 1e6


async def json_kilobytes(job: Job) -> float:
  return len(json.dumps([_compat.a2a_to_dict(p) for p in await job()])) / 1e3


async def thousand_characters(job: Job) -> float:
  """Counts text as it is, and a call or a result as JSON."""
  parts = [part for content in await job() for part in content.parts]
  texts = [p.text or p.model_dump_json(exclude_none=True) for p in parts]
  return sum(map(len, texts)) / 1e3


async def own_result(job: Job) -> float:
  return float(await job())


async def time_and_stored(job: Job) -> str:
  """Returns both from one run, which can take a minute on stock."""
  start = time.process_time()
  events = await job()
  milliseconds = (time.process_time() - start) * 1e3
  size = sum(len(e.model_dump_json(exclude_none=True).encode()) for e in events)
  return f"{milliseconds} {size / 1e6}"


QUANTITIES: dict[str, Callable[[Job], Awaitable[object]]] = {
    "ms,stored": time_and_stored,
    "ms": cpu_milliseconds,
    "MB": peak_megabytes,
    "kB": json_kilobytes,
    "k": thousand_characters,
    "stored": own_result,
}


async def main() -> None:
  plain, extended = (
      RemoteA2aAgent(name="peer", agent_card=f"{sys.argv[1]}/{path}")
      for path in (".well-known/agent-card.json", "extended-card.json")
  )
  # Otherwise each collection below would spend most of its time on the imports.
  gc.freeze()
  # The loop runs meanwhile, so it notices when the peer drops a connection.
  while line := await asyncio.to_thread(sys.stdin.readline):
    name, size, unit = line.split()
    peer = extended if name.endswith("_keyed") else plain
    job = await prepare(name.removesuffix("_keyed"), int(size), peer)
    # Every measurement starts from the same collector state.
    gc.collect()
    print(await QUANTITIES[unit](job), flush=True)
    del job
  await plain.cleanup()
  await extended.cleanup()


if __name__ == "__main__":
  # ADK would warn each time that the scripted model reports no token usage.
  logging.disable(logging.WARNING)
  asyncio.run(main())
