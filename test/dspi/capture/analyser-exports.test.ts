import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { Failure } from "../../../src/core/failure.ts";
import { MOST_BYTES_AHEAD, WireMerger } from "../../../src/dspi/capture/read/wires.ts";
import { meaningOf } from "../../../src/dspi/capture/render/describe.ts";
import { preciseIso } from "../../../src/dspi/capture/traffic.ts";
import { encodeReply, NO_BYTES } from "../../../src/dspi/protocol/frames.ts";
import { dspiSandbox, frame, getFrame } from "../rig.ts";
import { EXPORTS, type ExportName, exported, onWires } from "./analyser-exports.ts";
import { analyser, read } from "./helpers.ts";

const [PROBE, REPLY] = [frame("probe"), frame("probe-reply-paged")];
const answer = (payload: Uint8Array) =>
  encodeReply({ type: "get", status: 0, payload: Buffer.from(payload) });
const TABLE = "Logic 2's table";

describe.each(Object.keys(EXPORTS) as ExportName[])("%s", (form) => {
  it("gives back any exchanges, with directions and times, however the input is cut", async () => {
    const payloads = fc.array(fc.uint8Array({ maxLength: 90 }), { minLength: 1, maxLength: 4 });
    await fc.assert(
      fc.asyncProperty(payloads, fc.integer({ min: 7, max: 5000 }), async (replies, size) => {
        const frames = replies.flatMap((payload) => [getFrame(0x21), answer(payload)]);
        const bytes = onWires(frames);
        const { seen, findings } = await read(exported(form, bytes), size);
        expect(seen.map(({ direction, bytes }) => [direction, bytes])).toEqual(
          frames.map((it, index) => [index % 2 ? "rx" : "tx", it]),
        );
        expect(findings()).toEqual([]);
        if (form === "sigrok's text") expect(seen[0].time).toBeUndefined();
        else expect(seen.at(-1)!.time).toBeCloseTo(bytes.at(-1)!.at / 1000, 4);
      }),
      { seed: 18, numRuns: 25 },
    );
  });

  it("reads or refuses a damaged file, and never crashes", async () => {
    const text = exported(form, onWires([PROBE, REPLY]));
    await fc.assert(
      fc.asyncProperty(fc.nat(text.length), fc.nat(9), fc.string({ maxLength: 4 }), async (at, cut, junk) => {
        const result = await read(text.slice(0, at) + junk + text.slice(at + cut)).catch((error) => error);
        if (result instanceof Error) expect(result).toBeInstanceOf(Failure);
        else expect(result.hex.length || result.skipped.count).toBeGreaterThan(0);
      }),
      { seed: 18, numRuns: 60 },
    );
  });
});

it("finds a race before the first reply, and blames no lone wire for missing replies", async () => {
  const raced = onWires([PROBE, NO_BYTES, PROBE, REPLY, NO_BYTES, REPLY]);
  expect((await read(exported(TABLE, raced))).findings()).toEqual(["overlap"]);
  expect(
    (
      await read(
        exported(
          TABLE,
          raced.filter(({ wire }) => wire === 0),
        ),
      )
    ).findings(),
  ).toEqual([]);
});

it("takes no long reply for a silence", async () => {
  const { seen, findings } = await read(
    exported(TABLE, onWires([getFrame(0x240), answer(new Uint8Array(6136))])),
  );
  expect([seen.length, findings()]).toEqual([2, []]);
});

it("reads times before the trigger, and by the wall clock", async () => {
  const early = await read(exported(TABLE, onWires([PROBE], -1001)));
  expect(preciseIso(early.seen[0].time!)).toBe("1969-12-31T23:59:59.999869Z");
  const dated = exported(TABLE, onWires([PROBE])).replace(/,0\.(\d+),/g, ",2024-07-06T21:54:02.$1+02:00,");
  expect(preciseIso((await read(dated)).seen[0].time!)).toBe("2024-07-06T19:54:02.001870Z");
});

it("finds the columns in any order, and passes over other analyzers' rows", async () => {
  const text = "data,start_time,type,name\n0xA5,1,Data,uart\n,1.0001,start,I2C\n0x02,1.0002,data,uart\n";
  expect((await read(text)).hex).toBe("a502");
});

it("joins the two files that Logic exports, one for each wire", async () => {
  const { dspi, sandbox } = dspiSandbox();
  const bytes = onWires(Array.from({ length: 300 }, () => [PROBE, REPLY]).flat());
  const files = [1, 0].map((wire) =>
    sandbox.write(
      `${wire}.csv`,
      exported(
        "one Saleae analyzer",
        bytes.filter((it) => it.wire === wire),
      ),
    ),
  );
  const { json } = await dspi("decode", ...files, "--summary", "--json");
  expect(json).toMatchObject({ requests: 300, replies: 300, faults: 0, latency_ms: { max: 2.5 } });
});

it("lets one wire run ahead of the other only so far", () => {
  const add = (count: number) => {
    const wires = new WireMerger(analyser().sink);
    for (let index = 1; index <= count; index++) wires.add("one", 0, index, index);
    wires.add("other", 0, 0, 0);
  };
  add(MOST_BYTES_AHEAD - 1);
  expect(() => add(MOST_BYTES_AHEAD)).toThrow("earlier than the lines before it");
});

it.each([
  ["Time [s],Value,Parity Error,Framing Error\n0.1,'165',,\n", /Line 2 .* "'165'", which is not a byte/],
  ["Time [s],Value\n0.1,0x01A5\n", /not a byte/],
  ["Time [s],Value\n0.2,0xA5\n0.1,0x02\n", /Line 3 .* earlier/],
  ["name,type,start_time,data\na,data,1,0x00\nb,data,2,0x00\nc,data,3,0x00\n", /third wire, "c"/],
  ['{"traceEvents":[{"ph":"B","ts":1,"pid":"uart-1","tid":"RX","name":"A5"}]}', /not as sigrok-cli wrote it/],
  ["uart-1: 165\n", /not a byte in hex/],
  ["uart-1: A5\nuart-2: A5\n", /second decoder/],
  ["Time [s],Channel 0,Channel 1\n0.000,1,1\n", /Saleae export of samples/],
  ["$date Mon Jan  4 12:00:40 2027 $end\n", /VCD/],
  ["<SALEAE>\0\0\0\0", /Saleae's binary export/],
  [`PK\x03\x04${"\0".repeat(26)}digital-0.bin`, /Logic 2 capture/],
  [`PK\x03\x04${"\0".repeat(26)}notes.txt`, /zip archive/],
  ["\x1f\x8b\x08\0\0\0", /gzip/],
])("refuses %j with the reason", async (text, message) => {
  for (const size of [3, 1000])
    await expect(read(Buffer.from(text, "latin1"), size)).rejects.toThrow(message);
});

it("names the health fields in both dialects", () => {
  const status = answer(Buffer.from("0201030280bb00000700000032000000", "hex"));
  for (const code of [0xe2, 0x0320])
    expect(Object.fromEntries(meaningOf(status, getFrame(code)).arguments)).toMatchObject({
      spdif_state: "locked",
      spdif_lock_losses: 2,
      spdif_rate: 48000,
      spdif_parity_errors: 7,
    });
  expect(meaningOf(getFrame(0x50, 17)).arguments).toEqual([["selector", "output_starvations"]]);
  expect(meaningOf(answer(Buffer.of(9, 0, 0, 0)), getFrame(0x50, 17)).arguments).toEqual([
    ["output_starvations", 9],
  ]);
});
