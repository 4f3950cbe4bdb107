import { useEffect, useState } from 'preact/hooks';
import { type Media, openChat, TurnkeepError } from 'turnkeep';
import { type DraftActions, draftOf } from './draft.js';

/** Gemini's limit for a PDF. */
const MAX_BYTES = 50_000_000;
/** As base64, files of this size stay within the 100 MB of a request. */
const MAX_TOTAL_BYTES = 70_000_000;

/** Attaches files to a draft, and says why of each that it refuses. They may be dropped anywhere. */
export function useAttachments(id: string, { change, attach }: DraftActions) {
  const [refusals, setRefusals] = useState<string[]>([]);
  const forgetRefusals = () => setRefusals([]);

  async function add(files: Iterable<File>) {
    forgetRefusals();
    change(({ reading }) => ({ reading: reading + 1 }));
    for (const file of [...files]) {
      try {
        const item = await read(file);
        checkTotal([...draftOf(id).media, item]);
        await checkSendable(item);
        await attach(item);
      } catch (error) {
        setRefusals((all) => [...all, `“${file.name}” ${(error as Error).message}`]);
      }
    }
    change(({ reading }) => ({ reading: reading - 1 }));
  }

  useEffect(() => {
    const drop = ({ dataTransfer }: DragEvent) =>
      dataTransfer?.files.length && add(dataTransfer.files);
    addEventListener('drop', drop);
    return () => removeEventListener('drop', drop);
  }, []);

  return { add, refusals, forgetRefusals };
}

async function read(file: File): Promise<Media> {
  if (file.size > MAX_BYTES) throw new Error('is over 50 MB. Use a smaller file');
  const url = await new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result));
    reader.onerror = () => reject(new Error('cannot be read. If it is a folder, attach its files'));
    reader.readAsDataURL(file);
  });
  if (file.size === 0) throw new Error('is empty');
  // The library works out the file's real type when it is sent.
  return { mimeType: file.type, name: file.name, data: url.slice(url.indexOf(',') + 1) };
}

/** The library knows which files can be sent. It is asked in a chat that reaches nobody. */
async function checkSendable(item: Media): Promise<void> {
  const fetch = () => Promise.reject(new Error('not meant to be sent'));
  // If the wasm does not load, the conversation itself reports that.
  const chat = await openChat({ apiKey: 'unused', fetch }).catch(() => undefined);
  try {
    chat?.send(item);
  } catch (error) {
    if (!(error instanceof TurnkeepError)) throw error;
    throw new Error(error.message.replace(/^the attachment `.*` (?=cannot)/s, ''));
  } finally {
    await chat?.close();
  }
}

function checkTotal(media: Media[]): void {
  const bytes = media.reduce((sum, { data = '' }) => sum + data.length * 0.75, 0);
  if (bytes > MAX_TOTAL_BYTES) throw new Error('would bring this message to over 70 MB');
}
