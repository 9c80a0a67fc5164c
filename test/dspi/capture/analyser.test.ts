import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { latencyOf } from "../../../src/dspi/capture/analyse/analyser.ts";
import { TrafficSummary } from "../../../src/dspi/capture/analyse/summary.ts";
import { describeFrame } from "../../../src/dspi/capture/render/describe.ts";
import { observationJson } from "../../../src/dspi/capture/render/render.ts";
import type { TrafficChannel } from "../../../src/dspi/capture/traffic.ts";
import { allCommands } from "../../../src/dspi/protocol/commands/catalog.ts";
import { encodeNotification, encodeReply, encodeRequest } from "../../../src/dspi/protocol/frames.ts";
import { PARAMETERS } from "../../../src/dspi/protocol/settings/parameters.ts";
import { setCall } from "../../../src/dspi/protocol/settings/settings.ts";
import { DIALECTS, FRAME_NAMES, frame } from "../rig.ts";
import { analyser } from "./helpers.ts";

const GET = frame("paged-get-master-volume");
const VOLUME = frame("master-volume-reply");
const SET = frame("paged-set-master-volume");
const OK = frame("set-ok");
const flipped = (bytes: Buffer, at: number) =>
  Buffer.from(bytes.map((byte, index) => (index === at ? byte ^ 1 : byte)));

type Step = [time: number, channel: TrafficChannel, bytes: Buffer];

function play(steps: Step[]) {
  const result = analyser();
  for (const [time, channel, bytes] of steps) result.sink.bytes(channel, bytes, time);
  result.sink.end(10_000);
  const summary = new TrafficSummary();
  for (const seen of result.seen) summary.add(seen);
  return { ...result, cause: summary.toJSON().cause };
}

// biome-ignore format: a scenario to a line
const SCENARIOS: [name: string, steps: Step[], findings: string[], cause?: string][] = [
  ["a clean exchange", [[0, "tx", GET], [2, "rx", VOLUME], [3, "tx", SET], [5, "rx", OK]], []],
  ["the probe of flat firmware", [[0, "tx", frame("probe")], [2, "rx", frame("probe-reply-flat")]], []],
  ["a reply that a flash write pauses", [[0, "tx", GET], [2, "rx", VOLUME.subarray(0, 4)], [140, "rx", VOLUME.subarray(4)]], []],
  ["two requests in flight", [[0, "tx", GET], [1, "tx", SET], [2, "rx", VOLUME], [3, "rx", OK]], ["overlap"], "race"],
  ["interleaved requests", [[0, "tx", GET.subarray(0, 5)], [1, "tx", SET], [3, "rx", frame("get-crc-error")]], ["interleaved", "damaged_request", "no_reply"], "race"],
  ["a cut request", [[0, "tx", SET.subarray(0, 10)], [200, "tx", GET], [202, "rx", VOLUME]], ["cut"], "wiring"],
  ["a cut reply", [[0, "tx", GET], [2, "rx", VOLUME.subarray(0, 7)], [700, "tx", GET], [702, "rx", VOLUME]], ["cut"], "wiring"],
  ["a bad CRC", [[0, "tx", GET], [2, "rx", flipped(VOLUME, 6)], [3, "tx", SET], [5, "rx", OK]], ["bad_crc"], "wiring"],
  ["a reply without a request", [[0, "rx", OK]], ["stray_reply"], "unasked"],
  ["a retry after a lost reply", [[0, "tx", GET], [200, "tx", GET], [202, "rx", VOLUME]], ["no_reply"], "lost_replies"],
  ["a late reply", [[0, "tx", SET], [650, "tx", GET], [700, "rx", OK], [702, "rx", VOLUME]], ["no_reply", "late_reply"], "lost_replies"],
  ["a silent device", [[0, "tx", GET], [700, "tx", GET]], ["no_reply", "no_reply"], "silence"],
  ["a wrong baud rate", [[0, "tx", GET], [2, "rx", Buffer.from("00fe80f8", "hex")]], ["noise", "no_reply"], "baud"],
  ["an echo", [[0, "tx", GET], [1, "rx", GET], [2, "rx", VOLUME]], ["echo"], "echo"],
  ["a refusal", [[0, "tx", SET], [2, "rx", frame("set-error")]], ["refused"], "firmware"],
  ["adapters clipped on either way round", [[0, "b", GET], [2, "a", VOLUME]], []],
  ["an adapter that hands over its request late", [[0, "a", VOLUME], [12, "b", GET]], []],
];

it.each(SCENARIOS)("names %s", (_, steps, findings, cause) => {
  const result = play(steps);
  expect([result.findings(), result.cause]).toEqual([findings, cause]);
});

it("gives each reply of a race the ID and the latency of its own request", () => {
  const { sink, seen } = analyser();
  sink.bytes("tx", GET, 0, "first");
  sink.bytes("tx", GET, 1, "second");
  sink.bytes("rx", Buffer.concat([VOLUME, VOLUME]), 5, "second");
  expect(seen.slice(2).map((reply) => [reply.id, latencyOf(reply)])).toEqual([
    ["first", 5],
    ["second", 4],
  ]);
});

it("blames nobody for what a gap hid", () => {
  const { sink, findings } = analyser();
  sink.bytes("tx", SET, 0);
  sink.bytes("rx", OK.subarray(0, 3), 1);
  sink.gap(3, 2);
  sink.bytes("rx", Buffer.concat([OK.subarray(4), VOLUME]), 3);
  sink.bytes("tx", GET, 4);
  sink.bytes("rx", VOLUME, 5);
  sink.end(9000);
  expect(findings()).toEqual([]);
});

it.each([
  [[GET, GET, SET], []],
  [[VOLUME, OK], []],
  [[GET, GET, VOLUME, VOLUME], ["overlap"]],
  [[GET, VOLUME, SET], ["no_reply"]],
])("pairs the frames of one stream only if it holds both ways (%#)", (frames, expected) => {
  const { sink, findings } = analyser();
  sink.bytes("both", Buffer.concat(frames));
  sink.end();
  expect(findings()).toEqual(expected);
});

it("gives out every byte once and can print it, whatever comes", () => {
  const known = fc.constantFrom(...FRAME_NAMES).map(frame);
  const piece = fc.oneof(
    known,
    known.map((bytes) => bytes.subarray(0, 6)),
    fc.uint8Array().map(Buffer.from),
  );
  const step = fc.tuple(fc.nat(300), fc.constantFrom<TrafficChannel>("tx", "rx", "a", "b", "both"), piece);
  const property = fc.property(fc.array(step, { maxLength: 30 }), (steps) => {
    const timeOf = (index: number) => steps.slice(0, index + 1).reduce((sum, [pause]) => sum + pause, 0);
    const { seen } = play(steps.map(([, channel, bytes], index) => [timeOf(index), channel, bytes]));
    const printed = seen.map((it) => (observationJson(it) as { hex: string }).hex).join("");
    expect(printed.length / 2).toBe(steps.reduce((sum, [, , bytes]) => sum + bytes.length, 0));
  });
  fc.assert(property, { seed: 3, numRuns: 300 });
});

describe("describeFrame", () => {
  it("reads literal frames of both dialects", () => {
    expect(describeFrame(SET)).toBe("ROUTE.MASTER_VOLUME master-volume=-20dB");
    expect(describeFrame(frame("flat-set-master-volume"))).toBe("SET_MASTER_VOLUME master-volume=-20dB");
    expect(describeFrame(VOLUME, frame("flat-get-master-volume"))).toBe("OK master-volume=-20dB");
    expect(describeFrame(VOLUME)).toBe("OK bytes=4");
    expect(describeFrame(VOLUME.subarray(0, 6))).toBe("6 bytes, not one frame");
  });

  it.each(DIALECTS)("reads a %s band", (dialect) => {
    const record = Buffer.from("0100000000007a440000803f0000c0c0", "hex");
    const call = setCall(dialect, { parameter: PARAMETERS.band, address: 0x0802 }, record);
    expect(describeFrame(encodeRequest(call))).toContain(
      "setting=channel.9.band.3 type=peak bypass=off qp=0 freq=1000Hz q=1 gain=-6dB",
    );
  });

  it("names every command, and stays printable on any payload", () => {
    const bytes = fc.uint8Array({ maxLength: 48, size: "max" }).map(Buffer.from);
    const property = fc.property(fc.nat(0xffff), bytes, (value, data) => {
      for (const { type, code, name } of allCommands().filter(({ isLate }) => !isLate)) {
        const payload = type === "set" ? data : Buffer.alloc(0);
        const request = encodeRequest({ type, code, value, length: payload.length, payload });
        const reply = encodeReply({ type: "get", status: 0, payload: data });
        const text = `${describeFrame(request)} ${describeFrame(reply, request)}`;
        if (!text.startsWith(`${name} `) || /\p{Cc}/u.test(text)) return false;
      }
      return [...Array(18).keys()].every(
        (event) => !/\p{Cc}/u.test(describeFrame(encodeNotification(Buffer.of(2, event, 0, 1, ...data)))),
      );
    });
    fc.assert(property, { seed: 3, numRuns: 60 });
  });
});
