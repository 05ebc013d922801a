"""The guide, which is the agent that runs behind the A2A server."""

from __future__ import annotations

from google.adk.agents import LlmAgent
from google.adk.tools.function_tool import FunctionTool
from google.adk.tools.tool_context import ToolContext

from .offline_models import guide_reply
from .offline_models import model_or


def reserve_tour(tool_context: ToolContext) -> dict[str, str]:
  """Reserves a guided tour in the user's name."""
  return {"reserved_for": tool_context.user_id}


guide = LlmAgent(
    name="guide",
    model=model_or(guide_reply),
    instruction=(
        "Suggest one thing to do in the city of the user's booking. Reserve a"
        " tour if the user asks for one, and say whose name it is in."
    ),
    tools=[FunctionTool(reserve_tour, require_confirmation=True)],
)
