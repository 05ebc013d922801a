"""A stateful A2A server with fixed replies, for compare.py.

It prints its address, and serves until it is terminated. Its second card lists
the extensions that `to_a2a` lists in the series, to which only callers react.
"""

from __future__ import annotations

import json
import re
import socket
from typing import Any

from a2a.server.agent_execution import AgentExecutor
from a2a.server.agent_execution import RequestContext
from a2a.server.events import EventQueue
from a2a.server.tasks import InMemoryTaskStore
from a2a.server.tasks import TaskUpdater
from a2a.types import AgentCapabilities
from a2a.types import AgentSkill
from google.adk.a2a import _compat
from google.adk.a2a.agent.interceptors.new_integration_extension import _NEW_A2A_ADK_INTEGRATION_EXTENSION
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.responses import Response
from starlette.types import ASGIApp
from starlette.types import Message
from starlette.types import Receive
from starlette.types import Scope
from starlette.types import Send
import uvicorn

EXTENSIONS = [
    {"uri": "urn:google-adk:a2a:delivery:1"},
    {
        "uri": _NEW_A2A_ADK_INTEGRATION_EXTENSION,
        "params": {"default_executor": True},
    },
]


class Executor(AgentExecutor):
  """Answers at once, unless the request is one of these four.

  It pauses for "Book it.". It gives its answer in pieces for "Send N chunks."
  and "Send N statuses.", and uses a tool first for "Send N calls.".
  """

  async def execute(
      self, context: RequestContext, event_queue: EventQueue
  ) -> None:
    task_id, context_id = str(context.task_id), str(context.context_id)
    task = TaskUpdater(event_queue, task_id, context_id)
    request = context.get_user_input().rpartition("\n")[2]
    if context.current_task:
      chunks = ["Booked."]
    else:
      status = _compat.make_task_status(_compat.TS_SUBMITTED)
      await event_queue.enqueue_event(
          _compat.make_task(id=task_id, context_id=context_id, status=status)
      )
      chunks = ["Answered.".rjust(200, "x")]
    await task.start_work()

    if request == "Book it.":
      call = _compat.make_data_part(
          data={"id": task_id, "name": "adk_request_confirmation", "args": {}},
          metadata={"adk_type": "function_call", "adk_is_long_running": True},
      )
      await task.requires_input(task.new_agent_message([call]))
      return
    if match := re.fullmatch(r"Send (\d+) statuses\.", request):
      tokens = [f"w{number} " for number in range(1, int(match[1]))]
      for text in [*tokens, "Answered."]:
        await task.start_work(
            task.new_agent_message([_compat.make_text_part(text)])
        )
      chunks = []
    if match := re.fullmatch(r"Send (\d+) calls\.", request):
      for number in range(int(match[1])):
        await use_tool(task, f"call-{number}")
    if match := re.fullmatch(r"Send (\d+) chunks\.", request):
      chunks = ["x" * 20] * (int(match[1]) - 1) + ["Streamed."]
    for number, text in enumerate(chunks, 1):
      await task.add_artifact(
          [_compat.make_text_part(text)],
          artifact_id=f"answer-{task_id}",
          append=number > 1,
          last_chunk=number == len(chunks),
      )
    await task.complete()

  async def cancel(
      self, context: RequestContext, event_queue: EventQueue
  ) -> None:
    raise NotImplementedError


async def use_tool(task: TaskUpdater, call_id: str) -> None:
  """Sends a call and a result of 10 kB, each as an artifact of its own."""
  contents: dict[str, dict[str, Any]] = {
      "function_call": {"args": {}},
      "function_response": {"response": {"page": "x" * 10_000}},
  }
  for kind, content in contents.items():
    part = _compat.make_data_part(
        data={"id": call_id, "name": "read", **content},
        metadata={"adk_type": kind},
    )
    metadata = {"adk_event_id": f"{call_id}-{kind}"}
    await task.add_artifact([part], metadata=metadata, last_chunk=True)


def without_pauses(app: ASGIApp) -> ASGIApp:
  """Makes each reply in full first, and then streams it without a pause.

  The SDK's server takes longer for each chunk as its task grows, and a caller
  that has to wait for each chunk spends several times the CPU on it. A long
  reply would therefore seem to cost more for each chunk than a short one,
  whatever the caller does. To save time, a long reply is made only once.
  """
  # For each request for a long reply, its JSON-RPC id and the reply's messages.
  made: dict[bytes, tuple[bytes, list[Message]]] = {}

  async def serve(scope: Scope, receive: Receive, send: Send) -> None:
    if scope.get("method") != "POST":
      return await app(scope, receive, send)
    body = await Request(scope, receive).body()
    unread: list[Message] = [{"type": "http.request", "body": body}]
    held: list[Message] = []

    async def read() -> Message:
      return unread.pop() if unread else await receive()

    async def hold(message: Message) -> None:
      held.append(message)

    first_id = rpc_id = json.loads(body)["id"].encode()
    if match := re.search(rb"Send \d+ \w+", body):
      first_id, held = made.setdefault(match[0], (rpc_id, held))
    if not held:
      await app(scope, read, hold)
    for message in held:
      piece = message.get("body", b"").replace(first_id, rpc_id)
      await send({**message, "body": piece})

  return serve


def main() -> None:
  listener = socket.create_server(("127.0.0.1", 0))
  # As on a socket that uvicorn opens itself. Otherwise each reply stalls.
  listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
  host, port = listener.getsockname()
  url, app = f"http://{host}:{port}", Starlette()
  card = _compat.build_agent_card(
      name="peer",
      description="Gives fixed replies.",
      version="1",
      url=url,
      protocol_binding="JSONRPC",
      skills=[
          AgentSkill(
              id="reply", name="Reply", description="Replies.", tags=["fixed"]
          )
      ],
      capabilities=AgentCapabilities(streaming=True),
  )
  # On a2a-sdk 1.x the store copies the task for every chunk, which would only
  # make the benchmark wait longer for a long reply.
  options: dict[str, Any] = {"use_copying": False} if _compat.IS_A2A_V1 else {}
  _compat.attach_a2a_routes_to_app(
      app,
      agent_card=card,
      agent_executor=Executor(),
      task_store=InMemoryTaskStore(**options),
  )
  extended = _compat.a2a_to_dict(card)
  extended["capabilities"]["extensions"] = EXTENSIONS

  async def extended_card(_: Request) -> Response:
    return JSONResponse(extended)

  app.add_route("/extended-card.json", extended_card)
  print(url, flush=True)
  config = uvicorn.Config(without_pauses(app), log_level="error", ws="none")
  uvicorn.Server(config).run([listener])


if __name__ == "__main__":
  main()
