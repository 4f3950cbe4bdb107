// Finds where Markdown may be cut, and what the rest must begin with to read as it would have.

import type { Token, Tokens } from 'marked';

/** An element that the cut goes through. A numbered list goes on at `start`. */
export interface Opened {
  selector: string;
  start?: number;
}

interface Seam {
  /** How many of the last lines come after the cut. */
  lines: number;
  /**
   * Markdown that opens the cut blocks again. Its last line is the prefix for a cut inside a line.
   */
  opening: string;
  /** The outermost first. */
  through: Opened[];
  /** The inline tokens of a paragraph that is cut. */
  inline?: Token[];
}

/** The best seam near the end of `tokens`, which themselves began inside of `within`. */
export function findSeam(tokens: Token[], within: Opened[]): Seam {
  const blocks = tokens.filter(({ type }) => type !== 'space' && type !== 'checkbox');
  const last = blocks.at(-1);
  if (!last || blocks.length > 1) return { lines: count(last?.raw), opening: '', through: [] };
  const head = (lines: number) => `${last.raw.split('\n', lines).join('\n')}\n`;
  switch (last.type) {
    case 'list':
      return inList(last as Tokens.List, within);
    case 'blockquote':
      return inside(findSeam(last.tokens ?? [], within.slice(1)), '', '> ', {
        selector: 'blockquote',
      });
    case 'table':
      return { lines: 1, opening: head(2), through: [{ selector: 'table' }] };
    case 'code': {
      // Highlighting begins afresh, which is most likely right where a new definition does.
      const [tail] = /(?<=\n\n)\S(?!.*\n\n\S).*$/s.exec(last.raw.slice(last.raw.length / 2)) ?? [];
      const opening = last.codeBlockStyle ? '    ' : head(1);
      // A first line that fills the piece is itself cut, which leaves no empty block before it.
      const lines = count(last.raw) > 2 ? count(tail) : Number.POSITIVE_INFINITY;
      return { lines, opening, through: [{ selector: '.code' }] };
    }
    default:
      return { lines: 1, opening: '', through: [], inline: (last as Tokens.Paragraph).tokens };
  }
}

function inList({ ordered, start, items }: Tokens.List, within: Opened[]): Seam {
  const item = items.at(-1) as Tokens.ListItem;
  const list = ordered
    ? { selector: 'ol', start: (within[0]?.start ?? Number(start)) + items.length - 1 }
    : { selector: 'ul' };
  if (items.length > 1) return { lines: count(item.raw), opening: '', through: [list] };
  const [, marker = '', gap = ' '] = /^(\s*\S+)( {1,4}(?=\S))?/.exec(item.raw) ?? [];
  const indent = ' '.repeat(marker.length + gap.length);
  return inside(findSeam(item.tokens, within.slice(2)), `${marker}\n`, indent, list, {
    selector: 'li',
  });
}

function inside(seam: Seam, first: string, prefix: string, ...opened: Opened[]): Seam {
  const opening = first + prefix + seam.opening.replaceAll('\n', `\n${prefix}`);
  return { ...seam, opening, through: [...opened, ...seam.through] };
}

const count = (raw = '') => raw.trimEnd().split('\n').length;
