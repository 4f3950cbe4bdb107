// The benchmark, which scripts/bench starts. docs/performance.md has the method.

import { build, transpile } from './harness/clients.ts';
import { options, refuse, USAGE } from './harness/options.ts';
import { type Result, setting, table } from './harness/report.ts';
import { type Row, rounds, rows } from './harness/rows.ts';

if (options.help) {
  console.log(`${USAGE}\n`);
  for (const { name, title } of rows) console.log(`  ${name.padEnd(28)}${title}`);
  process.exit();
}

const chosen = choose();
if (options.build) build(chosen.flatMap((row) => row.cases.flatMap(({ client }) => client.builds)));
transpile();

console.log(setting());
for (const row of chosen) {
  console.log(`\n### \`${row.name}\`: ${row.title} (n = ${rounds(row)})\n`);
  try {
    console.log(table(row, await measure(row)));
  } catch (error) {
    console.log(`**Failed:** ${(error as Error).message}`);
    process.exitCode = 1;
  }
}

function choose(): Row[] {
  const { only = [''], clients } = options;
  for (const start of only) {
    if (!rows.some(({ name }) => name.startsWith(start))) {
      refuse(`no row's name begins with \`${start}\`; --help lists them`);
    }
  }
  const named = rows.filter(({ name }) => only.some((start) => name.startsWith(start)));
  for (const name of clients ?? []) {
    if (!named.some(({ cases }) => cases.some(({ client }) => client.name === name))) {
      refuse(`the chosen rows have no client \`${name}\``);
    }
  }
  return named
    .map((row) => {
      const cases = row.cases.filter(({ client }) => clients?.includes(client.name) ?? true);
      return { ...row, cases };
    })
    .filter(({ cases }) => cases.length);
}

/** Takes one sample of every case in each round, and begins each round with another case. */
async function measure(row: Row): Promise<Result[]> {
  const results = [];
  for (const one of row.cases) {
    results.push({ ...one, take: await one.prepare(), samples: [] as number[][] });
  }
  for (let round = 0; round < rounds(row); round++) {
    const first = round % results.length;
    for (const { take, samples } of [...results.slice(first), ...results.slice(0, first)]) {
      samples.push(await take());
    }
  }
  return results;
}
