/** The styles that we use. Off a terminal each leaves its text as it is. */
const STYLES = ["bold", "dim", "inverse", "red", "green", "yellow", "blue", "magenta", "cyan"] as const;
export type Style = (typeof STYLES)[number];
export type Paint = Record<Style, (text: string) => string>;

export const PLAIN = Object.fromEntries(STYLES.map((style) => [style, (text: string) => text])) as Paint;
