import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { buildSync } from 'esbuild';
import type { NpmClient } from './clients.ts';

/** The kB that a browser downloads for this client: its minified bundle and any wasm, gzipped. */
export function bundleKb({ name, source }: NpmClient): number {
  const { outputFiles } = buildSync({
    entryPoints: [source],
    bundle: true,
    minify: true,
    format: 'esm',
    platform: 'browser',
    write: false,
  });
  const files: Uint8Array[] = outputFiles.map((file) => file.contents);
  if (name === 'turnkeep') {
    files.push(readFileSync(new URL(import.meta.resolve('turnkeep/gemini.wasm'))));
  }
  return files.reduce((sum, file) => sum + gzipSync(file, { level: 9 }).length, 0) / 1000;
}
