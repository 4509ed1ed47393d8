// An ACP agent that follows `script.json` in its workspace. See `Step` in gateway.ts.

import { execSync } from 'node:child_process';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import process from 'node:process';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';

const workspace = process.argv[2];
const pending = new Map();
let requests = 0;
let cancelled = false;

const write = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);

function ask(method, params) {
  write({ id: ++requests, method, params });
  return new Promise((resolve) => pending.set(requests, resolve));
}

async function perform(step, sessionId) {
  const update = (update) => write({ method: 'session/update', params: { sessionId, update } });
  const say = (text) => update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } });
  if (step.say) say(step.say);
  if (step.update) update(step.update);
  if (step.fail) throw new Error(step.fail);
  while (step.waitFor && !cancelled && !existsSync(join(workspace, step.waitFor))) await setTimeout(20);
  if (step.elicit) say(JSON.stringify(await ask('elicitation/create', { sessionId, ...step.elicit })));
  if (step.run) {
    const toolCall = {
      toolCallId: `call-${requests}`,
      title: step.run,
      kind: 'execute',
      rawInput: { command: step.run },
    };
    const options = ['allow_once', 'reject_once'].map((kind) => ({ kind, optionId: kind, name: kind }));
    const { outcome } = await ask('session/request_permission', { sessionId, toolCall, options });
    if (outcome.optionId === 'allow_once') execSync(step.run, { cwd: workspace });
  }
}

const methods = {
  initialize: () => ({
    protocolVersion: 1,
    agentCapabilities: { promptCapabilities: { image: true, embeddedContext: true } },
  }),
  'session/new': () => ({ sessionId: `session-${process.pid}-${++requests}` }),
  'session/cancel': () => (cancelled = true),
  async 'session/prompt'({ sessionId, prompt }) {
    cancelled = false;
    writeFileSync(join(workspace, 'prompt.json'), JSON.stringify(prompt));
    for (const step of JSON.parse(readFileSync(join(workspace, 'script.json'), 'utf8'))) {
      if (!cancelled) await perform(step, sessionId);
    }
    return { stopReason: cancelled ? 'cancelled' : 'end_turn' };
  },
};

createInterface(process.stdin)
  .on('close', () => process.exit())
  .on('line', async (line) => {
    const { id, method, params, result } = JSON.parse(line);
    if (!method) return pending.get(id)(result);
    const reply = (body) => id !== undefined && write({ id, ...body });
    if (!methods[method]) return reply({ error: { code: -32601, message: 'Method not found' } });
    try {
      reply({ result: await methods[method](params) });
    } catch (error) {
      reply({ error: { code: -32603, message: error.message } });
    }
  });
