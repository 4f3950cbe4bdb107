import { TurnkeepError } from 'turnkeep';
import { agentOf } from '../address.js';
import { remoteView } from '../served/remote-view.js';
import { request } from '../served/server.js';
import { sessionPath } from '../served/sessions.js';
import { report } from '../ui/toast.js';
import { type Conversation, lastTurn } from './conversation.js';

/** A conversation that runs in `turnkeep serve`, which starts its agent at the first command. */
export async function openBridged(id: string): Promise<Conversation> {
  const agent = agentOf(id);
  if (!agent) {
    const advice = 'start turnkeep serve with its --backend or --agent, and open the new link';
    throw new TurnkeepError('unsupported', `this conversation's agent is not on offer; ${advice}`);
  }
  const closing = new AbortController();
  const { view, unsettled } = await remoteView(id, closing.signal);

  async function command(type: string, fields: object = {}) {
    const body = JSON.stringify({ type, ...fields });
    return (await request(`${sessionPath(id)}/commands`, { method: 'POST', body })).json();
  }

  return {
    view,
    unsettled,
    send: (parts, _, replace) =>
      command('send', {
        content: parts.map((part) => (typeof part === 'string' ? { text: part } : { media: part })),
        after: lastTurn(view),
        replace,
      }),
    stop: () => void command('stop').catch(report),
    changes: ({ diffs = [] }) => diffs,
    answer: ({ id }, allow) => command('answer', { id, allow }),
    settle: (id, outcome) => command('settle', { id, outcome }),
    clear: () => command('clear'),
    release: async () => (await command('release')).command,
    close: async () => closing.abort(),
    ...(agent.keepsContext
      ? { choose: (choice) => command('choose', choice) }
      : {
          regenerate: (turn) => command('regenerate', { turn, after: lastTurn(view) }),
          resume: async () => (await command('resume')).resumed,
          showVersion: (turn) => command('show_version', { turn }),
          compact: async () => (await command('compact')).compacted,
        }),
  };
}
