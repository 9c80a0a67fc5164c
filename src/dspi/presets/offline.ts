// A preset file as it would play, for drawing and comparing with no device at hand.
import { fitPreset } from "../eq/fit.ts";
import { USUAL_SAMPLE_RATE } from "../protocol/filters/response.ts";
import { confinementOf, locateFile, unreadableSlot } from "./locate.ts";
import type { PresetOptions } from "./options.ts";
import { bankProblems } from "./preset.ts";
import { readPreset } from "./read-preset.ts";

export async function readOffline(typed: string, options: PresetOptions) {
  const file = locateFile(typed, options);
  if (!file) throw unreadableSlot(typed);
  const { channel, signal } = options;
  const confinedTo = confinementOf(options);
  const read = await readPreset(file.path, { channel, signal, confinedTo, keepsOwnChannels: true });
  const { preset, errors } = options.fit ? fitPreset(read, USUAL_SAMPLE_RATE) : { preset: read, errors: [] };
  const [problem] = preset.banks.flatMap((bank) => bankProblems(bank, USUAL_SAMPLE_RATE));
  const notes = [
    problem && `The device cannot hold this as it is (${problem}). --fit gives the nearest that it can.`,
    errors.length > 0 &&
      `Fitted to the device: the largest error is ${Math.max(...errors.map(({ error_db }) => error_db))} dB.`,
  ].filter((note) => typeof note === "string");
  return { name: file.name, path: file.path, preset, notes };
}

type OfflinePreset = Awaited<ReturnType<typeof readOffline>>;

/** Each note says which file it is about. Files of one name in different folders go by their paths. */
export async function readOfflinePair(typed: [string, string], options: PresetOptions) {
  const [one, other] = [await readOffline(typed[0], options), await readOffline(typed[1], options)];
  const named = (file: OfflinePreset): OfflinePreset => {
    const name = one.name === other.name ? file.path : file.name;
    return { ...file, name, notes: file.notes.map((note) => `${name}: ${note}`) };
  };
  return [named(one), named(other)] as const;
}
