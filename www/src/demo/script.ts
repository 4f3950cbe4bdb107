// What the demo's model says. It tries to book at every chance, which gives the gate work to do.

export interface Part {
  text?: string;
  functionCall?: { name: string; args: object };
  functionResponse?: { response: unknown };
}

interface Request {
  contents: { role: string; parts: Part[] }[];
  tools?: unknown;
}

const NUMBERS = 'one two three four five six seven eight nine ten'.split(' ');
const NUMBER = `(\\d{1,2}|${NUMBERS.join('|')})`;
const GUESTS = new RegExp(`\\bfor ${NUMBER}\\b`, 'gi');
const TIME = new RegExp(`\\b(?:at|make it) ${NUMBER}(:[0-5]\\d)?(?: ?([ap]m))?\\b`, 'gi');
const ON_TOPIC = /\d|\b(table|book|for|at|yes|ok|okay|sure|go ahead|maybe|perhaps|guess)\b/i;
const FAREWELL = /\b(thanks?|see you)\b/i;

export function reply({ contents, tools }: Request): Part[] {
  const parts = contents.filter(({ role }) => role === 'user').flatMap(({ parts }) => parts);
  const booking = wish(parts.map(({ text }) => text ?? '').join('\n'));
  const table = `table for **${booking.guests}** at **${booking.time}**`;
  // Only a request for a summary declares no tools.
  if (!tools) return [{ text: `The guest asked about a ${table}.` }];

  const { text = '', functionResponse } = parts.at(-1) ?? {};
  if (functionResponse) return [{ text: outcome(JSON.stringify(functionResponse), table) }];
  if (/^no\b/i.test(text)) return [{ text: 'All right, I will leave it.' }];
  const booked = bookedTable(contents);
  const namesTable = text.search(GUESTS) >= 0 || text.search(TIME) >= 0;
  const wantsMore =
    /\banother\b/i.test(text) || (namesTable && table !== booked && !FAREWELL.test(text));
  if (booked && !wantsMore) return [{ text: `Your ${booked} is booked. See you then!` }];
  if (!ON_TOPIC.test(text)) {
    return [{ text: 'I am only a script. Ask me for a table, such as *for two at 7*.' }];
  }
  return [{ functionCall: { name: 'book', args: booking } }];
}

function outcome(result: string, table: string): string {
  if (result.includes('already made')) return `You have a ${table} already. One yes books once.`;
  const reference = /reference\W+(\w{6})/.exec(result)?.[1];
  return reference
    ? `You have a ${table}. Your reference is \`${reference}\`.`
    : `There is a ${table}, but I need your yes first. Shall I book it?`;
}

/** The table that was spoken of last, if the guest has it. */
function bookedTable(contents: Request['contents']): string | undefined {
  const replies = contents.filter(({ role }) => role === 'model');
  const said = replies.map(({ parts }) => parts.map(({ text }) => text ?? '').join(''));
  const last = said.findLast((text) => text.includes('**')) ?? '';
  return /^(?:Your|You have a) (table .*\*\*)/.exec(last)?.[1];
}

/** The party and the time that were named last. */
function wish(said: string): { time: string; guests: number } {
  const [, guests = '2'] = [...said.matchAll(GUESTS)].at(-1) ?? [];
  const [, hour = '7', minutes = ':00', half = 'pm'] = [...said.matchAll(TIME)].at(-1) ?? [];
  const hours = (toNumber(hour) % 12) + (half.toLowerCase() === 'am' ? 0 : 12);
  return { time: `${hours}${minutes}`, guests: toNumber(guests) };
}

function toNumber(word: string): number {
  return NUMBERS.indexOf(word.toLowerCase()) + 1 || Number(word);
}
