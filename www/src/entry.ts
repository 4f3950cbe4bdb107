import type { Ruling, ToolStatus, TranscriptEntry, TranscriptToolCall } from 'turnkeep';
import { advice, sentence } from './advice.js';
import { element } from './dom.js';

const TOOL_STATUS: Record<ToolStatus, string> = {
  ok: 'Done',
  error: 'Failed',
  refused: 'Refused',
  cancelled: 'Cancelled',
  unknown: 'Outcome unknown',
};

const VERDICT: Record<Ruling['verdict'], string> = {
  admitted: 'Admitted',
  refused: 'Refused',
  asked: 'Put to a person',
};

export function drawEntry(entry: TranscriptEntry): HTMLElement {
  const text = wording(entry);
  return element(
    'article',
    `entry ${entry.role}`,
    text && element('p', 'text', text),
    ...entry.media.map((media) =>
      element('p', 'note', `Attached: ${media.name ?? media.mimeType}`),
    ),
    ...entry.toolCalls.map(drawToolCall),
    drawEnding(entry),
  );
}

function wording({ role, text }: TranscriptEntry): string {
  if (role === 'summary') return 'Older turns were summarised for the model.';
  return role === 'stage' ? `Stage: ${text}` : text;
}

function drawToolCall({ name, args, ruling, status, output }: TranscriptToolCall): HTMLElement {
  const row = (label: string, value: unknown) => [
    element('dt', '', label),
    element('dd', '', typeof value === 'string' ? value : JSON.stringify(value, null, 2)),
  ];
  const badge = element('span', `badge ${status ?? ''}`, status ? TOOL_STATUS[status] : 'Running');
  return element(
    'figure',
    'tool',
    element('figcaption', '', element('code', '', name), badge),
    element(
      'dl',
      '',
      ...row('Arguments', args),
      ...(ruling ? row('Ruling', `${VERDICT[ruling.verdict]}: ${ruling.reason}`) : []),
      ...(status ? row('Result', output) : []),
    ),
  );
}

function drawEnding({ status, error }: TranscriptEntry): HTMLElement | undefined {
  if (status === 'cancelled') return element('p', 'note', 'Stopped');
  if (!error) return undefined;
  const next = advice(error);
  return element('p', 'problem', sentence(error), next && element('strong', '', next));
}
