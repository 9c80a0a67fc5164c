// From a path to a preset, within limits that no real file comes near.
import { realpathSync, statSync } from "node:fs";
import { basename, dirname, resolve, sep } from "node:path";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { errorCode } from "../../core/errno.ts";
import { Failure, messageOf } from "../../core/failure.ts";
import { readStart } from "../../core/read-start.ts";
import { parseChannels } from "../settings/channels.ts";
import type { SourceFile } from "./formats/filter-file.ts";
import { otherFormat } from "./formats/other-formats.ts";
import { readSource } from "./formats/read-source.ts";
import { badFile, type Preset, quoted } from "./preset.ts";
import { readPipe, STDIN } from "./read-pipe.ts";

/** For a file and all that it includes. */
const MAX_BYTES = 1_000_000;
const MAX_INCLUDES = 64;

export interface PresetReadOptions {
  channel?: string | undefined;
  /** A file that names its channels passes over `channel`, where it would otherwise be refused. */
  keepsOwnChannels?: boolean;
  /** No file outside this folder is opened. */
  confinedTo?: string | undefined;
  /** Ends the wait for a pipe's writer. */
  signal?: AbortSignal | undefined;
}

class Files {
  private bytesLeft = MAX_BYTES;
  private includes = 0;

  constructor(private readonly confinedTo: string | undefined) {}

  /** `chain` holds the real paths of the files that include this one. */
  open(path: string, where: string, chain: string[], piped?: Buffer): SourceFile {
    const name = piped && path === STDIN ? where : basename(path);
    const what = chain.length > 0 ? quoted(name) : "it";
    try {
      const real = piped ? path : this.locate(path, where);
      if (chain.includes(real)) throw badFile(where, `${what} includes itself`);
      // One byte more than is allowed shows that the file is too long.
      const bytes = piped ?? readStart(path, this.bytesLeft + 1);
      this.bytesLeft -= bytes.length;
      const text = legacyHookDecode(bytes);
      if (this.bytesLeft < 0)
        throw (
          otherFormat(name, text) ??
          badFile(
            where,
            "a preset is at most 1 MB, with all that it includes",
            "Check that this is the right file.",
          )
        );
      if (text.includes("\0"))
        throw (
          otherFormat(name, text) ??
          badFile(
            where,
            `${what} is not a text file`,
            "Export the filter settings as text. In REW, that is not a .req file.",
          )
        );
      const include = (included: string, line: string) => {
        if (++this.includes > MAX_INCLUDES)
          throw badFile(line, `a preset includes at most ${MAX_INCLUDES} files`);
        return this.open(resolve(dirname(path), included.replaceAll("\\", "/")), line, [...chain, real]);
      };
      return { name, text, include };
    } catch (error) {
      if (error instanceof Failure) throw error;
      const isMissing = errorCode(error) === "ENOENT";
      throw new Failure(
        "invalid",
        `${where}: cannot read ${what} (${isMissing ? "no such file" : (errorCode(error) ?? messageOf(error))}).`,
        {
          hint:
            chain.length > 0
              ? "Give its path from the folder of the file that includes it, in the same letter case."
              : "Check the path. A file in the presets folder goes by its name alone, and slot:NAME is always a slot.",
          fields: isMissing && chain.length === 0 ? { reason: "not_found" } : {},
        },
      );
    }
  }

  private locate(path: string, where: string): string {
    const { confinedTo } = this;
    const isInside = (file: string, folder: string) =>
      file.startsWith(folder.endsWith(sep) ? folder : folder + sep);
    const outside = () => badFile(where, "only files inside the presets folder can be read here");
    // The path is checked as written first, so that the answer tells nothing of what exists outside.
    if (confinedTo !== undefined && !isInside(resolve(path), resolve(confinedTo))) throw outside();
    const real = realpathSync(path);
    if (confinedTo !== undefined && !isInside(real, realpathSync(confinedTo))) throw outside();
    if (!statSync(real).isFile()) throw badFile(where, `${quoted(basename(path))} is not a file`);
    return real;
  }
}

/** Reads any of the formats, told apart by content. */
export async function readPreset(
  path: string,
  { channel, keepsOwnChannels, confinedTo, signal }: PresetReadOptions = {},
): Promise<Preset> {
  const chosen = channel === undefined ? undefined : parseChannels(channel);
  // Only the user's own argument may be a pipe.
  const piped = confinedTo === undefined ? await readPipe(path, MAX_BYTES, signal) : undefined;
  const where = confinedTo ? basename(path) : path === STDIN ? "stdin" : path;
  const source = new Files(confinedTo).open(path, where, [], piped);
  const preset = await readSource(source, chosen);
  if (!chosen || !preset.namesChannels || keepsOwnChannels) return preset;
  throw new Failure("invalid", `${source.name} names its own channels, so --channel cannot place it.`, {
    hint: "Leave out --channel.",
  });
}
