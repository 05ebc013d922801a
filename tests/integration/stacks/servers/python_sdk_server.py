"""An agent on the bare Python a2a-sdk."""

from a2a.helpers import new_task_from_user_message
from a2a.helpers import new_text_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.tasks import TaskUpdater
from a2a.types import Part
from stack_serving import ask_model
from stack_serving import sdk_app
from stack_serving import serve
from stack_serving import VARIANT


class TaskExecutor(AgentExecutor):
  """Answers with an artifact, and leaves `last_chunk` at its default."""

  async def execute(self, context, event_queue):
    task = context.current_task
    if not task:
      task = new_task_from_user_message(context.message)
      await event_queue.enqueue_event(task)
    updater = TaskUpdater(event_queue, task.id, task.context_id)
    await updater.start_work()
    while (step := await ask_model([context.get_user_input()])).get('tool'):
      if step['tool'] == 'book':
        question = Part(text=step['args']['question'])
        await updater.requires_input(updater.new_agent_message([question]))
        return
      narration = Part(text=''.join(step['chunks']))
      await updater.start_work(updater.new_agent_message([narration]))
    for index, chunk in enumerate(step['chunks']):
      await updater.add_artifact(
          [Part(text=chunk)], artifact_id='answer', append=index > 0
      )
    await updater.complete()

  async def cancel(self, context, event_queue):
    raise NotImplementedError


class MessageExecutor(TaskExecutor):
  """Answers with a message, and has no task."""

  async def execute(self, context, event_queue):
    step = await ask_model([context.get_user_input()])
    await event_queue.enqueue_event(
        new_text_message(''.join(step['chunks']), context_id=context.context_id)
    )


serve(sdk_app(MessageExecutor() if VARIANT == 'message' else TaskExecutor()))
