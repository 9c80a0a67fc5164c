// dspi's features through the shell, HTTP and the library. The simulator is unpaced, so the times are our own.
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { stringify } from "yaml";
import { range } from "../src/dspi/protocol/chips.ts";
import { sweep } from "../src/dspi/protocol/filters/response.ts";
import { type ExportName, exported, onWires } from "../test/dspi/capture/analyser-exports.ts";
import { LOOPBACK, listen } from "../test/support/daemon.ts";
import { autoEq, plugIn, startServer } from "./dspi.ts";
import { EXCHANGE } from "./dspi-captures.ts";
import { Growth, type IsDone } from "./growth.ts";
import { type Bench, check, median, type Suite } from "./harness.ts";

const ROUNDS = 20;

type Request = [method: string, path: string, body?: object];

const dspi = (...words: string[]) => ["dspi", ...words, "--json"];

/** Starts a simulator and `dspi serve`. */
async function serve(bench: Bench, growth: Growth) {
  await plugIn(bench, "--unpaced");
  const url = await startServer(bench, { DSPI_PRESETS: bench.folder });
  async function ask([method, path, body]: Request) {
    const response = await fetch(url + path, { method, ...(body && { body: JSON.stringify(body) }) });
    const text = await response.text();
    check(response.ok, `${method} ${path}: ${text}`);
    return path === "/metrics" ? text : JSON.parse(text);
  }
  async function http(work: string, turns: Request[], isDone: IsDone, rounds = ROUNDS) {
    const times = [];
    for (const round of range(rounds)) {
      const start = performance.now();
      check(isDone(await ask(turns[round % turns.length])), `${work}, over HTTP`);
      times.push(performance.now() - start);
    }
    growth.add(`${work}, HTTP`, { ms: median(times) });
  }
  return { url, ask, http };
}

const patch = (values: object): Request => ["PATCH", "/api/settings", values];

const bands = (count: number) =>
  sweep(count).map((hz, at) => ({ freq: Math.round(40 + hz / 2), gain: at % 2 ? -2 : 1.5, q: 3 }));

const numbered = <Value>(prefix: string, values: Value[], first = 1) =>
  Object.fromEntries(values.map((value, at) => [prefix + (first + at), value]));

/** Files of other programs, with about this many bands. */
const EQ_FILES: Record<string, (count: number) => string> = {
  Peace: (count) =>
    (
      [
        ["Frequencies", "Frequency", "freq"],
        ["Gains", "Gain", "gain"],
        ["Qualities", "Quality", "q"],
      ] as const
    )
      .flatMap(([section, key, field]) => [
        `[${section}]`,
        ...bands(count).map((band, at) => `${key}${at + 1}=${band[field]}`),
      ])
      .join("\r\n"),
  CamillaDSP: (count) =>
    stringify({
      filters: numbered(
        "f",
        bands(count).map((band) => ({ type: "Biquad", parameters: { type: "Peaking", ...band } })),
      ),
    }),
  EasyEffects(count) {
    const bells = bands(count).map(({ freq, ...rest }) => ({
      ...rest,
      type: "Bell",
      mode: "APO (DR)",
      frequency: freq,
    }));
    const side = numbered("band", bells, 0);
    return JSON.stringify({ output: { blocklist: [], "equalizer#0": { left: side, right: side } } });
  },
  GraphicEQ: (count) =>
    `GraphicEQ: ${sweep(count * 20)
      .map((hz) => `${hz.toFixed(2)} ${(3 * Math.sin(2 * Math.log(hz)) - 3).toFixed(1)}`)
      .join("; ")}`,
};

export const dspiInterfacesSuite: Suite = {
  async "dspi interfaces: settings"(bench) {
    const growth = new Growth(bench);
    const { url, ask, http } = await serve(bench, growth);
    /** Each of the two turns undoes the other, and the rounds are even, so each interface starts alike. */
    async function setByEach(work: string, turns: Record<string, string>[], count: number) {
      const isDone: IsDone = ({ changes }) => changes.length >= count;
      const words = (values: object) => Object.entries(values).flat().join(" ").split(" ");
      await ask(patch(turns[1]));
      await growth.shell(work, dspi("set", ...words(turns[0])), isDone);
      await ask(patch(turns[1]));
      await http(work, turns.map(patch), isDone);
      const call = { method: "set", turns: turns.map((values) => [values]), rounds: ROUNDS };
      await growth.library(work, "dspi", call, isDone);
    }
    async function readByEach(
      method: string,
      flags: string[],
      path: string,
      isDone: IsDone,
      options?: object,
    ) {
      const work = `\`${method}\``;
      await growth.shell(work, dspi(method, ...flags), isDone);
      // Over HTTP, health's two readings are always a second apart.
      await http(work, [["GET", path]], isDone, method === "health" ? 1 : ROUNDS);
      await growth.library(
        work,
        "dspi",
        { method, turns: [options ? [options] : []], rounds: ROUNDS },
        isDone,
      );
    }

    await ask(patch({ volume: -30 }));
    await setByEach("A step", [{ volume: "up 1" }, { volume: "down 1" }], 1);
    await setByEach("A toggle", [{ mute: "toggle" }, { mute: "toggle" }], 1);
    await setByEach("An output's type", [{ "output.1.type": "i2s" }, { "output.1.type": "spdif" }], 1);
    await readByEach("get", [], "/api/settings", ({ settings }) => Object.keys(settings).length > 100);
    await readByEach("meters", ["--count=1"], "/api/meters", ({ outcome }) => outcome === "ok");
    await readByEach("health", ["--interval=1ms"], "/api/health", (read) => "healthy" in read, {
      interval: 1,
    });
    await http("`/metrics`", [["GET", "/metrics"]], (text) => text.includes("underrun"));
    await http("`/openapi.json`", [["GET", "/openapi.json"]], ({ paths }) => paths["/api/events"]);
    await growth.shell(
      "`tone` for 100 ms",
      dspi("tone", "1", "--duration=100ms"),
      ({ stopped_early }) => stopped_early === false,
    );
    await growth.screen("`tune`, to its first screen", ["dspi", "tune"], "quit");
    const work = "`apply next` or `previous`";
    const hasMoved: IsDone = ({ slot, previous }) => slot !== previous;
    const ways = ["previous", "next"];
    await ask(["PUT", "/api/presets/1"]);
    await growth.shell(work, dspi("apply", "next"), hasMoved);
    await http(
      work,
      ways.map((way) => ["PUT", `/api/presets/${way}`]),
      hasMoved,
    );
    await growth.library(
      work,
      "dspi",
      { method: "apply", turns: ways.map((way) => [way]), rounds: ROUNDS },
      hasMoved,
    );
    growth.report("");

    for (const count of [1, 10]) {
      const names = ["input.1-8", "output.1-9"].flatMap((at) =>
        range(count, 1).map((n) => `${at}.band.${n}`),
      );
      const all = (band: string) => Object.fromEntries(names.map((name) => [name, band]));
      await setByEach("`set`", [all("peak 900Hz -1dB"), all("peak 900Hz -2dB")], 17 * count);
    }
    growth.report("17; 170 bands");

    for (const count of [20, 200]) {
      const step = { volume: "up 0.25" };
      const restart = async () => (await ask(patch({ volume: -59 }))).changes[0]?.from;
      await restart();
      const start = performance.now();
      await Promise.all(range(count).map(() => ask(patch(step))));
      growth.add("Steps at once, HTTP", { ms: performance.now() - start });
      check((await restart()) === count / 4 - 59, "no step over HTTP was lost");
      await growth.library(
        "Steps at once",
        "dspi",
        { method: "set", turns: [[step]], atOnce: count },
        Boolean,
      );
      check((await restart()) === count / 4 - 59, "no step through the library was lost");
    }
    growth.report("20; 200");

    const listeners: AsyncIterator<string>[] = [];
    const hangUp = new AbortController();
    bench.defer(() => hangUp.abort());
    async function hear(lines: AsyncIterator<string>, text: string) {
      while (!(await lines.next()).value.includes(text));
    }
    for (const count of [3, 30]) {
      while (listeners.length < count) {
        const { body } = await fetch(`${url}/api/events`, { signal: hangUp.signal });
        const reader = createInterface(Readable.fromWeb(body as never)).on("error", () => {});
        const lines = reader[Symbol.asyncIterator]();
        listeners.push(lines);
        await hear(lines, '"connected":true');
      }
      const times = [];
      for (const volume of range(ROUNDS, -40)) {
        const start = performance.now();
        await Promise.all([
          ask(patch({ volume })),
          ...listeners.map((lines) => hear(lines, `"volume":${volume}`)),
        ]);
        times.push(performance.now() - start);
      }
      growth.add("A `set`, until every listener has its event", { ms: median(times) });
    }
    growth.report("3; 30 listeners");
  },

  async "dspi interfaces: backup and restore"(bench) {
    const growth = new Growth(bench);
    const files = range(10).map((variant) => autoEq(bench, variant));
    for (const count of [1, 10]) {
      const isDone: IsDone = ({ slots }) => slots.length === count;
      const isWritten: IsDone = ({ slots }) =>
        slots.filter(({ state }: any) => state === "written").length === count;
      const folder = bench.path(`backup${count}`);
      const start = async (name: string, ...slots: string[]) => {
        bench.env.DSPI_PORT = bench.path(`${name}${count}`);
        const port = `--port=${bench.env.DSPI_PORT}`;
        await bench.serve(["dspi", "sim", "--unpaced", "--link", bench.env.DSPI_PORT, "--slots", ...slots]);
        bench.defer(() => bench.run(["dspi", "owner", "stop", port]));
        await bench.run(["dspi", "status"]);
      };
      await start("old", ...files.slice(0, count));
      await growth.shell("`backup`", dspi("backup", folder), isDone);
      await growth.library("`backup`", "dspi", { method: "backup", turns: [[`${folder}-again`]] }, isDone);
      await start("new", files[1]);
      await growth.shell("`restore`", dspi("restore", folder, "--yes"), isWritten);
      await start("newer", files[1]);
      await growth.library(
        "`restore`",
        "dspi",
        { method: "restore", turns: [[folder, { yes: true }]] },
        isWritten,
      );
    }
    growth.report("1; 10 slots");
  },

  async "dspi interfaces: EQ files"(bench) {
    const growth = new Growth(bench);
    const { ask, http } = await serve(bench, growth);
    const other = autoEq(bench, 0);
    const hasChanged: IsDone = ({ changes }) => changes.length > 0;
    const reset = () => ask(["PUT", "/api/presets/eq0"]);
    for (const [form, write] of Object.entries(EQ_FILES)) {
      const work = `\`apply --fit\` of ${form}`;
      for (const count of [6, 60]) {
        const file = bench.path(`${form}${count}.txt`);
        writeFileSync(file, write(count));
        await reset();
        await growth.shell(work, dspi("apply", file, "--fit"), hasChanged);
        await reset();
        await growth.library(work, "dspi", { method: "apply", turns: [[file, { fit: true }]] }, hasChanged);
      }
      growth.report(form === "GraphicEQ" ? "120; 1,200 points" : "6; 60 bands");
    }
    await reset();
    // The HTTP server fits nothing, so it takes at most ten bands.
    for (const form of ["Peace", "CamillaDSP", "EasyEffects"])
      await http(
        `\`apply\` of ${form}`,
        [`${form}6`, "eq0"].map((name) => ["PUT", `/api/presets/${name}`]),
        hasChanged,
      );
    await growth.shell(
      "`diff A B`",
      dspi("diff", other, autoEq(bench, 1)),
      ({ presets }) => presets.length === 2,
    );
    growth.report("");

    const server = createServer(({ url = "" }, response) => {
      const entry = (n: number) =>
        `- [Acme HD ${n}](./someone/over-ear/Acme%20HD%20${n}) by someone on a rig`;
      response.end(
        url.endsWith("INDEX.md")
          ? range(Number.parseInt(url.slice(1), 10))
              .map(entry)
              .join("\n")
          : readFileSync(other),
      );
    });
    const origin = `http://${LOOPBACK}:${await listen(server)}`;
    bench.defer(() => server.close());
    for (const count of [9000, 90_000]) {
      const env = { DSPI_AUTOEQ_URL: `${origin}/${count}` };
      const isFound: IsDone = ({ chosen }) => chosen.name === "Acme HD 650";
      await growth.shell("`autoeq`, fetching", dspi("autoeq", "hd 650", "--pick=1"), isFound, env);
      const call = { method: "autoeq", turns: [["hd 650", { pick: 1 }]] };
      await growth.library("`autoeq`, from its copy", "dspi", call, isFound, env);
    }
    growth.report("9,000; 90,000 profiles");
  },

  async "dspi interfaces: logs and captures"(bench) {
    const growth = new Growth(bench);
    await plugIn(bench, "--unpaced", "--no-audio");
    const traceLog = `${bench.env.HOME}/.local/state/dspi/trace.log`;
    await bench.run(["dspi", "get", "volume", "--id=ID"]);
    await bench.run(["dspi", "owner", "stop"]);
    const job = readFileSync(traceLog, "utf8").replace(/^#.*\n/, "");
    for (const megabytes of [0.8, 8]) {
      const failure = job.replace("outcome=ok", "outcome=timeout");
      const jobs = range(Math.round((megabytes * 1e6) / job.length)).map((n) =>
        (n === 0 ? failure : job).replaceAll("=ID ", `=job${n} `),
      );
      writeFileSync(`${traceLog}.1`, jobs.join(""));
      writeFileSync(traceLog, "");
      const events = range(megabytes * 10_000).map((n) => {
        const ts = new Date(1.8e12 + n * 60_000).toISOString();
        return JSON.stringify({ ts, event: "counter", name: "usb_gaps", by: 1, total: n, cause: "host" });
      });
      writeFileSync(bench.path("monitor.log"), `${events.join("\n")}\n`);
      const isFirst: IsDone = ({ requests }) => requests.length === 1 && requests[0].request_id === "job0";
      await growth.shell("`trace --failed`", dspi("trace", "--failed"), isFirst);
      await growth.shell(
        "`trace --since`",
        dspi("trace", "--since=1h"),
        ({ requests }) => requests.length === 20,
      );
      const hasEach: IsDone = (text) => text.split("usb_gaps +1 ").length > events.length;
      await growth.shell("`monitor --from`", ["dspi", "monitor", "--from=monitor.log"], hasEach);
      const file = bench.path(`report${megabytes}.json`);
      await growth.shell("`report`", dspi("report", file, "--log=monitor.log"), () =>
        ["job0", "usb_gaps"].every((word) => readFileSync(file, "utf8").includes(word)),
      );
      await bench.run(["dspi", "owner", "stop"]);
    }
    growth.report("logs of 0.8; 8 MB");

    for (const count of [1000, 10_000]) {
      const isCounted: IsDone = ({ replies }) => replies === count;
      const bytes = onWires(range(count).flatMap(() => EXCHANGE));
      for (const form of ["Logic 2's table", "sigrok's text"] as ExportName[]) {
        writeFileSync(bench.path("export"), exported(form, bytes));
        await growth.shell(`\`decode\` of ${form}`, dspi("decode", "export", "--summary"), isCounted);
      }
      const pcapng = `${count}.pcapng`;
      await growth.shell(
        "`decode --pcapng`",
        dspi("decode", "export", "--summary", `--pcapng=${pcapng}`),
        isCounted,
      );
      await growth.shell("`decode` of pcapng", dspi("decode", pcapng, "--summary"), isCounted);
      await plugIn(bench, "--unpaced", "--no-audio", `--save=${count}.cap`);
      await bench.run(["dspi", "burst", `--count=${count}`]);
      await growth.shell(
        "`replay`",
        dspi("replay", `${count}.cap`, "--reads-only"),
        ({ exchanges, different }) => exchanges >= count && different === 0,
      );
    }
    growth.report("1,000; 10,000 exchanges");
  },
};
