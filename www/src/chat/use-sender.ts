import { useMemo, useRef, useState } from 'preact/hooks';
import type { Media, Overrides, TranscriptEntry } from 'turnkeep';
import { focusComposer } from '../ui/keys.js';
import { dismiss, report } from '../ui/toast.js';
import type { Conversation } from './conversation.js';

/** Sends messages, each with the overrides that were chosen for it. */
export function useSender(conversation: Conversation | undefined, onSent: () => void) {
  const [overrides, setOverrides] = useState<Overrides>({});
  // Read through a ref, so that choosing a model does not redraw every entry.
  const latest = useRef(overrides);
  latest.current = overrides;

  const actions = useMemo(() => {
    async function send({ text, media = [] }: { text: string; media?: readonly Media[] }) {
      await conversation?.send(text.trim() ? [...media, text] : media, latest.current);
      setOverrides({});
      dismiss();
      onSent();
    }
    function resend(prompt: TranscriptEntry) {
      focusComposer();
      conversation
        ?.rewind?.(prompt.turn)
        .then(() => send(prompt))
        .catch(report);
    }
    return { send, resend: conversation?.rewind && resend };
  }, [conversation, onSent]);

  return { ...actions, overrides, setOverrides };
}
