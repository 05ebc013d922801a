"""A model that needs no API key."""

from __future__ import annotations

from collections.abc import AsyncGenerator

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types


class ScriptedModel(BaseLlm):
  """Gives its replies in order, whatever it is asked."""

  model: str = "scripted"
  replies: list[types.Part | str]

  async def generate_content_async(
      self, llm_request: LlmRequest, stream: bool = False
  ) -> AsyncGenerator[LlmResponse, None]:
    yield LlmResponse(content=types.ModelContent(self.replies.pop(0)))


def call(name: str, **args: object) -> types.Part:
  return types.Part.from_function_call(name=name, args=args)


def model_or_script(
    model: str | None, *replies: types.Part | str
) -> str | BaseLlm:
  return model or ScriptedModel(replies=list(replies))
