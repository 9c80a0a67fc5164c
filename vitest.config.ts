import { defineConfig } from "vitest/config";

const integration = "test/**/*.integration.test.ts";
// Most tests start real processes, which a loaded machine can hold up for seconds.
const shared = {
  testTimeout: 60_000,
  hookTimeout: 120_000,
  expect: { poll: { timeout: 20_000, interval: 20 } },
};

export default defineConfig({
  test: {
    maxWorkers: "100%",
    projects: [
      { test: { ...shared, name: "quick", include: ["test/**/*.test.ts"], exclude: [integration] } },
      { test: { ...shared, name: "integration", include: [integration] } },
    ],
  },
});
