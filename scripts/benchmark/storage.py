"""Measures what a session stores when a peer is sent a file."""

from __future__ import annotations

import random

from a2a.client import ClientConfig
from a2a.client import ClientFactory
from google.adk.agents import LlmAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.runners import InMemoryRunner
from google.genai import types
import httpx
from loopback_peer import serve
from scripted_model import call
from scripted_model import ScriptedModel

FILE_BYTES = 1_000_000
ANSWER = "It is a harbour."


def look_up() -> str:
  """Looks the photo up."""
  return "Found."


async def stored_megabytes(tool_calls: int, *, streaming: bool) -> float:
  """Returns the size of the caller's events as JSON, after one turn.

  The user sends a photo. The peer, an ADK agent, calls a tool `tool_calls`
  times before it answers.
  """
  photo = random.Random(0).randbytes(FILE_BYTES)
  message = types.UserContent([
      types.Part(text="What is this?"),
      types.Part.from_bytes(data=photo, mime_type="image/jpeg"),
  ])
  model = ScriptedModel(
      replies=[*(call("look_up") for _ in range(tool_calls)), ANSWER]
  )
  async with (
      serve(LlmAgent(name="peer", model=model, tools=[look_up])) as peer,
      httpx.AsyncClient(timeout=None) as client,
  ):
    config = ClientConfig(httpx_client=client, streaming=streaming)
    agent = RemoteA2aAgent(
        "peer", peer.card_url, a2a_client_factory=ClientFactory(config)
    )
    async with InMemoryRunner(agent, app_name="app") as runner:
      store = runner.session_service
      await store.create_session(app_name="app", user_id="u", session_id="s")
      async for _ in runner.run_async(
          user_id="u", session_id="s", new_message=message
      ):
        pass
      session = await store.get_session(
          app_name="app", user_id="u", session_id="s"
      )
  events = session.events if session else []
  stored = "".join(event.model_dump_json(exclude_none=True) for event in events)
  # A turn that lost the photo or the answer would look cheap.
  received = [part.inline_data for part in peer.messages[0].parts or []]
  if ANSWER not in stored or not any(f and f.data == photo for f in received):
    raise RuntimeError("The peer did not get the photo, or did not answer.")
  return len(stored.encode()) / 1e6
