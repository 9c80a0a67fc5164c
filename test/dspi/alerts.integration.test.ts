import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { ROOT, Sandbox } from "../support/sandbox.ts";
import { rig } from "./rig.ts";

const PROMTOOL = join(ROOT, "node_modules/.cache/servers/usr/bin/promtool");
const RULES = join(ROOT, "contrib/dspi-alerts.yml");

it("the rules use only metrics that the server has", async () => {
  const { dspi, serve } = await rig({ paced: false });
  await dspi("set", "source", "spdif");
  const { url } = await serve();
  const metrics = await (await fetch(`${url}/metrics`)).text();
  const used = readFileSync(RULES, "utf8").match(/dspi_\w+/g)!;
  expect(used.filter((name) => !metrics.includes(`\n${name}`))).toEqual([]);
  expect(metrics).toMatch(/dspi_audio_faults_total\{(?=.*counter="output_underruns")(?=.*cause="unknown")/);
});

it("alerts on faults and on outputs that run dry in play, but not on idle ones, a preset load or a restart", async () => {
  const sandbox = new Sandbox();
  const faults = (instance: string, counter: string, cause: string, values: string) => ({
    series: `dspi_audio_faults_total{instance="${instance}",counter="${counter}",cause="${cause}"}`,
    values,
  });
  const packets = (instance: string, values: string) => ({
    series: `dspi_usb_packets_total{instance="${instance}"}`,
    values,
  });
  const test = {
    interval: "1m",
    input_series: [
      faults("cable", "spdif_parity_errors", "cable", "0x25 3x15"),
      faults("restarted", "usb_gaps", "host", "9x25 0x15"),
      faults("dry", "output_underruns", "unknown", "0+1x40"),
      faults("idle", "output_underruns", "unknown", "0+1x40"),
      faults("loaded", "output_starvations", "unknown", "0x27 40x13"),
      packets("dry", "0+60000x40"),
      packets("idle", "7x40"),
      packets("loaded", "0+60000x40"),
    ],
    promql_expr_test: [
      {
        expr: 'count by (alertname, instance) (ALERTS{alertstate="firing"})',
        eval_time: "30m",
        exp_samples: [
          { labels: '{alertname="DspiAudioFaults",instance="cable"}', value: 1 },
          { labels: '{alertname="DspiOutputsRunningDry",instance="dry"}', value: 1 },
        ],
      },
    ],
  };
  const path = sandbox.write("test.json", JSON.stringify({ rule_files: [RULES], tests: [test] }));
  expect(await sandbox.run([PROMTOOL, "test", "rules", path])).toMatchObject({ code: 0, stderr: "" });
});
