import { Diff } from './diff.js';
import { useEdit } from './edits.js';
import { visible } from './visible.js';

/** The most characters of a value that are drawn. A tool may return megabytes. */
const SHOWN = 20_000;
/** What stands for the arguments of a coding agent that gives none. */
const STAND_INS = ['title', 'locations', 'diffs'];

export function Value(props: { label: string; value: unknown; isWhole?: boolean }) {
  const { label, value, isWhole } = props;
  const text = toText(value);
  const isCut = !isWhole && text.length > SHOWN;
  return (
    <dl class="value">
      <dt>{visible(label)}</dt>
      <dd>
        {visible(isCut ? `${text.slice(0, SHOWN)}… (export the conversation for the rest)` : text)}
      </dd>
    </dl>
  );
}

interface Props {
  /** Its `title`, if it has one, is shown elsewhere and is not repeated. */
  call: { id?: string; name: string; args: unknown; title?: string };
  isWhole?: boolean;
}

/** One row for each argument, so that text keeps its line breaks and needs no escapes. */
export function Arguments({ call, isWhole }: Props) {
  const { name, args, title } = call;
  // Whoever is asked about a call sees its arguments as they are, and not our reading of them.
  const { diffs, keys } = useEdit(isWhole ? undefined : call);
  const isRecord = typeof args === 'object' && args !== null && !Array.isArray(args);
  // Any other empty argument may matter: writing '' erases a file.
  const isNoise = ([key, value]: [string, unknown]) =>
    keys.includes(key) ||
    (['title', 'command'].includes(key) && value === title) ||
    (name.startsWith('acp:') && STAND_INS.includes(key) && ['null', '[]'].includes(toText(value)));
  const rows = Object.entries(isRecord ? args : { Arguments: args }).filter((row) => !isNoise(row));
  return (
    <>
      {diffs.map((diff, index) => (
        <Diff key={index} {...diff} limit={SHOWN} />
      ))}
      {rows.map(([key, value]) => (
        <Value key={key} label={key} value={value} isWhole={isWhole} />
      ))}
    </>
  );
}

function toText(value: unknown): string {
  return typeof value === 'string' && value !== '' ? value : JSON.stringify(value, null, 2);
}
