import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    // Most tests wait for a server or a timeout, so more workers than cores still pay.
    maxWorkers: 3,
    reporters: ["default", "./tests/support/totals-reporter.ts"],
    projects: [
      { test: { name: "unit", include: ["{apps,services,libs,scripts}/**/*.test.ts"], testTimeout: 30_000 } },
      {
        test: {
          name: "system",
          include: ["tests/**/*.test.ts"],
          globalSetup: "tests/support/global-setup.ts",
          testTimeout: 60_000,
          hookTimeout: 120_000,
        },
      },
    ],
  },
});
