"""A model that needs no API key."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from collections.abc import Callable
from typing import Any

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types

# A function makes its reply of the tool result that the request ends with.
Reply = types.Part | str | Callable[[dict[str, Any]], types.Part | str]


class ScriptedModel(BaseLlm):
  """Gives its replies in order."""

  model: str = "scripted"
  replies: list[Reply]

  async def generate_content_async(
      self, llm_request: LlmRequest, stream: bool = False
  ) -> AsyncGenerator[LlmResponse, None]:
    reply = self.replies.pop(0)
    if callable(reply):
      result = (llm_request.contents[-1].parts or [])[-1].function_response
      reply = reply((result and result.response) or {})
    yield LlmResponse(content=types.ModelContent(reply))


def call(name: str, **args: object) -> types.Part:
  return types.Part.from_function_call(name=name, args=args)


def model_or_script(model: str | None, *replies: Reply) -> str | BaseLlm:
  return model or ScriptedModel(replies=list(replies))
