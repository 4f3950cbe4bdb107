// Three server processes, and the faults that strike them.

import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { openSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as pause } from 'node:timers/promises';
import type { Dice } from './dice.js';

export const LEASE_MS = 1_000;
/**
 * Where in its work a process stops or dies: see `reach` in `instance.ts`. No code reaches
 * `anywhere`, so that fault strikes when its timer ends.
 */
const PLACES = ['acknowledged', 'model', 'admitted', 'started', 'ran', 'anywhere'];

export interface Setup {
  /** `instance.ts`, compiled. */
  program: string;
  database: string;
  record: string;
  /** For the sockets and the processes' output. */
  folder: string;
}

/** One server's socket, and the process behind it, which is started again after a kill. */
export class Server {
  readonly socketPath: string;
  readonly #setup: Setup;
  readonly #output: number;
  #child!: ChildProcess;
  #lines!: AsyncIterator<string>;

  constructor(name: string, setup: Setup) {
    this.#setup = setup;
    this.socketPath = join(setup.folder, name);
    this.#output = openSync(`${this.socketPath}.log`, 'a');
  }

  async start(): Promise<void> {
    const { program, database, record } = this.#setup;
    rmSync(this.socketPath, { force: true });
    const args = [program, database, this.socketPath, record, String(LEASE_MS)];
    this.#child = spawn(process.execPath, args, { stdio: ['pipe', 'pipe', this.#output] });
    this.#child.stdin?.on('error', () => {});
    this.#lines = createInterface(this.#child.stdout as never)[Symbol.asyncIterator]();
    await this.#expect('ready');
  }

  async kill(dice: Dice): Promise<void> {
    this.order(`SIGKILL ${dice.pick(PLACES)}`);
    await this.#expect('struck');
    await this.stop();
    await this.start();
  }

  /** Stops the process until its leases have expired, so that another can take over its work. */
  async freeze(dice: Dice, place = dice.pick(PLACES)): Promise<void> {
    this.order(`SIGSTOP ${place}`);
    await this.#expect('struck');
    await pause(LEASE_MS * 1.2 + dice.below(LEASE_MS));
    this.#child.kill('SIGCONT');
  }

  order(line: string): void {
    this.#child.stdin?.write(`${line}\n`);
  }

  async stop(): Promise<void> {
    if (this.#child.kill('SIGKILL')) await once(this.#child, 'exit');
  }

  async #expect(line: string): Promise<void> {
    if ((await this.#lines.next()).value === line) return;
    throw new Error('a process died of its own accord; see the attached output');
  }
}
