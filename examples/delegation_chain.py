"""Three tasks on three A2A servers: one needs approval, and one delegates.

orchestrator -> trades, then orchestrator -> math -> currency
"""

from __future__ import annotations

import contextlib
from typing import Any

from google.adk.agents import LlmAgent
from google.adk.agents.remote_a2a_agent import RemoteA2aAgent
from google.adk.events import Event
from google.adk.runners import InMemoryRunner
from google.adk.tools.function_tool import FunctionTool
from google.genai import types
from loopback_peer import Inbox
from loopback_peer import serve
from scripted_model import call
from scripted_model import model_or_script
from transcript import describe
from transcript import show

QUESTION = "What did my trades in 東京 earn in total, in euros?"


def trades_agent(model: str | None, queries: list[str]) -> LlmAgent:
  def query_trades(city: str) -> dict[str, list[int]]:
    """Returns the profit of each trade in a city, in dollars."""
    queries.append(city)
    return {"profits": [120, 80]}

  return LlmAgent(
      name="trades",
      mode="task",
      model=model_or_script(
          model,
          call("query_trades", city="東京"),
          call("finish_task", result="東京: $120 and $80"),
      ),
      instruction="Query the trades once, and finish with each one's profit.",
      tools=[FunctionTool(query_trades, require_confirmation=True)],
  )


def math_agent(model: str | None, currency: Inbox) -> LlmAgent:
  def convert(rate: dict[str, Any]) -> types.Part:
    return call(
        "finish_task", result=f"€{(120 + 80) * float(result_in(rate)):g}"
    )

  return LlmAgent(
      name="math",
      mode="task",
      model=model_or_script(
          model, call("currency", request="Euros to the dollar?"), convert
      ),
      instruction=(
          "Add up the profits, get the rate from currency, and finish with the"
          " total in euros."
      ),
      sub_agents=[RemoteA2aAgent("currency", currency.card_url, mode="task")],
  )


def currency_agent(model: str | None) -> LlmAgent:
  return LlmAgent(
      name="currency",
      mode="task",
      model=model_or_script(model, call("finish_task", result="0.9")),
      instruction="Finish with the rate alone: 0.9 euros to the dollar.",
  )


def orchestrator(model: str | None, trades: Inbox, math: Inbox) -> LlmAgent:
  return LlmAgent(
      name="orchestrator",
      model=model_or_script(
          model,
          call("trades", request="List the profits in 東京."),
          lambda r: call("math", request=f"Total, in euros: {result_in(r)}"),
          lambda r: f"They earned {result_in(r)}.",
      ),
      instruction=(
          "Get the profits from trades, have math total them in euros, and give"
          " its result. Calculate nothing yourself."
      ),
      sub_agents=[
          RemoteA2aAgent("trades", trades.card_url, mode="task"),
          RemoteA2aAgent("math", math.card_url, mode="task"),
      ],
  )


def result_in(response: dict[str, Any]) -> str:
  """Returns what a task finished with, or its error."""
  return " ".join(map(str, response.values()))


async def say(runner: InMemoryRunner, parts: list[types.Part]) -> list[Event]:
  for part in parts:
    print("\nuser:", describe(part))
  run = runner.run_async(
      user_id="user", session_id="demo", new_message=types.UserContent(parts)
  )
  return [event async for event in run]


def approvals_for(events: list[Event]) -> list[types.Part]:
  """Answers each request for confirmation, as a human who agrees would."""
  responses = [
      types.FunctionResponse(id=c.id, name=c.name, response={"confirmed": True})
      for event in events
      for c in event.get_function_calls()
      if c.name == "adk_request_confirmation"
  ]
  return [types.Part(function_response=response) for response in responses]


def last_text(events: list[Event]) -> str:
  parts = [p for e in events if e.content for p in e.content.parts or []]
  return next((p.text for p in reversed(parts) if p.text and not p.thought), "")


async def run(model: str | None) -> dict[str, bool]:
  """Returns whether each expected outcome holds."""
  print("\n== Delegation chain ==")
  queries: list[str] = []
  async with contextlib.AsyncExitStack() as stack:
    start = stack.enter_async_context
    trades = await start(serve(trades_agent(model, queries)))
    currency = await start(serve(currency_agent(model)))
    math = await start(serve(math_agent(model, currency)))
    runner = await start(InMemoryRunner(orchestrator(model, trades, math)))
    await runner.session_service.create_session(
        app_name=runner.app_name, user_id="user", session_id="demo"
    )
    events = await say(runner, [types.Part(text=QUESTION)])
    ran_unapproved = bool(queries)
    if approvals := approvals_for(events):
      events += await say(runner, approvals)

  received = {
      peer.name: show(f"{peer.name} received:", peer.messages)
      for peer in (trades, math, currency)
  }
  errors = [event.error_message for event in events if event.error_message]
  for error in errors:
    print("\nerror:", error)
  results = {
      response.name: result_in(response.response or {})
      for event in events
      for response in event.get_function_responses()
  }
  print()
  for peer in (trades, math):
    print(f"{peer.name} returned:", results.get(peer.name))
  answer = last_text(events)
  print("\nanswer:", answer)
  return {
      "The user was asked once, and then the query ran once.": (
          len(approvals) == len(queries) == 1 and not ran_unapproved
      ),
      "math got the profits, and nothing of the dialogue with trades.": (
          "120" in received["math"] and "query_trades" not in received["math"]
      ),
      "math asked currency, and its own result came back: €180.": (
          bool(received["currency"]) and "180" in results.get("math", "")
      ),
      "The answer is €180, with no error.": "180" in answer and not errors,
  }
