import type { Token } from 'marked';
import { useMemo } from 'preact/hooks';
import { copy } from '../ui/copy.js';
import { toBlocks, toHtml } from './html.js';

/** Draws block by block, so that streaming touches only the last, and a selection above it stays. */
export function Markdown({ text }: { text: string }) {
  const blocks = useMemo(() => toBlocks(text), [text]);
  const definitions = JSON.stringify(blocks.links);
  return (
    <div class="markdown" onClickCapture={copyCode}>
      {blocks
        .filter(({ type }) => type !== 'space' && type !== 'def')
        .map((block, index) => (
          <Block key={index} block={block} definitions={definitions} />
        ))}
    </div>
  );
}

function Block({ block, definitions }: { block: Token; definitions: string }) {
  // A link's definition may arrive after the block that uses it.
  const __html = useMemo(() => toHtml(block), [block.raw, definitions]);
  return <div dangerouslySetInnerHTML={{ __html }} />;
}

function copyCode({ target }: Event): void {
  if (!(target instanceof HTMLButtonElement)) return;
  copy(target.closest('.code')?.querySelector('code')?.textContent ?? '', (isCopied) => {
    target.textContent = isCopied ? 'Copied' : 'Copy code';
  });
}
