// Changes that are relative to the present value, such as `volume up 2` and `mute toggle`.
import { clamp } from "../../../core/clamp.ts";
import { MAX_Q, MIN_FREQUENCY, MIN_Q, maxFrequency } from "../../protocol/filters/filter-types.ts";
import type { Field, Values } from "../../protocol/settings/fields.ts";
import { rangeOf } from "../../protocol/settings/limits.ts";
import { type LiveState, type SettingValue, valuesOf } from "./live-state.ts";
import { delayLimit } from "./playable.ts";

export type Step = { field: string } & ({ toggles: true } | { plus: number } | { times: number });

async function limitsOf(live: LiveState, setting: SettingValue, field: Field): Promise<[number, number]> {
  const { role } = setting.parameter;
  if (role === "delay") return [0, await delayLimit(live, setting)];
  if (role === "filter" && field.name === "q") return [MIN_Q, MAX_Q];
  if (role === "filter" && field.name === "freq")
    return [MIN_FREQUENCY, maxFrequency(Number(valuesOf(setting).type), await live.sampleRate())];
  return rangeOf(field);
}

/** The value that a step leads to. It stops at the setting's limit, and never moves against its direction. */
export async function afterStep(live: LiveState, setting: SettingValue, step: Step): Promise<Values> {
  const present = valuesOf(setting)[step.field];
  const from = Number(present);
  const field = setting.parameter.fields.find(({ name }) => name === step.field) as Field;
  if ("toggles" in step)
    return { [step.field]: field.standsFor?.indexOf(!field.standsFor[from]) ?? !present };
  const [min, max] = await limitsOf(live, setting, field);
  const moved = "plus" in step ? from + step.plus : from * step.times;
  // Rounded, so that ten steps of 0.1 make 1.
  return { [step.field]: clamp(Number(moved.toFixed(4)), Math.min(min, from), Math.max(max, from)) };
}
