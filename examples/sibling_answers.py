"""A guide reads what a sibling answered, but not its private tool result."""

from __future__ import annotations

from desk.dispatcher import Dispatcher
from google.adk.agents import LlmAgent
from google.adk.agents.callback_context import CallbackContext
from google.adk.models.llm_request import LlmRequest
from google.adk.runners import InMemoryRunner
from google.genai import types
from scripted_model import call
from scripted_model import model_or_script
from transcript import show

PRIVATE_REFERENCE = "PAYMENT-4417"


def find_booking() -> dict[str, str]:
  """Returns the user's booking."""
  return {"city": "Kyoto", "date": "3 April", "payment": PRIVATE_REFERENCE}


async def sent_to_guide(model: str | None, *, share: bool) -> str:
  requests: list[list[types.Content]] = []

  def record(
      callback_context: CallbackContext, llm_request: LlmRequest
  ) -> None:
    requests.append(list(llm_request.contents))

  bookings = LlmAgent(
      name="bookings",
      model=model_or_script(
          model, call("find_booking"), "You are in Kyoto from 3 April."
      ),
      instruction="Look up the booking. Give only its city and date.",
      tools=[find_booking],
      disallow_transfer_to_peers=True,
  )
  guide = LlmAgent(
      name="guide",
      model=model_or_script(model, "Walk along the river."),
      instruction="Suggest one thing to do on the user's trip.",
      include_sibling_final_responses=share,
      before_model_callback=record,
      disallow_transfer_to_peers=True,
  )
  desk = Dispatcher(name="desk", sub_agents=[bookings, guide])
  async with InMemoryRunner(desk) as runner:
    await runner.run_debug(
        ["Where is my booking?", "What can I do there?"], quiet=True
    )
  title = f"The guide's model, include_sibling_final_responses={share}:"
  return show(title, requests[-1])


async def run(model: str | None) -> dict[str, bool]:
  """Returns whether each expected outcome holds."""
  print("== Sibling answers ==")
  off = await sent_to_guide(model, share=False)
  on = await sent_to_guide(model, share=True)
  return {
      "Field off: the guide gets nothing from bookings.": "Kyoto" not in off,
      "Field on: the guide gets the answer, quoted.": (
          "[bookings] said:" in on and "Kyoto" in on
      ),
      "Field on: the tool's call and result stay private.": (
          "find_booking" not in on and PRIVATE_REFERENCE not in on
      ),
  }
