import { defineConfig } from 'vite';

export default defineConfig({
  // Relative URLs, so that the page works from any folder of any static host.
  base: './',
  // The page's policy admits no font from a data: URL.
  build: { assetsInlineLimit: 0 },
});
