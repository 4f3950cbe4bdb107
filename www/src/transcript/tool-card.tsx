import type { Judgement, Ruling, ToolStatus, TranscriptToolCall } from 'turnkeep';
import { Icon } from '../ui/icon.js';
import { MediaList } from './media.js';

const STATUS: Record<ToolStatus, string> = {
  ok: 'Done',
  error: 'Failed',
  refused: 'Refused',
  cancelled: 'Cancelled',
  unknown: 'Outcome unknown',
};

const VERDICT: Record<Ruling['verdict'], string> = {
  admitted: 'Admitted',
  refused: 'Refused',
  asked: 'Put to you',
};

/** The most characters of a value that are drawn. A tool may return megabytes. */
const SHOWN = 20_000;

export function ToolCard({ call }: { call: TranscriptToolCall }) {
  const { name, args, status, output, media, ruling } = call;
  return (
    <figure class="tool" aria-label={`Tool call: ${name}`}>
      <details>
        <summary>
          <code>{name}</code>
          <span class="gist">{gist(call)}</span>
          <span class={`badge ${status ?? ''}`}>{status ? STATUS[status] : 'Pending'}</span>
        </summary>
        <Value label="Arguments" value={args} />
        {status && <Value label="Result" value={output} />}
      </details>
      <MediaList media={media} />
      {ruling && (
        <div class={`ruling ${ruling.verdict}`}>
          <Icon name="shield" />
          <p>
            <strong>{VERDICT[ruling.verdict]}:</strong> {ruling.reason}
          </p>
          {ruling.answers.map((answer) => (
            <Certainty key={answer.id} answer={answer} />
          ))}
        </div>
      )}
    </figure>
  );
}

export function Value({
  label,
  value,
  isWhole,
}: {
  label: string;
  value: unknown;
  isWhole?: true;
}) {
  const text = typeof value === 'string' ? value : JSON.stringify(value, null, 2);
  const isCut = !isWhole && text.length > SHOWN;
  return (
    <dl class="value">
      <dt>{label}</dt>
      <dd>{isCut ? `${text.slice(0, SHOWN)}… (export the conversation for the rest)` : text}</dd>
    </dl>
  );
}

function Certainty({ answer: { id, outcome, confidence } }: { answer: Judgement }) {
  const certainty = typeof confidence === 'number' && `, ${Math.round(confidence * 100)}% certain`;
  return (
    <span class="certainty" title={id}>
      Judge: {outcome}
      {certainty}
    </span>
  );
}

function gist({ name, args }: TranscriptToolCall): string {
  // A coding agent that keeps a call's input to itself gives a title instead.
  const { title } = Object(args);
  if (name.startsWith('acp:') && typeof title === 'string') return title;
  const pairs = Object.entries(args ?? {}).map(
    ([key, value]) => `${key}: ${JSON.stringify(value)}`,
  );
  return pairs.join(', ').slice(0, 200);
}
