import type { UnsettledCall } from 'turnkeep';
import type { Conversation } from '../chat/conversation.js';
import { focusComposer } from '../ui/keys.js';
import { report } from '../ui/toast.js';
import { Answers } from './answers.js';
import { Arguments, Value } from './values.js';

/** Asks what came of a call that was cut off. */
export function Unsettled(props: { call: UnsettledCall; conversation: Conversation }) {
  const { call, conversation } = props;
  function settle(tookEffect: boolean) {
    const outcome = tookEffect
      ? { output: 'The user says it took effect.' }
      : { error: 'The user says it had no effect.' };
    conversation.settle(call.id, outcome).catch(report);
    focusComposer();
  }
  return (
    <section class="question" aria-label={`Unsettled call ${call.id}`}>
      <div>
        <p class="ask">
          Did <code>{call.name}</code> take effect?
        </p>
        <p class="note">It was cut off while it ran, and will not run again by itself.</p>
      </div>
      <Arguments call={call} />
      <Value label="Idempotency key" value={call.idempotencyKey} />
      <Answers no="It did not" yes="It did" onAnswer={settle} />
    </section>
  );
}
