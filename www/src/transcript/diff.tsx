import { structuredPatch } from 'diff';
import { useMemo } from 'preact/hooks';
import type { Diff as FileDiff } from 'turnkeep';
import { visible } from './visible.js';

const LINE = { '+': 'ins', '-': 'del' } as const;
/**
 * Comparing takes quadratic time, so texts that differ in more lines are shown as replaced whole.
 */
const MOST_CHANGED_LINES = 1000;

export interface Change extends FileDiff {
  /**
   * Set if the texts are not the whole file before and after, but a passage or only the new text.
   */
  extent?: 'passage' | 'written';
}

/** `limit` is the most characters that are drawn. */
export function Diff({ path, oldText, newText, extent, limit }: Change & { limit?: number }) {
  const lines = useMemo(() => {
    const all = compare(oldText ?? '', newText, extent).join('\n');
    const isCut = limit !== undefined && all.length > limit;
    return (isCut ? `${all.slice(0, limit)}\n… (export the conversation for the rest)` : all).split(
      '\n',
    );
  }, [oldText, newText, extent, limit]);
  return (
    <div class="code diff">
      <div>{visible(oldText == null && !extent ? `${path} (new)` : path)}</div>
      <pre>
        {lines.map((line, index) => {
          const Line = LINE[line[0] as keyof typeof LINE] ?? 'span';
          return !line.startsWith('\\') && <Line key={index}>{visible(line)}</Line>;
        })}
      </pre>
    </div>
  );
}

function compare(oldText: string, newText: string, extent: Change['extent']): string[] {
  const patch = structuredPatch('', '', oldText, newText, '', '', {
    maxEditLength: MOST_CHANGED_LINES,
  });
  const marked = (mark: string, text: string) =>
    text
      ? text
          .replace(/\n$/, '')
          .split('\n')
          .map((line) => mark + line)
      : [];
  const hunks = patch?.hunks ?? [
    { newStart: 1, lines: [...marked('-', oldText), ...marked('+', newText)] },
  ];
  if (hunks.length === 0) return [newText ? 'No change' : 'Empty'];
  if (extent) return hunks.flatMap(({ lines }) => ['…', ...lines]).slice(1);
  return hunks.flatMap(({ lines, newStart }) => [`@@ line ${newStart}`, ...lines]);
}
