"""A scripted model that behaves alike however many turns a program has."""

import asyncio
import re

from google.adk.agents import LlmAgent
from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_response import LlmResponse

from tests.unittests.a2a.agent.peer_testing_utils import content


class _Model(BaseLlm):
  """Gives its replies in turn, and then starts again."""

  model: str
  replies: list
  waits: bool
  prompts: list = []

  async def generate_content_async(self, llm_request, stream=False):
    reply = self.replies[len(self.prompts) % len(self.replies)]
    self.prompts.append(list(llm_request.contents))
    if self.waits:
      await asyncio.get_running_loop().gate(self.model)
    if isinstance(reply, Exception):
      raise reply
    if stream and isinstance(reply, str):
      for token in re.findall(r'\S+ ?', reply):
        yield LlmResponse(content=content('model', token), partial=True)
    parts = reply if isinstance(reply, list) else [reply]
    yield LlmResponse(content=content('model', *parts).model_copy(deep=True))


def local_agent(name, *replies, **fields):
  """Returns an agent of the caller, which waits for its turn to speak."""
  model = _Model(model=name, replies=replies, waits=True)
  return LlmAgent(name=name, model=model, **fields)


def served_agent(name, *replies, **fields):
  """Returns an agent of a peer. The network decides when its words arrive."""
  model = _Model(model=name, replies=replies, waits=False)
  return LlmAgent(name=name, model=model, **fields)
