"""Serves the guide over A2A on loopback, so that one command runs the desk."""

from __future__ import annotations

import os
import socket
import threading

from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import LlmAgent
from google.adk.runners import Runner
import uvicorn

from .offline_models import guide_reply
from .offline_models import model_or


def _executor(runner: Runner) -> A2aAgentExecutor:
  """The default one also sends an answer as progress, which `adk run` prints."""
  return A2aAgentExecutor(runner=runner, force_new_version=True)


def start_guide() -> str:
  """Returns the address of the guide's card. The server ends with the process."""
  guide = LlmAgent(
      name="guide",
      model=model_or(guide_reply),
      instruction="Suggest one thing to do in the city of the user's booking.",
  )
  listener = socket.create_server(("127.0.0.1", 0))
  host, port = listener.getsockname()
  # A proxy cannot reach loopback.
  no_proxy = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
  os.environ["no_proxy"] = f"{host},{no_proxy}"
  app = to_a2a(guide, host=host, port=port, agent_executor_factory=_executor)
  server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
  # The socket already listens, so a request waits until the server is up.
  threading.Thread(target=server.run, args=([listener],), daemon=True).start()
  return f"http://{host}:{port}/.well-known/agent-card.json"
