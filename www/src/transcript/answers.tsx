import { useEffect, useState } from 'preact/hooks';

/** Longer than lies between two clicks that were meant for the same thing. */
const SETTLING_MS = 600;

interface Props {
  no: string;
  yes: string;
  /** Whether the yes is what the visitor is expected to press. */
  isYesPrimary?: boolean;
  onAnswer(isYes: boolean): void;
}

/**
 * The buttons of one question. They start disabled, since an early click was meant for the last.
 */
export function Answers({ no, yes, isYesPrimary, onAnswer }: Props) {
  const [isNew, setNew] = useState(true);
  useEffect(() => {
    const timer = setTimeout(setNew, SETTLING_MS, false);
    return () => clearTimeout(timer);
  }, []);
  const style = isYesPrimary ? 'primary' : undefined;
  return (
    <div class="buttons">
      <button type="button" disabled={isNew} onClick={() => onAnswer(false)}>
        {no}
      </button>
      <button type="button" class={style} disabled={isNew} onClick={() => onAnswer(true)}>
        {yes}
      </button>
    </div>
  );
}
