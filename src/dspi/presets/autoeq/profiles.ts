// Finding a headphone in AutoEq's results, and fetching its filters.
import { Failure } from "../../../core/failure.ts";
import { printable } from "../../../core/text.ts";
import { readFilterFile } from "../formats/filter-file.ts";
import { presetFrom } from "../formats/filter-preset.ts";
import { badFile } from "../preset.ts";
import { obviousMatch, type Profile, parseIndex, profileTitle, search } from "./catalog.ts";
import { type DownloadOptions, download } from "./download.ts";

export const CREDIT = "From AutoEq by Jaakko Pasanen, https://github.com/jaakkopasanen/AutoEq";

function checkedIndex(text: string): Profile[] {
  const profiles = parseIndex(text);
  if (profiles.length === 0) throw new Error("it is not AutoEq's index");
  return profiles;
}

export async function findProfiles(query: string, source: string | undefined, options: DownloadOptions) {
  const { value, notes } = await download("INDEX.md", checkedIndex, options);
  const matches = search(value, query, source);
  if (matches.length > 0) return { matches, notes };
  throw new Failure("invalid", `AutoEq has no "${query}"${source ? ` by "${source}"` : ""}.`, {
    hint: `Try fewer words${source ? ", or no --source" : ""}. --refresh fetches the list anew.`,
    fields: { reason: "not_found" },
  });
}

/** `pick` counts from 1. */
export function chooseProfile(matches: Profile[], query: string, pick: number | undefined): Profile {
  const chosen = pick === undefined ? obviousMatch(matches, query) : matches[pick - 1];
  if (chosen) return chosen;
  const hint = "Run it without --save and --apply for a numbered list, and then add --pick NUMBER.";
  if (pick !== undefined)
    throw new Failure("invalid", `There is no match ${pick}: the list has ${matches.length}.`, { hint });
  const names = [...new Set(matches.map(({ name }) => name))];
  const some = `${names.slice(0, 5).join(", ")}${names.length > 5 ? ", …" : ""}`;
  throw new Failure("invalid", `"${query}" could be ${names.length} headphones: ${some}.`, {
    hint: `Give more of the name. ${hint}`,
    fields: { reason: "ambiguous" },
  });
}

/** A file from the network may hold one EQ, and may not name a channel or a file of ours. */
function checkFilters(text: string): void {
  const name = "the profile";
  const include = (_: string, where: string) => {
    throw badFile(where, "it includes another file");
  };
  const { format, namesChannels } = presetFrom(name, readFilterFile({ name, text, include }));
  if (format !== "filters" || namesChannels) throw new Error("it is not a profile of AutoEq");
}

/** `file` is the copy on disk. `text` has the credit above the filters. */
export async function fetchProfile(profile: Profile, options: DownloadOptions) {
  const { file, text, notes } = await download(profile.path, checkFilters, options);
  const title = printable(profileTitle(profile));
  return { file, notes, text: `# ${title}\n# ${CREDIT}\n${text.trimEnd()}\n` };
}
