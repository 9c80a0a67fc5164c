// A high-pass band on an output may be all that keeps bass out of a tweeter.
import { Failure } from "../../../core/failure.ts";
import { FIRST_CROSSOVER_BAND } from "../../protocol/chips.ts";
import type { Band } from "../../protocol/filters/response.ts";
import { isHighPass } from "../../protocol/settings/limits.ts";
import { PARAMETERS } from "../../protocol/settings/parameters.ts";
import { addressesOf, settingName } from "../../protocol/settings/settings.ts";
import { afterChanges, type LiveState, type SettingValue, valuesOf } from "./live-state.ts";

const { band } = PARAMETERS;

function cornerOf(entry: SettingValue): number {
  const { type, bypass, freq } = valuesOf(entry) as Band;
  return isHighPass(type) && !bypass ? freq : 0;
}

/** Refuses to replace such a band, unless the output keeps a high-pass that is at most an octave lower. */
export async function refuseLostHighPass(live: LiveState, wanted: SettingValue[]): Promise<void> {
  const { chip } = live;
  const final = (entry: SettingValue) => afterChanges(wanted, entry);
  const replaced = wanted
    .filter(({ parameter, address }) => parameter === band && address >> 8 >= chip.inputs)
    .filter(({ address }) => (address & 0xff) < FIRST_CROSSOVER_BAND)
    .map((entry) => live.get(entry));
  for (const old of replaced) {
    const corner = cornerOf(old);
    const replacesIt = (entry: SettingValue) => cornerOf(final(entry)) >= corner / 2;
    if (replacesIt(old)) continue;
    const ofOutput = addressesOf(band, chip).filter((address) => address >> 8 === old.address >> 8);
    if ((await live.read(ofOutput.map((address) => ({ parameter: band, address })))).some(replacesIt))
      continue;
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
