// What requests may hold, and what answers do. The first kind checks each request, and both make /openapi.json.
import * as v from "valibot";
import { OUTCOMES } from "../../core/failure.ts";

const described = <Schema extends v.GenericSchema>(schema: Schema, text: string) =>
  v.pipe(schema, v.description(text));

export const flag = (meaning: string) =>
  v.optional(
    described(
      v.picklist(["1", "true", "0", "false"], "must be 1, true, 0 or false, and be given once"),
      meaning,
    ),
  );
export const isOn = (given: string | undefined) => given === "1" || given === "true";

export const name = (meaning: string) => v.object({ name: described(v.string(), meaning) });

const SIMPLE_VALUES = [v.string(), v.number(), v.boolean(), v.array(v.number())] as const;
const SettingValue = v.union(
  [...SIMPLE_VALUES, v.record(v.string(), v.union(SIMPLE_VALUES))],
  "must be a string, a number, true or false, a list of numbers, or an object of those",
);

const AN_OBJECT = 'must be an object of settings, such as {"volume": "up 2"}';
export const SettingValues = v.pipe(
  v.record(v.string(), SettingValue, AN_OBJECT),
  v.minEntries(1, AN_OBJECT),
  v.description("Values by setting name: as they are read, or as text that `dspi set` takes."),
  v.metadata({ examples: [{ volume: "up 2", mute: false }] }),
);

/** Later versions may add fields to any answer. */
const answer = <Entries extends v.ObjectEntries>(entries: Entries) =>
  v.looseObject({ outcome: v.literal("ok"), request_id: v.string(), ms: v.number(), ...entries });

const slot = described(v.number(), "A slot, counted from 1.");
const changes = v.array(v.looseObject({ setting: v.string(), from: SettingValue, to: SettingValue }));

export const ANSWERS = {
  Ok: answer({}),
  Applied: answer({
    preset: v.string(),
    source: v.picklist(["slot", "file"]),
    attempts: v.number(),
    slot: v.optional(slot),
    changes: v.optional(changes),
  }),
  Presets: answer({
    active: slot,
    slots: v.array(v.looseObject({ slot, name: v.string(), occupied: v.boolean() })),
    files: v.array(v.string()),
  }),
  Status: answer({
    chip: v.string(),
    firmware: v.string(),
    serial: v.string(),
    sample_rate: v.number(),
    temperature_c: v.number(),
    active: slot,
    active_name: v.string(),
  }),
  Settings: answer({
    value: v.optional(described(v.nullable(SettingValue), "Present if the name is that of one setting.")),
    settings: v.record(v.string(), v.nullable(SettingValue)),
  }),
  Changed: answer({ changes, attempts: v.number(), notes: v.array(v.string()) }),
  Undone: answer({ undone: v.string(), changes, attempts: v.number() }),
  Meters: answer({
    ts: v.string(),
    channels: v.array(
      v.looseObject({
        channel: v.string(),
        peak_db: described(v.nullable(v.number()), "Below full scale, or null for silence."),
        clipped: v.boolean(),
      }),
    ),
    cpu_percent: v.array(v.number()),
  }),
  Health: answer({
    ts: v.string(),
    healthy: v.boolean(),
    playing: v.boolean(),
    source: v.string(),
    sample_rate: v.number(),
    lock: v.nullable(v.string()),
    counters: v.record(v.string(), v.number()),
    findings: v.array(v.looseObject({})),
  }),
  Failure: v.looseObject({
    outcome: v.picklist(Object.keys(OUTCOMES).filter((outcome) => outcome !== "ok")),
    message: v.string(),
    hint: v.optional(v.string()),
    reason: v.optional(v.string()),
    request_id: v.optional(v.string()),
  }),
};
