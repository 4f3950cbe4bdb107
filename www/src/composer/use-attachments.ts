import { useEffect } from 'preact/hooks';
import { type Media, TurnkeepError } from 'turnkeep';
import { report } from '../ui/toast.js';
import type { ChangeDraft } from './draft.js';

/** Gemini's limit for a PDF. Encoded, it also stays well within the limit of a request. */
const MAX_BYTES = 50_000_000;

/** Gives the function that attaches files to a draft. They may be dropped anywhere on the page. */
export function useAttachments(change: ChangeDraft) {
  async function add(files: Iterable<File>) {
    change(({ reading }) => ({ reading: reading + 1 }));
    for (const file of [...files]) {
      await read(file).then((item) => change(({ media }) => ({ media: [...media, item] })), report);
    }
    change(({ reading }) => ({ reading: reading - 1 }));
  }

  useEffect(() => {
    const drop = (event: DragEvent) => add(event.dataTransfer?.files ?? []);
    addEventListener('drop', drop);
    return () => removeEventListener('drop', drop);
  }, []);

  return add;
}

async function read(file: File): Promise<Media> {
  const refuse = (why: string) => new TurnkeepError('invalid_input', `“${file.name}” ${why}`);
  if (file.size === 0) throw refuse('is empty');
  if (file.size > MAX_BYTES) throw refuse('is over 50 MB. Use a smaller file');
  const url = await new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
  // The library tells what it really is when it is sent.
  return { mimeType: file.type, name: file.name, data: url.slice(url.indexOf(',') + 1) };
}
