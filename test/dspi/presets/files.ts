import { expect } from "vitest";
import { Failure } from "../../../src/core/failure.ts";
import { type PresetReadOptions, readPreset } from "../../../src/dspi/presets/read-preset.ts";
import { Sandbox } from "../../support/sandbox.ts";

/** Ten bands in the style of AutoEq, with boosts before cuts. */
export const HEADPHONES = `Preamp: -5.5 dB
Filter 1: ON LSC Fc 105 Hz Gain 5.2 dB Q 0.70
Filter 2: ON PK Fc 7400 Hz Gain 3.9 dB Q 1.60
Filter 3: ON PK Fc 160 Hz Gain -2.8 dB Q 0.55
Filter 4: ON PK Fc 44 Hz Gain 0.9 dB Q 2.90
Filter 5: ON PK Fc 3050 Hz Gain -2.2 dB Q 3.10
Filter 6: ON HSC Fc 10000 Hz Gain -1.7 dB Q 0.70
Filter 7: ON PK Fc 1310 Hz Gain -1.4 dB Q 2.10
Filter 8: ON PK Fc 2150 Hz Gain 1.3 dB Q 2.80
Filter 9: ON PK Fc 640 Hz Gain 0.6 dB Q 1.30
Filter 10: ON PK Fc 5600 Hz Gain -1.9 dB Q 5.50
`;

export const TWO_WAY = `# DSPi Console Filter Settings
# Format: 2

[Input 0: Left]
Preamp -2.0 dB
Filter  1: OFF
Filter  2: ON  PK  Fc  90.0 Hz  Gain  +2.0 dB  Q  1.40  [Bypassed]

[Output 0: Woofer (Enabled)]
Filter  1: ON  LT  Fc  48.0 Hz  Q  0.900  Fp  32.0 Hz  Qp  0.625
Xover   1: ON  LR4LP  Fc  1800.0 Hz

[Output 1: Tweeter (Enabled)]
Xover   1: ON  LR4HP  Fc  1800.0 Hz
`;

export const peaks = (count: number) =>
  Array.from(
    { length: count },
    (_, at) =>
      `Filter ${at + 1}: ON PK Fc ${Math.round(40 * 1.09 ** (at * (64 / count)))} Hz Gain ${at % 2 ? -4 : at % 3 ? 3 : 0.4} dB Q 3`,
  ).join("\n");

/** Reads presets from text, through files in a folder of the test's own. */
export function reader() {
  const sandbox = new Sandbox();
  const read = (content: string | Uint8Array, options?: PresetReadOptions) =>
    readPreset(sandbox.write("p.txt", content), options);
  const bands = async (content: string | Uint8Array) =>
    (await read(content)).banks[0].bands.map(({ where: _, ...band }) => band);
  return { sandbox, read, bands };
}

export const refusal = (pattern: RegExp) => ({ outcome: "invalid", message: expect.stringMatching(pattern) });

export async function readsOrRefuses(pending: () => unknown): Promise<void> {
  try {
    JSON.stringify(await pending(), (_, value) => {
      if (typeof value === "number") expect(Number.isFinite(value)).toBe(true);
      return value;
    });
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    expect(error.outcome).toBe("invalid");
  }
}
