// The maths library, with its styles and fonts. It is loaded for the first formula.

import katex from 'katex';
import 'katex/contrib/mhchem';
import 'katex/dist/katex.min.css';

export function typeset(
  span: HTMLElement,
  { tex, isDisplay }: { tex: string; isDisplay: boolean },
) {
  const drawn = document.createElement('span');
  try {
    // Without `trust`, no command makes a link, loads an image or sets an attribute.
    katex.render(tolerated(tex), drawn, { displayMode: isDisplay, strict: false, maxSize: 20 });
  } catch {
    return;
  }
  span.replaceChildren(...drawn.childNodes);
  span.classList.add(isDisplay ? 'display' : 'inline');
  // A wide formula scrolls, so the keyboard has to reach it.
  if (isDisplay) span.tabIndex = 0;
}

/** To TeX a bare % begins a comment, which would hide the rest. A model means per cent. */
function tolerated(tex: string): string {
  return tex.replace(/\\label\{[^}]*\}|\\.|%/gs, (found) => {
    if (found.startsWith('\\label')) return '';
    return found === '%' ? '\\%' : found;
  });
}
