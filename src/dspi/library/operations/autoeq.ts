import { join } from "node:path";
import { Failure } from "../../../core/failure.ts";
import { settingsOf } from "../../../core/settings.ts";
import { makeFolder } from "../../../core/state-files.ts";
import { presetsFolder } from "../../presets/folder.ts";
import { looksLikePath } from "../../presets/locate.ts";
import { nameArgument } from "../arguments.ts";
import { withChannelNumbers } from "../channels.ts";
import type { RequestContext } from "../request.ts";
import { refuseOverwrite, saveFile } from "../save-file.ts";

export interface AutoEqOptions {
  /** Only profiles whose source or rig has this in its name. */
  source?: string | undefined;
  /** The number of a match, from 1. By default, the one that AutoEq recommends for the headphone. */
  pick?: number | undefined;
  /** A path, or a name for the presets folder. */
  save?: string | undefined;
  apply?: boolean | undefined;
  channel?: string | undefined;
  fit?: boolean | undefined;
  /** Overwrite the file that `save` names. */
  yes?: boolean | undefined;
  /** Fetch again, however new the copies on disk are. */
  refresh?: boolean | undefined;
  /** The address of the folder that holds AutoEq's INDEX.md. */
  autoeqUrl?: string | undefined;
}

/** Searches AutoEq's results for a headphone, and can save or apply one of the profiles that match. */
export async function autoeq(context: RequestContext, headphone: string, options: AutoEqOptions = {}) {
  const { CREDIT, chooseProfile, fetchProfile, findProfiles } = await import(
    "../../presets/autoeq/profiles.ts"
  );
  const query = nameArgument(headphone, "the headphone's name");
  const { save, apply, channel, fit, refresh } = options;
  if (!apply && (channel !== undefined || fit))
    throw new Failure("invalid", "--channel and --fit go with --apply.", { hint: "Add --apply." });
  const from = {
    url: options.autoeqUrl ?? settingsOf("dspi").DSPI_AUTOEQ_URL,
    refresh,
    signal: context.signal,
  };
  const found = await findProfiles(query, options.source, from);
  const matches = found.matches.map(({ name, source, rig }, at) => ({ number: at + 1, name, source, rig }));
  const listing = { credit: CREDIT, matches, notes: found.notes };
  if (save === undefined && !apply && options.pick === undefined)
    return { ...listing, chosen: undefined, text: undefined, file: undefined, applied: undefined };
  const profile = chooseProfile(found.matches, query, options.pick);
  const { text, notes, file: copy } = await fetchProfile(profile, from);
  const file = save === undefined ? undefined : await saveProfile(context, save, text, options.yes);
  const applied = apply
    ? await (await import("../../presets/apply-file.ts")).applyFile(
        context.run,
        { name: profile.name, path: copy },
        await withChannelNumbers({ channel, fit }, context.run),
      )
    : undefined;
  const chosen = matches[found.matches.indexOf(profile)];
  return { ...listing, notes: [...listing.notes, ...notes], chosen, text, file, applied };
}

async function saveProfile(
  context: RequestContext,
  target: string,
  text: string,
  yes = false,
): Promise<string> {
  const name = nameArgument(target, "the name to save it under");
  const isPath = looksLikePath(name);
  if (!isPath && /^(\d*|-|\..*)$/.test(name))
    throw new Failure("invalid", `A preset cannot be called "${name}".`, {
      hint: "Give --save a name such as hd650, or a path such as ./hd650.txt.",
    });
  const folder = presetsFolder(context.presetsFolder);
  const path = isPath ? name : join(folder, `${name}.txt`);
  if (!yes) refuseOverwrite(path);
  if (!isPath) makeFolder(folder);
  await saveFile(path, text);
  return path;
}
