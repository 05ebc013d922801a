// An agent on the bare @a2a-js/sdk. stack_serving.py describes the arguments.

import { randomUUID } from 'node:crypto';
import { once } from 'node:events';

import {
  AGENT_CARD_PATH,
  AgentCard,
  Task,
  TaskArtifactUpdateEvent,
  TaskStatusUpdateEvent,
} from '@a2a-js/sdk';
import {
  AgentEvent,
  DefaultRequestHandler,
  InMemoryTaskStore,
} from '@a2a-js/sdk/server';
import {
  agentCardHandler,
  jsonRpcHandler,
  UserBuilder,
} from '@a2a-js/sdk/server/express';
import express from 'express';

async function askModel(message) {
  const texts = message.parts
    .filter((part) => part.content?.$case === 'text')
    .map((part) => part.content.value);
  const response = await fetch(process.argv[2], {
    method: 'POST',
    body: JSON.stringify(texts),
  });
  const step = await response.json();
  if (step.error) throw new Error(step.error);
  return step;
}

async function execute({ taskId, contextId, task, userMessage }, bus) {
  function setStatus(state, text) {
    const message = text && {
      messageId: randomUUID(),
      role: 'ROLE_AGENT',
      parts: [{ text }],
    };
    const update = { taskId, contextId, status: { state, message } };
    bus.publish(AgentEvent.statusUpdate(TaskStatusUpdateEvent.fromJSON(update)));
  }

  // The SDK wants a task first in every stream, so a resumed one opens with the
  // task as it was stored: still paused.
  const status = { state: 'TASK_STATE_SUBMITTED' };
  task ??= Task.fromJSON({ id: taskId, contextId, status });
  bus.publish(AgentEvent.task(task));
  setStatus('TASK_STATE_WORKING');

  let step;
  while ((step = await askModel(userMessage)).tool) {
    if (step.tool === 'book') {
      setStatus('TASK_STATE_INPUT_REQUIRED', step.args.question);
      return;
    }
    setStatus('TASK_STATE_WORKING', step.chunks.join(''));
  }
  step.chunks.forEach((text, index) => {
    const update = TaskArtifactUpdateEvent.fromJSON({
      taskId,
      contextId,
      artifact: { artifactId: 'answer', parts: [{ text }] },
      append: index > 0,
      lastChunk: index === step.chunks.length - 1,
    });
    bus.publish(AgentEvent.artifactUpdate(update));
  });
  setStatus('TASK_STATE_COMPLETED');
}

const app = express();
const server = app.listen(0, '127.0.0.1');
await once(server, 'listening');
const { port } = server.address();

const card = AgentCard.fromJSON({
  name: 'travel',
  description: 'Plans trips.',
  version: '1',
  supportedInterfaces: [
    {
      url: `http://127.0.0.1:${port}/`,
      protocolBinding: 'JSONRPC',
      protocolVersion: '1.0',
    },
  ],
  capabilities: { streaming: true },
  defaultInputModes: ['text/plain'],
  defaultOutputModes: ['text/plain'],
});
const requestHandler = new DefaultRequestHandler(card, new InMemoryTaskStore(), {
  execute,
  cancelTask: () => Promise.reject(new Error('Not implemented.')),
});
app.use(
  `/${AGENT_CARD_PATH}`,
  agentCardHandler({ agentCardProvider: requestHandler }),
);
app.use(
  jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }),
);

process.stdin.on('end', () => process.exit()).resume();
console.log(port);
