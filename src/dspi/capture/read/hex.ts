// Hex as people type it, and as C, Python, Node and terminal programs print it.
const SEPARATORS = /(?:[\s,:;|_()[\]{}<>"'`$-]|0x|\\x|\bBuffer\b|\bb(?=["']))+/gi;
const CLEAN = /^(?:(?:0x)?[\da-f]{2}[ ,:]{0,2})*$/i;
const HEX_WORD = /^[\da-f]+h?$/i;

const wordsIn = (text: string) => text.split(SEPARATORS).filter(Boolean);

/** The digits, two to a byte, or the first word that stands in the way. */
export function readHex(text: string): string | { badWord: string } {
  if (CLEAN.test(text)) return text.replace(/[ ,:]+|0x/gi, "");
  const words = wordsIn(text).map((word) => (HEX_WORD.test(word) ? word.replace(/h$/i, "") : word));
  // `A5 2 10 0` has dropped its leading zeros, but in `a50210 0` half a byte is missing.
  const isBytewise = words.every((word) => word.length <= 2);
  const badWord = words.find((word) => !/^[\da-f]+$/i.test(word) || (word.length % 2 === 1 && !isBytewise));
  return badWord === undefined ? words.map((word) => word.padStart(2, "0")).join("") : { badWord };
}

/** True for a title or a remark, and false for hex with a slip in it. */
export function isProse(text: string): boolean {
  // Dates and times look like hex.
  const words = wordsIn(
    text.replace(/\d{1,4}([-/.])\d\d?\1\d{1,4}|\b\d\d?:\d\d(?::\d\d)?(?![:\w])/g, " date "),
  );
  const isBytes = (word: string) => /^(?:[\da-f]{2})+$/i.test(word);
  if (words.some((word, index) => /^a5(?:0[12]|8[12]|40)/i.test(word + (words[index + 1] ?? ""))))
    return false;
  const longHex = words.some(
    (word) => word.length >= 8 && word.replace(/[\da-f]/gi, "").length <= 1 && /\d/.test(word),
  );
  const hasOtherWords = words.some((word) => /[^\da-f].*[^\da-f]/i.test(word));
  return hasOtherWords && !longHex && words.filter(isBytes).length * 2 <= words.length;
}

export const whyNotHex = (badWord: string) =>
  `has "${badWord.length > 24 ? `${badWord.slice(0, 24)}…` : badWord}", which ${HEX_WORD.test(badWord) ? "has an odd number of digits" : "is not hex"}`;
