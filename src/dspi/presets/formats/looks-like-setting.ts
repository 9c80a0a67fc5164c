// A line that cannot be read is either a title or a setting in a layout that we do not know. Passing over a
// setting would apply half of a file, so a line that looks like one is refused.

/** REW's header holds free text, such as a measurement's name. */
export type Place = "rew-header" | "before-settings" | "among-settings";

const MISTYPED = /\bfc ?\d|\b(?:pk|[lh]sc)\b.*\d ?hz|^\W*pre\W?amp\w*\W*\d|^\W*(?:pre\W?amp\w* )?gain\W*\d/;
const FILTER_WORD =
  /(?<![a-z])(?:pk|peq|peak(?:ing)?|bell|[lh]s[cq]?|[lh]p[fq]?|notch|(?:low|high|all)?.?(?:shelf|pass)|band|filter|biquad)(?![a-z])/;
const NAMED_VALUE = /(?<![a-z])(?:f|fc|freq\w*|gain\w*|g|q\w{0,7})["']? ?\d* ?[:=] ?["'[]?[+-]?\.?\d/;
const ONLY_NUMBERS = /^[+-]?[\d.]+(?:[ ,;|]+[+-]?[\d.]+)+$/;
const HERTZ = /\d ?k?hz\b/;
const DECIBELS = /\d ?db\b/;
const DATES_AND_TIMES = /\d+([-/.])\d+\1\d+|\d+:\d\d(?::\d\d)?|^dated\b.*/g;

/** `line` is in lower case, with single spaces. */
export function looksLikeSetting(line: string, place: Place): boolean {
  if (MISTYPED.test(line)) return true;
  if (place === "rew-header") return false;
  const text = line.replace(DATES_AND_TIMES, "").trim();
  const numbers = text.match(/\d+(?:\.\d+)?/g)?.length ?? 0;
  if (NAMED_VALUE.test(text) || ONLY_NUMBERS.test(text)) return true;
  if (place === "before-settings")
    return (FILTER_WORD.test(text) && numbers >= 3) || (HERTZ.test(text) && DECIBELS.test(text));
  return numbers >= 3 || (FILTER_WORD.test(text) && numbers >= 2) || HERTZ.test(text) || DECIBELS.test(text);
}
