// Settings that the firmware changes along with others. They join a change, to be shown, read back and undone.
import { Failure } from "../../../core/failure.ts";
import { range } from "../../protocol/chips.ts";
import { PARAMETERS, SHARED_BY_LIMITERS, TUBE_VOICING } from "../../protocol/settings/parameters.ts";
import { settingName } from "../../protocol/settings/settings.ts";
import { TUBES } from "../../protocol/settings/tubes.ts";
import {
  afterChanges,
  isSame,
  type LiveState,
  matching,
  numberIn,
  overriddenBy,
  type SettingValue,
  withValues,
} from "./live-state.ts";

const { tubeType, limiterGroup } = PARAMETERS;

/** Choosing a tube type sets its bias, asymmetry, hardness and sag. Changing one of those makes the type `custom`. */
async function linkedTubeSettings(live: LiveState, wanted: SettingValue[]): Promise<SettingValue[]> {
  const parameters = [tubeType, ...TUBE_VOICING];
  if (!wanted.some(({ parameter }) => parameters.includes(parameter))) return [];
  const [held, ...voicing] = (await live.read(
    parameters.map((parameter) => ({ parameter, address: 0 })),
  )) as [SettingValue, ...SettingValue[]];
  const type = afterChanges(wanted, held);
  const [, ...stock] = (!isSame(type, held) && TUBES[numberIn(type)]) || [];
  const brought = voicing.map((entry, at) => withValues(entry, { value: stock[at] ?? numberIn(entry) }));
  const departs = brought.some((entry) => matching(wanted, entry).some((request) => !isSame(request, entry)));
  return [
    departs ? withValues(type, { value: 0 }) : type,
    ...brought.map((entry) => afterChanges(wanted, entry)),
  ];
}

/** The limiters of a group share their settings. A request for one applies to all, and one that joins takes the group's. */
async function linkedLimiterSettings(live: LiveState, wanted: SettingValue[]): Promise<SettingValue[]> {
  if (!wanted.some(({ parameter }) => parameter === limiterGroup || SHARED_BY_LIMITERS.includes(parameter)))
    return [];
  const held = await live.read(
    range(live.chip.outputs).map((address) => ({ parameter: limiterGroup, address })),
  );
  const groupOf = (entry: SettingValue) => numberIn(afterChanges(wanted, entry));
  const linked: SettingValue[] = [];
  for (const group of new Set(held.map(groupOf).filter(Boolean))) {
    const members = held.filter((entry) => groupOf(entry) === group);
    const leader = Math.max(
      0,
      members.findIndex((entry) => numberIn(entry) === group),
    );
    for (const parameter of SHARED_BY_LIMITERS) {
      const shared = await live.read(members.map(({ address }) => ({ parameter, address })));
      const [model = shared[leader] as SettingValue, ...others] = shared.flatMap((entry) =>
        matching(wanted, entry),
      );
      const conflicting = others.find((other) => !isSame(other, model));
      if (conflicting) {
        const names = [model, conflicting].map((entry) => settingName(entry, live.chip));
        throw new Failure(
          "invalid",
          `${names.join(" and ")} cannot differ: both are in limiter group ${group}.`,
          {
            hint: `Give them one value, or part them: dspi set output.${conflicting.address + 1}.limiter.group none`,
          },
        );
      }
      linked.push(...shared.map((entry) => ({ ...entry, record: model.record })));
    }
  }
  return linked;
}

export async function withLinkedSettings(live: LiveState, wanted: SettingValue[]): Promise<SettingValue[]> {
  const linked = [
    ...(await linkedTubeSettings(live, wanted)),
    ...(await linkedLimiterSettings(live, wanted)),
  ];
  return overriddenBy(wanted, linked);
}
