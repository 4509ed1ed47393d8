import { defineConfig } from 'vitest/config';

export default defineConfig({
  build: {
    target: ['chrome123', 'firefox128', 'safari17.5'],
    // The content security policy allows no font or worklet from a data: address.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    license: { fileName: 'licenses.txt' },
  },
  worker: { format: 'es' },
  server: { proxy: { '/api': { target: `http://127.0.0.1:${process.env.PORT ?? '3101'}`, ws: true } } },
  test: { include: ['src/**/*.test.ts'] },
});
