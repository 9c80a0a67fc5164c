import { readFileSync } from "node:fs";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { Failure } from "../../../src/core/failure.ts";
import { CaptureWriter } from "../../../src/dspi/capture/capture-file.ts";
import { Sandbox } from "../../support/sandbox.ts";
import { frame } from "../rig.ts";
import { read } from "./helpers.ts";

const [GET, REPLY] = [frame("paged-get-master-volume"), frame("master-volume-reply")];
const HEX = Buffer.concat([GET, REPLY]).toString("hex");
const pairs = (hex: string) => hex.match(/../g) ?? [];
const spaced = (bytes: Buffer) => pairs(bytes.toString("hex")).join(" ");
const ZEROS = "00 00 00 00 00 00 00 00  00 00 00 00 00 00 00 00  |................|";

const SPELLINGS: Record<string, (hex: string) => string> = {
  unspaced: (hex) => hex,
  wrapped: (hex) => hex.replace(/.{10}/g, "$&\r\n"),
  spaced: (hex) => pairs(hex).join(" ").toUpperCase(),
  colons: (hex) => pairs(hex).join(":"),
  dashes: (hex) => pairs(hex).join("-"),
  tabs: (hex) => pairs(hex).join("\t"),
  C: (hex) =>
    `{ ${pairs(hex)
      .map((byte) => `0x${byte}`)
      .join(", ")} }; // a frame`,
  Python: (hex) =>
    `b'${pairs(hex)
      .map((byte) => `\\x${byte}`)
      .join("")}'`,
  Node: (hex) => `<Buffer ${pairs(hex).join(" ")}>`,
  Arduino: (hex) =>
    pairs(hex)
      .map((byte) => byte.replace(/^0/, ""))
      .join(" "),
  titled: (hex) => `Bytes from the bench, 2026-05-01 10:30\r\r${hex}\r`,
};

describe("hex", () => {
  it.each(Object.entries(SPELLINGS))("reads any bytes as %s, in chunks of any size", async (_, spell) => {
    const property = fc.asyncProperty(
      fc.uint8Array({ maxLength: 80 }),
      fc.integer({ min: 1, max: 50 }),
      async (bytes, size) => {
        const hex = HEX + Buffer.from(bytes).toString("hex");
        expect((await read(spell(hex), size)).hex).toBe(hex);
      },
    );
    await fc.assert(property, { seed: 5, numRuns: 40 });
  });

  it.each(["unspaced", "spaced", "C", "Python"])("streams a single %s line of over 1 MiB", async (name) => {
    const hex = HEX.repeat(25_000);
    expect((await read(SPELLINGS[name](hex), 50_001)).hex === hex).toBe(true);
  });

  it.each([
    [
      "xxd",
      `00000000: ${HEX.slice(0, 32).replace(/..../g, "$& ")} ..P.. ab cd ....\n00000010: 0000 a0c1 ab91                           ab12..\n`,
    ],
    [
      "hexdump -C",
      `00000000  ${spaced(GET)} a5 82 00 04 00  |..P # ab|.......|\n00000010  00 00 a0 c1 ab 91       |......|\n00000016\n`,
    ],
    ["od -tx1", `0000000 ${spaced(GET)} a5 82 00 04 00\n0000020 00 00 a0 c1 ab 91\n0000026\n`],
    ["labelled lines", `TX: ${spaced(GET)}\nRX: ${spaced(REPLY)}\n`],
    ["a terminal's log", `Test 12\n[10:30:01] TX ${spaced(GET)}\n10:30:01.250 RX -> ${spaced(REPLY)}\n`],
    ["UTF-16", Buffer.from(`\ufeff${HEX}\r\n`, "utf16le")],
    ["a byte order mark", `\ufeff${HEX}`],
    ["raw bytes", Buffer.from(HEX, "hex")],
  ])("reads %s", async (_, input) => {
    for (const size of [1, 4096]) {
      const { hex, findings } = await read(input, size);
      expect([hex, findings()]).toEqual([HEX, []]);
    }
  });

  it("takes times and directions from socat -x -v, whichever end the device is", async () => {
    const { seen } = await read(
      [
        "2027/01/03 15:27:51 socat[7] N starting data transfer loop with FDs [5,5] and [6,6]",
        "< 2027/01/03 15:27:51.000462000  length=11 from=0 to=10",
        ` ${spaced(GET)}                 ab cd`,
        "--",
        "> 2027/01/03 15:27:51.465500  length=11 from=0 to=10",
        ` ${spaced(REPLY)}`,
      ].join("\n"),
    );
    expect(seen.map(({ direction, kind }) => `${direction} ${kind}`)).toEqual(["tx request", "rx reply"]);
    expect(seen[1].time! - seen[0].time!).toBeCloseTo(3.5);
  });

  it("fills in the rows that * stands for", async () => {
    expect((await read(`00000000  ${ZEROS}\n*\n00000040\n`)).hex).toBe("00".repeat(64));
  });

  it.each([
    ["a5 02 1O 00", /Line 1 of the sample has "1O", which is not hex/],
    ["\na50210000", /Line 2 .* odd number of digits/],
    ["165, 2, 16", /"165"/],
    ["sent at noon to the device: a5 02 50", /"sent"/],
    ["0000000 02a5 0050", /bytes swapped/],
    [`00000000  ${ZEROS}\n*\n01000020\n`, /over 16 MiB/],
  ])("names the mistake in %j", async (text, message) => {
    await expect(read(text)).rejects.toMatchObject({
      outcome: "invalid",
      message: expect.stringMatching(message),
    });
  });
});

describe("captures", () => {
  const HEADER = "dspi-capture 1 owner 2027-01-03T10:00:00.000000Z\n";
  const LINE = `2027-01-03T10:00:01.000250Z tx ${GET.toString("hex")} one\n`;

  it("reads back what was written", async () => {
    const sandbox = new Sandbox();
    let count = 0;
    const time = fc.integer({ min: 0, max: 1e9 }).map((microseconds) => 1.8e12 + microseconds / 1000);
    const step = fc.tuple(time, fc.option(fc.stringMatching(/^[\w.:/+@=-]{1,20}$/), { nil: undefined }));
    const property = fc.asyncProperty(
      fc.array(step),
      fc.integer({ min: 1, max: 200 }),
      async (steps, size) => {
        const path = sandbox.path(`${count++}.cap`);
        const writer = new CaptureWriter(path, "owner");
        for (const [at, id] of steps) writer.bytes("tx", GET, at, id);
        const requests = (await read(readFileSync(path), size)).seen.filter(({ kind }) => kind === "request");
        expect(requests.map(({ time, id }) => [Math.round(time! * 1000), id])).toEqual(
          steps.map(([at, id]) => [Math.round(at * 1000), id]),
        );
      },
    );
    await fc.assert(property, { seed: 5, numRuns: 40 });
  });

  it("adds to an earlier capture, even a cut one, and to no other file", async () => {
    const sandbox = new Sandbox();
    const path = sandbox.write("cut.cap", HEADER + LINE + LINE.slice(0, 20));
    new CaptureWriter(path, "proxy").bytes("tx", GET);
    const { seen, gaps } = await read(readFileSync(path));
    expect([seen.length, gaps]).toEqual([2, [0]]);
    const notes = sandbox.write("notes.txt", "mine");
    expect(() => new CaptureWriter(notes, "proxy")).toThrow(/is not a capture/);
    expect(readFileSync(notes, "utf8")).toBe("mine");
  });

  it.each([
    ["dspi-capture 2 owner\n", /version 2/],
    [`${HEADER}rubbish\n${LINE}`, /Line 2 .* not a line of a capture/],
    [HEADER + "a".repeat(2 << 20), /Line 2 .* longer than 1 MiB/],
  ])("refuses a capture that it cannot trust (%#)", async (text, message) => {
    await expect(read(text)).rejects.toThrow(message);
  });

  it("gives a result or a clear error for any input", async () => {
    const words = [
      HEADER,
      LINE,
      HEX,
      ZEROS,
      "\n",
      "\r",
      "*\n",
      "00000000  ",
      "00000100: ",
      "0x",
      " ",
      "gap 3",
      "end",
      "> length=9\n",
      "< 9999/99/99 99:99:99.1  length=1\n",
      "2027-13-03T10:00:01Z ",
      "rx ",
    ];
    const text = fc.array(fc.oneof(fc.constantFrom(...words), fc.string({ unit: "binary", maxLength: 3 })), {
      maxLength: 25,
    });
    const input = fc.oneof(
      text.map((parts) => parts.join("")),
      fc.uint8Array().map(Buffer.from),
    );
    const format = fc.constantFrom(undefined, "hex" as const, "capture" as const);
    const property = fc.asyncProperty(input, fc.integer({ min: 1, max: 99 }), format, (sample, size, as) =>
      read(sample, size, as).then(
        ({ seen }) => seen.every(({ time = 0 }) => Number.isFinite(new Date(time).getTime())),
        (error) => error instanceof Failure && error.outcome === "invalid" && Boolean(error.hint),
      ),
    );
    await fc.assert(property, { seed: 5, numRuns: 2000 });
  });
});
