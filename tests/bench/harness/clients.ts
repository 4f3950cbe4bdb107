// How each client is built and started.

import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { options } from './options.ts';
import { bench, root, target } from './process.ts';

/** A shell command, which may use the functions of scripts/setup.sh. */
export type Build = string;

export interface Client {
  name: string;
  builds: Build[];
  /** Takes the job as one more argument. */
  command: string[];
}

export interface NpmClient extends Client {
  source: string;
}

export const npmClients = [
  npm('floor', 'floor', []),
  npm('turnkeep', 'turnkeep', ['scripts/build']),
  ...['genai', 'ai', 'pi'].map((name) => npm(name, `peers/${name}`, ['npm_install tests/bench'])),
];

export const npmChatClients = [
  npm('floor', 'chat-floor', []),
  npm('turnkeep', 'turnkeep', ['scripts/build']),
  npm('openai', 'peers/openai', ['npm_install tests/bench']),
  npm('ai', 'peers/ai-chat', ['npm_install tests/bench']),
];

export const nativeClients = [
  native('floor', cargo('--package bench-floor')),
  native('turnkeep', cargo('--package bench-turnkeep')),
  native('rig', cargo('--package bench-rig --ignore-rust-version')),
];

/** Not `--locked`, because this lock has to follow turnkeep's own dependencies. */
export function cargo(packages: string): Build {
  const manifest = '--manifest-path tests/bench/Cargo.toml --target-dir "$target/bench"';
  return `need_rust && cargo build --release ${manifest} ${packages}`;
}

export function binary(name: string): string {
  return join(target, 'release', name);
}

export function build(builds: Build[]): void {
  for (const command of new Set(builds)) {
    const script = `source scripts/setup.sh; ${command}`;
    execFileSync('bash', ['-c', script], { cwd: root, stdio: ['ignore', 2, 2] });
  }
}

/** Takes the types out beforehand, or Node's doing so would be measured. No package is bundled. */
export function transpile(): void {
  buildSync({
    entryPoints: [
      join(bench, 'npm/sample.ts'),
      ...new Set([...npmClients, ...npmChatClients].map(({ source }) => source)),
    ],
    outdir: join(bench, 'dist'),
    format: 'esm',
    bundle: true,
    packages: 'external',
  });
}

function npm(name: string, file: string, builds: Build[]): NpmClient {
  const flags = options.profiles ? ['--cpu-prof', `--cpu-prof-dir=${options.profiles}`] : [];
  const command = [process.execPath, ...flags, join(bench, 'dist/sample.js'), `./${file}.js`];
  return { name, builds, command, source: join(bench, `npm/${file}.ts`) };
}

function native(name: string, build: Build): Client {
  return { name, builds: [build], command: [binary(`bench-${name}`)] };
}
