// Saved conversations as files, for export and import.

import { exportHistory, readTranscript, TurnkeepError } from 'turnkeep';
import { isDemo, newId } from '../address.js';
import { keeperOf, rename, type Saved, store } from './library.js';

/** The library would refuse more too, but only once the file is in memory. */
const MAX_HISTORY_BYTES = 500_000_000;

export async function toFile({ id, title }: Saved): Promise<File> {
  const stored = await keeperOf(id).load(id);
  if (!stored) throw new TurnkeepError('invalid_input', 'that conversation has been deleted');
  return new File(
    [await exportHistory(stored.bytes)],
    `${title}${isDemo(id) ? '.demo' : ''}.jsonl`,
  );
}

/** Saves an exported history under a new id, which it returns. */
export async function fromFile(file: File): Promise<string> {
  if (file.size > MAX_HISTORY_BYTES) {
    throw new TurnkeepError('limit', `${file.name} is over 500 MB, the most that a history holds`);
  }
  const bytes = new Uint8Array(await file.arrayBuffer());
  const at = (await readTranscript(bytes)).at(-1)?.at;
  if (at === undefined) {
    throw new TurnkeepError('invalid_input', `${file.name} holds no conversation`);
  }
  const id = newId({ demo: file.name.endsWith('.demo.jsonl') });
  await store().replace(id, undefined, bytes);
  rename({ id, at }, file.name.replace(/(\.demo)?\.jsonl$/, '') || 'Imported');
  return id;
}
