import {
  type ChatAddToolApproveResponseFunction,
  type DynamicToolUIPart,
  getToolName,
  type ToolUIPart,
} from 'ai';

type Part = ToolUIPart | DynamicToolUIPart;

/** A tool's call. Without `answer`, its buttons are off. */
export function Call({
  part,
  answer,
}: {
  part: Part;
  answer?: ChatAddToolApproveResponseFunction;
}) {
  return (
    <div className={`card ${part.state}`}>
      <strong>{part.title ?? label(part)}</strong>
      {part.state === 'approval-requested' ? (
        [true, false].map((approved) => (
          <button
            key={String(approved)}
            type="button"
            className={approved ? 'primary' : undefined}
            disabled={!answer}
            onClick={() => answer?.({ id: part.approval.id, approved })}
          >
            {approved ? 'Approve' : 'Decline'}
          </button>
        ))
      ) : (
        <span>{outcome(part)}</span>
      )}
    </div>
  );
}

/** Only an open question comes with a title. */
function label(part: Part): string {
  return getToolName(part) === 'refund' ? `Refund for the ${Object(part.input).item}` : 'Credit';
}

function outcome(part: Part): string {
  if (part.state === 'output-available') return String(part.output);
  if (part.state === 'output-error') return part.errorText;
  if (part.state === 'output-denied') return 'Not paid';
  if (part.state === 'approval-responded') return part.approval.approved ? 'Approved' : 'Declined';
  return part.toolMetadata?.waitsFor ? 'Waiting for staff' : 'Working';
}
