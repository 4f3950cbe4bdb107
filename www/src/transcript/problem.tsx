import type { ComponentChildren } from 'preact';
import type { ErrorInfo } from 'turnkeep';
import { Icon } from '../ui/icon.js';
import { Explanation } from '../ui/sentence.js';

interface Props {
  error: ErrorInfo;
  onRetry?: () => void;
  /** What is said before the error. */
  children?: ComponentChildren;
}

/** Why a turn ended early, and the way on. */
export function Problem({ error, onRetry, children }: Props) {
  const canGoOn = error.kind === 'interrupted' && onRetry;
  return (
    <div class="problem">
      <p>
        {children}
        {canGoOn ? 'This answer was cut off.' : <Explanation error={error} />}
      </p>
      {onRetry && (
        <button type="button" onClick={onRetry}>
          <Icon name={canGoOn ? 'play' : 'redo'} /> {canGoOn ? 'Continue' : 'Retry'}
        </button>
      )}
    </div>
  );
}
