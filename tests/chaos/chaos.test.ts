import { expect } from '@playwright/test';
import { schema } from 'turnkeep/postgres';
import { sql, test } from '../support/postgres.js';
import type { Oracle } from './oracle.js';
import { runChaos } from './run.js';

const FAULTS = Number(process.env.TURNKEEP_FAULTS ?? 500);
const seed = process.env.TURNKEEP_SEED ?? '1';
const KINDS = [
  'SIGKILL',
  'SIGSTOP',
  'postgres-restart',
  'dropped-database-connection',
  'dropped-notifications',
  'dropped-client-connection',
  'duplicated-post',
  'reordered-post',
  'racing-answers',
];

test('no tool runs twice or without its yes, and nothing accepted is lost', async ({ cluster }) => {
  test.setTimeout(300_000 + FAULTS * 200);
  const isEnough = ({ faults, faultCount }: Oracle) =>
    faultCount >= FAULTS && KINDS.every((kind) => kind in faults);
  const { faults, faultCount, outcomes } = await runChaos({ cluster, seed, isEnough });

  const orders: Record<string, number> = {};
  for (const outcome of outcomes.values()) orders[outcome] = (orders[outcome] ?? 0) + 1;
  console.log(
    `${faultCount} faults with seed ${seed}:`,
    faults,
    '\nThe orders came out as',
    orders,
  );
  expect(Object.keys(orders)).toEqual(expect.arrayContaining(['ok', 'not run']));
});

// This shows that the test above can fail.
test('with the fence taken out of the schema, a tool runs twice', async ({ cluster }) => {
  test.setTimeout(300_000);
  await sql(
    cluster.url,
    `${schema};
    create or replace function turnkeep.fence(c turnkeep.conversations, writer text, expected bigint)
      returns text language sql return null`,
  );
  const run = runChaos({ cluster, seed, isEnough: () => false, isUnfenced: true });
  await expect(run).rejects.toThrow('ran twice');
});
