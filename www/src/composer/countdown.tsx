import type { Snapshot } from 'turnkeep';
import { Sentence } from '../ui/sentence.js';
import { useNow } from './use-now.js';

export function Countdown({ reason, until }: NonNullable<Snapshot['retry']>) {
  const seconds = Math.ceil((until - useNow()) / 1000);
  return (
    <p class="notice">
      <span>
        <Sentence words={reason} /> Trying again
        {/* A timer is not read out at every tick. */}
        <span role="timer">{seconds > 0 ? ` in ${seconds} s` : ' now'}</span>.
      </span>
    </p>
  );
}
