import { useLayoutEffect, useState } from 'preact/hooks';
import { explain, toProblem } from '../advice.js';
import { IconButton } from './icon.js';

let show: (text: string) => void;

/** Tells the visitor why something that they asked for failed. */
export function report(error: unknown): void {
  show(explain(toProblem(error)));
}

export function Toast() {
  const [text, setText] = useState('');
  useLayoutEffect(() => {
    show = setText;
  }, []);
  if (!text) return null;
  return (
    <div class="toast" role="alert">
      <p>{text}</p>
      <IconButton icon="close" label="Dismiss" onClick={() => setText('')} />
    </div>
  );
}
