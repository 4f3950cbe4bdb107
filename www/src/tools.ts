import type { Tool } from 'turnkeep';

const currentTime: Tool = {
  description: "The current date and time, in the user's own time zone unless another is named",
  parameters: {
    type: 'object',
    properties: { timeZone: { type: 'string', description: 'An IANA name, such as Asia/Tokyo' } },
  },
  readOnly: true,
  run({ timeZone }) {
    const format = new Intl.DateTimeFormat('en-GB', {
      dateStyle: 'full',
      timeStyle: 'short',
      timeZone: typeof timeZone === 'string' ? timeZone : undefined,
    });
    return { time: format.format(), timeZone: format.resolvedOptions().timeZone };
  },
};

export const tools = { current_time: currentTime };
