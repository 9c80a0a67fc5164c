// Equalizer APO's `GraphicEQ: 20 -1.5; 40 2`, which AutoEq and Wavelet use too.
import { BadText, parseNumber, plainText } from "../../settings/numbers.ts";
import { type GainPoint, quoted } from "../preset.ts";

/** `line` is whole, as it stands in the file: these lines are far longer than any other. */
export function parseGraphicEq(line: string): GainPoint[] {
  const [, list = ""] = /:([^#]*)/.exec(plainText(line)) ?? [];
  return list.split(";").flatMap((point) => {
    const words = point.split(/[\s"]+/).filter((word) => /[^,]/.test(word));
    if (words.length === 0) return [];
    const [hz = 0, db = 0] = words.length === 2 ? words.map(numberIn) : [];
    if (hz <= 0)
      throw new BadText(`${quoted(point.trim())} is not a frequency and a gain, such as "100 -2.5"`);
    return { hz, db };
  });
}

/** No number is this long, and a longer one would be slow to refuse. */
const LONGEST_NUMBER = 40;

function numberIn(word: string): number {
  if (word.length > LONGEST_NUMBER) throw new BadText(`${quoted(word)} is not a number`);
  return parseNumber(word);
}
