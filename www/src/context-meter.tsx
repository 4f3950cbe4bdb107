import { useRef, useState } from 'preact/hooks';
import type { Snapshot } from 'turnkeep';
import type { Conversation } from './chat/conversation.js';
import { Dialog } from './ui/dialog.js';
import { report } from './ui/toast.js';

const count = new Intl.NumberFormat('en').format;

export function ContextMeter(props: { conversation: Conversation; snapshot: Snapshot }) {
  const { conversation, snapshot } = props;
  const { contextTokens, totalTokens } = snapshot.usage;
  const { contextLimit, compact: summarise } = conversation;
  const size = count(contextTokens) + (contextLimit ? ` of ${count(contextLimit)}` : '');
  const panel = useRef<HTMLDivElement>(null);
  const [isCompacting, setCompacting] = useState(false);
  const [outcome, setOutcome] = useState('');
  const [isClearing, setClearing] = useState(false);

  async function compact() {
    setCompacting(true);
    setOutcome('Summarising…');
    const isDone = await summarise?.().catch(report);
    setOutcome(isDone ? 'Compacted.' : 'Nothing changed: too little history, or no summary came.');
    setCompacting(false);
  }

  function askToClear() {
    panel.current?.hidePopover();
    setClearing(true);
  }

  return (
    <>
      <button type="button" class="quiet" popovertarget="context">
        {contextLimit ? (
          <>
            <meter value={contextTokens} max={contextLimit} aria-hidden="true" />
            <span class="wide">Context </span>
            {Math.round((100 * contextTokens) / contextLimit)}%
          </>
        ) : (
          'Context'
        )}
      </button>
      <div id="context" ref={panel} popover="auto" onToggle={() => isCompacting || setOutcome('')}>
        <strong>{summarise ? `${size} tokens` : 'The agent keeps its own context'}</strong>
        <p class="note">
          {summarise &&
            'When the context is full, older turns are summarised for the model, and you can still read them. '}
          Finished turns have used {count(totalTokens)} tokens in all.
        </p>
        <p aria-live="polite">{outcome}</p>
        <div class="buttons">
          <button type="button" onClick={askToClear}>
            Clear
          </button>
          {summarise && (
            <button type="button" disabled={isCompacting || !snapshot.isIdle} onClick={compact}>
              Compact
            </button>
          )}
        </div>
      </div>
      {isClearing && (
        <Dialog
          title="Clear this conversation?"
          action="Clear"
          isDestructive
          onSubmit={() => conversation.clear().catch(report)}
          onClose={() => setClearing(false)}
        >
          <p>Its messages, and any notes, are erased for good.</p>
        </Dialog>
      )}
    </>
  );
}
