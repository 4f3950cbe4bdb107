// A real Postgres for tests, from `scripts/postgres`.

import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import { promisify } from 'node:util';
import { test as base } from '@playwright/test';
import pg from 'pg';

async function script(...args: string[]): Promise<string> {
  const path = resolve(import.meta.dirname, '../../scripts/postgres');
  return (await promisify(execFile)(path, args)).stdout;
}

/** A separate cluster, for a test that stops Postgres. */
export class Cluster {
  private constructor(
    readonly folder: string,
    readonly url: string,
  ) {}

  static async create(): Promise<Cluster> {
    const [folder = '', url = ''] = (await script('new')).split('\n');
    return new Cluster(folder, url);
  }

  /** `immediate` is a crash: the next start recovers, and empties the unlogged tables. */
  async stop(how: 'fast' | 'immediate' = 'fast'): Promise<void> {
    await script('stop', this.folder, how);
  }

  async start(): Promise<void> {
    await script('start', this.folder);
  }

  async restart(how?: 'fast' | 'immediate'): Promise<void> {
    await this.stop(how);
    await this.start();
  }

  async remove(): Promise<void> {
    await script('remove', this.folder);
  }
}

/** Runs SQL on a connection of its own. */
export async function sql<Row = Record<string, unknown>>(
  url: string,
  text: string,
  values?: unknown[],
): Promise<Row[]> {
  const client = new pg.Client(url);
  client.on('error', () => {});
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** Join it to other fixtures with Playwright's `mergeTests`. */
export const test = base.extend<
  {
    /** The URL of an empty database, which is dropped after the test. */
    database: string;
    /** A cluster for this test alone. */
    cluster: Cluster;
  },
  { sharedCluster: string }
>({
  sharedCluster: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads the dependencies from it
    async ({}, use) => {
      if (process.env.TURNKEEP_POSTGRES) return use(process.env.TURNKEEP_POSTGRES);
      const cluster = await Cluster.create();
      await use(cluster.url);
      await cluster.remove();
    },
    { scope: 'worker' },
  ],
  async database({ sharedCluster }, use) {
    const name = `test_${randomUUID().replaceAll('-', '')}`;
    await sql(sharedCluster, `create database ${name}`);
    await use(new URL(name, sharedCluster).href);
    await sql(sharedCluster, `drop database ${name} with (force)`);
  },
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads the dependencies from it
  async cluster({}, use) {
    const cluster = await Cluster.create();
    await use(cluster);
    await cluster.remove();
  },
});
