import { Failure } from "../../../core/failure.ts";
import { applyPreset, previewPreset } from "../../presets/apply-preset.ts";
import { locateFile, unreadableSlot } from "../../presets/locate.ts";
import type { PresetOptions } from "../../presets/options.ts";
import { nameArgument } from "../arguments.ts";
import type { RequestContext } from "../request.ts";

export interface ApplyOptions extends Omit<PresetOptions, "signal"> {
  /** Report what would change, and change nothing. */
  dryRun?: boolean | undefined;
}

const presetOptions = ({ presetsFolder, signal }: RequestContext, options: PresetOptions): PresetOptions => ({
  ...options,
  presets: options.presets ?? presetsFolder,
  signal,
});

/** Channel names need the whole parameter table, which a slot's apply can start without. */
const withChannelNumbers = async (options: PresetOptions, run: RequestContext["run"]) =>
  options.channel === undefined ? options : (await import("../channels.ts")).withChannelNumbers(options, run);

/** Applies a slot, a file in the presets folder or a path, and reads back that the device has it. */
export async function apply(context: RequestContext, preset: string | number, options: ApplyOptions = {}) {
  const name = nameArgument(preset, "the preset");
  const settings = presetOptions(context, options);
  if (options.channel !== undefined && !locateFile(name, settings)) {
    throw new Failure("invalid", `--channel places a file, and no file is called "${name}".`, {
      hint: "A slot always sets every channel.",
    });
  }
  const placed = await withChannelNumbers(settings, context.run);
  const result = await (options.dryRun ? previewPreset : applyPreset)(context.run, name, placed);
  return { ...result, ...(options.dryRun && { dry_run: true }) };
}

/** What applying a preset file would change. Nothing is written. */
export async function diff(
  context: RequestContext,
  preset: string,
  options: Omit<ApplyOptions, "dryRun"> = {},
) {
  const name = nameArgument(preset, "the preset");
  const preview = await previewPreset(
    context.run,
    name,
    await withChannelNumbers(presetOptions(context, options), context.run),
  );
  if (preview.source === "slot") throw unreadableSlot(preview.preset);
  return preview;
}
