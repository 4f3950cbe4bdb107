import type { ErrorInfo } from 'turnkeep';
import { toProblem } from '../advice.js';
import { sharedValue } from '../shared-value.js';
import { IconButton } from './icon.js';
import { Explanation } from './sentence.js';

const shown = sharedValue<ErrorInfo | undefined>(undefined);

/** Tells the visitor why something that they asked for failed. */
export function report(error: unknown): void {
  shown.set(toProblem(error));
}

/** For when the visitor has moved on, or the trouble has passed. */
export function dismiss(): void {
  shown.set(undefined);
}

export function Toast() {
  const error = shown.use();
  if (!error) return null;
  return (
    <div class="toast" role="alert">
      <p>
        <Explanation error={error} />
      </p>
      <IconButton icon="close" label="Dismiss" onClick={dismiss} />
    </div>
  );
}
