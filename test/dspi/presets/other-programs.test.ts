// Peace, CamillaDSP and EasyEffects. The files here are our own, in the layouts that those programs write.
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { stringify } from "yaml";
import { curvesOf, gainsOf } from "../../../src/dspi/eq/curves.ts";
import type { Preset } from "../../../src/dspi/presets/preset.ts";
import { sweep } from "../../../src/dspi/protocol/filters/response.ts";
import { reader, readsOrRefuses, refusal } from "./files.ts";

const RUNS = { seed: 19, numRuns: 60 };

/** Each channel's preamp, and its bands as type, frequency, gain and Q. */
const summary = ({ banks, settings }: Preset) =>
  Object.fromEntries(
    banks.map(({ channel, bands }) => [
      channel,
      [
        settings.find(({ setting, onlyLower }) => setting === `${channel}.preamp` && !onlyLower)?.values
          .value,
        ...bands.map(({ type, freq, gain, q }) => [type, freq, gain, q]),
      ],
    ]),
  );
const gains = (preset: Preset, frequencies: number[]) =>
  gainsOf(curvesOf(preset, () => true)[0], frequencies, 48_000);
const near = (numbers: number[], digits = 2) => numbers.map((number) => expect.closeTo(number, digits));

const ini = (sections: Record<string, Record<string, unknown>>) =>
  Object.entries(sections)
    .flatMap(([name, keys]) => [
      `[${name}]`,
      ...Object.entries(keys).map(([key, value]) => `${key}=${value}`),
    ])
    .join("\r\n");
const SLIDER = { Frequencies: { Frequency1: 100 }, Gains: { Gain1: 6 }, Qualities: { Quality1: 2 } };

const biquad = (parameters: object) => ({ type: "Biquad", parameters });
const PEAK = biquad({ type: "Peaking", freq: 120, gain: -4, q: 2 });
const camilla = (filter: object) => stringify({ filters: { one: filter } });

const easy = (equalizer: object, more: object = {}) =>
  JSON.stringify({ output: { blocklist: [], "equalizer#0": equalizer, ...more } }, null, 2);
const bell = (frequency: number, more: object = {}) => ({
  type: "Bell",
  mode: "APO (DR)",
  frequency,
  gain: 3,
  q: 1,
  ...more,
});

describe("Peace", () => {
  it("adds each speaker group to the one for all, and leaves out what is off", async () => {
    const text = ini({
      General: { Description: "Desk, 90 Hz + 3 dB", PreAmp: "-3,5", PreAmp2: -1, Off3: 1, "Bass Gain": 0 },
      Speakers: {
        SpeakerTargets0: "all",
        SpeakerTargets1: "L",
        SpeakerTargets2: "R",
        SpeakerTargets3: "L R",
      },
      Frequencies: { Frequency1: 90, Frequency2: 500, Frequency3: 22_000 },
      Gains: { Gain1: 3, Gain2: -2 },
      Qualities: { Quality1: 1, Quality2: 1, Quality3: 1 },
      Disabled: { Disabled2: 1 },
      Frequencies1: { Frequency1: 30 },
      Qualities1: { Quality1: 0.7 },
      Filters1: { Filter1: 2 },
      Frequencies3: { Frequency1: 30 },
      Gains3: { Gain1: 9 },
      Frequencies4: { Frequency1: 30 },
      Configuration: { HotKey: "" },
    });
    expect(summary(await reader().read(text))).toEqual({
      "input.1": [-3.5, [1, 90, 3, 1], [5, 30, 0, 0.7]],
      "input.2": [-4.5, [1, 90, 3, 1]],
    });
  });

  it.each([
    [4, "LS Fc 100 Hz Gain 6 dB"],
    [9, "HSC 2 dB Fc 100 Hz Gain 6 dB"],
    [14, "LSC Fc 100 Hz Gain 6 dB Q 2"],
    [6, "NO Fc 100 Hz Q 2"],
    [13, "HP Fc 100 Hz Q 0.5"],
  ])("reads type %i as %s", async (Filter1, line) => {
    const { bands } = reader();
    expect(await bands(ini({ ...SLIDER, Filters: { Filter1 } }))).toEqual(await bands(`Filter: ON ${line}`));
  });

  it("takes a title above the first section, but no setting", async () => {
    const { read, bands } = reader();
    expect(await bands(`My desk ${"1".repeat(200_000)}\n${ini(SLIDER)}`)).toHaveLength(1);
    for (const line of ["PreAmp=-3", "Filter: ON HP Fc 80 Hz"])
      await expect(read(`${line}\n${ini(SLIDER)}`)).rejects.toMatchObject(refusal(/belongs to no section/));
  });

  it("reads its graphic mode as a curve", async () => {
    const text = ini({
      ...SLIDER,
      Frequencies: { Frequency1: 100, Frequency2: 400 },
      General: { GraphicEQ: 1 },
    });
    expect(gains(await reader().read(text), [20, 200, 1000])).toEqual(near([6, 3, 0]));
  });

  it.each([
    [{ Filters: { Filter1: 3 } }, /slider 1: .* no band-pass/],
    [{ General: { "Bass Gain": 4 } }, /nothing like Peace's "\[general\] bass gain"/],
    [{ Surround: { "Surround On": 1 } }, /surround on/],
    [{ Commands: { Command: "Copy: L=R" } }, /commands/],
    [{ Gains: { Gain2: 3 } }, /slider 2: it has no frequency/],
    [{ Gains: { Gian1: 3 } }, /gian1/],
    [{ Gains: { Gain1: "3\nGain1=4" } }, /given twice/],
    [{ General: { PreAmp1: -3 } }, /SpeakerTargets1 must name channels/],
  ])("refuses %j", async (more, problem) => {
    await expect(reader().read(ini({ ...SLIDER, ...more }))).rejects.toMatchObject(refusal(problem));
  });
});

describe("CamillaDSP", () => {
  const filters = {
    room: PEAK,
    unused: { type: "Conv", parameters: { type: "Wav", filename: "room.wav" } },
    half: { type: "Gain", parameters: { gain: 0.5, scale: "linear" } },
    noise: { type: "Dither", parameters: { type: "Flat", bits: 16 } },
  };

  it("follows the pipeline's channels and bypasses", async () => {
    const pipeline = [
      { type: "Filter", channels: null, names: ["half", "noise"] },
      { type: "Filter", channel: 1, names: ["room"] },
      { type: "Filter", channels: [0], names: ["room", "unused"], bypassed: true },
      { type: "Filter", channels: [], names: ["unused"] },
      { type: "Mixer", name: "absent", bypassed: true },
    ];
    for (const write of [stringify, JSON.stringify]) {
      const preset = await reader().read(write({ filters, pipeline }));
      expect(summary(preset)).toEqual({ "input.1": [-6.0206], "input.2": [-6.0206, [1, 120, -4, 2]] });
      expect(preset.notApplied).toEqual(["dither"]);
    }
  });

  it("lets --channel place one channel's filters, and not those of two that differ", async () => {
    const { read } = reader();
    const pipeline = [{ type: "Filter", channel: 0, names: ["room"] }];
    const place = () => read(stringify({ filters, pipeline }), { channel: "sub" });
    expect(Object.keys(summary(await read(stringify({ filters, pipeline }))))).toEqual(["input.1"]);
    expect(summary(await place())).toEqual({ "output.pdm": [undefined, [1, 120, -4, 2]] });
    pipeline.push({ type: "Filter", channel: 1, names: ["half"] });
    await expect(place()).rejects.toMatchObject(refusal(/names its own channels/));
  });

  it.each([
    [{ type: "ButterworthHighpass", freq: 100, order: 5 }, [-30.11, -3.01, 0]],
    [{ type: "LinkwitzRileyLowpass", freq: 100, order: 6 }, [-0.13, -6.02, -36.26]],
    [{ type: "LinkwitzRileyHighpass", freq: 100, order: 4 }, [-24.61, -6.02, -0.53]],
    [{ type: "GraphicEqualizer", freq_min: 25, freq_max: 400, gains: [0, 0, 0] }, [0, 0, 0]],
    [{ type: "GraphicEqualizer", freq_min: 50, freq_max: 200, gains: [6] }, [3, 6, 3]],
  ])("gives %j its response", async (parameters, expected) => {
    const preset = await reader().read(camilla({ type: "BiquadCombo", parameters }));
    expect(gains(preset, [50, 100, 200])).toEqual(near(expected, 1));
  });

  it.each([
    [{ type: "Lowshelf", freq: 90, gain: 4, slope: 6, q: null }, "LSC 6 dB Fc 90 Hz Gain 4 dB"],
    [{ type: "HighshelfFO", freq: 90, gain: 4 }, "HS1 Fc 90 Hz Gain 4 dB"],
    [
      { type: "LinkwitzTransform", freq_act: 50, q_act: 1, freq_target: 30, q_target: 0.5 },
      "LT Fc 50 Q 1 Fp 30 Qp 0.5",
    ],
  ])("reads %j", async (parameters, line) => {
    const { bands } = reader();
    expect(await bands(camilla(biquad(parameters)))).toEqual(await bands(`Filter: ON ${line}`));
  });

  const swap = {
    channels: { in: 2, out: 2 },
    mapping: [0, 1].map((dest) => ({ dest, sources: [{ channel: 1 - dest }] })),
  };
  it.each([
    ["a convolution", camilla(filters.unused), /filter "one": .* "Conv"/],
    ["raw coefficients", camilla(biquad({ type: "Free", a1: 1 })), /type "Free"/],
    ["a missing gain", camilla(biquad({ type: "Peaking", freq: 90, q: 1 })), /gain must be a number/],
    ["an inverted channel", camilla({ type: "Gain", parameters: { gain: 0, inverted: true } }), /inverts/],
    ["a muted channel", camilla({ type: "Gain", parameters: { gain: 0, mute: true } }), /mutes/],
    [
      "too high an order",
      camilla({ type: "BiquadCombo", parameters: { type: "ButterworthLowpass", freq: 90, order: 17 } }),
      /1 to 16/,
    ],
    [
      "a mixer that routes",
      stringify({ mixers: { swap }, pipeline: [{ type: "Mixer", name: "swap" }] }),
      /routes channels/,
    ],
    [
      "an undefined name",
      stringify({ filters, pipeline: [{ type: "Filter", names: ["constructor"] }] }),
      /does not define/,
    ],
    [
      "a misspelt key",
      stringify({ filters, pipeline: [{ type: "Filter", chanels: [0] }] }),
      /pipeline\[0\]\.chanels/,
    ],
    ["filters that nothing uses", stringify({ devices: {}, filters }), /no filter in its pipeline/],
    ["a name given twice", `${camilla(PEAK)}  one: 1`, /not valid YAML .* line 9/],
    [
      "too many sliders",
      camilla({ type: "BiquadCombo", parameters: { type: "GraphicEqualizer", gains: Array(201).fill(0) } }),
      /at most 200/,
    ],
    ["too long a file", camilla(PEAK) + "#".repeat(100_000), /at most 100 kB/],
    [
      "too long a pipeline",
      stringify({ filters, pipeline: [{ type: "Filter", names: Array(1001).fill("room") }] }),
      /at most 1000/,
    ],
  ])("refuses %s", async (_, text, problem) => {
    await expect(reader().read(text)).rejects.toMatchObject(refusal(problem));
  });
});

describe("EasyEffects", () => {
  it("honours sides, mutes, solos, the band count, pitch and both gains", async () => {
    const text = easy({
      "input-gain": -3,
      "output-gain": -1,
      "num-bands": 3,
      "split-channels": true,
      "pitch-right": 12,
      left: {
        band0: bell(90),
        band1: bell(200, { mute: true }),
        band2: bell(300, { type: "Off" }),
        band3: bell(400),
      },
      right: { band0: bell(90), band1: bell(200, { solo: true }) },
    });
    expect(summary(await reader().read(text))).toEqual({
      "input.1": [-4, [1, 90, 3, 1]],
      "input.2": [-4, [1, 400, 3, 1]],
    });
  });

  it("takes the left for both unless they are split, and passes over what is bypassed", async () => {
    const text = easy(
      { "split-channels": "false", left: { band0: bell(90) }, right: { band0: bell(500) } },
      {
        "equalizer#1": { bypass: true, "input-gain": 9, left: { band0: bell(700) } },
        "convolver#0": { bypass: true },
        "limiter#0": {},
        "reverb#0": {},
        plugins_order: ["equalizer#0", "equalizer#1", "convolver#0", "limiter#0"],
      },
    );
    const preset = await reader().read(text, { channel: "3" });
    expect(summary(preset)).toEqual({ "input.3": [undefined, [1, 90, 3, 1]] });
    expect(preset.notApplied).toEqual(["limiter"]);
  });

  it("gives an RLC bell the response of its own transfer function", async () => {
    const [gain, q, count, centre] = [9, 4.36, 2, 200];
    const band0 = bell(centre, { mode: "RLC (BT)", gain, q, slope: `x${count}` });
    const factor = 10 ** (gain / 20 / count);
    const width = (2 * (factor + 1 / factor)) / (1 + (2 * q) / count) / Math.hypot(1, factor);
    const frequencies = sweep(20, 50, 800);
    const expected = frequencies
      .map((hz) => hz / centre)
      .map(
        (w) =>
          20 *
          count *
          Math.log10(Math.hypot(1 - w * w, w * width * factor) / Math.hypot(1 - w * w, w * width)),
      );
    expect(gains(await reader().read(easy({ left: { band0 } })), frequencies)).toEqual(near(expected));
  });

  it.each([
    [easy({ left: { band0: bell(90, { mode: "BWC (BT)" }) } }), /left\.band0: .* "BWC \(BT\)"/],
    [easy({ left: { band0: bell(90, { type: "Bandpass" }) } }), /type "Bandpass"/],
    [easy({ left: { band0: bell(90, { gain: "loud" }) } }), /left\.band0\.gain/],
    [easy({ left: {} }, { "convolver#0": { bypass: false } }), /also uses "convolver#0"/],
    [easy({ band0: bell(90) }), /equalizer#0, left/],
    [easy({}, { plugins_order: [] }), /has no equalizer/],
  ])("refuses what it cannot play (%#)", async (text, problem) => {
    await expect(reader().read(text)).rejects.toMatchObject(refusal(problem));
  });
});

it.each([
  [
    "* Measurement data measured by REW V5.31\n* Freq(Hz) SPL(dB) Phase(degrees)\n20.1 71.5 -12",
    /REW measurement/,
  ],
  [`* Freq(Hz) SPL(dB)\n${"20.1 71.5 -12.25\n".repeat(70_000)}`, /REW measurement/],
  ["20.0\t-1.5\n".repeat(30), /table of frequencies and levels/],
  ["frequency,raw,error\n20.00,1.2,0.3", /AutoEq's CSV/],
  ['[{"name":"x","preamp":-3,"parametric":true,"bands":[{"type":3,"frequency":100}]}]', /Poweramp/],
  [
    "context.modules = [\n { name = libpipewire-module-filter-chain\n { type = bq_peaking, freq = 100 }",
    /PipeWire/,
  ],
  ["biquad1,\nb0=1.0,\nb1=0.5,", /biquad coefficients/],
  ["RIFF$\0\0\0WAVEfmt ", /WAV file/],
  ["<!DOCTYPE html>\n<html>", /web page/],
])("names a format that it does not read (%#)", async (text, name) => {
  await expect(reader().read(text)).rejects.toMatchObject({
    ...refusal(name),
    hint: expect.stringMatching(/\w/),
  });
});

const band = fc.record({
  kind: fc.nat(2),
  freq: fc.integer({ min: 200, max: 200_000 }).map((tenths) => tenths / 10),
  gain: fc.integer({ min: -120, max: 120 }).map((tenths) => tenths / 10),
  q: fc.integer({ min: 10, max: 2000 }).map((hundredths) => hundredths / 100),
  isOff: fc.boolean(),
});
type Band = typeof band extends fc.Arbitrary<infer Value> ? Value : never;
type Write = (preamp: number, sides: Band[][]) => string;

const numbered = (word: string, bands: Band[], value: (band: Band) => unknown, first = 1) =>
  Object.fromEntries(bands.map((one, at) => [`${word}${at + first}`, value(one)]));

const WRITERS: Record<string, Write> = {
  Peace: (PreAmp, sides) =>
    ini(
      Object.assign(
        { General: { PreAmp }, Speakers: { SpeakerTargets1: "L", SpeakerTargets2: "R" } },
        ...sides.map((bands, side) => ({
          [`Frequencies${side + 1}`]: numbered("Frequency", bands, ({ freq }) => freq),
          [`Gains${side + 1}`]: numbered("Gain", bands, ({ gain }) => gain),
          [`Qualities${side + 1}`]: numbered("Quality", bands, ({ q }) => q),
          [`Filters${side + 1}`]: numbered("Filter", bands, ({ kind }) => [0, 14, 15][kind]),
          [`Disabled${side + 1}`]: numbered("Disabled", bands, ({ isOff }) => Number(isOff)),
        })),
      ),
    ),
  CamillaDSP: (gain, sides) =>
    stringify({
      filters: Object.assign(
        { preamp: { type: "Gain", parameters: { gain } } },
        ...sides.map((bands, side) =>
          numbered(`f${side}_`, bands, ({ kind, freq, gain, q }) =>
            biquad({ type: ["Peaking", "Lowshelf", "Highshelf"][kind], freq, gain, q }),
          ),
        ),
      ),
      pipeline: [
        { type: "Filter", names: ["preamp"] },
        ...sides.flatMap((bands, side) =>
          bands.map(({ isOff }, at) => ({
            type: "Filter",
            channels: [side],
            names: [`f${side}_${at + 1}`],
            bypassed: isOff,
          })),
        ),
      ],
    }),
  EasyEffects: (gain, sides) => {
    const [left, right] = sides.map((bands) =>
      numbered(
        "band",
        bands,
        ({ kind, freq, gain, q, isOff }) =>
          bell(freq, { type: ["Bell", "Lo-shelf", "Hi-shelf"][kind], gain, q, mute: isOff }),
        0,
      ),
    );
    return easy({ "input-gain": gain, "split-channels": true, left, right });
  },
};

describe.each(Object.entries(WRITERS))("any %s file", (_, write) => {
  const side = fc.array(band, { maxLength: 12 });

  it("gives each side its own bands, however it is saved", async () => {
    const { read } = reader();
    const lineEnd = fc.constantFrom("\n", "\r\n", "\r", "\n\n");
    const encoding = fc.constantFrom("utf8", "utf16le");
    await fc.assert(
      fc.asyncProperty(
        fc.integer({ min: -20, max: 0 }),
        side,
        side,
        lineEnd,
        encoding,
        async (preamp, left, right, end, code) => {
          const text = `\ufeff${write(preamp, [left, right]).replace(/\r?\n/g, end)}`;
          const heard = (bands: Band[]) => [
            preamp,
            ...bands
              .filter(({ isOff, gain }) => !isOff && gain)
              .map(({ kind, freq, gain, q }) => [kind + 1, freq, gain, q]),
          ];
          expect(summary(await read(Buffer.from(text, code)))).toEqual({
            "input.1": heard(left),
            "input.2": heard(right),
          });
        },
      ),
      RUNS,
    );
  });

  it("is read or refused when it is damaged, and never crashes", async () => {
    const { read } = reader();
    const text = write(-3, [[{ kind: 0, freq: 90, gain: 3, q: 1, isOff: false }], []]);
    const scraps = fc.oneof(
      fc.string({ maxLength: 3 }),
      fc.constantFrom("e999", "-", "\n", "[", "null", ".", "*a", "__proto__"),
    );
    await fc.assert(
      fc.asyncProperty(fc.nat(text.length), fc.nat(6), scraps, (at, length, scrap) =>
        readsOrRefuses(() => read(text.slice(0, at) + scrap + text.slice(at + length))),
      ),
      { ...RUNS, numRuns: 300 },
    );
  });
});
