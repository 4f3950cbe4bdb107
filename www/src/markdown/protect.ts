// Masks what Markdown would take for its own marks, though the model meant something else.

import { formulaAt } from './formula.js';
import { MASKS, mask, maskFormula } from './mask.js';

const CANDIDATE = new RegExp(
  [
    /^[ \t>]*(?:(?:[-*+]|\d+[.)])[ \t]+)*(?<fence>`{3,}(?=[^`\n]*$)|~{3,})[\s\S]*?(?:^[ \t>]*\k<fence>[`~]*[ \t]*$|(?![\s\S]))/,
    /(?<span>(?<ticks>`+)(?!`).*?(?<!`)\k<ticks>(?!`))|`+/,
    // Addresses.
    /https?:\/\/[!#-'*-;=?-Z_a-z~]*|\]\([^\s()]*\)/,
    /(?<formula>\$|\\[([]|\\begin\b)/,
    // Windows paths, unless their backslashes are escaped; Python's special names; globs.
    /(?<literal>(?:\b[A-Z]:|(?<!\S)\\\\[\w.-]+)(?:\\Program Files(?: \(x86\))?|\\[\w.$~-]+|\\\*(?=\.))+|\b__[a-z]+(?:_[a-z]+)*__\b)/,
    /(?<glob>\(\*\)|(?<=\/)\*\*?(?=\/|\.\w)|(?<![^\s("'])\*\*(?=\/\*))/,
    // A crontab line, the end of a comment, and a shrug.
    /(?<marks>^\*(?: \*){2,}(?= +[^\s*])|(?<= )\*\/(?!\w)|¯\\_\(ツ\)_\/¯)/,
    // Where a word also has a backslash before a letter, it is a path or a pattern, and has no escapes.
    /(?<backslash>\\[._*](?:(?<=(?<!\\)\\[a-zA-Z][^\s$`]{0,80})|(?=[^\s$`]{0,80}(?<!\\)\\[a-zA-Z])))/,
    /\\./,
  ]
    .map(({ source }) => source)
    .join('|'),
  'gm',
);

export function protect(markdown: string): string {
  const text = markdown.replace(MASKS, '\ufffd');
  let [masked, done] = ['', 0];
  CANDIDATE.lastIndex = 0;
  for (let found = CANDIDATE.exec(text); found; found = CANDIDATE.exec(text)) {
    const { span, formula, literal, glob, marks, backslash } = found.groups ?? {};
    const source = formula && formulaAt(text, found.index);
    masked += text.slice(done, found.index);
    if (source) masked += maskFormula(source);
    else if (span) masked += span.replace(/(?<!\\)\|/g, mask);
    else masked += literal || glob || marks || backslash ? mask(found[0]) : found[0];
    done = CANDIDATE.lastIndex = found.index + (source || found[0]).length;
  }
  return keepSurplusCells(masked + text.slice(done));
}

const RULER = /^(?=.*\|)(?=.*-)[\s>|:-]+$/;
/** A bar between two cells, as opposed to one at an end of the row. */
const DIVIDER = /(?<!\\|^[\s>]*)\|(?!\s*$)/g;

/** Markdown drops the cells that a row has too many. Here they join its last. */
function keepSurplusCells(text: string): string {
  let allowed: number | undefined;
  const lines = text.split('\n').map((line) => {
    if (!line.includes('|')) allowed = undefined;
    else if (RULER.test(line)) allowed = line.match(DIVIDER)?.length ?? 0;
    else if (allowed !== undefined) {
      let left = allowed;
      return line.replace(DIVIDER, (bar) => (left-- > 0 ? bar : mask(bar)));
    }
    return line;
  });
  return lines.join('\n');
}
