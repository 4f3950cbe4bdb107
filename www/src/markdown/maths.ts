import { readFormula } from './formula.js';

let library: typeof import('./katex.js') | undefined;

/**
 * Typesets the formulas in `nodes`, which are to replace `old`. They show their source until the
 * library has loaded, and for good if it cannot read them.
 */
export function typesetAll(nodes: ParentNode, old: ParentNode): void {
  const earlier = old.querySelectorAll<HTMLElement>('.formula');
  for (const [index, span] of nodes.querySelectorAll<HTMLElement>('.formula').entries()) {
    const same = earlier[index];
    if (same && same.dataset.source === span.dataset.source) span.replaceWith(same);
    else typeset(span).catch(console.warn);
  }
}

/** Once the library has loaded this runs synchronously, so the source is never shown. */
async function typeset(span: HTMLElement): Promise<void> {
  const formula = readFormula(span.dataset.source ?? '');
  if (!formula) return;
  library ??= await import('./katex.js');
  library.typeset(span, formula);
}
