// Notes are kept in the conversation's state, so they are saved and exported with it.

import type { PermissionRequest, State, Tool } from 'turnkeep';
import type { Question } from './conversation.js';

const name = { type: 'string', description: 'A file name, such as packing.md' };
const key = (name: unknown) => `note:${name}`;

export const noteTools: Record<string, Tool> = {
  read_note: {
    description: 'Read a note that is kept with this conversation',
    parameters: { type: 'object', properties: { name }, required: ['name'] },
    readOnly: true,
    run: ({ name }, { state }) => state.get(key(name)) ?? 'There is no such note.',
  },
  write_note: {
    description: 'Create or replace a note that is kept with this conversation',
    parameters: {
      type: 'object',
      properties: { name, text: { type: 'string' } },
      required: ['name', 'text'],
    },
    rule: 'ask',
    run({ name, text }, { state }) {
      state.set(key(name), text);
      return 'Saved';
    },
  },
};

export function noteChanges(question: Question, state: State): PermissionRequest['diffs'] {
  if (question.name !== 'write_note') return [];
  const { name, text } = question.args as { name: string; text: string };
  return [{ path: name, oldText: state.get(key(name))?.toString(), newText: text }];
}
