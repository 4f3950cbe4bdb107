import { type ChatOptions, confirmed } from 'turnkeep';
import { scriptedJudge } from './judge.js';
import { scriptedModel } from './model.js';

/** The booking assistant. Only the model and the judge are stand-ins. */
export const bookingDemo: ChatOptions = {
  apiKey: 'unused',
  fetch: scriptedModel,
  judge: scriptedJudge,
  system: 'You book tables. Propose a booking, and make it once the guest agrees.',
  tools: {
    book: {
      description: 'Book a table',
      parameters: {
        type: 'object',
        properties: { time: { type: 'string' }, guests: { type: 'integer' } },
        required: ['time', 'guests'],
      },
      when: confirmed(),
      unsure: 'ask',
      run: (_, { idempotencyKey }) => ({ reference: idempotencyKey.slice(0, 6).toUpperCase() }),
    },
  },
};

const OPENERS = ['Is there a table for two at 7?'];
const REPLIES = ['Yes, book it', 'Hmm, maybe', 'What about for four at 8?'];

/** What the visitor might say after the assistant's `last` words. */
export function demoPrompts(last = ''): string[] {
  return last.endsWith('book it?') ? REPLIES : OPENERS;
}
