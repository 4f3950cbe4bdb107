// Saved conversations as files, for export and import.

import { exportHistory, openChat, readTranscript, TurnkeepError } from 'turnkeep';
import { agentOf, isDemo, newId } from '../address.js';
import { sharedValue } from '../shared-value.js';
import { keeperOf, rename, type Saved, store } from './library.js';

/** The library would refuse more too, but only once the file is in memory. */
const MAX_HISTORY_BYTES = 500_000_000;
const NEWLINE = 10;

/** What an export adds to the history's header, since a file's name and length may change. */
interface Label {
  title?: unknown;
  demo?: unknown;
  agent?: unknown;
  /** How many lines follow the header, which shows whether the file was cut off. */
  lines?: unknown;
}

/** What the visitor should know of each conversation that they have just imported, by its id. */
export const warnings = sharedValue<Record<string, string[]>>({});

export async function toFile({ id, title }: Saved): Promise<File> {
  const stored = await keeperOf(id).load(id);
  if (!stored) throw new TurnkeepError('invalid_input', 'that conversation has been deleted');
  const { header, body } = split(await exportHistory(stored.bytes));
  const agent = agentOf(id)?.name;
  const label: Label = { title, demo: isDemo(id), agent, lines: countLines(body) };
  return new File([`${JSON.stringify({ ...header, label })}\n`, body], `${title}.jsonl`);
}

/** Saves an exported history under a new id, which it returns. */
export async function fromFile(file: File): Promise<string> {
  if (file.size > MAX_HISTORY_BYTES) {
    throw new TurnkeepError('limit', `${file.name} is over 500 MB, the most that a history holds`);
  }
  const bytes = new Uint8Array(await file.arrayBuffer());
  const last = (await readTranscript(bytes)).at(-1);
  if (!last) throw new TurnkeepError('invalid_input', `${file.name} holds no conversation`);
  const { header, body } = split(bytes);
  const { title, demo, agent, lines }: Label = header.label ?? labelInName(file.name);

  const id = newId({ demo: demo === true });
  await saveCopy(id, bytes);
  rename({ id, at: last.at }, (typeof title === 'string' && title.trim()) || 'Imported');

  const isCut =
    typeof lines === 'number'
      ? countLines(body) < lines
      : bytes.at(-1) !== NEWLINE || (!last.status && ['user', 'assistant'].includes(last.role));
  const found = [
    isCut && `“${file.name}” is cut off, so the end of this conversation may be missing.`,
    typeof agent === 'string' && `This was with ${agent}. Here it goes on with the page's model.`,
  ];
  warnings.set({ ...warnings.get(), [id]: found.filter((warning) => warning !== false) });
  return id;
}

/**
 * Saves through a chat. A plain copy would keep open questions, to be answered once in each copy.
 */
async function saveCopy(id: string, history: Uint8Array) {
  const chat = await openChat({ apiKey: 'unused', id, store: store(), history });
  await chat.close();
}

/** For a file without a label. A browser numbers a download whose name is taken. */
function labelInName(name: string): Label {
  const [, title, demo] =
    /^(.*?)(?: ?\(\d+\))?(\.demo)?(?: ?\(\d+\))?(?:\.jsonl)?$/s.exec(name) ?? [];
  return { title, demo: Boolean(demo) };
}

function split(history: Uint8Array<ArrayBuffer>) {
  const start = history.indexOf(NEWLINE) + 1;
  const header: { label?: Label } = JSON.parse(
    new TextDecoder().decode(history.subarray(0, start)),
  );
  return { header, body: history.subarray(start) };
}

function countLines(bytes: Uint8Array): number {
  let count = 0;
  for (let at = bytes.indexOf(NEWLINE); at >= 0; at = bytes.indexOf(NEWLINE, at + 1)) count++;
  return count;
}
