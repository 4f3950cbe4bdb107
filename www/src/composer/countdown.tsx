import { useEffect, useState } from 'preact/hooks';
import type { Snapshot } from 'turnkeep';
import { Sentence } from '../ui/sentence.js';

export function Countdown({ reason, until }: NonNullable<Snapshot['retry']>) {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 250);
    return () => clearInterval(timer);
  }, []);
  const seconds = Math.ceil((until - now) / 1000);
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
