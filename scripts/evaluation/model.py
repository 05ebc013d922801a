"""A model behind an OpenAI-compatible server, for the evaluation."""

from __future__ import annotations

from collections.abc import AsyncGenerator
import dataclasses

from google.adk.models.base_llm import BaseLlm
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types
import httpx

Messages = list[dict[str, str]]


class EvaluationError(Exception):
  """A failure that ends the run, since it is not the model's wrong answer."""


@dataclasses.dataclass(frozen=True)
class Completion:
  """What the model was sent, and what it wrote."""

  messages: Messages
  text: str
  is_cut_off: bool


def messages_of(request: LlmRequest) -> Messages:
  """Returns the instruction, and then one message for each content."""
  instruction = str(request.config.system_instruction)
  messages = [{"role": "system", "content": instruction}]
  for content in request.contents:
    texts = []
    for part in content.parts or []:
      if part.text is None:
        raise EvaluationError(f"The prompt has a part that is not text: {part}")
      texts.append(part.text)
    role = "assistant" if content.role == "model" else "user"
    messages.append({"role": role, "content": "\n".join(texts)})
  return messages


class ChatModel(BaseLlm):
  """Sends text to `chat/completions`, and keeps the outcome of each call.

  A failure is kept and not raised, because an A2A server would turn it into a
  reply, which the caller could mistake for an answer.
  """

  client: httpx.AsyncClient
  max_tokens: int
  outcomes: list[Completion | EvaluationError] = []

  async def generate_content_async(
      self, llm_request: LlmRequest, stream: bool = False
  ) -> AsyncGenerator[LlmResponse, None]:
    try:
      completion = await self._complete(messages_of(llm_request))
    except EvaluationError as e:
      self.outcomes.append(e)
      yield LlmResponse(error_code="EVALUATION_ERROR", error_message=str(e))
    else:
      self.outcomes.append(completion)
      yield LlmResponse(content=types.ModelContent(completion.text))

  def take_completion(self) -> Completion:
    """Returns the one completion since the last, or raises its failure."""
    outcomes, self.outcomes = self.outcomes, []
    if len(outcomes) != 1:
      raise EvaluationError(
          f"The model was called {len(outcomes)} times for one question."
      )
    if isinstance(outcomes[0], EvaluationError):
      raise outcomes[0]
    return outcomes[0]

  async def _complete(self, messages: Messages) -> Completion:
    response = await self._post(messages)
    try:
      choice = response.json()["choices"][0]
      text = choice["message"]["content"] or ""
      is_cut_off = choice.get("finish_reason") == "length"
      is_empty = not text.strip()
    except (ValueError, LookupError, TypeError, AttributeError):
      raise EvaluationError(
          f"{response.url} did not send a chat completion:"
          f" {response.text[:500]}"
      ) from None
    if is_empty and is_cut_off:
      raise EvaluationError(
          f"The model used all {self.max_tokens} tokens before it began its"
          " answer. Raise --max-tokens."
      )
    if is_empty:
      raise EvaluationError(
          f"{response.url} sent a completion with no text:"
          f" {response.text[:500]}"
      )
    return Completion(messages, text, is_cut_off)

  async def _post(self, messages: Messages) -> httpx.Response:
    body = {
        "model": self.model,
        "messages": messages,
        "temperature": 0,
        "max_tokens": self.max_tokens,
    }
    request = self.client.build_request("POST", "chat/completions", json=body)
    try:
      response = await self.client.send(request)
    except httpx.HTTPError as e:
      raise EvaluationError(
          f"No reply from {request.url} ({e!r}). Check that the server is"
          " running, and that --url is its address."
      ) from None
    if not response.is_success:
      raise EvaluationError(
          f"{request.url} answered with HTTP {response.status_code}:"
          f" {response.text[:500]}"
      )
    return response
