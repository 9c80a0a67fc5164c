import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { ROOT } from "../../support/sandbox.ts";
import { Rig } from "../rig.ts";

const PROMTOOL = join(ROOT, "node_modules/.cache/servers/usr/bin/promtool");
const RULES = join(ROOT, "contrib/optocam-alerts.yml");

it("promtool accepts the metrics, and the rules, which use only metrics that exist", async () => {
  const rig = await Rig.withRedis();
  rig.photos(3);
  await rig.json("sync", "--camera", 'a "b" {c}');
  const { stdout: metrics } = await rig.optocam("metrics");
  expect(await rig.run([PROMTOOL, "check", "metrics"], { input: metrics })).toMatchObject({
    code: 0,
    stderr: "",
  });
  expect(await rig.run([PROMTOOL, "check", "rules", RULES])).toMatchObject({ code: 0 });
  const used = readFileSync(RULES, "utf8").match(/optocam_\w+/g)!;
  expect(used.filter((name) => !metrics.includes(`\n${name}`))).toEqual([]);
});

it("the store alert fires for a camera that only fails, and not for one that also uploads", async () => {
  const rig = new Rig();
  const series = (name: string, values: string) => ({ series: `optocam_${name}`, values });
  const test = {
    interval: "1m",
    input_series: [
      ...["down", "flaky"].map((camera) =>
        series(`errors_total{camera="${camera}",cause="store"}`, "0+1x40"),
      ),
      series('uploads_total{camera="down"}', "7+0x40"),
      series('uploads_total{camera="flaky"}', "7+1x40"),
    ],
    promql_expr_test: [
      {
        expr: 'count by (camera) (ALERTS{alertname="OptocamStoreFailing",alertstate="firing"})',
        eval_time: "30m",
        exp_samples: [{ labels: '{camera="down"}', value: 1 }],
      },
    ],
  };
  const path = rig.write("test.json", JSON.stringify({ rule_files: [RULES], tests: [test] }));
  expect(await rig.run([PROMTOOL, "test", "rules", path])).toMatchObject({ code: 0, stderr: "" });
});
