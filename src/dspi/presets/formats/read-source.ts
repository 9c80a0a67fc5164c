// Tells the formats apart by content. Each parser is loaded only for a file that needs it.
import { Failure } from "../../../core/failure.ts";
import type { Preset } from "../preset.ts";
import { readFilterFile, type SourceFile } from "./filter-file.ts";
import { presetFrom } from "./filter-preset.ts";
import { otherFormat } from "./other-formats.ts";

const DSPIPRESET = /"schemaVersion"/;
const PEACE = /^[ \t]*\[(frequencies|gains|qualities)\d*\]/im;
const CAMILLADSP = [
  /(^[ \t]*|["'])(filters|pipeline|devices)["']? ?:/m,
  /\btype["']? ?: *["']?(Biquad|Gain|Conv|Filter|Mixer|Delay)|\b(chunksize|parameters)["']?\s?:/,
];
const EASYEFFECTS = [/"(output|input)"\s*:\s*\{/, /"(plugins_order|equalizer(#\d+)?)"/];
const JSON_OBJECT = /^\s*\{/;

async function readKnown(source: SourceFile, chosen: string[] | undefined): Promise<Preset> {
  const { name, text } = source;
  const is = (...signs: RegExp[]) => signs.every((sign) => sign.test(text));
  const readDocument = async () => (await import("./read-document.ts")).readDocument(name, text);
  if (is(DSPIPRESET)) return readDocument();
  if (is(...EASYEFFECTS))
    return presetFrom(name, (await import("./easyeffects.ts")).readEasyEffects(name, text), chosen);
  if (is(...CAMILLADSP))
    return presetFrom(
      name,
      (await import("./camilladsp.ts")).readCamillaDsp(name, text, Boolean(chosen)),
      chosen,
    );
  if (is(PEACE)) return presetFrom(name, (await import("./peace.ts")).readPeace(name, text), chosen);
  return is(JSON_OBJECT) ? readDocument() : presetFrom(name, readFilterFile(source), chosen);
}

/** `chosen` is where a file that names no channel goes. */
export async function readSource(source: SourceFile, chosen: string[] | undefined): Promise<Preset> {
  try {
    return await readKnown(source, chosen);
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    throw otherFormat(source.name, source.text) ?? error;
  }
}
