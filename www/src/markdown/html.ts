import DOMPurify from 'dompurify';
import highlighter from 'highlight.js/lib/common';
import { Marked, type Token } from 'marked';

/** Longer code is left plain, since a streaming block is highlighted anew with every piece. */
const HIGHLIGHT_LIMIT = 20_000;

const marked = new Marked({
  breaks: true,
  // HTML that a model writes is shown as the text that it is.
  tokenizer: { html: () => undefined, tag: () => undefined },
  renderer: {
    code({ text, lang = '' }) {
      const [language = ''] = lang.split(/\s/);
      const isKnown = highlighter.getLanguage(language) && text.length < HIGHLIGHT_LIMIT;
      const code = isKnown ? highlighter.highlight(text, { language }).value : escaped(text);
      const bar = `<span>${escaped(language)}</span><button class="quiet">Copy code</button>`;
      return `<div class="code"><div>${bar}</div><pre tabindex="0"><code>${code}</code></pre></div>`;
    },
    // Loading an image would hand its address, and whatever a model put in it, to a stranger.
    image: ({ href, text }) => `<a href="${escaped(href)}">Image: ${escaped(text || href)}</a>`,
    checkbox: ({ checked }) => (checked ? '☑ ' : '☐ '),
    // A reply's headings rank below the page's own, whichever level the model starts at.
    heading({ tokens, depth }) {
      return `<h2 class="level-${depth}">${this.parser.parseInline(tokens)}</h2>`;
    },
  },
});

const ALLOWED = {
  ALLOWED_TAGS: [
    ...['p', 'br', 'hr', 'h2', 'blockquote', 'ul', 'ol', 'li', 'a', 'em', 'strong', 'del'],
    ...['table', 'thead', 'tbody', 'tr', 'th', 'td', 'div', 'span', 'pre', 'code', 'button'],
  ],
  ALLOWED_ATTR: ['href', 'title', 'class', 'align', 'start', 'tabindex'],
};

DOMPurify.addHook('afterSanitizeAttributes', (node) => {
  // A wide table scrolls, so the keyboard has to reach it.
  if (node.tagName === 'TABLE') node.setAttribute('tabindex', '0');
  if (node.tagName !== 'A') return;
  if (!isLink(node.getAttribute('href'))) node.removeAttribute('href');
  node.setAttribute('target', '_blank');
  node.setAttribute('rel', 'noreferrer');
});

/** Whether an address from a model may be linked to. A relative one would lead into this page. */
export function isLink(address: string | null | undefined): address is string {
  return /^(https?:\/\/|mailto:)/i.test(address ?? '');
}

export function toBlocks(markdown: string) {
  return marked.lexer(markdown);
}

export function toHtml(block: Token): string {
  return DOMPurify.sanitize(marked.parser([block]), ALLOWED);
}

function escaped(text: string): string {
  return text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}
