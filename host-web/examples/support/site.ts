// Serves the pages beside the routes, and drains when it is told to end.

import { fileURLToPath } from 'node:url';
import { serve } from '@hono/node-server';
import { build } from 'esbuild';
import type { Hono } from 'hono';
import { secureHeaders } from 'hono/secure-headers';
import { welcome } from './customers.js';
import { staffToken } from './staff.js';

const PAGE = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Support</title>
<link rel="icon" href="data:,">
<link rel="stylesheet" href="/main.css">
<script type="module" src="/main.js"></script>
<div id="root"></div>`;

export async function start(app: Hono, drain: () => Promise<void>): Promise<void> {
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL('page/main.tsx', import.meta.url))],
    bundle: true,
    minify: true,
    format: 'esm',
    jsx: 'automatic',
    outdir: '/',
    write: false,
  });
  for (const [ending, type] of Object.entries({ js: 'text/javascript', css: 'text/css' })) {
    const text = outputFiles.find(({ path }) => path.endsWith(ending))?.text ?? '';
    app.get(`/main.${ending}`, (context) => context.body(text, 200, { 'content-type': type }));
  }
  // Its headers keep another site from putting the buttons in a frame.
  app.on('GET', ['/', '/staff'], secureHeaders(), (context) => {
    welcome(context);
    return context.html(PAGE);
  });

  const address = { hostname: '127.0.0.1', port: Number(process.env.PORT ?? 3000) };
  const server = serve({ fetch: app.fetch, ...address }, ({ port }) => {
    console.log(`Customers: http://127.0.0.1:${port}/`);
    console.log(`Staff:     http://127.0.0.1:${port}/staff#${staffToken}`);
  });
  process.once('SIGTERM', async () => {
    server.close();
    await drain();
    process.exit();
  });
}
