// Numbers as people and their locales write them.
import { quoted } from "../presets/preset.ts";

/** Text that is not what it should be. Whoever catches it knows where it stood. */
export class BadText extends Error {}

/** A sign, digits with any marks between them, and an exponent. */
export const NUMBER = String.raw`[+-]? ?(?:\d(?:\d|[.,'](?=\d)| (?=\d{3}(?!\d)))*|[.,]\d+)(?:e[+-]?\d+)?`;

/** Plain signs, digits and spaces for their typographic kin. Tabs stay, since they can part cells. */
export const plainText = (text: string) =>
  text
    .normalize("NFKC")
    .replace(/\p{Cf}/gu, "")
    .replace(/[\p{Pd}\u2212]/gu, "-")
    .replace(/[‘’]/g, "'")
    .replace(/[“”]/g, '"')
    // A no-break space in an old encoding. Before a number, the same damage could hide a minus sign.
    .replace(/(?<=\d)\ufffd|\ufffd(?![\d.,])/g, " ");

const GROUPED = /^[1-9]\d{0,2}(?:[.,' ]\d{3})+$/;

/** A single point or comma is the decimal mark. Of two kinds of mark, the last is. */
export function parseNumber(text: string): number {
  const [, sign, digits = "", exponent = ""] = /^([+-]?) ?([\d.,' ]+?)(e[+-]?\d+)?$/i.exec(text) ?? [];
  const at = Math.max(digits.lastIndexOf("."), digits.lastIndexOf(","));
  const hasFraction = at >= 0 && digits.indexOf(digits.charAt(at)) === at;
  const [whole, fraction] = hasFraction ? [digits.slice(0, at), digits.slice(at + 1)] : [digits, "0"];
  const value = Number(
    `${sign}${GROUPED.test(whole) ? whole.replace(/\D/g, "") : whole}.${fraction}${exponent}`,
  );
  if (digits && Number.isFinite(value)) return value;
  throw new BadText(`${quoted(text)} is not a number`);
}

const THREE_AFTER_A_MARK = /^([1-9]\d{0,2})([.,])\d{3}$/;
/** Below 10 Hz or above 24 kHz there is no audio filter, which settles most cases of `N.NNN`. */
const [LOWEST_HZ, HIGHEST_KHZ] = [10, 24];

/** Tells whether `Fc 12.000` is 12 Hz or 12 kHz by how the rest of the file writes its numbers. */
export class FrequencyReader {
  private readonly thousands = new Set<string>();
  private readonly threeDecimals = new Set<string>();
  private readonly decimal = new Set<string>();

  /** `lines` are in lower case. */
  constructor(lines: string[], knownDecimalMark?: string) {
    if (knownDecimalMark) this.decimal.add(knownDecimalMark);
    for (const [, key, digits = ""] of lines
      .join("\n")
      .matchAll(/\b(f[cp]|gain|q|oct|preamp)[ :=+-]{0,5}(\d+[.,]\d+)(?![.,]?\d| ?k)/g)) {
      const [, lead, mark = digits.replace(/\d/g, "")] =
        (key?.startsWith("f") && THREE_AFTER_A_MARK.exec(digits)) || [];
      if (!lead) this.decimal.add(mark);
      else if (Number(lead) < LOWEST_HZ) this.thousands.add(mark);
      else if (Number(lead) > HIGHEST_KHZ) this.threeDecimals.add(mark);
    }
  }

  read(text: string): number {
    const [, lead, mark] = THREE_AFTER_A_MARK.exec(text) ?? [];
    if (!mark || Number(lead) > HIGHEST_KHZ) return parseNumber(text);
    const [grouped, plain] = [Number(text.replace(mark, "")), parseNumber(text)];
    if (this.threeDecimals.has(mark) && !this.thousands.has(mark)) return plain;
    const groups = this.thousands.has(mark) || Number(lead) < LOWEST_HZ || !this.decimal.has(mark);
    if (groups && !this.threeDecimals.has(mark)) return grouped;
    throw new BadText(`${text} Hz could mean ${plain} or ${grouped}; write one of those`);
  }
}
