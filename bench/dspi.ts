import {
  closeSync,
  constants,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  writeFileSync,
  writeSync,
} from "node:fs";
import { join } from "node:path";
import { readAt } from "../src/dspi/burst/reads.ts";
import { byteMsAt } from "../src/dspi/link/byte-stream.ts";
import { range } from "../src/dspi/protocol/chips.ts";
import { LOOPBACK } from "../test/support/daemon.ts";
import {
  type Bench,
  check,
  type Env,
  emptyNode,
  median,
  ms,
  peakMb,
  ROOT,
  type Suite,
  sideBySide,
  times,
} from "./harness.ts";

const BYTE_MS = byteMsAt(115_200);
const BULK_SIZES = { flat: 5944, paged: 6136 };

/** A simulator in a process of its own, on a pseudo-terminal that becomes DSPI_PORT. */
export async function plugIn(bench: Bench, ...options: string[]): Promise<string> {
  const port = bench.path(`dspi${options.join("")}`);
  await bench.serve(["dspi", "sim", "--link", port, ...options]);
  bench.env.DSPI_PORT = port;
  bench.defer(() => bench.run(["dspi", "owner", "stop", "--port", port]));
  return port;
}

/** Starts `dspi serve` on a free port, and gives its address. */
export async function startServer(bench: Bench, env: Env = {}): Promise<string> {
  const { line } = await bench.serve(["dspi", "serve", `--listen=${LOOPBACK}:0`, "--json"], env);
  return JSON.parse(line).url;
}

/** An AutoEq file whose every band and preamp differs from the other variant's. */
export function autoEq(bench: Bench, variant: number): string {
  const bands = range(10).map(
    (n) =>
      `Filter ${n + 1}: ON PK Fc ${Math.round(40 * 1.8 ** n) + variant} Hz Gain ${(n % 3) - 1 + variant / 2} dB Q 1.${n}`,
  );
  writeFileSync(bench.path(`eq${variant}.txt`), [`Preamp: -${4 + variant} dB`, ...bands].join("\n"));
  return bench.path(`eq${variant}.txt`);
}

/** The device's own time for one of these applies: a blocking loop exchanges the same frames with it. */
export function deviceTime(port: string, traces: string[], count = 9): number {
  const frames = [...traces.join("").matchAll(/event=(written|response) .*bytes=(\w+)/g)];
  const fd = openSync(port, constants.O_RDWR | constants.O_NOCTTY);
  const rounds = range(count).map(() => {
    const start = performance.now();
    for (const [, event, hex] of frames) {
      const frame = Buffer.from(hex, "hex");
      if (event === "written") writeSync(fd, frame);
      else for (let at = 0; at < frame.length; ) at += readSync(fd, frame, at, frame.length - at, null);
      check(frame.toString("hex") === hex, "the device gave the same answers");
    }
    return performance.now() - start;
  });
  closeSync(fd);
  return median(rounds) / traces.length;
}

async function burstRate(bench: Bench, count: number, ...more: string[]): Promise<number> {
  const { outcomes, mismatched, per_second } = (
    await bench.run(["dspi", "burst", `--count=${count}`, "--json", ...more])
  ).json();
  check(outcomes.ok === count && mismatched === 0, "every read got its own answer");
  return per_second;
}

export const dspiSuite: Suite = {
  async "start-up"(bench) {
    for (const command of ["dspi --help", "dspi --version", "optocam --help", "optocam --version"]) {
      const { node, ours } = await sideBySide(60, {
        node: emptyNode(bench),
        ours: async () => (await bench.run(command.split(" "))).ms,
      });
      const measured = `${ms(ours)}, ${times(ours / node)} an empty node (${ms(node)})`;
      bench.report({ work: `\`${command}\``, measured, target: "at most 1.5×", met: ours / node <= 1.5 });
    }
  },

  async "dspi apply slot"(bench) {
    const port = await plugIn(bench, "--no-audio");
    let turn = 0;
    const apply = async (...more: string[]) => {
      const slot = 2 + (turn++ % 2);
      const ran = await bench.run(["dspi", "apply", ["vocal", "bass"][slot - 2], ...more]);
      check(ran.stdout.includes(`slot ${slot}`), "the slot was applied");
      return ran.ms;
    };
    for (const [work, limit, isCold] of [
      ["owner running", 2.2, false],
      ["owner not yet running", 5.5, true],
    ] as const) {
      const prepare = async () => isCold && (await bench.run(["dspi", "owner", "stop"]));
      const traces: string[] = [];
      for (const _ of range(3)) {
        await prepare();
        await apply("--trace");
        traces.push(readFileSync(bench.path("stderr"), "utf8"));
      }
      await bench.run(["dspi", "owner", "stop"]);
      const deviceMs = deviceTime(port, traces.slice(1));
      const pair = async () => (await prepare().then(() => apply())) + (await prepare().then(() => apply()));
      const { node, ours } = await sideBySide(15, {
        node: emptyNode(bench),
        ours: async () => (await pair()) / 2,
      });
      const ratio = (ours - deviceMs) / node;
      const measured = `${ms(ours)}: the device's ${ms(deviceMs)}, plus ${times(ratio)} an empty node`;
      bench.report({
        work: `\`dspi apply\` of a slot, ${work}`,
        measured,
        target: `at most ${limit}×`,
        met: ratio <= limit,
      });
    }
  },

  async "dspi backup"(bench) {
    const port = await plugIn(bench, "--no-audio");
    let folders = 0;
    const backUp = (...more: string[]) => bench.run(["dspi", "backup", `backup${folders++}`, ...more]);
    await backUp();
    await backUp("--trace");
    const trace = readFileSync(bench.path("stderr"), "utf8");
    const { ours } = await sideBySide(3, { ours: async () => (await backUp()).ms });
    await bench.run(["dspi", "owner", "stop"]);
    const deviceMs = deviceTime(port, [trace], 3);
    bench.report({
      work: "`dspi backup` at 115200 baud",
      measured: `${ms(ours)}, ${times(ours / deviceMs)} the device's own time (${ms(deviceMs)})`,
      target: "at most 1.25×",
      met: ours / deviceMs <= 1.25,
    });
  },

  async "dspi apply floor"(bench) {
    await plugIn(bench);
    await bench.run(["dspi", "status"]);
    const socket = join(
      bench.env.DSPI_LOCK_DIR,
      readdirSync(bench.env.DSPI_LOCK_DIR).find((name) => name.endsWith(".sock"))!,
    );
    const client = async () =>
      (await bench.run(["node", join(ROOT, "bench/peers/bare-client.cjs"), socket])).ms;
    const { node, bare } = await sideBySide(60, { node: emptyNode(bench), bare: client });
    bench.report({
      work: "A bare Node script that only connects to the owner",
      measured: `${times(bare / node)} an empty node`,
    });
  },

  async "dspi apply file"(bench) {
    for (const [dialect, size] of Object.entries(BULK_SIZES)) {
      await plugIn(bench, `--dialect=${dialect}`);
      let turn = 0;
      const { ours } = await sideBySide(9, {
        ours: async () => {
          const ran = await bench.run(["dspi", "apply", autoEq(bench, turn++ % 2), "--json"]);
          check(ran.json().changes.length === 22, "twenty bands and two preamps were written");
          return ran.ms;
        },
      });
      const ratio = (3 * (size + 18) * BYTE_MS) / ours;
      const measured = `${ms(ours)}, ${times(ratio)} as fast as the wire time of a bulk read, write and re-read`;
      bench.report({
        work: `\`dspi apply\` of ten bands on two channels, ${dialect}`,
        measured,
        target: "at least 4×",
        met: ratio >= 4,
      });
    }
  },

  async "dspi burst paced"(bench) {
    await plugIn(bench);
    const count = 960;
    const capacity =
      (count * 1000) / range(count).reduce((sum, turn) => sum + (18 + readAt(turn).length) * BYTE_MS, 0);
    const { ours } = await sideBySide(3, { ours: () => burstRate(bench, count) });
    const measured = `${ours.toFixed(0)} a second, ${((100 * ours) / capacity).toFixed(1)}% of the wire`;
    bench.report({
      work: "`dspi burst`, reads at 115200 baud",
      measured,
      target: "at least 90%",
      met: ours / capacity >= 0.9,
    });
  },

  async "dspi burst unpaced"(bench) {
    const port = await plugIn(bench, "--unpaced");
    const count = 30_000;
    const tsx = join(ROOT, "node_modules/.bin/tsx");
    const { logged, printed, mutex } = await sideBySide(3, {
      logged: () => burstRate(bench, count),
      printed: () => burstRate(bench, count, "--trace"),
      mutex: async () => {
        await bench.run(["dspi", "owner", "stop"]);
        return Number(
          (await bench.run([tsx, join(ROOT, "bench/peers/mutex-serialport.ts"), port, `${count}`])).stdout,
        );
      },
    });
    for (const [work, rate] of [
      ["with the trace log", logged],
      ["with `--trace` printed too", printed],
    ] as const) {
      const measured = `${rate.toFixed(0)} a second, ${times(rate / mutex)} a mutex around a serialport stream`;
      bench.report({
        work: `\`dspi burst\`, unpaced, ${work}`,
        measured,
        target: "at least 1×",
        met: rate >= mutex,
      });
    }
  },

  async "dspi serve"(bench) {
    await plugIn(bench);
    const url = await startServer(bench);
    const rate =
      (...how: string[]) =>
      async () => {
        const { outcomes, per_second } = (
          await bench.run(["dspi", "burst", "vocal", "bass", "--count=100", "--yes", "--json", ...how])
        ).json();
        check(outcomes.ok === 100, "every apply succeeded");
        return 100_000 / per_second;
      };
    const { merged, plain } = await sideBySide(1, { merged: rate("--url", url), plain: rate() });
    const measured = `${ms(merged)}, ${times(plain / merged)} as fast as one load after another`;
    bench.report({
      work: "100 `PUT`s at once for two presets",
      measured,
      target: "at least 10×",
      met: plain / merged >= 10,
    });
  },

  async "dspi owner memory"(bench) {
    await plugIn(bench, "--unpaced");
    await burstRate(bench, 10_000);
    const { pid } = (await bench.run(["dspi", "owner", "status", "--json"])).json();
    const early = peakMb(pid);
    await burstRate(bench, 1_000_000);
    const late = peakMb(pid);
    const measured = `${early.toFixed(0)} MB after 10,000 exchanges, ${late.toFixed(0)} MB after a million`;
    bench.report({
      work: "The owner's peak memory",
      measured,
      target: "at most 100 MB, and within 25%",
      met: late <= 100 && late <= early * 1.25,
    });
  },
};
