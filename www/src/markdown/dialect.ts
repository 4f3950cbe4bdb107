// Markdown as models write it, where that differs from the standard.

import { type MarkedExtension, Tokenizer, type TokenizerExtension } from 'marked';

/** Whether an address from a model may be linked to. A relative one would lead into this page. */
export function isLink(address: string | null | undefined): address is string {
  return /^(https?:\/\/|mailto:)/i.test(address ?? '');
}

/** The characters of a factor, as in 2*x. Scripts with no space before an emphasis are left out. */
const FACTOR = String.raw`\p{sc=Latin}\p{sc=Greek}\p{sc=Cyrillic}\p{N}`;
const FACTOR_END = new RegExp(String.raw`[${FACTOR}%°)\]]`, 'u');
const ATTACHED = new RegExp(
  String.raw`^(\*+(?=[${FACTOR}_(\[])|\[(?=[^\]\s]*\]\((?!<?https?:|mailto:)))`,
  'u',
);

/** Marks that stand for themselves: 5~10, 2*3*4, x**2 and handlers[name](event). */
const plain: TokenizerExtension = {
  name: 'plain',
  level: 'inline',
  tokenizer(rest, tokens) {
    if (!/^[~*[]/.test(rest)) return undefined;
    const last = tokens.at(-1);
    const isAttached = last?.type === 'text' && FACTOR_END.test(last.raw.slice(-1));
    const isStress =
      /^\*\*[a-z][^*\n]*[a-z:]\*\*(?![\d(])/i.test(rest) && !/^\*\*\w+ [-+*/=]/.test(rest);
    const [raw] =
      /^~(?!~)/.exec(rest) ?? (isAttached && !isStress ? ATTACHED.exec(rest) : null) ?? [];
    return raw ? { type: 'text', raw, text: raw } : undefined;
  },
};

/** The standard wants a space beside the stars of `**Note:**text`, and Chinese or Japanese has none. */
const tightBold: TokenizerExtension = {
  name: 'tightBold',
  level: 'inline',
  tokenizer(rest) {
    const [raw, text = ''] = /^\*\*(?!\s)([^*`\n]+)(?<!\s)\*\*(?!\*)/.exec(rest) ?? [];
    if (!raw || !/:$|[\u3000-\u9fff\uac00-\ud7af\uff00-\uffef]/.test(text)) return undefined;
    return { type: 'strong', raw, text, tokens: this.lexer.inlineTokens(text) };
  },
};

export const dialect: MarkedExtension = {
  breaks: true,
  extensions: [plain, tightBold],
  tokenizer: {
    // HTML that a model writes is shown as the text that it is.
    html: () => undefined,
    tag: () => undefined,
    // A definition is not shown, so a footnote or a line like "[Note]: urgent" must not be one.
    def(rest) {
      const found = Tokenizer.prototype.def.call(this, rest);
      return found && isLink(found.href) && !found.tag.startsWith('^') ? found : undefined;
    },
  },
};
