// Hides characters from the Markdown parser, as code points that Unicode keeps out of all text.

const HIDDEN = '\\`*_[]()<>|~&!#$:@. \t\r\n';
const FIRST = 0xfdd0;
const [OPEN, CLOSE] = ['\ufdee', '\ufdef'];

export const MASKS = /[\ufdd0-\ufdef]/g;
/** A masked formula, as its one group. */
export const MASKED_FORMULA = /\ufdee([^\ufdee\ufdef]*)\ufdef/;

export function mask(text: string): string {
  return text.replace(/[^a-z0-9]/gi, (character) => {
    const index = HIDDEN.indexOf(character);
    return index < 0 ? character : String.fromCharCode(FIRST + index);
  });
}

export function maskFormula(source: string): string {
  return OPEN + mask(source) + CLOSE;
}

export function unmask(text: string): string {
  return text.replace(MASKS, (code) => HIDDEN[code.charCodeAt(0) - FIRST] ?? '');
}
