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
  /** Its path in `npm/`, without the extension. */
  file: string;
  source: string;
}

/** The programs in `npm/` that run a client. */
const RUNNERS = ['sample', 'fill', 'images', 'serve'] as const;
type Runner = (typeof RUNNERS)[number];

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

export const storedClients = [
  npm('turnkeep', 'stored', ['scripts/build']),
  npm('pi-durable', 'peers/pi-durable', ['npm_install tests/bench']),
] as const;

export const imagesClient = npm('turnkeep', 'stored', ['scripts/build'], 'images');

export const routeClients = [
  npm('turnkeep', 'turnkeep-route', ['scripts/build'], 'serve'),
  npm('ai', 'peers/ai-route', ['npm_install tests/bench'], 'serve'),
  npm('floor', 'floor-route', [], 'serve'),
] as const;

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

/** Strips the types now, so that no sample measures Node doing it. No package is bundled. */
export function transpile(): void {
  const clients = [...npmClients, ...npmChatClients, ...storedClients, ...routeClients];
  buildSync({
    entryPoints: [
      ...RUNNERS.map((runner) => join(bench, `npm/${runner}.ts`)),
      ...new Set(clients.map(({ source }) => source)),
    ],
    outdir: join(bench, 'dist'),
    format: 'esm',
    bundle: true,
    packages: 'external',
  });
}

export function node(runner: Runner, file: string, flags: string[]): string[] {
  return [process.execPath, ...flags, join(bench, `dist/${runner}.js`), `./${file}.js`];
}

function npm(name: string, file: string, builds: Build[], runner: Runner = 'sample'): NpmClient {
  const flags = options.profiles ? ['--cpu-prof', `--cpu-prof-dir=${options.profiles}`] : [];
  return {
    name,
    builds,
    command: node(runner, file, flags),
    file,
    source: join(bench, `npm/${file}.ts`),
  };
}

function native(name: string, build: Build): Client {
  return { name, builds: [build], command: [binary(`bench-${name}`)] };
}
