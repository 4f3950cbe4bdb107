import DOMPurify from 'dompurify';
import type { Citations } from 'turnkeep';
import { isLink } from '../markdown/dialect.js';

/** `text`, with a numbered link after each passage that a source supports. */
export function withMarks(text: string, citations: Citations | undefined): string {
  const marks = (citations?.sources ?? []).flatMap(({ uri, ranges }, index) => {
    if (!isLink(uri)) return [];
    const address = uri.replace(/[<>\s\\]/g, encodeURIComponent);
    const mark = `[${index + 1}](<${address}> "Source ${index + 1}")`;
    return ranges.map(({ end }) => ({ end, mark }));
  });
  return marks
    .filter(({ end }) => !isInCode(text.slice(0, end)))
    .sort((a, b) => a.end - b.end)
    .reduceRight((all, { end, mark }) => `${all.slice(0, end)} ${mark}${all.slice(end)}`, text);
}

/** A mark inside code would be copied with it, and one after a fence would keep it open. */
function isInCode(before: string): boolean {
  return before.endsWith('```') || (before.match(/`+/g)?.length ?? 0) % 2 === 1;
}

export function Sources({ citations }: { citations: Citations }) {
  return (
    <>
      <ol class="sources" aria-label="Sources">
        {citations.sources.map(({ uri, title }, index) => (
          <li key={index}>
            <a href={isLink(uri) ? uri : undefined} target="_blank" rel="noreferrer">
              {title || uri || 'Untitled'}
            </a>
          </li>
        ))}
      </ol>
      {citations.searchSuggestions && <Suggestions html={citations.searchSuggestions} />}
    </>
  );
}

const STYLE = /<style[^>]*>(.*?)<\/style>/gis;

/** Google's own markup, in a frame that runs no script and inherits the page's policy. */
function Suggestions({ html }: { html: string }) {
  // The page's policy admits no inline style, so the frame is handed its sheet from outside.
  function adoptStyles(frame: HTMLIFrameElement) {
    const inner = frame.contentDocument?.defaultView;
    if (!inner) return;
    const sheet = new inner.CSSStyleSheet();
    const rules = [...html.matchAll(STYLE)].map(([, rules]) => rules);
    sheet.replaceSync(`:root { color-scheme: light dark } body { margin: 2px } ${rules.join('')}`);
    inner.document.adoptedStyleSheets = [sheet];
  }
  return (
    <iframe
      class="suggestions"
      title="Google Search suggestions"
      sandbox="allow-same-origin allow-popups allow-popups-to-escape-sandbox"
      srcdoc={DOMPurify.sanitize(html.replace(STYLE, ''), { FORBID_TAGS: ['img', 'form'] })}
      onLoad={(event) => adoptStyles(event.currentTarget)}
    />
  );
}
