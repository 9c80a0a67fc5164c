// Control characters, line separators, and the marks that reorder text on screen.
const UNPRINTABLE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

const escaped = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** Makes text from a device, a file or a queue safe for one line of a terminal or a log. */
export const printable = (text: string) => text.replace(UNPRINTABLE, escaped);

/** JSON on one line that is also safe on a terminal. */
export const jsonLine = (value: unknown) => printable(JSON.stringify(value));

/** Hides the password in any URL within `text`. */
export const withoutPasswords = (text: string) => text.replace(/(\w:\/\/[^\s:/@]*):\S*@/g, "$1:***@");

export const plural = (count: number, one: string, many = `${one}s`) =>
  `${count} ${count === 1 ? one : many}`;

/** One word of a shell command that we suggest or write out. */
export const shellWord = (word: string) =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
