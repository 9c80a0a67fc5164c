import { join } from "node:path";
import { expect, it } from "vitest";
import { recordingOf } from "../../../src/dspi/capture/read/recordings.ts";
import { MOST_LISTED, Replay } from "../../../src/dspi/capture/replay/replay.ts";
import { MOST_BYTES, MOST_REQUESTS, readScript, type Step } from "../../../src/dspi/capture/replay/script.ts";
import { RP2040 } from "../../../src/dspi/protocol/chips.ts";
import { encodeReply, encodeRequest, NO_BYTES } from "../../../src/dspi/protocol/frames.ts";
import { ROOT } from "../../support/sandbox.ts";
import { dspiSandbox, frame, getFrame, MODELS, rig } from "../rig.ts";
import { simulatedTarget } from "./helpers.ts";

const set = (code: number, value = 0, payload = NO_BYTES) =>
  encodeRequest({ type: "set", code, value, length: payload.length, payload });
const got = (...bytes: number[]) => encodeReply({ type: "get", status: 0, payload: Buffer.from(bytes) });
const DONE = encodeReply({ type: "set", status: 0, payload: NO_BYTES });
const [ACTIVE, LOAD_2] = [getFrame(0x0214), set(0x0211, 1)];
const step = (time: number, request: Buffer, reply?: Buffer): Step => ({
  time,
  request,
  reply,
  followsGap: false,
});
const scriptOf = (...chunks: Buffer[]) => readScript(recordingOf({ name: "it", chunks }));

async function replayed(steps: Step[], timed = false) {
  const { target, sentAt } = simulatedTarget({});
  const replay = new Replay(target, { timed });
  await replay.run(steps);
  return { replay, sentAt };
}

it("keeps every pause with --timed, and otherwise only those after a change", async () => {
  const steps = [
    step(0, ACTIVE, got(0)),
    step(5000, LOAD_2, DONE),
    step(5200, getFrame(0x0215)),
    step(60_000, ACTIVE, got(1)),
  ];
  expect((await replayed(steps, true)).sentAt).toEqual([0, 5000, 5200, 60_000]);
  expect(await replayed(steps)).toMatchObject({
    sentAt: [0, 0, 200, 1500],
    replay: { different: 0, uncompared: 1 },
  });
});

it("lets a device take longer over a load than the capture's did, but not end elsewhere", async () => {
  const polls = (last: number) => [
    step(0, LOAD_2, DONE),
    step(1, ACTIVE, got(0)),
    step(2, ACTIVE, got(last)),
  ];
  expect((await replayed(polls(1))).replay.different).toBe(0);
  expect((await replayed(polls(2))).replay.differences).toMatchObject([{ expected: got(2), got: got(1) }]);
});

it("passes over live figures, but not their length", async () => {
  const other = (length: number) => got(...Array(length).fill(7));
  const live = [
    step(0, getFrame(0x0121), other(16)),
    step(0, getFrame(0x0140), other(16)),
    step(0, getFrame(0x0910), other(41)),
  ];
  const { replay } = await replayed([
    ...live,
    step(0, getFrame(0x0121), other(15)),
    step(0, getFrame(0x0550), other(4)),
  ]);
  expect(replay.differences.map(({ exchange }) => exchange)).toEqual([4, 5]);
});

it("leaves out a request that the device did not run", async () => {
  const busy = encodeReply({ type: "set", status: 1, payload: NO_BYTES });
  expect(await scriptOf(Buffer.concat([LOAD_2, busy, LOAD_2, DONE]))).toMatchObject([{ reply: DONE }]);
});

it("limits the requests and bytes that it holds, and the differences that it lists", async () => {
  const many = Buffer.alloc(MOST_REQUESTS * ACTIVE.length, ACTIVE);
  expect((await scriptOf(many)).length).toBe(MOST_REQUESTS);
  await expect(scriptOf(many, ACTIVE)).rejects.toThrow("over 100000 requests");
  await expect(scriptOf(Buffer.alloc(MOST_BYTES + 9000, set(0x0240, 0, Buffer.alloc(8000))))).rejects.toThrow(
    "32 MiB",
  );
  const { replay } = await replayed(Array(MOST_LISTED + 1).fill(step(0, ACTIVE, got(9))));
  expect([replay.different, replay.differences.length]).toEqual([MOST_LISTED + 1, MOST_LISTED]);
});

it("changes a real device only with --force, and lists what differs", async () => {
  const { dspi, sandbox, events } = await rig({ paced: false, audio: false });
  sandbox.write("load.bin", Buffer.concat([ACTIVE, got(4), LOAD_2, DONE]));
  expect((await dspi("replay", "load.bin", "--json")).json).toMatchObject({
    outcome: "invalid",
    reason: "needs_consent",
  });
  const { code, json } = await dspi("replay", "load.bin", "--reads-only", "--json");
  const differences = [
    { command: "STORE.PRESET_ACTIVE", expected: got(4).toString("hex"), got: got(0).toString("hex") },
  ];
  expect([code, json, events("load")]).toMatchObject([3, { exchanges: 1, left_out: 1, differences }, []]);
  expect((await dspi("replay", "load.bin", "--force")).stdout).toMatch(
    /expected OK active=5.*got +OK active=1.*2 exchanges/s,
  );
  expect(events("load")).toMatchObject([{ slot: 2 }]);
  expect((await dspi("replay", "load.bin", "--timed")).stderr).toContain("no times");
});

it("sends flat firmware no paged frame but the probe, even with --force", async () => {
  const { dspi, sandbox, events } = await rig({ dialect: "flat", paced: false });
  sandbox.write("paged.bin", Buffer.concat([frame("probe"), getFrame(0x0553)]));
  expect((await dspi("replay", "paged.bin", "--force")).stderr).toContain("not even --force");
  sandbox.write("mixed.bin", Buffer.concat([frame("probe"), getFrame(0x0553), getFrame(0x9a)]));
  expect((await dspi("replay", "mixed.bin", "--force", "--json")).json).toMatchObject({
    exchanges: 2,
    left_out: 1,
  });
  expect(events("hazard", "flash")).toEqual([]);
});

it("lists a lost reply, and is uncertain if the device goes silent after a change", async () => {
  const { dspi, sandbox, control } = await rig({ paced: false, audio: false });
  sandbox.write(
    "a.bin",
    Buffer.concat([LOAD_2, DONE, getFrame(0x0553), got(0, 0, 0xa0, 0xc1), set(0x0211), DONE]),
  );
  const replay = async () => (await dspi("replay", "a.bin", "--force", "--timeout=200", "--json")).json;
  await control("fault lost,on=MASTER_VOLUME_SAVED");
  expect(await replay()).toMatchObject({ outcome: "failed", exchanges: 3, differences: [{ got: null }] });
  await control("fault silent,on=MASTER_VOLUME_SAVED");
  expect(await replay()).toMatchObject({ outcome: "uncertain", exchanges: 2 });
});

it("replays the firmware's recording on --port sim, with no --force", async () => {
  const recording = join(ROOT, "test/dspi/fixtures/recordings/rp2350-new-device.cap");
  const { json } = await dspiSandbox().dspi("replay", recording, "--port=sim:flat:new:unpaced", "--json");
  expect(json).toMatchObject({ outcome: "ok", exchanges: 267, differences: [] });
});

it.each(MODELS)("has a hardware check that only reads a $dialect $chip.name", async (model) => {
  const { dspi, events, memory, control } = await rig({ ...model, paced: false });
  const before = memory.live.toString("hex", 20);
  const { json } = await dspi("replay", "--hardware-check", "--json");
  expect(json).toMatchObject({ outcome: "ok", uncompared: 0, left_out: 0 });
  expect(json.exchanges).toBeGreaterThan(90);
  expect([memory.live.toString("hex", 20), events("hazard", "flash")]).toEqual([before, []]);
  if (model.chip !== RP2040) return;
  await control("fault ignored,on=MASTER_VOLUME");
  expect((await dspi("replay", "--hardware-check", "--json")).json).toMatchObject({
    outcome: "failed",
    different: 1,
  });
});
