import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

const integration = "test/**/*.integration.test.ts";
const qemu = "test/**/*.qemu.test.ts";
// Most tests start real processes, which a loaded machine can hold up for seconds.
const shared = {
  testTimeout: 60_000,
  hookTimeout: 120_000,
  expect: { poll: { timeout: 20_000, interval: 20 } },
};

const luaAsText = {
  name: "lua as text",
  transform: (text: string, id: string) =>
    id.endsWith(".lua") ? `export default ${JSON.stringify(text)};` : undefined,
};

export default defineConfig({
  test: {
    maxWorkers: "100%",
    projects: [
      {
        plugins: [luaAsText],
        test: {
          ...shared,
          name: "quick",
          include: ["test/**/*.test.ts"],
          exclude: [integration, qemu],
          // These tests often wait for a simulated wire, so two cores have room for four files at once.
          maxWorkers: Math.max(4, availableParallelism()),
          // Projects with different numbers of workers must take turns.
          sequence: { groupOrder: 1 },
        },
      },
      { plugins: [luaAsText], test: { ...shared, name: "integration", include: [integration] } },
      { plugins: [luaAsText], test: { ...shared, name: "qemu", include: [qemu] } },
    ],
  },
});
