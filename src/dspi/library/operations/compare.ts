import type { PresetOptions } from "../../presets/options.ts";
import { nameArgument } from "../arguments.ts";
import type { RequestContext } from "../request.ts";

/** How two preset files differ. It needs no device. */
export async function compare(
  { presetsFolder, signal }: Omit<RequestContext, "run">,
  first: string,
  second: string,
  options: Omit<PresetOptions, "signal"> = {},
) {
  const [{ readOfflinePair }, { comparePresets }] = await Promise.all([
    import("../../presets/offline.ts"),
    import("../../presets/compare.ts"),
  ]);
  const settings = { ...options, presets: options.presets ?? presetsFolder, signal };
  const [one, other] = await readOfflinePair(
    [nameArgument(first, "the first preset"), nameArgument(second, "the second preset")],
    settings,
  );
  return {
    presets: [one.name, other.name],
    ...comparePresets(one.preset, other.preset),
    notes: [...one.notes, ...other.notes],
  };
}
