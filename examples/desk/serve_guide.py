"""Serves the desk's guide as a program of its own, which survives a restart.

The guide's sessions and A2A tasks are kept in SQLite files. The task store needs
one more package. From the root of the repository:

    pip install "a2a-sdk[sqlite]"
    export DESK_GUIDE_TOKEN=$(python -c "import uuid; print(uuid.uuid4())")
    python -m examples.desk.serve_guide

Then run `adk run examples/desk` with the same DESK_GUIDE_TOKEN, and with the
DESK_GUIDE_URL that this prints. Type "Reserve a tour.", restart this server, and
then approve.
"""

from __future__ import annotations

import argparse
import asyncio
import contextlib
import os
from pathlib import Path
import socket

from a2a.server.tasks import DatabaseTaskStore
from google.adk.sessions.sqlite_session_service import SqliteSessionService
from sqlalchemy.ext.asyncio import create_async_engine

from .guide_server import card_url
from .guide_server import guide_server
from .guide_server import HOST


async def serve(listener: socket.socket, token: str, data: Path) -> None:
  port = listener.getsockname()[1]
  sessions = SqliteSessionService(str(data / "sessions.db"))
  engine = create_async_engine(f"sqlite+aiosqlite:///{data / 'tasks.db'}")
  server = guide_server(port, token, sessions, DatabaseTaskStore(engine))
  # The socket already listens, so a request waits until the server is up.
  print(f"DESK_GUIDE_URL={card_url(port)}", flush=True)
  try:
    await server.serve([listener])
  finally:
    await engine.dispose()


def main() -> None:
  parser = argparse.ArgumentParser(
      description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
  )
  parser.add_argument(
      "--port",
      type=int,
      default=8001,
      help="the port on loopback, or 0 for any free one (default: 8001)",
  )
  parser.add_argument(
      "--data",
      type=Path,
      default=Path(__file__).parent / ".adk" / "guide",
      help="the folder for the databases (default: examples/desk/.adk/guide)",
  )
  options = parser.parse_args()
  if not (token := os.environ.get("DESK_GUIDE_TOKEN")):
    parser.error("Set DESK_GUIDE_TOKEN to a secret that the desk also has.")
  try:
    options.data.mkdir(parents=True, exist_ok=True)
    listener = socket.create_server((HOST, options.port))
  except (OSError, OverflowError) as e:
    parser.error(str(e))
  with contextlib.suppress(KeyboardInterrupt):
    asyncio.run(serve(listener, token, options.data))


if __name__ == "__main__":
  main()
