// Answers of the kinds that models write.

const { raw } = String;

/** An answer, and then the TeX of each formula in it. */
export const FORMULAS = [
  [raw`A rise of $5\%$, or \(x_1 * x_2 * x_3\).`, raw`5\%`, 'x_1 * x_2 * x_3'],
  [raw`$$\begin{pmatrix}a\\b\end{pmatrix}$$`, raw`\begin{pmatrix}a\\b\end{pmatrix}`],
  ['So:\n\\[\na\n=\n- b\n+ c\n\\]\nDone', 'a\n=\n- b\n+ c'],
  ['1. Then\n   $$\n   x^2\n\n   $$\n2. And $y$', 'x^2', 'y'],
  ['First: $$\na + b\n$$\nand then\n$$\nc\n$$', 'a + b', 'c'],
  ['> $$\n> a > b\n> $$', 'a > b'],
  ['$$\r\nx\r\n$$\r\n', 'x'],
  [raw`\begin{align*}a &= b\end{align*}`, raw`\begin{align*}a &= b\end{align*}`],
  ['```math\nx^2\n```', 'x^2'],
  [raw`It costs $5, so $n$ cost $5n$, or $\$10$ for two.`, 'n', '5n', raw`\$10`],
  [raw`H$_2$O, 5 $\mu$m, the $k$th, $ a = b $ and **$c$**`, '_2', raw`\mu`, 'k', 'a = b', 'c'],
  [raw`设$x$为$\ce{CO2}$的量`, 'x', raw`\ce{CO2}`],
  ['$p = 5% + q$ in $[0, 1)$, and $$a + b$$', raw`p = 5\% + q`, '[0, 1)', 'a + b'],
  ['Use `$a$` or `\\(b\\)`:\n\n```sh\necho $c$ $$\n```'],
];

/** Each is to be shown exactly as it is. */
export const PROSE = [
  '5~10 minutes or 20~30, so ~5 or ~6',
  '2*3*4, a*b*c, (a+b)*(c+d)*(e+f), x**2 + y**2 and x**n + y**m',
  'From $5 to $10, $5-$10, $5/$6, US$7 or 8$, and 5 $ = 4 € but 6 $ is more',
  'Pay $20 a month (in $) or $1,000.50.',
  '价格是$5，另一个是$10。',
  'Rated $$ or $$$, and $$ at most',
  'It is $$ at the_inn and also $$ next door',
  'Set $HOME/$USER, $PATH:$HOME, $(a)$(b) and $_GET or $_POST',
  raw`Open C:\Users\_me\.ssh or \\server\share\.cache`,
  'Edit __init__.py, snake_case_name, src/*/a and lib/*/b, **/*.ts and **/*.js',
  '2*π*r, α*β*γ, x²*y²*z², 50%*2 or 30%*3, and цена*число*налог',
  '* * * * * runs every minute, /* one */ and /* two */',
  raw`Run ..\..\a in C:\Program Files\_old\*.txt or HKLM\Software\.net`,
  raw`Match \d+\.\d+ or \.\w* ¯\_(ツ)_/¯`,
  'COUNT(*) and COUNT(*), then handlers[name](event)',
  'Use the <br> tag, List<String> and a < b > c',
  '[^1]: Ibid.',
  '[Note]: urgent',
  raw`This is $\notacommand{x}$`,
];

export const CODE = 'const height = 3776; // metres\nconsole.log("<m>", height);';
const CLAIM = 'Fuji is **3,776 m** high.';
export const ANSWER = `${CLAIM}

## In code

\`\`\`js
${CODE}
\`\`\`

| Trail | Hours |
|---|--:|
| Yoshida | 6 |

- [x] Take \`water\`
- Start early`;

/** A reply with a thought, then `ANSWER` with a source and these search suggestions. */
export function grounded(renderedContent: string): object {
  const groundingMetadata = {
    groundingChunks: [{ web: { uri: 'https://example.com/fuji', title: 'example.com' } }],
    groundingSupports: [
      { segment: { endIndex: CLAIM.length, text: CLAIM }, groundingChunkIndices: [0] },
    ],
    searchEntryPoint: { renderedContent },
  };
  const cited = { event: { candidates: [{ groundingMetadata }] } };
  return { stream: [{ thought: 'A known height.' }, { text: ANSWER }, cited, 'stop'] };
}

/** A reply that fails, and is not retried. */
export const REFUSED = { apiError: { status: 401, message: 'No such key' } };

/** A call of the page's tool `write_note`, which asks for approval. */
export const note = (name: string, text: string) => ({ name: 'write_note', args: { name, text } });
