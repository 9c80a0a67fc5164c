// Every other dspi command, on small and large inputs.
import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { range } from "../src/dspi/protocol/chips.ts";
import { autoEq, plugIn, startServer } from "./dspi.ts";
import { reportDecodeRate } from "./dspi-captures.ts";
import { check, emptyNode, ms, type Suite, sideBySide, times } from "./harness.ts";

export const dspiOtherCommandsSuite: Suite = {
  async "dspi decode"(bench) {
    await plugIn(bench, "--unpaced", "--save=small.cap");
    await bench.run(["dspi", "burst", "--count=5000"]);
    const [heading, ...lines] = readFileSync(bench.path("small.cap"), "utf8").trimEnd().split("\n");
    const hex = lines.map((line) => line.split(" ")[2]);
    const { requests } = (await bench.run(["dspi", "decode", "small.cap", "--summary", "--json"])).json();
    const forms = {
      capture: [`${heading}\n`, `${lines.join("\n")}\n`],
      "raw file": ["", Buffer.from(hex.join(""), "hex")],
      "spaced hex": ["", `${hex.map((digits) => digits.replace(/../g, "$& ")).join("\n")}\n`],
    } as const;
    for (const [form, [head, body]] of Object.entries(forms)) {
      const copies = Math.ceil(200e6 / body.length);
      writeFileSync(bench.path("large"), head);
      for (const _ of range(copies)) appendFileSync(bench.path("large"), body);
      const ran = await bench.runWithPeakMemory(["dspi", "decode", "large", "--summary", "--json"]);
      check(requests > 5000 && ran.json().requests === requests * copies, "every request was counted");
      reportDecodeRate(bench, `\`dspi decode --summary\`, 200 MB ${form}`, "large", ran);
    }
  },

  async "dspi other commands"(bench) {
    await plugIn(bench, "--unpaced", "--no-audio");
    const eq = autoEq(bench, 0);
    await bench.run(["dspi", "export", "plain.dspipreset"]);
    const everyBand = ["input.1-8", "output.1-9"].flatMap((channels) =>
      range(10, 1).flatMap((band) => [`${channels}.band.${band}`, "peak", `${band}00Hz`, "-1dB"]),
    );
    await bench.run(["dspi", "set", ...everyBand]);
    await bench.run(["dspi", "export", "full.dspipreset"]);
    let turn = 0;
    const commands: Record<string, () => string[]> = {
      status: () => ["status"],
      presets: () => ["presets"],
      "get volume": () => ["get", "volume"],
      get: () => ["get"],
      "set volume": () => ["set", "volume", `-${10 + (turn++ % 2)}`],
      undo: () => ["undo"],
      "diff FILE": () => ["diff", eq],
      "show FILE": () => ["show", eq],
      export: () => ["export", `out${turn++}.dspipreset`],
      "apply (170 bands of an RP2350)": () => ["apply", turn++ % 2 ? "plain.dspipreset" : "full.dspipreset"],
      raw: () => ["raw", "master_volume"],
      trace: () => ["trace"],
      ports: () => ["ports"],
      doctor: () => ["doctor"],
      "owner status": () => ["owner", "status"],
    };
    const figures: string[] = [];
    for (const [name, args] of Object.entries(commands)) {
      const ours = async () => {
        if (name === "undo") await bench.run(["dspi", ...commands["set volume"]()]).then(() => turn--);
        return (await bench.run(["dspi", ...args()])).ms;
      };
      const result = await sideBySide(9, { node: emptyNode(bench), ours });
      figures.push(`\`${name}\` ${times(result.ours / result.node)}`);
    }
    bench.report({
      work: "Other `dspi` commands, unpaced, against an empty node",
      measured: figures.join(", "),
    });

    const url = await startServer(bench, { DSPI_PRESETS: bench.folder });
    const ask = (method: string, route: () => string) => async () => {
      const start = performance.now();
      const response = await fetch(url + route(), { method });
      check(response.ok && (await response.text()), `${method} ${response.url}`);
      return performance.now() - start;
    };
    const routes = ["/api/status", "/api/presets", "/healthz", "/metrics"];
    const gets = Object.fromEntries(routes.map((route) => [`GET ${route}`, ask("GET", () => route)]));
    const put = ask("PUT", () => `/api/presets/${turn++ % 2 ? "plain" : "full"}`);
    const latencies = {
      ...(await sideBySide(300, gets)),
      ...(await sideBySide(19, { "PUT (170 bands)": put })),
    };
    bench.report({
      work: "Over HTTP, unpaced",
      measured: Object.entries(latencies)
        .map(([name, took]) => `\`${name}\` ${ms(took)}`)
        .join(", "),
    });
  },
};
