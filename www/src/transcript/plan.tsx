import type { Screen } from '../chat/conversation.js';

/** What a coding agent means to do in the turn that is running. */
export function Plan({ tasks }: { tasks: NonNullable<Screen['plan']> }) {
  return (
    <ol class="plan" aria-label="Plan">
      {tasks.map(({ text, status }, index) => (
        <li key={index}>
          <span>{text}</span>
          <span class={status === 'completed' ? 'badge ok' : 'badge'}>
            {status.replaceAll('_', ' ')}
          </span>
        </li>
      ))}
    </ol>
  );
}
