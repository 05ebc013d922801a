"""The agents that carry a question's facts to the agent under evaluation.

That agent is called the reader. It alone has a real model. The others are
scripted, so every run hands it the same facts in the same way.
"""

from __future__ import annotations

from collections.abc import AsyncGenerator
from collections.abc import Callable
from contextlib import aclosing
import functools

from evaluation.questions import Question
from google.adk.agents import BaseAgent
from google.adk.agents import LlmAgent
from google.adk.agents.invocation_context import InvocationContext
from google.adk.events import Event
from google.adk.models.base_llm import BaseLlm
from google.adk.workflow import Workflow
from scripted_model import call
from scripted_model import ScriptedModel

READER = "reader"
LOOK_UP = "Look up the records."

# Makes the reader, local or remote, with the fields that it is given.
MakeReader = Callable[..., BaseAgent]
# For each turn of one session, the root agent and what the user says to it.
Conversation = list[tuple[BaseAgent | Workflow, str]]


def local_reader(model: BaseLlm, **fields: object) -> LlmAgent:
  # With a transfer target, ADK would add a tool and a long instruction that the
  # same agent lacks on a server.
  return LlmAgent.model_validate({
      "name": READER,
      "model": model,
      "instruction": "Answer the question in one short sentence.",
      "disallow_transfer_to_parent": True,
      "disallow_transfer_to_peers": True,
      **fields,
  })


class Desk(BaseAgent):
  """Gives the look-up to one sub-agent and the question to the other.

  Each runs on a branch of its own, which makes them siblings.
  """

  async def _run_async_impl(
      self, ctx: InvocationContext
  ) -> AsyncGenerator[Event, None]:
    records, reader = self.sub_agents
    parts = (ctx.user_content and ctx.user_content.parts) or []
    agent = records if parts[0].text == LOOK_UP else reader
    own_ctx = ctx.model_copy(update={"branch": f"{self.name}.{agent.name}"})
    async with aclosing(agent.run_async(own_ctx)) as events:
      async for event in events:
        yield event


def after_a_sibling(
    question: Question, make_reader: MakeReader, **fields: object
) -> Conversation:
  """A sibling answers with the facts, and then the user asks the reader."""
  records = LlmAgent(
      name="records",
      model=ScriptedModel(replies=[question.facts]),
      disallow_transfer_to_parent=True,
  )
  desk = Desk(name="desk", sub_agents=[records, make_reader(**fields)])
  return [(desk, LOOK_UP), (desk, question.text)]


def after_a_task(question: Question, make_reader: MakeReader) -> Conversation:
  """A task returns the facts to its caller, and then the user asks the reader.

  The reader gets the second turn directly. After a transfer its prompt would
  end with the transfer's result, and a small model comments on that instead.
  """
  records = LlmAgent(
      name="records",
      mode="task",
      model=ScriptedModel(replies=[call("finish_task", result=question.facts)]),
  )
  steps = ScriptedModel(replies=[call("records", request=LOOK_UP), "Done."])
  caller = LlmAgent(name="orchestrator", model=steps, sub_agents=[records])
  return [(caller, LOOK_UP), (make_reader(), question.text)]


def as_a_node(
    question: Question, make_reader: MakeReader, **fields: object
) -> Conversation:
  """A function node gives the reader both the facts and the question."""

  def open_ticket() -> str:
    return f"{question.facts} {question.text}"

  edge = ("START", open_ticket, make_reader(**fields))
  return [(Workflow(name="flow", edges=[edge]), "Handle the next ticket.")]


CONVERSATIONS: dict[str, Callable[[Question, MakeReader], Conversation]] = {
    "sibling_off": after_a_sibling,
    "sibling_on": functools.partial(
        after_a_sibling, include_sibling_final_responses=True
    ),
    "task": after_a_task,
    "node": as_a_node,
    "node_alone": functools.partial(as_a_node, include_contents="none"),
}
