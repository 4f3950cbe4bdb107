import { useEffect, useRef, useState } from 'preact/hooks';

const PAUSE_MS = 50;
/** Reading a text that has grown copies all of it, so a longer one is read less often. */
const CHARACTERS_PER_MS = 20_000;

/** `text`, which lags for a moment if it grows again right after it was drawn. */
export function usePaced(text: string): string {
  const drawn = useRef({ text, until: 0 });
  const [, redraw] = useState({});
  const now = performance.now();
  const isGrowing = text.length > drawn.current.text.length;
  if (isGrowing ? now >= drawn.current.until : text !== drawn.current.text) {
    drawn.current = { text, until: now + PAUSE_MS + text.length / CHARACTERS_PER_MS };
  }
  const isBehind = text.length !== drawn.current.text.length;
  useEffect(() => {
    if (!isBehind) return;
    const timer = setTimeout(() => {
      drawn.current.until = 0;
      redraw({});
    }, drawn.current.until - performance.now());
    return () => clearTimeout(timer);
  }, [isBehind, drawn.current]);
  return drawn.current.text;
}
