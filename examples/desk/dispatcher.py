"""Gives each turn to one specialist."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from contextlib import aclosing

from google.adk.agents import BaseAgent
from google.adk.agents.invocation_context import InvocationContext
from google.adk.events import Event


class Dispatcher(BaseAgent):
  """Sends "book" to the first sub-agent and the rest to the second.

  Each runs on a branch of its own, which keeps its tool calls and results from
  the other. With `transfer_to_agent` they would share one, and see everything.
  """

  async def _run_async_impl(
      self, ctx: InvocationContext
  ) -> AsyncGenerator[Event, None]:
    bookings, guide = self.sub_agents
    parts = (ctx.user_content and ctx.user_content.parts) or []
    is_booking = any("book" in (part.text or "").lower() for part in parts)
    specialist = bookings if is_booking else guide
    branch = f"{ctx.branch or self.name}.{specialist.name}"
    own_ctx = ctx.model_copy(update={"branch": branch})
    async with aclosing(specialist.run_async(own_ctx)) as events:
      async for event in events:
        yield event
