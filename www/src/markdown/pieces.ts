// An answer is parsed and laid out in pieces of a bounded size, of which only the last changes as
// it streams. So its cost is linear, even if it is all one paragraph, list, table or block of code.

import type { Links, Token } from 'marked';
import { toBlocks } from './html.js';
import { unmask } from './mask.js';
import { protect } from './protect.js';
import { findSeam, type Opened } from './seam.js';

const SIZE = 8000;
/** A line that is cut shorter than this may not show what kind of block it is in. */
const TELLING = 200;

export interface Piece {
  /** Markdown that stands by itself. */
  source: string;
  /** The elements that go on from the piece before. */
  within: Opened[];
  /** If the piece ends in code that goes on, the line breaks that were cut out. */
  glue?: string;
}

/** Where the last piece begins. */
interface Start {
  at: number;
  opening: string;
  within: Opened[];
}

/** Cuts an answer as it grows. The cuts depend on its text alone, and not on how that arrived. */
export class Pieces {
  /** The link definitions in all but the last piece. It is replaced when it changes. */
  links: Links = {};
  #text = '';
  #finished: Piece[] = [];
  #start: Start = { at: 0, opening: '', within: [] };

  continues(text: string): boolean {
    return text.slice(0, this.#text.length) === this.#text;
  }

  /** `text` must continue the one before. */
  of(text: string): Piece[] {
    this.#text = text;
    while (text.length - this.#start.at > SIZE) this.#cut();
    return [...this.#finished, { source: this.#read(), within: this.#start.within }];
  }

  /** A copy, since a slice would keep every earlier state of the answer in memory. */
  #read(): string {
    const { at, opening } = this.#start;
    return structuredClone(opening + this.#text.slice(at, at + SIZE));
  }

  #cut(): void {
    const { at, opening, within } = this.#start;
    const source = this.#read();
    const lastLine = source.lastIndexOf('\n');
    const isTelling = source.length - lastLine > TELLING;
    const masked = protect(isTelling ? source : source.slice(0, lastLine)).trimEnd();
    const seam = findSeam(toBlocks(masked).blocks, within);
    const lengthTo = (end: number) => unmask(masked.slice(0, end)).length;

    let end = lengthTo(masked.split('\n').slice(0, -seam.lines).join('\n').length) + 1;
    let next = unmask(seam.opening);
    if (end > opening.length + 1) next = next.slice(0, next.lastIndexOf('\n') + 1);
    else end = Math.max(lengthTo(inLine(masked, seam.inline)), opening.length + SIZE / 8);
    if (/[\udc00-\udfff]/.test(source.charAt(end))) end--;

    const piece: Piece = { source: source.slice(0, end), within };
    if (seam.through.at(-1)?.selector === '.code') {
      const [blank] = /(?<!\n)\n*$/.exec(piece.source) ?? [''];
      Object.assign(piece, { source: source.slice(0, end - blank.length), glue: blank });
    }
    this.#finished.push(piece);
    if (piece.source.includes(']:')) {
      this.links = { ...toBlocks(protect(piece.source)).links, ...this.links };
    }
    // An opening that grew with each piece would undo the bound.
    const isKept = next.length < SIZE;
    this.#start = {
      at: at + end - opening.length,
      opening: isKept ? next : '',
      within: isKept ? seam.through : [],
    };
  }
}

/**
 * Where to cut a line that fills a piece: after a sentence, or else a word, that is in no link or
 * emphasis. The last quarter is passed over, since what opens there may close out of sight.
 */
function inLine(masked: string, inline: Token[] = []): number {
  const limit = Math.floor(masked.length * 0.75);
  const flat = inline.map(({ type, raw }) => (type === 'text' ? raw : '\0'.repeat(raw.length)));
  const plain = flat.join('').padStart(masked.length, '\0').slice(0, limit);
  for (const gap of [/^.*([.!?] (?=\p{L})|。)/su, /^.* (?=[\p{L}\0])/su]) {
    const length = gap.exec(plain)?.[0].length ?? 0;
    if (length > limit / 2) return length;
  }
  const space = masked.lastIndexOf(' ', limit);
  return space > limit / 2 ? space : limit;
}
