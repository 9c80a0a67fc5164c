import { expect, it } from "vitest";
import { metricsText } from "../../../src/optocam/maintenance/metrics.ts";
import { emptyHealth } from "../../../src/optocam/queue/health.ts";

it("gives a large fleet each metric once, with every camera's samples below it", async () => {
  const readings = Array.from({ length: 401 }, (_, n) => ({
    ...emptyHealth(),
    camera: { name: `cam${n}`, id: String(n) },
    // Only the last has this sample, so it is in a later piece than its metric's HELP line.
    ...(n === 400 && { storedAt: 5000 }),
  }));
  const families = (await metricsText(readings)).trimEnd().split("\n\n");
  for (const [help, type, ...samples] of families.map((family) => family.split("\n"))) {
    const name = help.split(" ")[2];
    expect(type).toContain(`# TYPE ${name} `);
    expect(samples.filter((sample) => !sample.startsWith(name))).toEqual([]);
  }
  const named = (name: string) => families.filter((family) => family.startsWith(`# HELP optocam_${name} `));
  expect(named("queue_length").map((family) => family.split("\n").length)).toEqual([2 + 401]);
  expect(named("last_success_timestamp_seconds")).toEqual([expect.stringMatching(/cam400.* 5$/)]);
});
