import { defineConfig } from "vitest/config";

export default defineConfig({
  // Tests share data generators with the examples, which import the package by name. No build is needed for them.
  resolve: { alias: [{ find: /^shrinkfit$/, replacement: `${import.meta.dirname}/src/index.ts` }] },
  test: {
    include: ["test/**/*.test.ts"],
    setupFiles: ["test/support/setup.ts"],
    isolate: false,
    // The timeout only detects hangs; bench/ measures speed.
    testTimeout: 120_000,
  },
});
