// The benchmark's own Postgres, and a meter for the load that a sample puts on it.

import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { type AddressInfo, connect, createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import pg from 'pg';
import type { Store } from 'turnkeep';
import { root } from './process.ts';

const QUIET_MS = 50;

let cluster: { folder: string; url: string } | undefined;
let databases = 0;

/** Gives the URL of a new database, which is empty or a copy of the one at `template`. */
export async function createDatabase(template = 'postgres:/template0'): Promise<string> {
  const name = `bench_${databases++}`;
  const { url } = await started();
  await sql(url, `create database ${name} template ${nameOf(template)}`);
  return new URL(name, url).href;
}

export async function dropDatabase(url: string): Promise<void> {
  await sql((await started()).url, `drop database ${nameOf(url)} with (force)`);
}

/** Gives the harness a store on the database at `url`, outside any measurement. */
export async function withStore<T>(url: string, use: (store: Store) => Promise<T>): Promise<T> {
  const { postgresStore } = await import('turnkeep/postgres');
  const pool = new pg.Pool({ connectionString: url });
  return use(postgresStore(pool)).finally(() => pool.end());
}

export interface Load {
  statements: number;
  /** Bytes are counted on the wire. */
  bytesRead: number;
  bytesWritten: number;
  /** Of all of Postgres's processes. */
  cpuMs: number;
}

/** A proxy for the database at `url`, which counts statements and bytes. */
export async function meter(url: string) {
  const { folder } = await started();
  const counts = { statements: 0, bytesRead: 0, bytesWritten: 0 };
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: '127.0.0.1', port: Number(new URL(url).port), noDelay: true });
    const statementsIn = statementCounter();
    near.on('data', (bytes: Buffer) => {
      counts.bytesWritten += bytes.length;
      counts.statements += statementsIn(bytes);
    });
    far.on('data', (bytes) => {
      counts.bytesRead += bytes.length;
    });
    near.on('error', () => far.destroy()).pipe(far);
    far.on('error', () => near.destroy()).pipe(near);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');

  return {
    url: Object.assign(new URL(url), { port: (server.address() as AddressInfo).port }).href,
    /** Totals since the proxy started, except the CPU time, which is since Postgres started. */
    load: (): Load => ({ ...counts, cpuMs: cpuMs(folder) }),
    /** Waits for what a server does after its response, such as giving up a lease. */
    async quiet(): Promise<void> {
      for (let seen = -1; seen !== counts.bytesRead + counts.bytesWritten; ) {
        seen = counts.bytesRead + counts.bytesWritten;
        await setTimeout(QUIET_MS);
      }
    },
    close: () => server.close(),
  };
}

/** Counts the Query and Execute messages that one connection sends. */
function statementCounter(): (bytes: Buffer) => number {
  // A message is a type and a length that includes itself. The first has no type, so it gets one.
  let rest = Buffer.from(' ');
  return (bytes) => {
    let count = 0;
    rest = Buffer.concat([rest, bytes]);
    while (rest.length >= 5 && rest.length > rest.readUInt32BE(1)) {
      if ('QE'.includes(rest.toString('latin1', 0, 1))) count++;
      rest = rest.subarray(1 + rest.readUInt32BE(1));
    }
    return count;
  };
}

function cpuMs(folder: string): number {
  const read = (pid: string, file: string) => readFileSync(`/proc/${pid}/${file}`, 'utf8');
  const [master = ''] = readFileSync(join(folder, 'postmaster.pid'), 'utf8').split('\n');
  const children = read(master, `task/${master}/children`).split(' ').filter(Boolean);
  try {
    const living = [master, ...children].map(
      (pid) => Number.parseInt(read(pid, 'schedstat'), 10) / 1e6,
    );
    // Of the children that have ended there is only a sum, in hundredths of a second.
    const ended = read(master, 'stat')
      .split(' ')
      .slice(15, 17)
      .map((ticks) => Number(ticks) * 10);
    return [...living, ...ended].reduce((sum, ms) => sum + ms);
  } catch (error) {
    // A child may have ended while it was being read.
    if (read(master, `task/${master}/children`).trim() === children.join(' ')) throw error;
    return cpuMs(folder);
  }
}

async function started() {
  if (cluster) return cluster;
  const script = (...args: string[]) =>
    execFileSync(join(root, 'scripts/postgres'), args, { encoding: 'utf8' });
  const [folder = '', url = ''] = script('new').split('\n');
  process.on('exit', () => script('remove', folder));
  // scripts/postgres turns fsync off for the tests, but a real server has it on.
  await sql(url, 'alter system set fsync = on');
  await sql(url, 'select pg_reload_conf()');
  cluster = { folder, url };
  return cluster;
}

async function sql(url: string, text: string): Promise<void> {
  const client = new pg.Client(url);
  await client.connect();
  await client.query(text).finally(() => client.end());
}

function nameOf(url: string): string {
  return new URL(url).pathname.slice(1);
}
