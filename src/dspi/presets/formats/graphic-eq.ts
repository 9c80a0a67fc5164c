// Equalizer APO's `GraphicEQ: 20 -1.5; 40 2`, which AutoEq and Wavelet use too.
import { BadText, parseNumber, plainText } from "../../settings/numbers.ts";
import { type GainPoint, quoted } from "../preset.ts";

/** Equalizer APO would take the mark for a decimal one, and move the point to the far end of the curve. */
const THOUSANDS = /^[1-9][.,]\d{3}$|^\d\d,000$/;

/** `line` is whole, as it stands in the file: these lines are far longer than any other. */
export function parseGraphicEq(line: string): GainPoint[] {
  const [, list = ""] = /:([^#]*)/.exec(plainText(line)) ?? [];
  return list.split(";").flatMap((point) => {
    const words = point.split(/[\s"]+/).filter((word) => /[^,]/.test(word));
    if (words.length === 0) return [];
    if (THOUSANDS.test(words[0] ?? ""))
      throw new BadText(`write the frequency in ${quoted(point.trim())} with no thousands mark`);
    const [hz = 0, db = 0] = words.length === 2 ? words.map(parseNumber) : [];
    if (hz <= 0)
      throw new BadText(`${quoted(point.trim())} is not a frequency and a gain, such as "100 -2.5"`);
    return { hz, db };
  });
}
