import type { ComponentChild } from 'preact';
import type { ErrorInfo } from 'turnkeep';
import { Explanation } from './ui/sentence.js';

interface Props {
  problem: ErrorInfo;
  needsKey: boolean;
  onSettings(): void;
  onRetry(): void;
}

/** Says why the conversation did not open, and offers the way on. */
export function Obstacle({ problem, needsKey, onSettings, onRetry }: Props) {
  const notice = (text: ComponentChild, action: string, run: () => void) => (
    <p class="notice">
      <span>{text}</span>
      <button type="button" onClick={run}>
        {action}
      </button>
    </p>
  );
  if (needsKey)
    return notice('Add an API key, or choose a local model, to chat.', 'Add key', onSettings);
  if (problem.kind === 'in_use') {
    const text = 'This conversation is in use in another tab, so it is read-only here.';
    return notice(`${text} Close that tab to go on.`, 'Try again', onRetry);
  }
  return ['auth', 'config', 'model'].includes(problem.kind)
    ? notice(<Explanation error={problem} />, 'Change', onSettings)
    : notice(<Explanation error={problem} />, 'Try again', onRetry);
}
