"""The guide's A2A server, built as docs/moving.md recommends.

`start_guide` runs it inside the desk's process, so that one command runs the
whole desk. `serve_guide.py` runs it as a program of its own.
"""

from __future__ import annotations

import os
import secrets
import socket
import threading

from a2a.server.agent_execution import RequestContext
from a2a.server.tasks import InMemoryTaskStore
from a2a.server.tasks import TaskStore
from google.adk.a2a.converters.part_converter import A2APartToGenAIPartConverter
from google.adk.a2a.converters.request_converter import AgentRunRequest
from google.adk.a2a.converters.request_converter import convert_a2a_request_to_agent_run_request
from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
from google.adk.a2a.executor.config import A2aAgentExecutorConfig
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents.run_config import StreamingMode  # type: ignore[attr-defined]
from google.adk.runners import Runner
from google.adk.sessions import BaseSessionService
from google.adk.sessions import InMemorySessionService
from starlette.responses import Response
from starlette.types import ASGIApp
from starlette.types import Receive
from starlette.types import Scope
from starlette.types import Send
import uvicorn

from .guide import guide

HOST = "127.0.0.1"


def _require_token(app: ASGIApp, token: str) -> ASGIApp:
  """Returns the app behind a check that refuses requests without the token."""
  expected = f"Bearer {token}".encode()

  async def checked(scope: Scope, receive: Receive, send: Send) -> None:
    given = dict(scope.get("headers", ())).get(b"authorization", b"")
    if scope["type"] == "lifespan" or secrets.compare_digest(given, expected):
      await app(scope, receive, send)
    else:
      await Response(status_code=401)(scope, receive, send)

  return checked


def _to_run_request(
    request: RequestContext, part_converter: A2APartToGenAIPartConverter
) -> AgentRunRequest:
  """Runs the guide as the user that the caller names, and streams its tokens.

  The name is only the caller's claim. It is believed because the caller has
  shown the token.
  """
  run = convert_a2a_request_to_agent_run_request(request, part_converter)
  run.user_id = request.metadata.get("user_id", run.user_id)
  if run.run_config:
    run.run_config.streaming_mode = StreamingMode.SSE
  return run


def _executor(runner: Runner) -> A2aAgentExecutor:
  """Returns ADK's new executor, which sends tokens as chunks of one answer."""
  config = A2aAgentExecutorConfig(request_converter=_to_run_request)
  return A2aAgentExecutor(runner=runner, config=config, force_new_version=True)


def guide_server(
    port: int, token: str, sessions: BaseSessionService, tasks: TaskStore
) -> uvicorn.Server:
  """Returns a server that keeps the guide's conversations in these stores."""
  app = to_a2a(
      guide,
      host=HOST,
      port=port,
      runner=Runner(app_name="guide", agent=guide, session_service=sessions),
      task_store=tasks,
      agent_executor_factory=_executor,
  )
  checked = _require_token(app, token)
  return uvicorn.Server(uvicorn.Config(checked, log_config=None, ws="none"))


def card_url(port: int) -> str:
  return f"http://{HOST}:{port}/.well-known/agent-card.json"


def start_guide(token: str) -> str:
  """Starts the guide in this process, and returns the address of its card.

  This server ends when the desk does, so it keeps its conversations in memory
  and needs no database package.
  """
  listener = socket.create_server((HOST, 0))
  port = listener.getsockname()[1]
  # A proxy cannot reach loopback.
  no_proxy = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
  os.environ["no_proxy"] = f"{HOST},{no_proxy}"
  server = guide_server(
      port, token, InMemorySessionService(), InMemoryTaskStore()
  )
  # The socket already listens, so a request waits until the server is up.
  threading.Thread(target=server.run, args=([listener],), daemon=True).start()
  return card_url(port)
