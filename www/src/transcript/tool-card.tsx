import type { Judgement, Ruling, ToolStatus, TranscriptToolCall } from 'turnkeep';
import { Icon } from '../ui/icon.js';
import { MediaList } from './media.js';
import { Arguments, Value } from './values.js';
import { visible } from './visible.js';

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
  unasked: 'Not asked',
};

/** How much of its arguments a folded card shows. */
const GIST_LENGTH = 200;
const GIST_LINES = 5;

/** What is said of a call with no result. It is `Unfinished` where nothing more is known. */
type Progress = 'Running' | 'Pending' | 'Unfinished';

export function ToolCard({ call, progress }: { call: TranscriptToolCall; progress?: Progress }) {
  const { name, status, output, media, ruling } = call;
  // An agent may call a command completed whatever its exit status.
  const isUnsure = name === 'acp:execute' && status === 'ok';
  return (
    <figure class="tool" aria-label={`Tool call: ${name}`}>
      <details>
        <summary>
          <code>{visible(name)}</code>
          <span class="gist">{gist(call)}</span>
          {isUnsure ? (
            <span class="badge plain" title="The agent does not say whether it succeeded">
              Ran
            </span>
          ) : (
            <span class={`badge ${status ?? ''}`}>{status ? STATUS[status] : progress}</span>
          )}
        </summary>
        <Arguments call={call} />
        {status && output !== null && <Value label="Result" value={output} />}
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
  const pair = ([key, value]: [string, unknown]) => `${key}: ${JSON.stringify(value)}`;
  const isTitled = name.startsWith('acp:') && typeof title === 'string';
  const whole = isTitled
    ? title
    : Object.entries(args ?? {})
        .map(pair)
        .join(', ');
  const start = whole.slice(0, GIST_LENGTH).split('\n', GIST_LINES).join('\n');
  return visible(start === whole ? whole : `${start}…`);
}
