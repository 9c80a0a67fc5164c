import { symlinkSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { fitPreset } from "../../../src/dspi/eq/fit.ts";
import { bankProblems } from "../../../src/dspi/presets/preset.ts";
import { readPreset } from "../../../src/dspi/presets/read-preset.ts";
import { response, sweep } from "../../../src/dspi/protocol/filters/response.ts";
import { peaks, reader, refusal, TWO_WAY } from "./files.ts";

const REW_EXPORT = `Filter Settings file
Room EQ V5.31.3
Dated: 2 Jan 2027 10:00:00
Notes:
Equaliser: Generic
Sub, 80 Hz at -3 dB
Filter 1: ON PK Fc 48 Hz Gain -8 dB Q 4`;

it.each([
  ["REW exports for two channels", `Channel: L\n${REW_EXPORT}\nChannel: R\n${REW_EXPORT}`],
  ["one device's section", `Device: Headphones USB Audio\n${REW_EXPORT}`],
  [
    "titles with numbers",
    "HD 650 (2020), bass +3 dB\n2027-01-02 10:00\nFilter: ON PK Fc 48 Hz Gain -8 dB Q 4\nPage 1 of 1",
  ],
])("reads %s", async (_, text) => {
  const { banks } = await reader().read(text);
  expect(banks.map(({ bands }) => bands.map(({ freq }) => freq))).toEqual([[48], [48]]);
});

describe("filter lines", () => {
  it.each([
    ["PEQ Fc 1\ufffd500 Hz Gain -5,5 dB BW Oct 1,000", { type: 1, freq: 1500, gain: -5.5, q: 1.41421 }],
    ["Modal Fc 60H z Gain 3,0 dB Q 5,25 T60 target 100 ms", { type: 1, freq: 60, q: 5.25 }],
    ["LPQ Fc 12.000 Hz Q 0,500", { type: 4, freq: 12000, q: 0.5 }],
    ["PK Fc 2.345,6 Hz Gain +1 dB Q 1", { freq: 2345.6 }],
    ["PK Fc 31.250 Hz Gain 1.5 dB Q 1", { freq: 31.25 }],
    ["PK Fc 1.2kHz Gain \u2013 3dB Q .5 # room mode", { freq: 1200, gain: -3, q: 0.5 }],
    ["PK Fc 1e3 Gain 1 Q 1", { freq: 1000 }],
    ["LS Fc 100 Hz Gain 6 dB Q 0.8", { type: 2, freq: 100, q: 0.8 }],
    ["LS Fc 100 Hz Gain 6 dB", { freq: 100, q: expect.closeTo(0.6688, 3) }],
    ["HSC 12 dB Fc 4000 Hz Gain 6 dB", { type: 3, freq: 4000, q: expect.closeTo(Math.SQRT1_2, 4) }],
    ["LS 12dB Fc 100 Hz Gain -8 dB", { freq: expect.closeTo(125.89, 1) }],
    ["HS 6dB Fc 1000 Hz Gain 4 dB", { freq: expect.closeTo(794.33, 1) }],
    ["NO Fc 50 Hz", { type: 6, q: 30 }],
    ["HP1 Fc 20 Hz", { type: 13 }],
    ["LS Q     Fc   90.0 Hz  Gain   2.50 dB Q  0.800", { type: 2, freq: 90, gain: 2.5, q: 0.8 }],
    ["HP Q     Fc   28.0 Hz  Q  0.900", { type: 5, freq: 28, q: 0.9 }],
    ["HP Q 0.9 Fc 28 Hz", { type: 5, freq: 28, q: 0.9 }],
    ["Notch Q  Fc   50.0 Hz  Q  8.000", { type: 6, q: 8 }],
    ["All pass  Fc   70.0 Hz  Q  0.600", { type: 7, q: 0.6 }],
    ["L-T      Fc   48.00 Hz  Q   1.10 Fp 32 Qp 0.60", { type: 11, freq: 48, q: 1.1, gain: 32, qp: 0.6 }],
  ])("reads %s", async (line, band) => {
    expect(await reader().bands(`Filter: ON ${line}`)).toMatchObject([band]);
  });

  it.each([
    ["Filter 1: ON BP Fc 100 Hz", /no filter of type "BP"/],
    ["Filter 1: ON PK Fc 100 Hz Q 1", /has no Gain/],
    ["Filter 1: ON PK Fc 100 Hz Gain 1 dB", /has no Q/],
    ["Filter 1: ON PK Fc 100 Hz Gain 65 dB Q 1", /gain 65 dB is above/],
    ["Filter 1: ON PK Fc 100 Hz Gain \ufffd3 dB Q 1", /cannot read/],
    ["Filter 1: ON PK Fc 12.500 Hz Gain 1.5 dB Q 1", /could mean 12.5 or 12500/],
    ["Filter 1: PK Fc 100 Hz Gain 1 dB Q 1", /ON or OFF/],
    ["Fliter 1: ON PK Fc 100 Hz Gain 1 dB Q 1", /cannot read/],
    [`Filter 1: ON HP Fc 100 Hz${" ".repeat(1000)}Q 5`, /over 1000 characters/],
    ["Pre-amp gain: -5.5 dB", /cannot read/],
    ["Gain: -5.5 dB", /cannot read/],
    ["GraphicEQ: 20 -1; 40", /"40" is not a frequency and a gain/],
    ["GraphicEQ: 20 -1; 1,000 2", /no thousands mark/],
    ["GraphicEQ: 20 -1; 40 31", /from -128 to \+30 dB/],
    [`GraphicEQ: ${"20 1; 30 2;".repeat(1001)}`, /at most 2000 points/],
    ["Convolution: room.wav", /nothing like/],
    ["Band\t90\t4\t1", /"Band 90 4 1"/],
    ["Delay: 3 ms", /only outputs/],
    ["Channel: RC", /not one of the channels/],
    ["biquad1,", /biquad coefficients/],
  ])("refuses %.50s with its line number", async (line, problem) => {
    const pending = reader().read(`Preamp: -1 dB\n\n${line}\n`);
    await expect(pending).rejects.toMatchObject(refusal(/p\.txt, line 3: /));
    await expect(pending).rejects.toMatchObject(refusal(problem));
  });

  it("goes by order, not by number, and passes over what is off", async () => {
    const text =
      "Filter Settings file\nNotes:PK at Fc 50 Hz\nFilter 1: ON HP Fc 20 Hz\nFilter 2: ON None\nFilter 3: OFF LP Fc 90 Hz\nFilter 1: ON LP Fc 900 Hz\n# Filter: ON LP Fc 5 Hz";
    expect((await reader().bands(text)).map(({ freq }) => freq)).toEqual([20, 900]);
  });
});

it("reads a Console's sections, with their places, switches and crossovers", async () => {
  const { banks, settings } = await reader().read(
    `${TWO_WAY}[PDM]\nCrossover 1: ON Bessel LP Fc 80,00 Hz Slope 24 dB/oct BYP\n[SPDIF 2 R]\nFilter 1: ON HS Fc 9000.0 Hz Gain -1.0 dB`,
  );
  expect(banks).toMatchObject([
    { channel: "input.1", kind: "band", bands: [{ type: 0 }, { type: 1, bypass: true }] },
    { channel: "output.1", kind: "band", bands: [{ type: 11, freq: 48, q: 0.9, gain: 32, qp: 0.625 }] },
    { channel: "output.1", kind: "crossover", bands: [{ type: 34 }] },
    { channel: "output.2", kind: "crossover", bands: [{ type: 35, freq: 1800 }] },
    { channel: "output.pdm", kind: "crossover", bands: [{ type: 58, freq: 80, bypass: true }] },
    { channel: "output.4", kind: "band", bands: [{ type: 3, q: 0.707 }] },
  ]);
  expect(settings.map(({ setting }) => setting)).toEqual([
    "input.1.preamp",
    "output.1.enabled",
    "output.2.enabled",
  ]);
});

it.each([
  [
    "units after a space",
    "Number Enabled Control Type Frequency Hz Gain (dB) Q Bandwidth Hz\n1 True Auto PK 50.5 -3 4.5 11.2",
  ],
  [
    "another order",
    'Q,Gain(dB),Frequency(Hz),Type,Note,Enabled\n4.5,-3,50.5,PK,"a, b",TRUE\n1,9,99,PK,,FALSE',
  ],
  ["no header", "1, True, Auto, PK, 50,5, -3,0, 4,5, 11,2,"],
])("reads REW's table with %s", async (_, text) => {
  expect(await reader().bands(text)).toMatchObject([{ type: 1, freq: 50.5, gain: -3, q: 4.5 }]);
});

it.each([" ", ", "])("reads the two-word types in a REW table parted by '%s'", async (separator) => {
  const rows = ["LS Q|80|4|0.9", "Notch_Q|60|5", "All pass|70|0.6", "HS 12dB|4000|0"].map((row, at) =>
    `${at + 1}|True|Manual|${row}`.replaceAll("|", separator),
  );
  expect(await reader().bands(rows.join("\n"))).toMatchObject([
    { type: 2, gain: 4, q: 0.9 },
    { type: 6, q: 5 },
    { type: 7, q: 0.6 },
    { type: 3, freq: 4000 },
  ]);
});

it("does not take a crossover in REW's table for a second-order filter", async () => {
  const table =
    "Number, Enabled, Type, Frequency(Hz), Gain(dB), Q, Shape, Slope_dB/oct\n1, True, High_pass, 2000, , , L-R, 48";
  await expect(reader().read(table)).rejects.toMatchObject(refusal(/line 2: cannot read "shape l-r"/));
});

it.each([
  ["Left:", "Right:"],
  ["Channel L", "Channel R"],
  ["Channel 1", "Channel 2"],
  ["--- left speaker ---", "--- right speaker ---"],
])("does not pile the filters under %s and %s on both channels", async (left, right) => {
  const { read, bands } = reader();
  const band = "\nFilter 1: ON PK Fc 50 Hz Gain 6 dB Q 2\n";
  await expect(read(left + band + right + band)).rejects.toMatchObject(
    refusal(/line 3: .* selects no channel/),
  );
  expect(await bands(left + band)).toHaveLength(1);
  expect(await bands(`${left}\nChannel: L${band}${right}\nChannel: R${band}`)).toHaveLength(1);
});

it("keeps a section apart when its header has a remark or has lost its bracket", async () => {
  const band = "\nFilter 1: ON HP Fc 80 Hz\n";
  const { banks } = await reader().read(`[Out L]${band}[Out R] # tweeter${band}[Sub${band}`);
  expect(banks.map(({ channel }) => channel)).toEqual(["output.1", "output.2", "output.pdm"]);
});

it.each([
  ...[
    "1. Preamp: -6 dB",
    "- Preamp: -6",
    "Pregain: -6 dB",
    "Input gain -6 dB",
    "Volume: -6 dB",
    "Volume: -6",
  ],
  ...["Headroom: -6 dB", "Attenuation: 6 dB", "High-pass: 80 Hz", "HPF: 80 Hz", "Invert: on", "Bass: +4 dB"],
  ...["Include other.txt", "Chanel: R"],
])("does not take %s for a title", async (line) => {
  await expect(reader().read(`${line}\n${peaks(1)}`)).rejects.toMatchObject(refusal(/line 1: cannot read/));
});

it.each(["Channel R", "Right", "Chanel R"])("refuses %s between filters", async (title) => {
  for (const start of ["# one", "Channel: L"])
    await expect(
      reader().read(`${start}\n${peaks(1)}\n${title}\nFilter 2: ON HP Fc 80 Hz`),
    ).rejects.toMatchObject(refusal(/line 3: .* selects no channel/));
});

it("refuses a second list of filters on one channel, but not a line that was copied", async () => {
  const { read, bands } = reader();
  const block = `Preamp: -3 dB\n${peaks(1)}\n`;
  for (const text of [`${peaks(2)}\n${peaks(2)}`, block + block])
    await expect(read(text)).rejects.toMatchObject(refusal(/line [34]: the filters start again from 1/));
  expect(await bands(`${peaks(1)}\n${peaks(1)}`)).toHaveLength(2);
  expect(await bands(`Channel: L\n${peaks(2)}\nChannel: R\n${peaks(2)}`)).toHaveLength(2);
});

it("counts no band of 0 dB, and takes a level GraphicEQ for a gain", async () => {
  const { read, bands } = reader();
  const padding = "Filter: ON PK Fc 500 Hz Gain 0 dB Q 1\n";
  expect(await bands(padding.repeat(10) + peaks(3))).toHaveLength(3);
  expect(await bands(padding + peaks(3))).toHaveLength(4);
  expect(await bands(`${peaks(1)}\nFilter 2: ON PK Fc 0 Hz Gain 0 dB Q 0`)).toHaveLength(1);
  const { banks, settings } = await read(
    "Preamp: -3 dB\nGraphicEQ: 25 0; 100 0\nGraphicEQ: 25 -1,5; 100 -1,5",
  );
  expect(banks.flatMap((bank) => bankProblems(bank, 48_000))).toEqual([]);
  expect(settings[0].values).toEqual({ value: -4.5 });
});

describe("Equalizer APO", () => {
  it("adds preamps up, and takes the selection into an include but not out of it", async () => {
    const { sandbox, read } = reader();
    sandbox.write("Sub Folder/Inner.txt", "Filter: ON HP Fc 30 Hz\nChannel: C\nFilter: ON HP Fc 90 Hz");
    const { banks, settings } = await read(
      "Preamp: -4 dB\nChannel: L\nInclude: Sub Folder\\Inner.txt\nPreamp: -1.1 db",
    );
    expect(banks.map(({ channel, bands }) => [channel, bands.map(({ freq }) => freq)])).toEqual([
      ["input.1", [30]],
      ["input.2", []],
      ["input.3", [90]],
    ]);
    expect(settings.map(({ values }) => values.value)).toEqual([-5.1, -4, -4]);
  });

  it("stays inside the folder that it is confined to", async () => {
    const { sandbox } = reader();
    const secret = sandbox.write("secret.txt", "Preamp: -1 dB");
    const confinedTo = sandbox.path("presets");
    sandbox.write("presets/inner.txt", "Preamp: -2 dB");
    symlinkSync(secret, sandbox.path("presets/link.txt"));
    const including = (path: string) =>
      readPreset(sandbox.write("presets/outer.txt", `Include: ${path}`), { confinedTo });
    for (const path of ["../secret.txt", "..\\absent.txt", secret, "link.txt"])
      await expect(including(path)).rejects.toMatchObject(refusal(/only files inside the presets folder/));
    await expect(readPreset(sandbox.path("presets/link.txt"), { confinedTo })).rejects.toMatchObject(
      refusal(/only files inside/),
    );
    expect((await including("inner.txt")).settings[0].values).toEqual({ value: -2 });
  });
});

it.each([
  ["rows after a preamp", "Preamp: -5 dB\nBand 1 LOW_SHELF 90 Hz 4.0 dB 0.71", /line 2: cannot read "Band 1/],
  ["rows above a preamp", "1 Bell 90 4.0 0.71\nPreamp: -5 dB", /line 1: cannot read/],
  [
    "a table after a preamp",
    "Preamp: -5 dB\nType,Frequency,Gain,Q\nPK,90,4,1.0",
    /line 3: cannot read "PK,90/,
  ],
  ["bare numbers after a preamp", "Preamp: -5 dB\n90\t4", /line 2: cannot read/],
  ["named values after a preamp", "Preamp: -5 dB\nfrequency1=90", /line 2: cannot read/],
  ["two REW exports", `${REW_EXPORT}\n${REW_EXPORT}`, /line 8: a second export begins here/],
  ["two devices", `Device: Phones\n${peaks(1)}\nDevice: Speakers\n${peaks(1)}`, /keep one device's section/],
  ["an empty file", "", /no setting/],
  ["notes alone", "# Preamp: -3 dB\nMy favourite\nFilter 1: OFF None", /no setting/],
  ["a file over 1 MB", `Preamp: 0 dB\n${"#".repeat(1_000_000)}`, /at most 1 MB/],
  ["an include loop", "Include: p.txt", /line 1: "p.txt" includes itself/],
  ["too many includes", "Include: other.txt\n".repeat(65), /line 65: .* at most 64 files/],
  ["too many settings", "Preamp: 0 dB\n".repeat(1001), /line 1001: .* at most 1000/],
  ["too many lines", "\n".repeat(50_000), /at most 50000 lines/],
  ["JSON in a code fence", '```\n{"schemaVersion":1}\n```', /not valid JSON/],
  ["a binary file", "\xac\xed\0\x05", /not a text file/],
  ["a later schema", '{"schemaVersion":2}', /schemaVersion is 2/],
  ["other JSON", '{"name":"x"}', /not a .dspipreset/],
  ["broken JSON", '{\n"schemaVersion":1,\n}', /line 3: this is not valid JSON/],
  [
    "an undefined filter type",
    '{"schemaVersion":1,"channels":[{"channelId":0,"eq":[{},{"type":14}]}]}',
    /channels\[0\]\.eq\[1\]: there is no filter type 14/,
  ],
  [
    "text for a number",
    '{"schemaVersion":1,"channels":[{"channelId":2,"gainDb":"-3"}]}',
    /channels\[0\]\.gainDb/,
  ],
  [
    "a list past its limit",
    JSON.stringify({ schemaVersion: 1, channels: Array(201).fill({ channelId: 0 }) }),
    /at most 200/,
  ],
])("refuses %s", async (_, content, problem) => {
  const { read, sandbox } = reader();
  sandbox.write("other.txt", "# nothing");
  await expect(read(content)).rejects.toMatchObject(refusal(problem));
});

describe("a .dspipreset", () => {
  const placed = async (...channels: object[]) => {
    const entries = channels.map((channel) => ({ eq: [{ type: 1 }], ...channel }));
    return (await reader().read(JSON.stringify({ schemaVersion: 1, channels: entries }))).banks.map(
      ({ channel }) => channel,
    );
  };

  it("places channels by index, else by the Consoles' IDs, else by an early Terminal's", async () => {
    expect(
      await placed({ channelId: 0, isOutput: true, outputIndex: 3 }, { channelId: 2 }, { channelId: 11 }),
    ).toEqual(["output.4", "output.1", "input.3"]);
    expect(await placed({ channelId: 2, isOutput: false }, { channelId: 8, isOutput: true })).toEqual([
      "input.3",
      "output.1",
    ]);
  });

  it("writes no level that is missing, and names the blocks that it cannot apply", async () => {
    const document = {
      schemaVersion: 1,
      global: { bypass: true },
      psybass: null,
      reverb: { enabled: true },
      channels: [{ channelId: 2, limiter: {} }],
    };
    expect(await reader().read(JSON.stringify(document))).toMatchObject({
      settings: [{ setting: "eq-bypass" }],
      volumes: [],
      banks: [],
      limiters: [],
      notApplied: ["reverb"],
    });
  });
});

describe("fitting", () => {
  it("beats keeping the first ten bands, keeps the high-pass, and states its true error", async () => {
    const wanted = await reader().read(
      `${peaks(15)}\nFilter: ON HP Fc 35 Hz\nFilter: ON PK Fc 440 Hz Gain -9 dB Q 45`,
    );
    const { preset, errors } = fitPreset(wanted, 48_000);
    const [all, got] = [wanted, preset].map(({ banks }) => banks[0].bands);
    const errorOf = (bands: typeof all) => {
      const [target, curve] = [all, bands].map((some) => response(some, sweep(20_000)));
      return curve.reduce((worst, gain, at) => Math.max(worst, Math.abs(gain - target[at])), 0);
    };
    expect(bankProblems(preset.banks[0], 48_000)).toEqual([]);
    expect(got).toContainEqual(expect.objectContaining({ type: 5, freq: 35 }));
    expect(Math.abs(errors[0].error_db - errorOf(got))).toBeLessThan(0.05);
    expect(errorOf(got)).toBeLessThan(errorOf(all.slice(0, 10)) / 2);
  });

  it("refuses more bands than its limit", async () => {
    const preset = await reader().read(peaks(65));
    expect(() => fitPreset(preset, 48_000)).toThrow(/line 65: --fit takes at most 64/);
  });
});

it.each([
  ["a peak", { type: 1, gain: 6 }, [0, 6, 0]],
  ["a low shelf", { type: 2, gain: 6 }, [6, 3, 0]],
  ["a high shelf", { type: 3, gain: -8 }, [0, -4, -8]],
  ["a first-order low shelf", { type: 9, gain: 6 }, [6, 3, 0]],
  ["a first-order high shelf", { type: 10, gain: 6 }, [0, 3, 6]],
  ["a Linkwitz transform down an octave", { type: 11, gain: 500 }, [12.06, 2.75, 0]],
  ["a Linkwitz-Riley low-pass", { type: 34 }, [0, -6.02, -200]],
  ["a Butterworth high-pass", { type: 55 }, [-200, -3.01, 0]],
  ["a Bessel low-pass", { type: 62 }, [0, -3.01, -200]],
])("gives %s its gain far below, at and far above its frequency", (_, band, gains) => {
  const whole = { bypass: false, qp: 0, freq: 1000, q: Math.SQRT1_2, gain: 0, ...band };
  expect(response([whole], [1, 1000, 23_990])).toEqual(gains.map((gain) => expect.closeTo(gain, 1)));
});
