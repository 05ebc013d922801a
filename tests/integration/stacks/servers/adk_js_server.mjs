// An agent of adk-js behind `toA2a`. stack_serving.py describes the arguments.
// The variant can hold "tokens", for a model that streams, and "steps".

import { once } from 'node:events';
import { createRequire } from 'node:module';

// The package's ES module build cannot load express.
const require = createRequire(import.meta.url);
const adk = require('@google/adk');
const express = require('express');

const [modelUrl, variant] = process.argv.slice(2);
// The first line of the output has to be the port.
adk.setLogger(null);

class ScriptedModel extends adk.BaseLlm {
  async *generateContentAsync(request) {
    const given = request.contents.flatMap((content) => content.parts);
    const response = await fetch(modelUrl, {
      method: 'POST',
      body: JSON.stringify(given.map((p) => p.text ?? JSON.stringify(p))),
    });
    const step = await response.json();
    if (step.error) throw new Error(step.error);

    for (const text of variant.includes('tokens') ? step.chunks : []) {
      yield { content: { role: 'model', parts: [{ text }] }, partial: true };
    }
    const parts = step.chunks.length ? [{ text: step.chunks.join('') }] : [];
    if (step.tool) {
      parts.push({ functionCall: { name: step.tool, args: step.args } });
    }
    yield { content: { role: 'model', parts } };
  }
}

function makeAgent(name) {
  const tools = [
    new adk.FunctionTool({
      name: 'look_up',
      description: 'Reads the timetable.',
      execute: () => 'TIMETABLE',
    }),
    new adk.LongRunningFunctionTool({
      name: 'book',
      description: 'Asks the user for a seat.',
      execute: () => undefined,
    }),
  ];
  const model = new ScriptedModel({ model: 'scripted' });
  return new adk.LlmAgent({ name, description: 'Plans trips.', model, tools });
}

const agent = variant.includes('steps')
  ? new adk.SequentialAgent({
      name: 'travel',
      description: 'Plans trips.',
      subAgents: [makeAgent('draft'), makeAgent('edit')],
    })
  : makeAgent('travel');

const app = express().use(express.json());
const server = app.listen(0, '127.0.0.1');
await once(server, 'listening');
const { port } = server.address();
await adk.toA2a(agent, {
  app,
  host: '127.0.0.1',
  port,
  allowUnauthenticated: true,
});

process.stdin.on('end', () => process.exit()).resume();
console.log(port);
