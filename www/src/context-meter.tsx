import { useRef, useState } from 'preact/hooks';
import { toProblem } from './advice.js';
import { type Conversation, isAtRest, type Screen } from './chat/conversation.js';
import { Dialog } from './ui/dialog.js';
import { report } from './ui/toast.js';

const count = new Intl.NumberFormat('en').format;

interface Props {
  conversation: Conversation;
  screen: Screen;
  /** The name of a coding agent, which keeps a record of its own. */
  keeper?: string;
}

export function ContextMeter({ conversation, screen, keeper }: Props) {
  const { contextTokens, totalTokens } = screen.usage;
  const { contextLimit, compact: summarise } = conversation;
  const size = count(contextTokens) + (contextLimit ? ` of ${count(contextLimit)}` : '');
  const panel = useRef<HTMLDivElement>(null);
  const [outcome, setOutcome] = useState('');
  const [isClearing, setClearing] = useState(false);

  async function compact() {
    try {
      setOutcome((await summarise?.()) ? 'Compacted.' : 'There is too little history to compact.');
    } catch (error) {
      setOutcome('');
      // The panel may be closed by now.
      if (toProblem(error).kind !== 'cancelled') report(error);
    }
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
      <div id="context" ref={panel} popover="auto" onToggle={() => setOutcome('')}>
        <strong>{summarise ? `${size} tokens` : 'The agent keeps its own context'}</strong>
        <p class="note">
          {summarise &&
            'When the context is full, older turns are summarised for the model, and you can still read them. '}
          Finished turns have used {count(totalTokens)} tokens in all.
        </p>
        <p aria-live="polite">{screen.isCompacting ? 'Summarising…' : outcome}</p>
        <div class="buttons">
          <button type="button" onClick={askToClear}>
            Clear
          </button>
          {summarise && (
            <button type="button" disabled={!isAtRest(screen)} onClick={compact}>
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
          <p>
            {keeper
              ? `Its messages are erased here, and ${keeper} starts afresh. It keeps its own copy of them, which turnkeep cannot erase.`
              : 'Its messages, and any notes, are erased for good.'}
          </p>
        </Dialog>
      )}
    </>
  );
}
