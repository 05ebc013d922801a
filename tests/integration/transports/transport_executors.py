"""An executor that follows a script, and ADK's own executor for a local agent."""

from a2a.server.agent_execution import AgentExecutor
from a2a.server.tasks import TaskUpdater
from google.adk.a2a import _compat
from google.adk.a2a.executor.a2a_agent_executor import A2aAgentExecutor
from google.adk.runners import InMemoryRunner


class Scripted(AgentExecutor):
  """Runs one step for each message. A step is given the task's updater.

  Attributes:
    messages: The messages that have arrived.
    task_ids: The id of the task to which each of them went.
    cancelled: The ids of the tasks that it was asked to cancel.
  """

  def __init__(self, *steps):
    self._steps = list(steps)
    self.messages = []
    self.task_ids = []
    self.cancelled = []

  @property
  def last_texts(self):
    parts = filter(_compat.is_text_part, self.messages[-1].parts)
    return [_compat.part_text(part) for part in parts]

  async def execute(self, context, event_queue):
    self.messages.append(context.message)
    self.task_ids.append(context.task_id)
    await _compat.enqueue_submitted_signal(event_queue, context=context)
    task = TaskUpdater(event_queue, context.task_id, context.context_id)
    await task.start_work()
    await self._steps.pop(0)(task)

  async def cancel(self, context, event_queue):
    self.cancelled.append(context.task_id)
    await TaskUpdater(event_queue, context.task_id, context.context_id).cancel()


def message(task, text):
  return task.new_agent_message([_compat.make_text_part(text)])


def answers(*chunks):
  """Returns a step that sends one artifact in chunks, and completes."""

  async def step(task):
    for position, chunk in enumerate(chunks):
      parts = [_compat.make_text_part(chunk)]
      await task.add_artifact(parts, 'answer', append=position > 0)
    await task.complete()

  return step


def ends_in(state, text):
  """Returns a step that ends its reply in `state`, saying `text`."""

  async def step(task):
    final = {} if _compat.IS_A2A_V1 else {'final': True}
    await task.update_status(state, message(task, text), **final)

  return step


def adk_executor(agent, **options):
  return A2aAgentExecutor(runner=InMemoryRunner(agent), **options)
