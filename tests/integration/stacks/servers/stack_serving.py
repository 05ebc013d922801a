"""What the Python servers share: a loopback port, and the test's model.

A server takes the model's URL and a variant as arguments, prints its port, and
ends when its standard input closes. It posts the texts that its model is given
to that URL, and gets back a step of `stack_testing_utils.Script`.
"""

import asyncio
import os
import socket
import sys
import threading

from a2a import types as a2a_types
import httpx
import uvicorn

MODEL_URL, VARIANT = sys.argv[1:]

_socket = socket.create_server(('127.0.0.1', 0))
PORT = _socket.getsockname()[1]
_client = httpx.Client(trust_env=False, timeout=None)


async def ask_model(texts):
  response = await asyncio.to_thread(_client.post, MODEL_URL, json=texts)
  step = response.raise_for_status().json()
  if 'error' in step:
    raise RuntimeError(step['error'])
  return step


def sdk_app(executor):
  """Returns an app for an executor, with the defaults of a2a-sdk 1.x."""
  # Imported here, as Strands Agents runs on 0.3.
  from a2a.server import routes
  from a2a.server.request_handlers import DefaultRequestHandler
  from a2a.server.tasks import InMemoryTaskStore
  from starlette.applications import Starlette

  interface = a2a_types.AgentInterface(
      url=f'http://127.0.0.1:{PORT}/',
      protocol_binding='JSONRPC',
      protocol_version='1.0',
  )
  card = a2a_types.AgentCard(
      name='travel',
      description='Plans trips.',
      version='1',
      supported_interfaces=[interface],
      capabilities=a2a_types.AgentCapabilities(streaming=True),
      default_input_modes=['text/plain'],
      default_output_modes=['text/plain'],
  )
  handler = DefaultRequestHandler(
      agent_executor=executor, task_store=InMemoryTaskStore(), agent_card=card
  )
  return Starlette(
      routes=routes.create_agent_card_routes(card)
      + routes.create_jsonrpc_routes(handler, '/')
  )


def _end_with_the_tests():
  sys.stdin.read()
  os._exit(0)


def serve(app):
  threading.Thread(target=_end_with_the_tests, daemon=True).start()
  print(PORT, flush=True)
  uvicorn.Server(uvicorn.Config(app, access_log=False)).run([_socket])
