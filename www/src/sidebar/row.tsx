import type { ComponentChildren } from 'preact';
import { agentOf, isBridged, isDemo } from '../address.js';
import type { Found } from './search.js';

const format = (options: Intl.DateTimeFormatOptions) =>
  new Intl.DateTimeFormat(undefined, options).format;
const asTime = format({ timeStyle: 'short' });
const asDay = format({ month: 'short', day: 'numeric' });
const asDate = format({ dateStyle: 'medium' });
const inFull = format({ dateStyle: 'full', timeStyle: 'short' });

interface Props {
  saved: Found;
  isCurrent: boolean;
  /** Shown in place of its kind. */
  state?: string;
  onOpen(): void;
  /** Its buttons. */
  children: ComponentChildren;
}

/** One conversation in the list. The title has the whole width, so that a phone can show it. */
export function Row({
  saved: { id, title, at, excerpt },
  isCurrent,
  state,
  onOpen,
  children,
}: Props) {
  return (
    <li>
      <a href={`#${id}`} aria-current={isCurrent && 'page'} onClick={onOpen}>
        {state ? <span class="badge">{state}</span> : <Kind id={id} />} {title}
      </a>
      {excerpt && (
        <p>
          {excerpt[0]}
          <mark>{excerpt[1]}</mark>
          {excerpt[2]}
        </p>
      )}
      <When at={at} />
      <div class="actions">{children}</div>
    </li>
  );
}

function Kind({ id }: { id: string }) {
  if (isBridged(id)) return <span class="badge ok">{agentOf(id)?.name ?? 'Agent'}</span>;
  return isDemo(id) ? <span class="badge">Demo</span> : null;
}

function When({ at }: { at: number }) {
  const [date, now] = [new Date(at), new Date()];
  if (!(date.getTime() > 0)) return <time />;
  const ofOtherDay = date.getFullYear() === now.getFullYear() ? asDay : asDate;
  return (
    <time dateTime={date.toISOString()} title={inFull(date)}>
      {(date.toDateString() === now.toDateString() ? asTime : ofOtherDay)(date)}
    </time>
  );
}
