import type { Settlement, UnsettledCall } from 'turnkeep';
import type { Conversation } from '../chat/conversation.js';
import { focusComposer } from '../ui/keys.js';
import { report } from '../ui/toast.js';
import { Arguments, Value } from './values.js';

/** Asks what came of a call that was cut off. */
export function Unsettled(props: { call: UnsettledCall; conversation: Conversation }) {
  const { call, conversation } = props;
  function settle(outcome: Settlement) {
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
      <div class="buttons">
        <button type="button" onClick={() => settle({ error: 'The user says it had no effect.' })}>
          It did not
        </button>
        <button type="button" onClick={() => settle({ output: 'The user says it took effect.' })}>
          It did
        </button>
      </div>
    </section>
  );
}
