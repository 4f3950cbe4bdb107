import { useMemo, useRef } from 'preact/hooks';
import { type Media, type Overrides, type TranscriptEntry, TurnkeepError } from 'turnkeep';
import { focusComposer } from '../ui/keys.js';
import { dismiss, report } from '../ui/toast.js';
import type { Conversation, Question } from './conversation.js';

export type Message = { text: string; media?: readonly Media[] };

/** What the visitor can do with an earlier message and its answer. */
export interface Revisions {
  edit(prompt: TranscriptEntry): Promise<void>;
  regenerate(prompt: TranscriptEntry): void;
  /** Goes on with an answer that failed, or starts it anew if there is nothing to go on with. */
  retry(prompt: TranscriptEntry): void;
  showVersion(turn: number): void;
}

interface Circumstances {
  overrides: Overrides;
  /** Whether the conversation still has the settings that the visitor has since changed. */
  isOutdated: boolean;
  onStarted(): void;
}

const OUTDATED = 'your new settings apply once this answer is over; wait for it, or stop it';

/** The ways to start a turn. */
export function useActions(conversation: Conversation | undefined, circumstances: Circumstances) {
  // Read through a ref, so that choosing a model does not redraw every entry.
  const latest = useRef(circumstances);
  latest.current = circumstances;

  return useMemo(() => {
    async function start(turn: (overrides: Overrides) => Promise<unknown> | undefined) {
      const { overrides, isOutdated, onStarted } = latest.current;
      // The turn would go to the provider that the visitor has just left.
      if (isOutdated) throw new TurnkeepError('busy', OUTDATED);
      await turn(overrides);
      dismiss();
      onStarted();
    }
    /**
     * Starts a turn from a button that is about to vanish, so the focus moves to the message box.
     */
    function press(turn: Parameters<typeof start>[0]) {
      focusComposer();
      start(turn).catch(report);
    }
    const sending = (message: Message, replace?: number) => (overrides: Overrides) =>
      conversation?.send(parts(message), overrides, replace);

    const { regenerate, resume, showVersion } = conversation ?? {};
    const revisions: Revisions | undefined = regenerate && {
      edit: (prompt) => start(sending(prompt, prompt.turn)),
      regenerate: ({ turn }) => press((overrides) => regenerate(turn, overrides)),
      retry: ({ turn }) =>
        press(async (overrides) => (await resume?.(overrides)) || regenerate(turn, overrides)),
      showVersion: (turn) => void showVersion?.(turn).catch(report),
    };
    return {
      send: (message: Message) => start(sending(message)),
      suggest: (text: string) => press(sending({ text })),
      answer: (question: Question, isAllowed: boolean) =>
        press((overrides) => conversation?.answer(question, isAllowed, overrides)),
      revisions,
    };
  }, [conversation]);
}

function parts({ text, media = [] }: Message) {
  return text.trim() ? [...media, text] : media;
}
