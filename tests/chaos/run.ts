// Customers talk to three processes while everything that can go wrong does.

import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { test } from '@playwright/test';
import { build } from 'esbuild';
import type { Cluster } from '../support/postgres.js';
import type { World } from './client.js';
import { Customer } from './customer.js';
import { Dice } from './dice.js';
import { Server } from './fleet.js';
import { Oracle } from './oracle.js';

const CUSTOMERS_AT_ONCE = 20;

export interface Plan {
  cluster: Cluster;
  seed: string;
  /** Whether enough faults have struck. A violation ends the run too. */
  isEnough(oracle: Oracle): boolean;
  /**
   * For a schema without its fence. Nothing is killed or restarted, and each freeze comes just
   * before the start of a tool is stored. Histories may then be damaged, so a customer who meets an
   * error just leaves, and only the tools' runs are judged.
   */
  isUnfenced?: boolean;
}

export async function runChaos({ cluster, seed, isEnough, isUnfenced }: Plan): Promise<Oracle> {
  // The path of a socket has to be short, and the program has to find the packages.
  const folder = await mkdtemp(join(tmpdir(), 'turnkeep-chaos-'));
  const program = test.info().outputPath('instance.mjs');
  await build({
    entryPoints: [join(import.meta.dirname, 'instance.ts')],
    outfile: program,
    format: 'esm',
  });
  const oracle = new Oracle(join(folder, 'record'));
  const setup = { program, folder, record: oracle.path, database: cluster.url };
  const servers = ['a', 'b', 'c'].map((name) => new Server(name, setup));

  const [failure, actors] = [new AbortController(), new Set<Promise<unknown>>()];
  const world: World = {
    oracle,
    sockets: servers.map(({ socketPath }) => socketPath),
    signal: failure.signal,
    spawn(work) {
      const actor: Promise<unknown> = work
        .catch((error) => isUnfenced || failure.abort(error))
        .then(() => actors.delete(actor));
      actors.add(actor);
    },
  };
  const dice = new Dice(seed);
  let isOver = false;
  const isOn = () => !isOver && !failure.signal.aborted;
  /** Does `work` again and again, about `everyMs` apart. */
  async function repeat(everyMs: number, work: (dice: Dice) => unknown): Promise<void> {
    const own = dice.fork();
    while (isOn()) {
      const due = performance.now() + everyMs / 2 + own.below(everyMs);
      while (isOn() && performance.now() < due) await pause(Math.min(everyMs / 4, 250));
      if (isOn()) await work(own);
    }
  }
  /** Waits for all the actors, or for the first that fails. */
  async function settle(): Promise<void> {
    while (actors.size > 0 && !failure.signal.aborted) {
      await pause(100);
      oracle.catchUp();
      isOver ||= isEnough(oracle);
      if (oracle.violations.size > 0) failure.abort(new Error([...oracle.violations].join('; ')));
    }
  }

  function strike(server: Server, dice: Dice): Promise<void> {
    if (isUnfenced) return server.freeze(dice, 'admitted');
    return dice.oneIn(2) ? server.freeze(dice) : server.kill(dice);
  }

  await Promise.all(servers.map((server) => server.start()));
  const strikes = [
    ...servers.map((server) => repeat(2_000, (dice) => strike(server, dice))),
    repeat(300, (dice) => dice.pick(servers).order('cut')),
    repeat(700, (dice) => dice.pick(servers).order('deafen')),
    repeat(10_000, async (dice) => {
      if (isUnfenced) return;
      await cluster.restart(dice.pick(['fast', 'immediate'] as const));
      oracle.note('fault', 'postgres-restart');
    }),
  ];
  strikes.forEach(world.spawn);
  const lines = Array.from({ length: CUSTOMERS_AT_ONCE }, (): Customer[] => []);
  for (const [place, line] of lines.entries()) {
    const next = (dice: Dice) => {
      line.push(new Customer(world, `user ${place}.${line.length}`, dice.fork()));
      return line
        .at(-1)
        ?.converse()
        .catch((error) => isUnfenced || Promise.reject(error));
    };
    world.spawn(repeat(500, next));
  }
  await settle();

  // Check every conversation again, in case a process that was frozen has overwritten something.
  const checkAll = async (line: Customer[]) => {
    for (const customer of line) await customer.check();
  };
  for (const line of lines) world.spawn(checkAll(line));
  await settle();
  await Promise.allSettled(strikes);
  await Promise.all(servers.map((server) => server.stop()));
  if (failure.signal.aborted) {
    await test.info().attach('record', { path: oracle.path });
    for (const { socketPath } of servers)
      await test.info().attach('output', { path: `${socketPath}.log` });
  }
  await rm(folder, { recursive: true });
  failure.signal.throwIfAborted();
  return oracle;
}
