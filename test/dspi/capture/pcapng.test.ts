import { readdirSync, readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, it } from "vitest";
import { Failure } from "../../../src/core/failure.ts";
import { Analyser, type Observation } from "../../../src/dspi/capture/analyse/analyser.ts";
import type { TrafficSink } from "../../../src/dspi/capture/traffic.ts";
import { LARGEST_BLOCK } from "../../../src/dspi/capture/wireshark/packet-reader.ts";
import { PcapngWriter } from "../../../src/dspi/capture/wireshark/pcapng-writer.ts";
import { encodeReply } from "../../../src/dspi/protocol/frames.ts";
import { dspiSandbox, frame, getFrame } from "../rig.ts";
import { analyser, read } from "./helpers.ts";

const [PROBE, REPLY] = [frame("probe"), frame("probe-reply-paged")];

function pcapngOf(play: (sink: TrafficSink) => void): Buffer {
  const parts: Buffer[] = [];
  const writer = new PcapngWriter((bytes) => parts.push(bytes));
  play(new Analyser(writer));
  writer.finish();
  return Buffer.concat(parts);
}

const essentials = (seen: Observation[]) =>
  seen.map(({ kind, direction, bytes, time, id, finding }) => [
    kind,
    direction,
    bytes.toString("hex"),
    time,
    id,
    finding,
  ]);

async function expectRoundTrip(play: (sink: TrafficSink) => void, size?: number) {
  const direct = analyser();
  play(direct.sink);
  const back = await read(pcapngOf(play), size);
  expect([essentials(back.seen), back.gaps]).toEqual([essentials(direct.seen), direct.gaps]);
  return back;
}

it("reads back any traffic with its times, directions, IDs, gaps and findings", async () => {
  const damaged = Buffer.concat([REPLY.subarray(0, -1), Buffer.of(0)]);
  const event = fc.record({
    what: fc.constantFrom(PROBE, REPLY, damaged, Buffer.from("login: "), "gap" as const),
    pause: fc.constantFrom(0.125, 2, 150, 700),
    id: fc.constantFrom(undefined, "a-1", "é: x"),
  });
  await fc.assert(
    fc.asyncProperty(
      fc.array(event, { minLength: 1, maxLength: 12 }),
      fc.constantFrom(-2000, 1.8e12),
      fc.integer({ min: 1, max: 300 }),
      async (events, start, size) => {
        await expectRoundTrip((sink) => {
          let time = start;
          for (const { what, pause, id } of events) {
            time += pause;
            if (what === "gap") sink.gap(3, time);
            else sink.bytes(what === PROBE ? "tx" : "rx", what, time, id);
          }
          sink.end(time);
        }, size);
      },
    ),
    { seed: 18, numRuns: 200 },
  );
});

it("invents no fault for a slow frame, a dump of requests alone, or a second recording", async () => {
  const bulk = encodeReply({ type: "get", status: 0, payload: Buffer.alloc(6136) });
  const { findings } = await expectRoundTrip((sink) => {
    sink.bytes("tx", getFrame(0x240), 1000);
    for (let at = 0; at < bulk.length; at += 64) sink.bytes("rx", bulk.subarray(at, at + 64), 1001 + at);
    sink.bytes("tx", PROBE, 9000);
    sink.end(9001);
    sink.bytes("tx", PROBE, 20_000);
    sink.end(20_000);
  });
  expect(findings()).toEqual([]);
  const lone = await expectRoundTrip((sink) => {
    sink.bytes("both", Buffer.concat([PROBE, PROBE]));
    sink.end();
  });
  expect(lone.findings()).toEqual([]);
});

const SAMPLE = pcapngOf((sink) => {
  sink.bytes("tx", PROBE, 1000, "id");
  sink.bytes("rx", REPLY, 1002);
});

it("reads or refuses a damaged file, and never crashes", async () => {
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.tuple(fc.nat(SAMPLE.length - 1), fc.nat(255)), { maxLength: 3 }),
      async (edits) => {
        const file = Buffer.from(SAMPLE);
        for (const [at, byte] of edits) file[at] = byte;
        const result = await read(file, 50, "pcapng").catch((error) => error);
        if (result instanceof Error) expect(result).toBeInstanceOf(Failure);
        else
          for (const { kind, bytes } of result.seen)
            if (kind === "request" || kind === "reply") expect([PROBE, REPLY]).toContainEqual(bytes);
      },
    ),
    { seed: 18, numRuns: 500 },
  );
});

it("takes a cut last packet for a gap, and refuses a block of over 1 MiB", async () => {
  const cut = await read(SAMPLE.subarray(0, -5));
  expect([cut.hex, cut.gaps]).toEqual([PROBE.toString("hex"), [0]]);
  const withBlock = (size: number) => {
    const block = Buffer.alloc(size, 0x0f);
    for (const at of [4, size - 4]) block.writeUInt32LE(size, at);
    return read(Buffer.concat([SAMPLE, block]));
  };
  expect((await withBlock(LARGEST_BLOCK)).seen).toHaveLength(2);
  await expect(withBlock(LARGEST_BLOCK + 4)).rejects.toThrow(`at byte ${SAMPLE.length}`);
});

it("names a pcap file of another link", async () => {
  const header = (link: string) =>
    Buffer.from(`d4c3b2a102000400${"0".repeat(16)}ffff0000${link}000000`, "hex");
  await expect(read(header("01"))).rejects.toThrow("network traffic, link type 1");
  await expect(read(header("dc"))).rejects.toThrow("USB traffic");
});

it("writes the file whole or not at all, and over nothing but pcapng", async () => {
  const { dspi, sandbox } = dspiSandbox();
  const input = sandbox.write("in.hex", PROBE.toString("hex"));
  expect((await dspi("decode", input, "--pcapng", input)).stderr).toContain("is not a pcapng file");
  expect((await dspi("decode", input, "missing.cap", "--pcapng=out.pcapng")).code).toBe(1);
  expect(readdirSync(sandbox.home).filter((name) => name.startsWith("out"))).toEqual([]);
  sandbox.write("out.pcapng", SAMPLE);
  expect((await dspi("decode", input, "--pcapng=out.pcapng", "--json")).json).toMatchObject({
    outcome: "ok",
    requests: 1,
  });
  expect((await read(readFileSync(sandbox.path("out.pcapng")))).hex).toBe(PROBE.toString("hex"));
});
