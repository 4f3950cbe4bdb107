import type { ErrorInfo } from 'turnkeep';
import { advice } from '../advice.js';

/** The library's words as a sentence, with what it puts in backticks as code. */
export function Sentence({ words }: { words: string }) {
  const pieces = words
    .replace(/^(?!turnkeep)./, (first) => first.toUpperCase())
    .replace(/[^.!?]$/, '$&.')
    .split(/`([^`\n]+)`/);
  return (
    <span>
      {pieces.map((piece, index) => (index % 2 ? <code key={index}>{piece}</code> : piece))}
    </span>
  );
}

/** What went wrong, and what to do about it. */
export function Explanation({ error }: { error: ErrorInfo }) {
  const remedy = advice(error);
  return (
    <span>
      <Sentence words={error.message} /> {remedy && <strong>{remedy}</strong>}
    </span>
  );
}
