import { defineConfig } from 'vite';

// Relative URLs, so that the page works from any folder of any static host.
export default defineConfig({ base: './' });
