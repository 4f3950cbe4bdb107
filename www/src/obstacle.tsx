import { useEffect } from 'preact/hooks';
import type { ErrorInfo } from 'turnkeep';
import { explain } from './advice.js';

interface Props {
  problem: ErrorInfo;
  needsKey: boolean;
  onSettings(): void;
  onRetry(): void;
}

/** Says why the conversation did not open, and offers the way on. */
export function Obstacle({ problem, needsKey, onSettings, onRetry }: Props) {
  // Whoever closes the other tab and comes back to this one means to go on here.
  useEffect(() => {
    if (problem.kind !== 'in_use') return;
    addEventListener('focus', onRetry);
    return () => removeEventListener('focus', onRetry);
  }, [problem, onRetry]);

  const notice = (text: string, action: string, run: () => void) => (
    <p class="notice">
      <span>{text}</span>
      <button type="button" onClick={run}>
        {action}
      </button>
    </p>
  );
  if (needsKey) return notice('Add a Gemini API key to chat.', 'Add key', onSettings);
  if (problem.kind === 'in_use') {
    const text = 'This conversation is in use in another tab, so it is read-only here.';
    return notice(`${text} Close that tab to go on.`, 'Try again', onRetry);
  }
  return ['auth', 'config', 'model'].includes(problem.kind)
    ? notice(explain(problem), 'Change', onSettings)
    : notice(explain(problem), 'Try again', onRetry);
}
