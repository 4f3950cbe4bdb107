import type { Screen } from './chat/conversation.js';
import { Countdown } from './composer/countdown.js';
import { Starting } from './composer/starting.js';
import { Sentence } from './ui/sentence.js';

interface Props {
  screen: Screen;
  /** The name of a bridged conversation's agent. */
  agent?: string;
  isStopping: boolean;
  isOutdated: boolean;
}

/** What the conversation is waiting for. */
export function Status({ screen, agent, isStopping, isOutdated }: Props) {
  const { isIdle, retry, isStarting, isCompacting, isElsewhere, outage } = screen;
  const notices = [
    outage?.message,
    isElsewhere &&
      !outage &&
      'A terminal or another program has this conversation, and this tab follows it. Quit there to go on here.',
    isCompacting && 'Summarising older turns for the model.',
    isOutdated && !isIdle && 'Your new settings apply once this answer is over.',
  ];
  return (
    <>
      {retry && <Countdown key={retry.until} {...retry} />}
      {isStarting && <Starting name={agent} isStopping={isStopping} />}
      {notices.map(
        (words) =>
          words && (
            <p key={words} class="notice">
              <Sentence words={words} />
            </p>
          ),
      )}
    </>
  );
}
