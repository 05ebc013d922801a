"""A stateful A2A server with fixed replies, for compare.py.

It prints the address of its card, and serves until it is terminated.
"""

from __future__ import annotations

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
from starlette.applications import Starlette
from starlette.types import ASGIApp
from starlette.types import Message
from starlette.types import Receive
from starlette.types import Scope
from starlette.types import Send
import uvicorn


class Executor(AgentExecutor):
  """Answers at once, unless the request is one of these three.

  It pauses for "Book it.", splits its answer for "Send N chunks.", and reports
  its progress first for "Send N statuses.".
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
      for number in range(int(match[1])):
        step = task.new_agent_message([_compat.make_text_part(f"{number:20}")])
        await task.start_work(step)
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


def without_pauses(app: ASGIApp) -> ASGIApp:
  """Makes each reply in full first, and then streams it without a pause.

  The SDK's server takes longer for each chunk as its task grows, and a caller
  that has to wait for each chunk spends several times the CPU on it. A long
  reply would therefore seem to cost more for each chunk than a short one,
  whatever the caller does.
  """

  async def serve(scope: Scope, receive: Receive, send: Send) -> None:
    held: list[Message] = []

    async def hold(message: Message) -> None:
      held.append(message)

    await app(scope, receive, hold if scope["type"] == "http" else send)
    for message in held:
      await send(message)

  return serve


def main() -> None:
  listener = socket.create_server(("127.0.0.1", 0))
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
  print(f"{url}/.well-known/agent-card.json", flush=True)
  config = uvicorn.Config(without_pauses(app), log_level="error", ws="none")
  uvicorn.Server(config).run([listener])


if __name__ == "__main__":
  main()
