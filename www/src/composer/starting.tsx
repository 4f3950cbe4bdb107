import { useState } from 'preact/hooks';
import { useNow } from './use-now.js';

export function Starting({ name, isStopping }: { name?: string; isStopping: boolean }) {
  const now = useNow();
  const [since] = useState(now);
  return (
    <p class="notice">
      <span>
        Starting {name}…{' '}
        {isStopping
          ? 'Your turn is stopped as soon as it is up.'
          : 'The rest follows as soon as it is up.'}
      </span>
      <span role="timer" class="elapsed">
        {Math.floor((now - since) / 1000)} s
      </span>
    </p>
  );
}
