// A line that cannot be read is either a title or a setting in a layout that we do not know. Passing over a
// setting would apply half of a file, so a line that looks like one is refused.

/** REW's header holds free text, such as a measurement's name. */
export type Place = "rew-header" | "before-settings" | "among-settings";

/** Our own commands, misspelt or laid out in another way. */
const MISTYPED = [
  /\bfc ?\d|\b(?:pk|[lh]sc)\b.*\d ?hz/,
  /^(?:pre\W?(?:amp|gain)\w*|(?:pre\W?amp\w* )?gain)\W*\d/,
  /^cha?n+[ae]*l+s? ?[:=]/,
  /^include\b.*\.[a-z]+$/,
];
/** A bullet or a number that makes a line an item of a list. */
const LIST_MARK = /^\W*(?:\d+[.)] ?(?=[a-z]))?/;
/** A few words and then one amount, such as `input gain -6 db` or `hpf: 80 hz`. */
const LABELLED_AMOUNT =
  /^[a-z][a-z-]*(?: [a-z-]+){0,2} ?[:=]? ?[+-]? ?[\d.,]+ ?(?:db|k?hz|ms)\b(?!.*[a-z]{3})/;
const LABELLED_SWITCH =
  /^(?:volume|level|headroom|attenuation|trim|balance|bass|treble|invert\w*|polarity|phase|muted?|bypass\w*) ?[:=] ?(?:[+-]? ?\.?\d|(?:on|yes|true|inver\w+|revers\w+)$)/;
const FILTER_WORD =
  /(?<![a-z])(?:pk|peq|peak(?:ing)?|bell|[lh]s[cq]?|[lh]p[fq]?|notch|(?:low|high|all)?.?(?:shelf|pass)|band|filter|biquad)(?![a-z])/;
const NAMED_VALUE = /(?<![a-z])(?:f|fc|freq\w*|gain\w*|g|q\w{0,7})["']? ?\d* ?[:=] ?["'[]?[+-]?\.?\d/;
const ONLY_NUMBERS = /^[+-]?[\d.]+(?:[ ,;|]+[+-]?[\d.]+)+$/;
const HERTZ = /\d ?k?hz\b/;
const DECIBELS = /\d ?db\b/;
const DATES_AND_TIMES = /(?<!\d)\d+([-/.])\d+\1\d+|(?<!\d)\d+:\d\d(?::\d\d)?|^dated\b.*/g;

/** `line` is in lower case, with single spaces. */
export function looksLikeSetting(line: string, place: Place): boolean {
  const item = line.replace(LIST_MARK, "");
  if (MISTYPED.some((pattern) => pattern.test(item)) || LABELLED_SWITCH.test(item)) return true;
  if (place === "rew-header") return false;
  if (LABELLED_AMOUNT.test(item)) return true;
  const text = line.replace(DATES_AND_TIMES, "").trim();
  const numbers = text.match(/\d+(?:\.\d+)?/g)?.length ?? 0;
  if (NAMED_VALUE.test(text) || ONLY_NUMBERS.test(text)) return true;
  if (place === "before-settings")
    return (FILTER_WORD.test(text) && numbers >= 3) || (HERTZ.test(text) && DECIBELS.test(text));
  return numbers >= 3 || (FILTER_WORD.test(text) && numbers >= 2) || HERTZ.test(text) || DECIBELS.test(text);
}
