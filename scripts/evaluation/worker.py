"""Asks the questions on whichever google-adk is on the path, for score.py.

It reads its settings as JSON from standard input, and prints one line of JSON
for each reply.
"""

from __future__ import annotations

import asyncio
import functools
import json
import logging
import sys
from typing import Any

from evaluation.model import ChatModel
from evaluation.model import EvaluationError
from evaluation.questions import cases
from evaluation.questions import questions
from evaluation.situations import Conversation
from evaluation.situations import CONVERSATIONS
from evaluation.situations import local_reader
from evaluation.situations import MakeReader
from evaluation.situations import READER
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.apps import App
from google.adk.events import Event
from google.adk.runners import Runner
from google.adk.sessions import InMemorySessionService
import httpx
from loopback_peer import serve

# A small model on one busy core can take minutes over a long prompt.
TIMEOUT = httpx.Timeout(900, connect=30)


async def events_of(conversation: Conversation) -> list[Event]:
  sessions = InMemorySessionService()
  events = []
  for root, text in conversation:
    app = App(name="app", root_agent=root)
    async with Runner(app=app, session_service=sessions) as runner:
      events += await runner.run_debug(text, quiet=True)
  return events


def reply_in(events: list[Event]) -> str:
  """Returns the last text that the caller got from the reader."""
  reply = ""
  for event in events:
    if event.error_message:
      raise EvaluationError(f"{event.author} failed: {event.error_message}")
    if event.author == READER and event.content:
      parts = event.content.parts or []
      reply = "".join(p.text or "" for p in parts if not p.thought) or reply
  return reply


async def ask_all(
    settings: dict[str, Any], model: ChatModel, readers: dict[str, MakeReader]
) -> None:
  for situation, place in cases(settings["build"]):
    for question in questions(settings["seed"], settings["questions"]):
      conversation = CONVERSATIONS[situation](question, readers[place])
      events = await events_of(conversation)
      completion = model.take_completion()
      reply = reply_in(events)
      record = {
          "build": settings["build"],
          "situation": situation,
          "place": place,
          "messages": completion.messages,
          "reply": reply,
          "expected": question.answer,
          "is_right": question.is_answered_by(reply),
          "is_cut_off": completion.is_cut_off,
      }
      print(json.dumps(record), flush=True)


async def main() -> None:
  settings = json.load(sys.stdin)
  key = settings["api_key"]
  headers = {"Authorization": f"Bearer {key}"} if key else {}
  async with (
      httpx.AsyncClient(
          base_url=settings["url"], headers=headers, timeout=TIMEOUT
      ) as to_model,
      # The peer waits for the model, so this client needs no limit of its own.
      # It listens on loopback, which a proxy cannot reach.
      httpx.AsyncClient(timeout=None, trust_env=False) as to_peer,
  ):
    model = ChatModel(
        model=settings["model"],
        client=to_model,
        max_tokens=settings["max_tokens"],
    )
    async with serve(local_reader(model)) as peer:
      readers: dict[str, MakeReader] = {
          "local": functools.partial(local_reader, model),
          "remote": functools.partial(
              RemoteA2aAgent, READER, peer.card_url, httpx_client=to_peer
          ),
      }
      await ask_all(settings, model, readers)


if __name__ == "__main__":
  # One situation withholds an answer on purpose, and each time ADK would warn.
  logging.disable(logging.WARNING)
  try:
    asyncio.run(main())
  except EvaluationError as e:
    sys.exit(f"error: {e}")
