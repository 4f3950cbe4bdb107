// The shop's own database and payments. Every customer has bought the same three things.

import pg from 'pg';
import { TurnkeepError } from 'turnkeep';
import type { Postgres } from 'turnkeep/postgres';
import { z } from 'zod';

export const Item = z.enum(['kettle', 'teapot', 'mug']);
export const PRICES = { kettle: 3900, teapot: 2400, mug: 800 };

/** PGlite is a Postgres in this process's memory. */
export const database: Postgres = process.env.DATABASE_URL
  ? new pg.Pool({ connectionString: process.env.DATABASE_URL })
  : new (await import('@electric-sql/pglite')).PGlite();

// The lock is for instances that start together.
await database.query(`do $$ begin
  perform pg_advisory_xact_lock(1);
  create table if not exists payments (
    key text primary key, customer text not null, cents integer not null, item text,
    unique (customer, item));
end $$`);

export function usd(cents: number): string {
  return `$${(cents / 100).toFixed(2)}`;
}

/** Pays once for each `key`, so a call whose outcome was lost in a crash is safe to repeat. */
export async function pay(key: string, customer: string, cents: number, item?: string) {
  console.log(`Asked to pay ${usd(cents)} for ${item ?? 'a credit'}`);
  const insert = 'insert into payments values ($1, $2, $3, $4) on conflict do nothing';
  await database.query(insert, [key, customer, cents, item]);
  const { rows } = await database.query('select 1 from payments where key = $1', [key]);
  if (rows.length === 0) throw new TurnkeepError('not_done', `the ${item} was refunded before`);
  return `Paid ${usd(cents)}`;
}
