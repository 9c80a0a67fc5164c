// Whether what a person typed is a slot or a file.
import { basename, parse } from "node:path";
import { Failure } from "../../core/failure.ts";
import type { SlotSelector } from "../device/slots/directory.ts";
import { listPresetFiles, presetsFolder } from "./folder.ts";

export interface LocateOptions {
  /** The presets folder. */
  presets?: string | undefined;
  /** The name is never a path, and no file outside the presets folder is read. */
  namesOnly?: boolean | undefined;
}

export interface FoundFile {
  name: string;
  path: string;
  /** Set where the name alone was typed, so that a slot could be meant as well. */
  unlessSlot?: string | undefined;
}

/** The only folder whose files may be read, if there is such a limit. */
export const confinementOf = ({ namesOnly, presets }: LocateOptions) =>
  namesOnly ? presetsFolder(presets) : undefined;

export function slotSelector(typed: string): SlotSelector {
  const name = typed.replace(/^slot:/i, "");
  return /^\d+$/.test(name) ? Number(name) : name;
}

export const looksLikePath = (name: string) => name.includes("/") || /\.[a-z][a-z\d]*$/i.test(name);

/** The file that `typed` means, or nothing if it can only be a slot. */
export function locateFile(typed: string, { presets, namesOnly }: LocateOptions): FoundFile | undefined {
  if (/^slot:|^\d+$/i.test(typed)) return undefined;
  if (typed === "-" && !namesOnly) return { name: "stdin", path: typed };
  const name = typed.replace(/^file:/i, "");
  const mustBeFile = name !== typed;
  const asPath = !namesOnly && looksLikePath(name) ? { name: parse(name).name, path: name } : undefined;
  if (asPath && !mustBeFile) return asPath;
  const [file, ...others] = listPresetFiles(presets, name);
  if (file && others.length > 0) {
    const names = [file, ...others].map(({ path }) => basename(path));
    throw new Failure(
      "invalid",
      `The presets folder has several files called "${name}": ${names.join(", ")}.`,
      {
        hint: `Rename one, or write file:${names[0]}.`,
        fields: { reason: "ambiguous" },
      },
    );
  }
  if (file) return { ...file, unlessSlot: mustBeFile ? undefined : name };
  if (asPath || !mustBeFile) return asPath;
  throw new Failure("invalid", `No preset file is called "${name}".`, {
    hint: "'dspi presets' lists them.",
    fields: { reason: "not_found" },
  });
}

export const unreadableSlot = (name: string) =>
  new Failure(
    "invalid",
    `"${name}" is no preset file, and the device cannot show a slot without loading it.`,
    {
      hint: "'dspi presets' lists both. Apply the slot, then 'dspi show' draws it and 'dspi export' makes a file of it.",
    },
  );
