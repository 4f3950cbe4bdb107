import DOMPurify from 'dompurify';
import highlighter from 'highlight.js/lib/common';
import { Lexer, type Links, Marked, type Token } from 'marked';
import { dialect, isLink } from './dialect.js';
import { MASKED_FORMULA, maskFormula, unmask } from './mask.js';

const marked = new Marked(dialect, {
  renderer: {
    code({ text: masked, lang = '' }) {
      const [text, [language = '']] = [unmask(masked), lang.split(/\s/)];
      if (language === 'math') return `<p>${escaped(maskFormula(`$$${text}$$`))}</p>`;
      const isKnown = highlighter.getLanguage(language);
      const code = isKnown ? highlighter.highlight(text, { language }).value : escaped(text);
      const bar = `<span>${escaped(language)}</span><button class="quiet">Copy code</button>`;
      return `<div class="code"><div>${bar}</div><pre tabindex="0"><code>${code}</code></pre></div>`;
    },
    // Loading an image would hand its address, and whatever a model put in it, to a stranger.
    image: ({ href, text }) => `<a href="${escaped(href)}">Image: ${escaped(text || href)}</a>`,
    // Markdown counts on from the first number, but a list may skip some or count down.
    list({ ordered, start, items }) {
      const numbers = items.map(({ raw }) => Number.parseInt(raw, 10));
      if (!ordered || numbers.every((number) => number === start)) return false;
      const html = items.map((item, index) => {
        const follows = index === 0 || numbers[index - 1] === Number(numbers[index]) - 1;
        return this.listitem(item).replace(
          '<li',
          follows ? '<li' : `<li value="${numbers[index]}"`,
        );
      });
      return `<ol start="${start}">\n${html.join('')}</ol>\n`;
    },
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
  ALLOWED_ATTR: ['href', 'title', 'class', 'align', 'start', 'value', 'tabindex'],
};

DOMPurify.addHook('afterSanitizeAttributes', (node) => {
  // A wide table scrolls, so the keyboard has to reach it.
  if (node.tagName === 'TABLE') node.setAttribute('tabindex', '0');
  if (node.tagName !== 'A') return;
  if (!isLink(node.getAttribute('href'))) node.removeAttribute('href');
  if (node.hasAttribute('title'))
    node.setAttribute('title', unmask(node.getAttribute('title') ?? ''));
  node.setAttribute('target', '_blank');
  node.setAttribute('rel', 'noreferrer');
});

/** The blocks of masked text. `links` are the definitions that stand elsewhere in the answer. */
export function toBlocks(masked: string, links: Links = {}): { blocks: Token[]; links: Links } {
  const lexer = new Lexer({ ...marked.defaults });
  Object.assign(lexer.tokens.links, links);
  try {
    return { blocks: [...lexer.lex(masked)], links: lexer.tokens.links };
  } catch {
    // Quotes or lists that are nested deeper than the stack.
    return { blocks: [asText(masked)], links };
  }
}

/** A block as safe nodes. Each formula is a `.formula` that holds its source. */
export function toNodes(block: Token): DocumentFragment {
  const nodes =
    DOMPurify.sanitize(toHtml(block), { ...ALLOWED, RETURN_DOM_FRAGMENT: true }) ??
    new DocumentFragment();
  const walker = document.createTreeWalker(nodes, NodeFilter.SHOW_TEXT);
  const texts: Text[] = [];
  while (walker.nextNode()) {
    const text = walker.currentNode as Text;
    if (/[\ufdd0-\ufdef]|<br/i.test(text.data)) texts.push(text);
  }
  for (const text of texts) text.replaceWith(...revealed(text));
  return nodes;
}

function toHtml(block: Token): string {
  try {
    return marked.parser([block]);
  } catch {
    return marked.parser([asText(block.raw)]);
  }
}

const asText = (raw: string): Token => ({ type: 'code', raw, text: raw });

function revealed({ data, parentElement }: Text): (Node | string)[] {
  if (parentElement?.closest('code')) return [unmask(data)];
  // A cell has no other way to break a line.
  const lines = parentElement?.closest('td, th') ? data.split(/<br ?\/?>/i) : [data];
  const parts = (line: string) =>
    line.split(MASKED_FORMULA).map((part, index) => (index % 2 ? formula : String)(unmask(part)));
  return lines.flatMap((line) => [document.createElement('br'), ...parts(line)]).slice(1);
}

function formula(source: string): HTMLElement {
  const span = Object.assign(document.createElement('span'), { className: 'formula' });
  span.textContent = span.dataset.source = source;
  return span;
}

function escaped(text: string): string {
  return text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}
