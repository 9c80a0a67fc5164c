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
        },
      },
      { plugins: [luaAsText], test: { ...shared, name: "integration", include: [integration] } },
      { plugins: [luaAsText], test: { ...shared, name: "qemu", include: [qemu] } },
    ],
  },
});
