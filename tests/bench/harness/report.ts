// The results as Markdown.

import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { arch, availableParallelism, cpus, loadavg, release, totalmem, type } from 'node:os';
import { join } from 'node:path';
import { root } from './process.ts';
import type { Case, Row } from './rows.ts';

/** A case, and its figures by round and unit. */
export type Result = Case & { samples: number[][] };

export function setting(): string {
  const read = (file: string) => readFileSync(join(root, 'tests', file), 'utf8');
  const pinned = (folder: string) => JSON.parse(read(`${folder}/package.json`)).devDependencies;
  const rig = /^name = "rig"\nversion = "(.*)"/m.exec(read('bench/Cargo.lock'))?.[1];
  const peers = Object.entries({ ...pinned('bench'), acpx: pinned('peers').acpx, rig });
  const output = (program: string, ...args: string[]) =>
    spawnSync(program, args, { cwd: root, encoding: 'utf8' }).stdout?.trim() || 'unknown';
  return [
    `- Machine: ${cpus()[0]?.model}, ${availableParallelism()} cores, ${figure(totalmem() / 2 ** 30)} GiB, ${type()} ${release()} ${arch()}; load ${loadavg()[0]} at the start`,
    `- Versions: turnkeep ${output('git', 'describe', '--always', '--dirty')}, Node ${process.versions.node}, ${output('rustc', '--version')}`,
    `- Peers: ${peers.map(([name, version]) => `\`${name}\` ${version}`).join(', ')}`,
    '- Medians of n samples, with the quartiles in brackets',
  ].join('\n');
}

export function table(row: Row, results: Result[]): string {
  const baseline = results.find(({ label }) => label === row.baseline);
  const header = row.units.flatMap((unit) => [unit, ...(baseline ? ['Ratio'] : []), 'Target']);
  header.push(...(row.asides ?? []));
  const lines = results.map((result) => {
    const cells = row.units.flatMap((_, unit) => {
      const column = ({ samples }: Result) => samples.map((sample) => sample[unit] ?? Number.NaN);
      const figures = column(result);
      // A target that is a ratio cannot be judged when its baseline was left out.
      if (!baseline) return [spread(figures), row.baseline ? '' : verdict(figures, result, '')];
      // Each sample is set against its own round's, which ran under the same conditions.
      const ratios = column(baseline).map((base, round) => (figures[round] ?? Number.NaN) / base);
      const ratio = result === baseline ? '' : spread(ratios, '×');
      return [spread(figures), ratio, verdict(ratios, result, '×')];
    });
    const asides = (row.asides ?? []).map((_, index) =>
      spread(result.samples.map((sample) => sample[row.units.length + index] ?? Number.NaN)),
    );
    return [result.label, ...cells, ...asides];
  });
  return [['', ...header], ['---', ...header.map(() => '---')], ...lines]
    .map((cells) => `| ${cells.join(' | ')} |`)
    .join('\n');
}

function verdict(values: number[], { atMost }: Case, sign: string): string {
  if (atMost === undefined) return '';
  return `≤ ${atMost}${sign}: ${quantile(values, 0.5) <= atMost ? 'met' : '**missed**'}`;
}

function spread(values: number[], sign = ''): string {
  const [low, median, high] = [0.25, 0.5, 0.75].map((share) => figure(quantile(values, share)));
  return values.length > 1 ? `${median}${sign} (${low}–${high})` : `${median}${sign}`;
}

function quantile(values: number[], share: number): number {
  const sorted = values.toSorted((a, b) => a - b);
  const place = (sorted.length - 1) * share;
  const [below = Number.NaN, above = below] = sorted.slice(Math.floor(place), Math.ceil(place) + 1);
  return below === above ? below : below + (above - below) * (place % 1);
}

function figure(value: number): string {
  return value.toLocaleString('en', { maximumSignificantDigits: 3 });
}
