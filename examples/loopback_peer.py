"""Serves an agent over A2A on loopback, for as long as the demo needs it."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
import contextlib
import socket

from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import LlmAgent
from google.adk.agents.invocation_context import InvocationContext
from google.adk.apps import App
from google.adk.plugins import BasePlugin
from google.adk.runners import InMemoryRunner
from google.genai import types
import uvicorn


class Inbox(BasePlugin):
  """Keeps the messages that reach a peer's runner."""

  def __init__(self, name: str, card_url: str) -> None:
    super().__init__(name)
    self.card_url = card_url
    self.messages: list[types.Content] = []

  async def on_user_message_callback(
      self,
      *,
      invocation_context: InvocationContext,
      user_message: types.Content,
  ) -> None:
    self.messages.append(user_message)


@contextlib.asynccontextmanager
async def serve(agent: LlmAgent) -> AsyncIterator[Inbox]:
  listener = socket.create_server(("127.0.0.1", 0))
  host, port = listener.getsockname()
  inbox = Inbox(agent.name, f"http://{host}:{port}/.well-known/agent-card.json")
  runner = InMemoryRunner(
      app=App(name=agent.name, root_agent=agent, plugins=[inbox])
  )
  app = to_a2a(agent, host=host, port=port, runner=runner)
  server = uvicorn.Server(uvicorn.Config(app, log_level="error", ws="none"))
  # The socket already listens, so a request waits until the server is up.
  serving = asyncio.create_task(server.serve([listener]))
  try:
    yield inbox
  finally:
    server.should_exit = True
    await serving
    await runner.close()
