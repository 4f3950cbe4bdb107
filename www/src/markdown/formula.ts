// Tells formulas from what only looks like them: prices, shell variables and escaped brackets.

/** Each is sticky, and has what is between its delimiters as its first group. */
const SHAPES = {
  /** The delimiter is alone on its line, so anything may follow. */
  fenced: /(?<=^[ \t>]*)(?:\$\$|\\\[)[ \t]*$(.*?)(?:\$\$|\\\])/msy,
  dollars: /(?<!\$)\$\$(?!\$)((?:\\.|[^\\$\n]|\$(?!\$)|\n(?![ \t\r]*\n))+)\$\$(?!\$)/sy,
  dollar: /(?<!\$)\$((?:\\.|[^\\$`\n])+)\$/y,
  brackets: /\\\[((?:\\[^[\]]|[^\\\n]|\n(?![ \t\r]*\n))+)\\\]/y,
  parentheses: /\\\(((?:\\[^()]|[^\\\n]|\n(?![ \t\r]*\n))+)\\\)/y,
  environment: /(?<=^[ \t>]*)\\begin\{([a-zA-Z]+\*?)\}.*?\\end\{\1\}/msy,
  /** A formula that is still being written. */
  unfinished: /(?<=(?:^|\n)[ \t>]*)(?:\$\$|\\\[)[ \t\r]*\n((?:[^\n]|\n(?![ \t\r]*\n))*)$/y,
};

/** Matches a TeX command, or else a sign of maths in a text with no run of words. */
const TEX = /\\|^(?!.*[a-z]{2}\s+[a-z]{2}).*[\^_=]/is;
const WORDS = /(^|\s)[a-z]{2,}\s+[a-z]{2,}|\s[a-z]{2,}\s|[\u3000-\u9fff\uac00-\ud7af\uff0c]/i;

/** The formula that begins at `at`, with its delimiters, if one does. */
export function formulaAt(text: string, at: number): string | undefined {
  for (const [name, shape] of Object.entries(SHAPES)) {
    shape.lastIndex = at;
    const [source, inner = ''] = shape.exec(text) ?? [];
    if (!source) continue;
    const before = text.slice(Math.max(0, at - 2), at);
    const after = text.slice(at + source.length, at + source.length + 3);
    if (isMeant(name, inner, before, after)) return source;
  }
  return undefined;
}

function isMeant(shape: string, inner: string, before: string, after: string): boolean {
  const isTex = TEX.test(inner);
  switch (shape) {
    case 'dollar':
      return isBetweenDollars(inner, before, after);
    case 'dollars':
      if (/\S\s*\n[ \t>]*$/.test(inner) && !WORDS.test(inner)) return true;
      // Restaurants are rated $$ too.
      return isTex || (!WORDS.test(inner) && /^\s*[\w([{-]/.test(inner) && !/\n| \| /.test(inner));
    case 'brackets':
      return isTex || (!WORDS.test(inner) && /^\s|[+*/<>()]/.test(inner));
    case 'parentheses':
      return isTex || !WORDS.test(inner);
    default:
      return true;
  }
}

function isBetweenDollars(inner: string, before: string, after: string): boolean {
  // Two cells of a table.
  if (inner === '|') return false;
  // These lean on a number or a word, as in H$_2$O and 5 $\mu$m.
  if (/^[\\^_]\S+$/.test(inner) && !/[/:]$|^_[A-Z]{2}/.test(inner)) return true;
  if (/[a-z\d]$/i.test(before) || /^(?!(th|st|nd|rd|s)\b)[a-z\d{]/i.test(after)) return false;
  if (/^\s|\s$/.test(inner)) {
    const isPadded = /^ .* $/.test(inner) && !/\d $/.test(before);
    return isPadded && (TEX.test(inner) || /^ [a-z] $/i.test(inner));
  }
  if (/\*\*|(?<!\\)[([]$/.test(inner) || (/^\(.*\)\S?$/.test(inner) && after[0] === '('))
    return false;
  return TEX.test(inner) || !(/^[\d.,;)]/.test(inner) && WORDS.test(inner));
}

/** What to typeset, of a formula with its delimiters. */
export function readFormula(source: string): { tex: string; isDisplay: boolean } | undefined {
  // In a quote, each further line begins with the quote's mark.
  const bare = /\n(?![ \t]*>)/.test(source) ? source : source.replace(/\n[ \t>]*/g, '\n');
  if (bare.startsWith('\\begin')) return { tex: bare, isDisplay: true };
  const [, open, tex] = /^(\$\$|\\\[|\\\()(.*)(?:\$\$|\\\]|\\\))$/s.exec(bare) ?? [];
  if (tex !== undefined) return { tex, isDisplay: open !== '\\(' };
  return /^\$[^$]/.test(bare) ? { tex: bare.slice(1, -1), isDisplay: false } : undefined;
}
