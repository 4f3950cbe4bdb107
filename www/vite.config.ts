import { defineConfig } from 'vite';

export default defineConfig({
  // Relative URLs, so that the page works from any folder of any static host.
  base: './',
  // The page's policy admits no font from a data: URL.
  build: { assetsInlineLimit: 0 },
  plugins: [
    {
      // Every browser that runs the page reads WOFF2, and the older formats would add 800 kB.
      name: 'woff2-only',
      enforce: 'pre',
      transform: (css, id) =>
        id.endsWith('katex.min.css')
          ? css.replace(/,url\([^)]+\.(woff|ttf)\) format\([^)]+\)/g, '')
          : null,
    },
  ],
});
