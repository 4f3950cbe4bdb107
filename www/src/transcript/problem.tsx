import type { ComponentChildren } from 'preact';
import type { ErrorInfo } from 'turnkeep';
import { Icon } from '../ui/icon.js';
import { Explanation } from '../ui/sentence.js';

interface Props {
  error: ErrorInfo;
  onRetry?: () => void;
  /** Whether the conversation has gone on since, so that nobody needs to be told how to. */
  isPast?: boolean;
  /** What is said before the error. */
  children?: ComponentChildren;
}

/** Why a turn ended early, and the way on. */
export function Problem({ error, onRetry, isPast, children }: Props) {
  const isCut = error.kind === 'interrupted';
  const canGoOn = isCut && onRetry;
  return (
    <div class="problem">
      <p>
        {children}
        {canGoOn || (isCut && isPast) ? 'This answer was cut off.' : <Explanation error={error} />}
      </p>
      {onRetry && (
        <button type="button" onClick={onRetry}>
          <Icon name={canGoOn ? 'play' : 'redo'} /> {canGoOn ? 'Continue' : 'Retry'}
        </button>
      )}
    </div>
  );
}
