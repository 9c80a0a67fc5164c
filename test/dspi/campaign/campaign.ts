// Mixed jobs from shell and HTTP clients while everything goes wrong. Every answer is checked against what
// the simulated device itself recorded.
import { existsSync, realpathSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { OUTCOMES } from "../../../src/core/failure.ts";
import { lockName } from "../../../src/dspi/link/serial/lock-file.ts";
import { RP2350 } from "../../../src/dspi/protocol/chips.ts";
import type { Dialect } from "../../../src/dspi/protocol/frames.ts";
import { PARAMETERS } from "../../../src/dspi/protocol/settings/parameters.ts";
import { recordIn } from "../../../src/dspi/protocol/settings/settings.ts";
import { paddedName } from "../../../src/dspi/sim/memory.ts";
import { cutFromBuild, seededRandom } from "../../support/campaign.ts";
import { type Rig, rig } from "../rig.ts";
import { louderThan } from "../sound.ts";
import { UNCHANGED } from "./served-device.ts";

const NAMES = ["flat", "vocal", "bass", "cinema", "night", "speech", "party", "studio", "garden", "late"];
/** Callers with a slot to themselves, so that each load of it can be traced to them. The rest share one. */
const SOLE_CALLERS = 5;
const CALLERS = 8;
const LINE_FAULTS = "lost late,ms=220 split,ms=4 corrupt noise damaged dropped busy stall,ms=200".split(" ");
const ANSWER_WITHIN_MS = 60_000;
/** A tweeter that is either padded down, as in every slot, or behind its high-pass. */
const TWEETER = [
  ["output.1.gain=-30", "output.1.crossover.1=flat"],
  ["output.1.gain=0", "output.1.crossover.1=lr4-hp 2500"],
];

interface Call {
  id: string;
  caller: number;
  kind: "apply" | "presets" | "set";
  /** A slot's index, or a master volume that no other call uses. */
  value: number;
  start: number;
  end: number;
  /** Missing if we killed the client. */
  answer?: any;
}

interface Plan {
  dialect: Dialect;
  seed: number;
  jobs: number;
  /** The chance of each kind of line fault, for each exchange. */
  faultRate?: number;
  /** A restart excuses a failure, so a campaign that looks for failures has none. */
  restarts?: boolean;
  without?: [string, string][];
}

export async function runCampaign({
  dialect,
  seed,
  jobs,
  faultRate = 0.002,
  restarts = true,
  without,
}: Plan) {
  const bench = await rig({ dialect, seed, baud: 921_600, audio: seed % 2 === 1, notify: seed % 3 === 1 });
  const { sandbox, memory, simulator, control } = bench;
  if (without) cutFromBuild(sandbox, without);
  Object.assign(sandbox.env, { DSPI_BAUD: "921600", DSPI_TIMEOUT: "120ms" });
  memory.names = NAMES.map(paddedName);
  memory.slots = NAMES.map((_, index) => memory.slots[index % 3]);
  for (const bulk of [memory.live, ...memory.slots]) bulk!.writeFloatLE(-30, PARAMETERS.outputGain.offset(0));
  const violations = watchLoudness(bench);
  const masterVolume = () => memory.live.readFloatLE(PARAMETERS.masterVolume.offset(0));
  const volumes = [{ time: 0, value: masterVolume() }];
  simulator.core.on(
    "changed",
    () =>
      masterVolume() !== volumes.at(-1)!.value && volumes.push({ time: Date.now(), value: masterVolume() }),
  );

  const { url } = await bench.serve();
  const calls: Call[] = [];
  const injected = { unplugs: 0, ownerKills: 0, clientKills: 0 };

  async function overShell({ id, kind, value }: Call, killAfterMs?: number) {
    const set = [`master-volume=${value}`, "volume=-10", ...TWEETER[Math.abs(value * 256) % 2]];
    const args = { apply: [NAMES[value]], presets: [], set }[kind];
    const { child, finished } = bench.start([kind, ...args, "--json", `--id=${id}`]);
    const killer = setTimeout(() => child.kill("SIGKILL"), killAfterMs ?? ANSWER_WITHIN_MS);
    const result = await finished;
    clearTimeout(killer);
    if (result.code === null && killAfterMs !== undefined) return undefined;
    if (result.lines.length !== 1 || result.code !== (OUTCOMES as any)[result.lines[0].outcome].exit) {
      violations.push(`${id} did not end exactly once: ${result.code} ${result.stdout}`);
    }
    return result.lines[0];
  }

  function overHttp({ id, kind, value }: Call, killAfterMs?: number) {
    const init = {
      headers: { "X-Request-Id": id },
      signal: AbortSignal.timeout(killAfterMs ?? ANSWER_WITHIN_MS),
    };
    const response =
      kind === "apply"
        ? fetch(`${url}/api/presets/${NAMES[value]}`, { ...init, method: "PUT" })
        : fetch(`${url}/api/presets`, init);
    return response
      .then((answer) => answer.json())
      .catch((error) => void (killAfterMs === undefined && violations.push(`${id} got no answer: ${error}`)));
  }

  async function runCaller(caller: number) {
    const { chance, between } = seededRandom(seed * 100 + caller);
    for (let turn = caller; turn < jobs; turn += CALLERS) {
      const kind = chance(0.1) ? "set" : chance(0.4) ? "apply" : "presets";
      const value = kind === "set" ? -21 - turn / 256 : Math.min(caller, SOLE_CALLERS) + 1;
      const killAfterMs = chance(0.03) ? between(1, 300) : undefined;
      const call: Call = { id: `job-${turn}`, caller, kind, value, start: Date.now(), end: 0 };
      call.answer = await (kind === "set" || chance(0.15) ? overShell : overHttp)(call, killAfterMs);
      call.end = Date.now();
      calls.push(call);
      if (!call.answer) injected.clientKills++;
      if (call.answer?.outcome === "unreachable") await delay(100);
      await injectFault();
    }
  }

  const { chance, between, pick } = seededRandom(seed);
  async function injectFault() {
    if (calls.length % 50 === 20) {
      injected.ownerKills++;
      bench.killOwners();
    } else if (restarts && calls.length % 25 === 10) {
      const command = pick(["GAIN", "MUTE", "PRESET_LOAD", "VOLUME"]);
      await control(`fault restart,on=${command},after=${between(0, 4)},ms=${between(20, 200)}`);
    } else if (calls.length % 50 === 45) {
      injected.unplugs++;
      await control(
        `fault unplug,after=${between(0, 3)},ms=${between(10, 200)}${chance(0.5) ? ",on=PRESET_LOAD" : ""}`,
      );
    }
  }

  for (const fault of LINE_FAULTS) await control(`fault ${fault},rate=${faultRate}`);
  // Loads are few among the exchanges, and are where it matters most.
  for (const fault of ["lost", "late,ms=220", "dropped", "silent,ms=900"])
    await control(`fault ${fault},on=PRESET_LOAD,rate=0.02`);
  await Promise.all(Array.from({ length: CALLERS }, (_, caller) => runCaller(caller)));

  await control("heal");
  await control("plug");
  const last = await bench.dspi("apply", "flat", "--timeout=2s");
  if (last.code !== 0 || memory.active !== 0) violations.push(`the device stayed locked: ${last.stderr}`);
  await bench.dspi("owner", "stop");
  if (existsSync(sandbox.path("locks", `LCK..${lockName(realpathSync(bench.port))}`)))
    violations.push("the lock file stayed");
  const outcomes: Record<string, number> = {};
  for (const { answer } of calls)
    outcomes[answer?.outcome ?? "killed"] = (outcomes[answer?.outcome ?? "killed"] ?? 0) + 1;
  violations.push(
    ...audit(calls, bench.events("load", "restart") as any, volumes),
    ...bench.events("hazard").map(({ what }) => `${what}`),
  );
  return {
    violations,
    outcomes,
    ...injected,
    restarts: bench.events("restart").length,
    lineFaults: bench.events("fault").length,
  };
}

/** Notes each moment at which the tweeter is unprotected, or the volume is heard to rise other than by a restart. */
function watchLoudness({ simulator, memory }: Rig): string[] {
  const violations: string[] = [];
  const volumeOf = (bulk: Buffer) => bulk.readFloatLE(PARAMETERS.volume.offset(0));
  const allowed = memory.slots.slice(0, 3).flatMap((slot) => {
    const crossed = Buffer.from(slot!);
    const highPass = recordIn(crossed, { parameter: PARAMETERS.band, address: (RP2350.inputs << 8) | 20 });
    highPass[0] = 35;
    highPass.writeFloatLE(2500, 4);
    crossed.writeFloatLE(0, PARAMETERS.outputGain.offset(0));
    return [slot!, crossed];
  });
  let heardVolume = 0;
  simulator.watchLive((bulk, cause) => {
    if (louderThan(allowed, [bulk], RP2350).length > 0) violations.push("the tweeter played unprotected");
    if (bulk[PARAMETERS.mute.offset(0)]) return;
    if (cause !== "restart" && volumeOf(bulk) > heardVolume) violations.push("the volume rose");
    heardVolume = volumeOf(bulk);
  });
  return violations;
}

function* audit(
  calls: Call[],
  loads: { time: number; slot: number; event: string }[],
  volumes: { time: number; value: number }[],
) {
  /** Callers whose last apply may still reach the device. */
  const inDoubt = new Set<number>();
  for (const call of calls) {
    const { id, caller, kind, value, start, end, answer } = call;
    const violation = (what: string) => `${id} (${kind} ${value}) ${what}: ${JSON.stringify(answer)}`;
    const isDuring = ({ time }: { time: number }) => time >= start && time <= end;
    const wasLoaded = loads.some((load) => load.slot === value + 1 && isDuring(load));
    if (answer && answer.request_id !== id) yield violation("got another's answer");
    const metRestart = loads.some((load) => load.event === "restart" && isDuring(load));
    if (answer && !["ok", "uncertain", ...UNCHANGED].includes(answer.outcome) && !metRestart)
      yield violation("was refused with no cause");
    if (kind === "presets" && answer?.outcome === "ok") {
      const before = loads.findLast(({ time }) => time <= start)?.slot ?? 1;
      if (answer.slots.map(({ name }: any) => name).join() !== NAMES.join())
        yield violation("got another's reply");
      if (answer.active !== before && !loads.some((load) => load.slot === answer.active && isDuring(load)))
        yield violation("named a slot that was not active");
    } else if (kind === "apply") {
      if (answer?.outcome === "ok" && (answer.preset !== NAMES[value] || !wasLoaded))
        yield violation("was ok and not loaded");
      if (UNCHANGED.includes(answer?.outcome) && wasLoaded && caller < SOLE_CALLERS && !inDoubt.has(caller))
        yield violation("changed the device");
      if (!answer || answer.outcome === "uncertain") inDoubt.add(caller);
      else if (answer.outcome === "ok") inDoubt.delete(caller);
    } else if (kind === "set") {
      const at = volumes.findIndex((volume) => volume.value === value);
      const wasUndone = volumes[at + 1]?.value === volumes[at - 1]?.value && volumes[at + 1]?.time <= end;
      if (answer?.outcome === "ok" && (at < 0 || !isDuring(volumes[at])))
        yield violation("was ok and not set");
      if (UNCHANGED.includes(answer?.outcome) && at >= 0 && !wasUndone && !metRestart)
        yield violation("changed the device");
    }
  }
}
