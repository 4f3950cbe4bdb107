// A scripted ACP agent, for the tests that need a coding agent to do one exact thing.

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Serve } from './serve.js';

/**
 * Pieces of JavaScript that run in the agent. They may call `send`, `update`, `ask` and `finish`.
 * Unless one calls `finish`, a turn ends only when it is cancelled.
 */
export interface Script {
  /** Runs once. The agent answers nothing until what this awaits is done. */
  setup?: string;
  /** An object with more fields for the result of `session/new`. */
  session?: string;
  /** Runs when a turn starts. */
  onPrompt?: string;
  /** Runs for every message, and sees its `id`, `method`, `params` and `result`. */
  onMessage?: string;
}

/** Starts `turnkeep serve` with an agent called `name`, and gives the link that it prints. */
export async function serveAgent(serve: Serve, name: string, script: Script, ...flags: string[]) {
  const { setup = '', session = '{}', onPrompt = '', onMessage = '' } = script;
  const source = `
    import { existsSync } from 'node:fs';
    import { createInterface } from 'node:readline';

    let turn;
    const sessionId = 's';
    const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
    const update = (update) => send({ method: 'session/update', params: { sessionId, update } });
    function ask(title) {
      const toolCall = { toolCallId: title, kind: 'execute', title };
      const options = ['allow_once', 'reject_once'].map((kind) => ({ kind, name: kind, optionId: kind }));
      send({ id: title, method: 'session/request_permission', params: { sessionId, toolCall, options } });
    }
    function finish(text) {
      update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } });
      send({ id: turn, result: { stopReason: 'end_turn' } });
    }

    ${setup};
    createInterface(process.stdin).on('line', (line) => {
      const { id, method, params, result } = JSON.parse(line);
      if (method === 'initialize') send({ id, result: { protocolVersion: 1 } });
      if (method === 'session/new') send({ id, result: { sessionId, ...${session} } });
      if (method === 'session/cancel') send({ id: turn, result: { stopReason: 'cancelled' } });
      if (method === 'session/prompt') { turn = id; ${onPrompt} }
      ${onMessage}
    });`;
  await writeFile(join(serve.project, `${name}.mjs`), source);
  return serve.start('--agent', `node ${name}.mjs`, ...flags);
}

/** An agent that is still starting until `finishStarting` is called. */
export const SLOW_START: Script = {
  setup: `while (!existsSync('go')) await new Promise((wake) => setTimeout(wake, 20))`,
};

export const finishStarting = (serve: Serve) => writeFile(join(serve.project, 'go'), '');
