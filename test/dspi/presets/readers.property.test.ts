import fc from "fast-check";
import { expect, it } from "vitest";
import { parseAssignments } from "../../../src/dspi/settings/assignments.ts";
import { HEADPHONES, reader, readsOrRefuses, TWO_WAY } from "./files.ts";

const RUNS = { seed: 4, numRuns: 150 };

const band = fc.record({
  type: fc.constantFrom(1, 2, 3),
  freq: fc.integer({ min: 100, max: 200_000 }).map((tenths) => tenths / 10),
  gain: fc.integer({ min: -240, max: 120 }).map((tenths) => tenths / 10 + 0),
  q: fc.integer({ min: 100, max: 20_000 }).map((thousandths) => thousandths / 1000),
});
const bank = fc.array(band, { minLength: 1, maxLength: 10 });
type Band = typeof band extends fc.Arbitrary<infer Value> ? Value : never;

const spelling = fc.record({
  marks: fc.constantFrom(
    [".", ""],
    [".", ","],
    [",", ""],
    [",", "."],
    [",", "\u00a0"],
    [",", "\u202f"],
    [".", "’"],
    [",", " "],
  ),
  minus: fc.constantFrom("-", "\u2212", "\u2013"),
  space: fc.constantFrom(" ", "   ", "\t", "\u00a0"),
  lineEnd: fc.constantFrom("\n", "\r\n", "\r", "\n\n", " \r\n"),
  letterCase: fc.constantFrom("toString", "toUpperCase", "toLowerCase"),
  title: fc.constantFrom([], ["Filter Settings file", "Room EQ V5,20"], ["My headphones, 2nd try"]),
  encoding: fc.constantFrom("utf8", "utf8-bom", "utf16le", "utf16be"),
});
type Spelling = typeof spelling extends fc.Arbitrary<infer Value> ? Value : never;

function encoded(text: string, encoding: string): Buffer {
  if (encoding.startsWith("utf8")) return Buffer.from(encoding === "utf8" ? text : `\ufeff${text}`);
  const bytes = Buffer.from(`\ufeff${text}`, "utf16le");
  return encoding === "utf16le" ? bytes : bytes.swap16();
}

function numbers({ freq, gain, q }: Band, { marks: [decimal, group], minus }: Spelling): string[] {
  return [freq, gain, q].map((value) => {
    const [whole, fraction] = String(Math.abs(value)).split(".");
    const digits = whole.replace(/\B(?=\d{3}$)/, group) + (fraction ? decimal + fraction : "");
    return (value < 0 ? minus : "") + digits;
  });
}

const saved = (lines: string[], how: Spelling) =>
  encoded([...how.title, ...lines].join(how.lineEnd)[how.letterCase as "toString"](), how.encoding);

const filterLines = (bands: Band[], how: Spelling, codes: string[]) =>
  bands.map((one, at) => {
    const [freq, gain, q] = numbers(one, how);
    return ["Filter", `${at + 1}:`, "ON", codes[one.type], "Fc", freq, "Hz", "Gain", gain, "dB", "Q", q].join(
      how.space,
    );
  });

function tableLines(bands: Band[], how: Spelling, wanted: string): string[] {
  const gap = wanted === " " && /\s/.test(how.marks[1]) ? "\t" : wanted;
  const row = (cells: unknown[]) =>
    cells.map((cell) => (gap === "," && String(cell).includes(",") ? `"${cell}"` : cell)).join(gap);
  return [
    row(["Number", "Enabled", "Control", "Type", "Frequency(Hz)", "Gain(dB)", "Q", "Bandwidth(Hz)"]),
    ...bands.map((one, at) =>
      row([at + 1, "True", "Auto", ["", "PK", "LS_Q", "HS_Q"][one.type], ...numbers(one, how), 12]),
    ),
    "Compound_filters",
    row([1, "True", "Auto", "None"]),
  ];
}

it.each<[string, (bands: Band[], how: Spelling, gap: string) => string[]]>([
  ["AutoEq, APO and REW lines", (bands, how) => filterLines(bands, how, ["", "PK", "LSC", "HSC"])],
  ["a Console export", (bands, how) => ["[Master L]", ...filterLines(bands, how, ["", "PK", "LS", "HS"])]],
  ["REW's table", tableLines],
])("gives the same bands for %s however they are spelled", async (_, write) => {
  const { bands: read } = reader();
  const gaps = fc.constantFrom(" ", "\t", ", ", ",", ";");
  await fc.assert(
    fc.asyncProperty(bank, spelling, gaps, async (bands, how, gap) => {
      expect(await read(saved(write(bands, how, gap), how))).toMatchObject(bands);
    }),
    RUNS,
  );
});

it("gives the same bands for a .dspipreset however it is saved", async () => {
  const { bands: read } = reader();
  await fc.assert(
    fc.asyncProperty(bank, spelling, fc.jsonValue({ maxDepth: 2 }), async (bands, how, unknown) => {
      const eq = bands.map(({ freq, ...rest }) => ({ unknown, freqHz: freq, ...rest }));
      const text = JSON.stringify(
        { channels: [{ eq, channelId: 0 }], meta: unknown, schemaVersion: 1 },
        null,
        "\t",
      );
      expect(await read(encoded(text.replaceAll("\n", how.lineEnd), how.encoding))).toMatchObject(bands);
    }),
    RUNS,
  );
});

const DOCUMENT = {
  schemaVersion: 1,
  global: { inputPreampsDb: [-3], masterVolumeDb: -20 },
  loudness: { enabled: true },
  channels: [
    { channelId: 2, isOutput: true, name: "Sub", eq: [{ type: 1, freqHz: 50 }], crossover: [{ type: 34 }] },
  ],
  matrix: [{ input: 0, output: 0, gainDb: -3 }],
  io: { outputPins: [6], dacHwMute: { pin: 3 } },
};

it.each([
  ["filter text", HEADPHONES],
  ["a Console export", TWO_WAY],
  ["GraphicEQ", "GraphicEQ: 20 -1.5; 100 2; 1000 -5"],
  [
    "REW's table",
    "Number, Enabled, Control, Type, Frequency(Hz), Gain(dB), Q,\n1, True, Auto, PK, 50.5, 3.00, 4.5,\n",
  ],
  ["a .dspipreset", JSON.stringify(DOCUMENT)],
])("reads damaged %s or refuses it, and never crashes", async (_, text) => {
  const { read } = reader();
  const scraps = fc.oneof(
    fc.string({ unit: "binary", maxLength: 4 }),
    fc.constantFrom("e999", "-", "0", ",", "\n", "[", "null"),
  );
  await fc.assert(
    fc.asyncProperty(fc.nat(text.length), fc.nat(6), scraps, (at, length, scrap) =>
      readsOrRefuses(() => read(text.slice(0, at) + scrap + text.slice(at + length))),
    ),
    RUNS,
  );
});

it("reads a .dspipreset with any value anywhere, or refuses it", async () => {
  const { read } = reader();
  await fc.assert(
    fc.asyncProperty(fc.nat(32), fc.jsonValue({ maxDepth: 2 }), (place, replacement) => {
      let at = 0;
      return readsOrRefuses(() =>
        read(JSON.stringify(DOCUMENT, (_, value) => (at++ === place + 1 ? replacement : value))),
      );
    }),
    { ...RUNS, numRuns: 400 },
  );
});

it("reads any words given to set, or refuses them", async () => {
  const known = fc.constantFrom(
    "volume",
    "band.1",
    "route.1.2",
    "output.1-3.gain",
    "upmix",
    "loudness.outputs",
    "peak",
    "-3dB",
    "q=",
    "on",
    "1k",
    "constructor",
  );
  await fc.assert(
    fc.asyncProperty(fc.array(fc.oneof(known, known, fc.string()), { maxLength: 5 }), (words) =>
      readsOrRefuses(() => parseAssignments(words)),
    ),
    RUNS,
  );
});
