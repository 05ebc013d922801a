# Copyright 2026 Google LLC
#
# Licensed under the Apache License, Version 2.0 (the "License");
# you may not use this file except in compliance with the License.
# You may obtain a copy of the License at
#
#     http://www.apache.org/licenses/LICENSE-2.0
#
# Unless required by applicable law or agreed to in writing, software
# distributed under the License is distributed on an "AS IS" BASIS,
# WITHOUT WARRANTIES OR CONDITIONS OF ANY KIND, either express or implied.
# See the License for the specific language governing permissions and
# limitations under the License.

"""A loopback `to_a2a` server, a raw client and a scripted bank, for tests."""

import asyncio
import contextlib
import dataclasses
import socket
import uuid

from a2a.client.card_resolver import A2ACardResolver
from a2a.client.client_factory import ClientFactory
from a2a.extensions.common import HTTP_EXTENSION_HEADER
from google.adk.a2a import _compat
from google.adk.a2a.agent.interceptors.new_integration_extension import _NEW_A2A_ADK_INTEGRATION_EXTENSION
from google.adk.a2a.converters.part_converter import convert_a2a_part_to_genai_part
from google.adk.a2a.converters.part_converter import convert_genai_part_to_a2a_part
from google.adk.a2a.utils.agent_to_a2a import to_a2a
from google.adk.agents import LlmAgent
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse
from google.adk.tools.function_tool import FunctionTool
from google.genai import types
import httpx
import pytest
import uvicorn

every_mode = pytest.mark.parametrize(
    'mode',
    [
        pytest.param({'new': False, 'stream': False}, id='legacy-unary'),
        pytest.param({'new': False, 'stream': True}, id='legacy-streamed'),
        pytest.param({'new': True, 'stream': False}, id='new-unary'),
        pytest.param({'new': True, 'stream': True}, id='new-streamed'),
    ],
)


def answer(call, **response):
  """Returns the user's response to a function call."""
  return types.Part(
      function_response={'id': call.id, 'name': call.name, 'response': response}
  )


def approve(call):
  return answer(call, confirmed=True)


class Teller(BaseLlm):
  """Calls a tool for each "<tool> <amount>" in the last message, or echoes."""

  model: str = 'scripted'
  requests: list = []

  async def generate_content_async(self, llm_request, stream=False):
    self.requests.append(list(llm_request.contents))
    heard = llm_request.contents[-1].parts
    texts = [part.text for part in heard if part.text]
    if texts == ['break']:
      raise ConnectionError('The model is down.')
    parts = [
        types.Part.from_function_call(name=name, args={'amount': int(amount)})
        for name, _, amount in (text.partition(' ') for text in texts)
        if name in llm_request.tools_dict
    ]
    said = texts or [str(part.function_response.response) for part in heard]
    parts = parts or [types.Part(text=' | '.join(said))]
    yield LlmResponse(content=types.Content(role='model', parts=parts))


class Bank:
  """An agent whose tools write a ledger. Only `pay` needs an approval."""

  def __init__(self):
    self.ledger = []
    self.started = asyncio.Event()
    self.may_finish = asyncio.Event()
    self.may_finish.set()

    async def wire(amount: int):
      self.ledger.append(amount)
      self.started.set()
      await self.may_finish.wait()
      return {'sent': amount}

    async def pay(amount: int):
      return await wire(amount)

    tools = [wire, FunctionTool(pay, require_confirmation=True)]
    self.agent = LlmAgent(name='bank', model=Teller(), tools=tools)


@dataclasses.dataclass
class Reply:
  """The task as the client has it at the end, and its status updates."""

  task: object
  updates: list

  @property
  def state(self):
    return self.task.status.state

  @property
  def metadata(self):
    return _compat.meta_to_dict(self.task.metadata)

  def _parts(self, *holders):
    parts = [part for holder in holders if holder for part in holder.parts]
    return [convert_a2a_part_to_genai_part(part) for part in parts]

  @property
  def text(self):
    parts = self._parts(*self.task.artifacts or (), self.task.status.message)
    return '\n'.join(part.text for part in parts if part.text)

  @property
  def pauses(self):
    """The calls that the final status asks the user to answer."""
    parts = self._parts(self.task.status.message)
    return [part.function_call for part in parts if part.function_call]


@dataclasses.dataclass
class Client:
  """Sends messages in one context, without RemoteA2aAgent."""

  card: object
  http: httpx.AsyncClient
  mode: dict

  def connect(self, *, new=False, stream=False):
    self.http.headers[HTTP_EXTENSION_HEADER] = (
        _NEW_A2A_ADK_INTEGRATION_EXTENSION if new else 'urn:none'
    )
    config = _compat.make_client_config(
        httpx_client=self.http, streaming=stream
    )
    return ClientFactory(config).create(self.card)

  async def items(self, *parts, metadata=None, task_id=None, **mode):
    """Yields the task and the update, if any, of each item in the reply."""
    parts = [types.Part(text=p) if isinstance(p, str) else p for p in parts]
    message = _compat.make_message(
        message_id=str(uuid.uuid4()),
        role='user',
        parts=[convert_genai_part_to_a2a_part(part) for part in parts],
        context_id='ctx',
        task_id=task_id,
        metadata=metadata,
    )
    client = self.connect(**{**self.mode, **mode})
    normalize = _compat.make_stream_normalizer()
    async for item in _compat.send_message(client, request=message):
      yield normalize(item)

  async def send(self, *parts, **options):
    items = [item async for item in self.items(*parts, **options)]
    updates = [update for _, update in items if hasattr(update, 'status')]
    return Reply(items[-1][0], updates)


@contextlib.asynccontextmanager
async def serve(agent, mode=None, **options):
  """Serves `to_a2a(agent, **options)` on loopback, and yields a client."""
  with socket.create_server(('127.0.0.1', 0)) as listener:
    port = listener.getsockname()[1]
    app = to_a2a(agent, host='127.0.0.1', port=port, **options)
    config = uvicorn.Config(app, log_config=None, lifespan='off', ws='none')
    config.load()
    server = uvicorn.Server(config)
    server.lifespan = config.lifespan_class(config)
    async with app.router.lifespan_context(app):
      await server.startup(sockets=[listener])
      try:
        async with httpx.AsyncClient(timeout=30, verify=False) as http:
          resolver = A2ACardResolver(http, f'http://127.0.0.1:{port}')
          yield Client(await resolver.get_agent_card(), http, mode or {})
      finally:
        await server.shutdown()
