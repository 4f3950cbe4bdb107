import type { Links, Token } from 'marked';
import { memo } from 'preact/compat';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { copy } from '../ui/copy.js';
import { toBlocks, toNodes } from './html.js';
import { typesetAll } from './maths.js';
import { type Piece, Pieces } from './pieces.js';
import { protect } from './protect.js';
import { usePaced } from './use-paced.js';

/** How many pieces of a saved answer are drawn in one go. */
const AT_ONCE = 3;

/** Draws block by block, so that streaming touches only the last, and a selection above it stays. */
export function Markdown({ text }: { text: string }) {
  return <Drawn text={usePaced(text)} />;
}

const Drawn = memo(({ text }: { text: string }) => {
  const cutter = useRef<Pieces>(undefined);
  if (!cutter.current?.continues(text)) cutter.current = new Pieces();
  const pieces = cutter.current.of(text);
  // A link's definition may arrive long after the piece that uses it.
  const { source = '' } = pieces.at(-1) ?? {};
  const latest = pieces.length > 1 && source.includes(']:') ? toBlocks(protect(source)).links : {};
  const earlier = cutter.current.links;
  const links = useMemo(() => ({ ...latest, ...earlier }), [JSON.stringify(latest), earlier]);
  const first = useFirstDrawn(cutter.current, pieces.length);
  return (
    <div class="markdown" aria-busy={first > 0 || undefined} onClickCapture={copyCode}>
      {pieces.slice(first).map((piece, index) => (
        <Blocks key={first + index} piece={piece} links={links} />
      ))}
    </div>
  );
});

/** A long answer opens at its end, and the rest follows piece by piece while the page responds. */
function useFirstDrawn(answer: Pieces, count: number): number {
  const drawn = useMemo(() => ({ first: Math.max(0, count - AT_ONCE) }), [answer]);
  const [, redraw] = useState({});
  useLayoutEffect(() => {
    if (drawn.first === 0) return;
    const timer = setTimeout(() => {
      drawn.first--;
      redraw({});
    });
    return () => clearTimeout(timer);
  }, [drawn, drawn.first]);
  return drawn.first;
}

const Blocks = memo(({ piece, links }: { piece: Piece; links: Links }) => {
  const labels = new Set(piece.source.toLowerCase().match(/(?<=\[)[^[\]]+(?=\])/g));
  const used = [...labels].flatMap((label) =>
    Object.hasOwn(links, label) ? [[label, links[label]]] : [],
  );
  const parsed = useMemo(
    () => toBlocks(protect(piece.source), Object.fromEntries(used)),
    [piece.source, JSON.stringify(used)],
  );
  const blocks = parsed.blocks.filter(({ type }) => type !== 'space' && type !== 'def');
  const definitions = JSON.stringify(parsed.links);
  return (
    <div class={piece.within.length > 0 ? 'piece rest' : 'piece'}>
      {blocks.map((block, index) => (
        <Block
          key={index}
          block={block}
          definitions={block.raw.includes('[') ? definitions : ''}
          within={index === 0 ? piece.within : []}
          glue={index === blocks.length - 1 ? piece.glue : undefined}
        />
      ))}
    </div>
  );
});

type Props = { block: Token; definitions: string } & Omit<Piece, 'source'>;

function Block({ block, definitions, within, glue }: Props) {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (!box.current) return;
    const nodes = toNodes(block);
    markSeams(nodes, { within, glue });
    fitNumbers(nodes);
    typesetAll(nodes, box.current);
    box.current.replaceChildren(nodes);
  }, [block.raw, definitions, JSON.stringify(within), glue]);
  return <div ref={box} />;
}

/** Marks what is cut, so that the styles can join it up again. */
function markSeams(nodes: ParentNode, { within, glue }: Omit<Piece, 'source'>): void {
  let parent: ParentNode | null = nodes;
  for (const { selector, start } of within) {
    const element: Element | null = parent?.querySelector(selector) ?? null;
    element?.classList.add('rest');
    if (start !== undefined) element?.setAttribute('start', String(start));
    parent = element;
  }
  if (glue === undefined) return;
  const code = [...nodes.querySelectorAll('.code')].at(-1);
  code?.classList.add('cut');
  code?.querySelector('code')?.append(glue);
}

/** A list's numbers hang to its left, where long ones would be clipped. */
function fitNumbers(nodes: ParentNode): void {
  for (const list of nodes.querySelectorAll('ol')) {
    const digits = String(list.start + list.children.length - 1).length;
    if (digits > 1) list.style.paddingLeft = `${digits + 1.2}ch`;
  }
}

function copyCode({ target, currentTarget }: Event): void {
  if (!(target instanceof HTMLButtonElement && currentTarget instanceof Element)) return;
  const all = [...currentTarget.querySelectorAll('.code')];
  const first = all.findIndex((code) => code.contains(target));
  const last = all.findIndex((code, index) => index >= first && !code.matches('.cut'));
  const parts = all.slice(first, last < 0 ? undefined : last + 1);
  copy(parts.map((code) => code.querySelector('code')?.textContent).join(''), (isCopied) => {
    target.textContent = isCopied ? 'Copied' : 'Copy code';
  });
}
