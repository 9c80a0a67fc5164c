// Taking back a change, but only on a device that is still as the change left it.
import { Failure } from "../../../core/failure.ts";
import type { Device } from "../device.ts";
import { includesSetting, isSame, LiveState } from "./live-state.ts";
import { mayBeLouderTogether } from "./loudness.ts";
import { differencesIn, planFor } from "./plan.ts";
import { refuseUnplayable } from "./playable.ts";
import { readCurves, readRemarks } from "./remarks.ts";
import { touchedBy } from "./transaction.ts";

import {
  logEntriesOf,
  loggedSettings,
  readUndoContext,
  type UndoLog,
  VOLUMES,
  writeLogged,
} from "./undo-log.ts";
import { checkWiring } from "./wiring-check.ts";

export interface Undo {
  dryRun?: boolean | undefined;
  /** Write the earlier values whatever has happened since. */
  force?: boolean | undefined;
  /** Take back only a change with one of these labels, made since this time. */
  only?: { labels: string[]; since: string } | undefined;
}

export async function undoLastChange(device: Device, { dryRun, force, only }: Undo, log?: UndoLog) {
  const live = await LiveState.of(device);
  const now = await readUndoContext(live);
  const history = log?.read() ?? [];
  const last = history.at(-1);
  if (!log || !last || last.serial !== now.serial) {
    throw new Failure("invalid", "There is nothing to undo on this device.", {
      hint: "Undo takes back a file apply or a 'dspi set'. To leave a slot, apply another.",
      fields: { reason: "nothing_to_undo" },
    });
  }
  if (only && (last.time < only.since || !only.labels.includes(last.label)))
    throw new Failure("invalid", `Nothing more to undo here. The last change was "${last.label}".`, {
      fields: { reason: "nothing_to_undo" },
    });
  if (last.isSlotLoad && !force) {
    throw new Failure("invalid", `"${last.label}" was cut short, and a slot load cannot be taken back.`, {
      hint: "Repeat that command, or apply another slot. Either lifts the mute that it left.",
      fields: { reason: "nothing_to_undo" },
    });
  }
  const logged = loggedSettings(live, last);
  const earlier = logged.map(({ before }) => before);
  await checkWiring(live, earlier);
  const plan = await planFor(live, earlier);
  const moved = logged.filter(({ before, known }) => !known.some((entry) => isSame(entry, live.get(before))));
  // A change that was cut short may not have reached its own volume.
  const mayLackVolume =
    last.passing !== undefined && logged.some(({ before }) => includesSetting(VOLUMES, before));
  const isLouder = now.volume > last.volume && !mayLackVolume;
  const obstacle =
    (now.slot !== last.slot && `slot ${now.slot} has been loaded`) ||
    (moved[0] &&
      `${moved[0].name}${moved.length > 1 ? ` and ${moved.length - 1} more have` : " has"} been changed`) ||
    (isLouder && mayBeLouderTogether(live, plan.changes) && "the volume has been turned up");
  if (obstacle && !force) {
    throw new Failure(
      "invalid",
      `Since "${last.label}", ${obstacle}. The earlier values could be loud now.`,
      {
        hint: "'dspi undo --force --dry-run' shows what would be written, and 'dspi undo --force' writes it.",
        fields: { reason: "changed_since" },
      },
    );
  }
  await refuseUnplayable(live, plan.changes);
  const result = {
    undone: last.label,
    time: last.time,
    changes: differencesIn(live, plan),
    readings: await readCurves(live, plan.changes, plan.changes),
    notes: await readRemarks(live, plan.changes, plan),
  };
  if (dryRun) return { ...result, attempts: 0 };
  // An undo that is cut short leaves its own mutes and temporary cuts, and the next one must clear those too.
  const passing = logEntriesOf(live, touchedBy(live, plan), plan.stages.flat());
  const settings = [...new Set([...last.settings, ...passing].map(({ name }) => name))].map((name) => {
    const both = [...last.settings, ...passing].filter((setting) => setting.name === name);
    return { name, before: both[0]?.before ?? "", after: both.flatMap(({ after }) => after) };
  });
  const after = history.slice(0, -1);
  const during = [...after, { ...last, settings, passing: [] }];
  return { ...result, attempts: await writeLogged(live, plan, log, { before: history, during, after }) };
}
