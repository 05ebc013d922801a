"""Measures whichever google-adk is on the path, for benchmark.py."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
import gc
import json
import sys
import time
import tracemalloc
from typing import Any

from google.adk.a2a import _compat
from google.adk.agents import BaseAgent
from google.adk.agents import LlmAgent
from google.adk.agents.invocation_context import InvocationContext
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.events import Event
from google.adk.flows.llm_flows import contents
from google.adk.models.llm_request import LlmRequest
from google.adk.sessions import InMemorySessionService
from google.adk.sessions import Session
from google.genai import types

AGENTS = ("guide", "bookings", "cars", "hotels")


def history(size: int) -> list[Event]:
  """Returns turns of a question, a call, a result and a 200-character answer."""
  events = []
  for turn in range(size // 4):
    name, call_id = AGENTS[turn % len(AGENTS)], f"adk-{turn}"
    call = types.FunctionCall(id=call_id, name="lookup", args={"turn": turn})
    result = types.FunctionResponse(
        id=call_id, name="lookup", response={"rows": turn}
    )
    events.append(
        Event(author="user", content=types.UserContent(f"Question {turn}?"))
    )
    for role, part in (
        ("model", types.Part(function_call=call)),
        ("user", types.Part(function_response=result)),
        ("model", types.Part(text=f"Answer {turn} ".ljust(200, "x"))),
    ):
      content = types.Content(role=role, parts=[part])
      events.append(Event(author=name, branch=f"desk.{name}", content=content))
  return events


def make_jobs(events: list[Event]) -> dict[str, Callable[[], Any]]:
  session = Session(id="s", app_name="app", user_id="u", events=events)
  loop = asyncio.new_event_loop()

  def context(agent: BaseAgent, branch: str | None) -> InvocationContext:
    return InvocationContext(
        session_service=InMemorySessionService(),
        session=session,
        invocation_id="now",
        agent=agent,
        branch=branch,
    )

  async def build_contents(**fields: Any) -> LlmRequest:
    # The model is only named, never called.
    guide = LlmAgent(name="guide", model="gemini-flash-latest", **fields)
    request = LlmRequest()
    ctx = context(guide, "desk.guide")
    async for _ in contents.request_processor.run_async(ctx, request):
      pass
    return request

  peer = RemoteA2aAgent(name="peer", agent_card="never-read.json")

  def build_message() -> Any:
    ctx = context(peer, None)
    # A run first looks for a resume, so that search is part of the cost.
    peer._create_a2a_request_for_user_function_response(ctx)
    return peer._construct_message_parts_from_session(ctx)[0]

  return {
      "field_off": lambda: loop.run_until_complete(build_contents()),
      "field_on": lambda: loop.run_until_complete(
          build_contents(include_sibling_final_responses=True)
      ),
      "message": build_message,
  }


def milliseconds(job: Callable[[], Any]) -> float:
  start = time.perf_counter()
  job()
  return (time.perf_counter() - start) * 1e3


def peak_megabytes(job: Callable[[], Any]) -> float:
  tracemalloc.start()
  job()
  _, peak = tracemalloc.get_traced_memory()
  tracemalloc.stop()
  return peak / 1e6


def json_kilobytes(job: Callable[[], Any]) -> float:
  return len(json.dumps([_compat.a2a_to_dict(part) for part in job()])) / 1e3


def main() -> None:
  jobs = make_jobs(history(int(sys.argv[1])))
  quantities = {
      "ms": milliseconds,
      "peak": peak_megabytes,
      "size": json_kilobytes,
  }
  for line in sys.stdin:
    job, quantity = line.split()
    # Every measurement starts from the same collector state.
    gc.collect()
    print(quantities[quantity](jobs[job]), flush=True)


if __name__ == "__main__":
  main()
