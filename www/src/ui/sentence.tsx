import type { ComponentChild } from 'preact';
import type { ErrorInfo } from 'turnkeep';
import { explain } from '../advice.js';
import { openSettings } from '../settings.js';

/** The library's words as a sentence, with what it puts in backticks as code. */
export function Sentence({
  words,
  draw = String,
}: {
  words: string;
  draw?: (prose: string) => ComponentChild;
}) {
  const pieces = words
    .replace(/^(?!turnkeep)./, (first) => first.toUpperCase())
    .replace(/[^.!?]$/, '$&.')
    .split(/`([^`\n]+)`/);
  return (
    <span>
      {pieces.map((piece, index) => (index % 2 ? <code key={index}>{piece}</code> : draw(piece)))}
    </span>
  );
}

/** What went wrong, and what to do about it. */
export function Explanation({ error }: { error: ErrorInfo }) {
  const { cause, remedy } = explain(error);
  return (
    <span>
      <Sentence words={cause} draw={withLinks} />{' '}
      {remedy && (
        <strong>
          <Sentence words={remedy} draw={withSettings} />
        </strong>
      )}
    </span>
  );
}

/** A link shows its whole address, since a server may have written it. */
function withLinks(prose: string): ComponentChild {
  return prose.split(/(https:\/\/[^\s<>"']*[\w/])/).map((piece, index) =>
    index % 2 ? (
      <a key={index} href={piece} target="_blank" rel="noreferrer">
        {piece}
      </a>
    ) : (
      piece
    ),
  );
}

function withSettings(prose: string): ComponentChild {
  return prose.split(/\b(Settings)\b/).map((piece, index) =>
    index % 2 ? (
      <button
        key={index}
        type="button"
        class="link"
        aria-label="Open Settings"
        onClick={openSettings}
      >
        {piece}
      </button>
    ) : (
      withLinks(piece)
    ),
  );
}
