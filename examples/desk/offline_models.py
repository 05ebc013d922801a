"""Models that need no API key. Like real ones, they know only their request."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from collections.abc import Callable
import os
import re

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types

Rule = Callable[[list[types.Part]], types.Part | str]

SIGHT = "the Philosopher's Path"


class RuleModel(BaseLlm):
  """Replies with what its rule makes of the request's parts.

  When it is asked to stream, it first gives a text one word at a time.
  """

  model: str = "offline"
  rule: Rule

  async def generate_content_async(
      self, llm_request: LlmRequest, stream: bool = False
  ) -> AsyncGenerator[LlmResponse, None]:
    parts = [p for content in llm_request.contents for p in content.parts or []]
    reply = self.rule(parts)
    if stream and isinstance(reply, str):
      for word in re.findall(r"\S+\s*", reply):
        yield LlmResponse(content=types.ModelContent(word), partial=True)
    yield LlmResponse(content=types.ModelContent(reply))


def model_or(rule: Rule) -> str | BaseLlm:
  return os.environ.get("DESK_MODEL") or RuleModel(rule=rule)


def bookings_reply(parts: list[types.Part]) -> types.Part | str:
  result = parts[-1].function_response
  if not (result and result.response):
    return types.Part.from_function_call(name="find_booking", args={})
  reply = "You are in {city} from {date}.".format(**result.response)
  if _mentions(parts, SIGHT):
    reply += f" I have added {SIGHT}."
  return reply


def guide_reply(parts: list[types.Part]) -> types.Part | str:
  if result := parts[-1].function_response:
    if user := (result.response or {}).get("reserved_for"):
      return f"I have reserved a tour for {user}."
    return "I have reserved nothing."
  if "reserve" in (parts[-1].text or "").lower():
    return types.Part.from_function_call(name="reserve_tour", args={})
  if _mentions(parts, "Kyoto"):
    return f"In Kyoto, walk {SIGHT}."
  return "I do not know where you are going. Ask for your booking first."


def _mentions(parts: list[types.Part], words: str) -> bool:
  return any(words in (part.text or "") for part in parts)
