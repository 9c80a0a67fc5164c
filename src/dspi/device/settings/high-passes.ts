// A high-pass band on an output may be all that keeps bass out of a tweeter.
import { Failure } from "../../../core/failure.ts";
import type { Band } from "../../protocol/filters/response.ts";
import { isHighPass } from "../../protocol/settings/limits.ts";
import { PARAMETERS } from "../../protocol/settings/parameters.ts";
import {
  bandsOfChannel,
  crossoversOfChannel,
  isCrossover,
  settingName,
} from "../../protocol/settings/settings.ts";
import { afterChanges, type LiveState, type SettingValue, valuesOf } from "./live-state.ts";

const { band } = PARAMETERS;

/** The frequency of a high-pass band, or 0 for any other. */
function cornerOf(entry: SettingValue): number {
  const { type, bypass, freq } = valuesOf(entry) as Band;
  return isHighPass(type) && !bypass ? freq : 0;
}

/** The highest corner among a channel's high-passes once `changes` are made, or 0. */
export async function highPassOf(
  live: LiveState,
  channel: number,
  changes: SettingValue[] = [],
): Promise<number> {
  const bands = await live.read([...bandsOfChannel(channel), ...crossoversOfChannel(channel, live.chip)]);
  return Math.max(0, ...bands.map((held) => cornerOf(afterChanges(changes, held))));
}

/** Refuses to replace such a band, unless the output keeps a high-pass that is at most an octave lower. */
export async function refuseLostHighPass(live: LiveState, wanted: SettingValue[]): Promise<void> {
  const { chip } = live;

  const replaced = wanted
    .filter(({ parameter, address }) => parameter === band && address >> 8 >= chip.inputs)
    .filter((entry) => !isCrossover(entry))
    .map((entry) => live.get(entry));
  for (const old of replaced) {
    const corner = cornerOf(old);
    // The band's own replacement is looked at first, since that needs no further read.
    if (cornerOf(afterChanges(wanted, old)) >= corner / 2) continue;
    if ((await highPassOf(live, old.address >> 8, wanted)) >= corner / 2) continue;
    const name = settingName(old, chip);
    throw new Failure(
      "invalid",
      `This would remove the ${corner} Hz high-pass in ${name}, which may be protecting a speaker.`,
      {
        hint: `To keep it, add 'Filter: ON HP Fc ${corner} Hz' to the file. To drop it: dspi set ${name} flat`,
        fields: { reason: "removes_high_pass" },
      },
    );
  }
}
