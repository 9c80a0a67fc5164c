export interface Chip {
  name: "RP2040" | "RP2350";
  platformId: number;
  /** Channels are the inputs followed by the outputs. The last output is the PDM one. */
  inputs: number;
  outputs: number;
}

export const RP2040: Chip = { name: "RP2040", platformId: 0, inputs: 2, outputs: 5 };
export const RP2350: Chip = { name: "RP2350", platformId: 1, inputs: 8, outputs: 9 };
export const CHIPS = [RP2040, RP2350];

export const chipNamed = (name: string) => CHIPS.find((chip) => chip.name === name);

export const SLOT_COUNT = 10;
export const NAME_SIZE = 32;
export const PEQ_BANDS = 10;
export const CROSSOVER_BANDS = 4;
export const FIRST_CROSSOVER_BAND = 20;

/** Preset names are compared in this form. */
export const normalisedName = (name: string) => name.normalize().trim().toLowerCase();

/** Such as `slot 2 (vocal)`, or `slot 2` if it has no name. */
export const slotLabel = (slot: number, name: string) => `slot ${slot}${name && ` (${name})`}`;

export const range = (count: number, first = 0) => Array.from({ length: count }, (_, index) => first + index);

/** The outputs that cannot be on together with `output`, because they and PDM share a processor core. */
export function clashingOutputs({ outputs }: Chip, output: number): number[] {
  const pdm = outputs - 1;
  return output === pdm ? range(pdm - 2, 2) : output >= 2 ? [pdm] : [];
}
