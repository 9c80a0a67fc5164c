// AutoEq's INDEX.md, which has a line for each profile:
//   - [Sennheiser HD 650](./crinacle/GRAS%2043AG-7%20over-ear/Sennheiser%20HD%20650) by crinacle on GRAS 43AG-7
// Of the profiles for one headphone, the one that AutoEq recommends comes first.
import { unescape as decodeUrlPart } from "node:querystring";
import { Failure } from "../../../core/failure.ts";

export interface Profile {
  name: string;
  /** Who measured the headphone. */
  source: string;
  /** The ear simulator that they used, where the index names it. */
  rig?: string | undefined;
  /** Its file of ten bands, below the base address. */
  path: string;
}

export const profileTitle = ({ name, source, rig }: Omit<Profile, "path">) =>
  `${name}, measured by ${source}${rig ? ` on ${rig}` : ""}`;

const LONGEST_LINE = 1000;
const ENTRY = /^- \[(.+?)\]\(\.\/(\S+)\) by (.+?)(?: on (.+))?$/;

export function parseIndex(text: string): Profile[] {
  return text.split("\n").flatMap((line) => {
    const [, name, link, source, rig] = (line.length <= LONGEST_LINE && ENTRY.exec(line.trim())) || [];
    if (!name || !link || !source) return [];
    const folders = link.split("/").map((part) => decodeUrlPart(part));
    // A link may not lead away from the base address.
    if (folders.some((folder) => /^\.{0,2}$/.test(folder))) return [];
    return {
      name,
      source,
      rig,
      path: [...folders, `${folders.at(-1)} ParametricEQ.txt`].map(encodeURIComponent).join("/"),
    };
  });
}

/** Runs of letters and of digits, so that `hd650`, `HD 650` and `HD-650` are alike. */
const wordsOf = (text: string): string[] =>
  text
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .toLowerCase()
    .match(/\p{L}+|\d+/gu) ?? [];

/** Whether `query` is the whole of `name`, or all that follows the maker. */
const isModel = (query: string, name: string) =>
  wordsOf(name).some((_, at, words) => words.slice(at).join("") === wordsOf(query).join(""));

/** The very model comes first, then its variants. A number must match whole: an HD 65 is not an HD 650. */
export function search(profiles: Profile[], query: string, source = ""): Profile[] {
  const wanted = wordsOf(query);
  if (wanted.length === 0)
    throw new Failure("invalid", "Name a headphone.", { hint: 'Such as: dspi autoeq "hd 650"' });
  const found = profiles.filter((profile) => {
    const words = wordsOf(profile.name);
    return (
      wanted.every((word) => (/\d/.test(word) ? words : words.join("")).includes(word)) &&
      `${profile.source} ${profile.rig ?? ""}`.toLowerCase().includes(source.toLowerCase())
    );
  });
  return [true, false].flatMap((exact) => found.filter(({ name }) => isModel(query, name) === exact));
}

/** The recommended profile, if `matches` leave no doubt about the headphone. */
export function obviousMatch(matches: Profile[], query: string): Profile | undefined {
  const exact = matches.filter(({ name }) => isModel(query, name));
  const candidates = exact.length > 0 ? exact : matches;
  return new Set(candidates.map(({ name }) => name.toLowerCase())).size === 1 ? candidates[0] : undefined;
}
