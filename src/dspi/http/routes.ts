// The routes that call the library and answer with its JSON. app.ts serves them, and openapi.ts describes them.
import * as v from "valibot";
import { Failure } from "../../core/failure.ts";
import { apply } from "../library/operations/apply.ts";
import { get } from "../library/operations/get.ts";
import { health } from "../library/operations/health.ts";
import { meters, status } from "../library/operations/readings.ts";
import { set, undo } from "../library/operations/set.ts";
import { presets } from "../library/operations/slots.ts";
import type { RequestContext } from "../library/request.ts";
import { normalisedName } from "../protocol/chips.ts";
import { type ANSWERS, flag, isOn, name, SettingValues } from "./schemas.ts";

type Parameters = v.GenericSchema & { entries: v.ObjectEntries };

/** The schemas of a request's parts. A route without `body` takes none. */
export type Parts = { path?: Parameters; query?: Parameters; body?: v.GenericSchema };

type Checked<Some extends Parts> = {
  [Part in keyof Some]: Some[Part] extends v.GenericSchema ? v.InferOutput<Some[Part]> : never;
};

export interface Route<Some extends Parts = Parts, Input = unknown> {
  /** Its `operationId`, after which generated clients name their methods. */
  id: string;
  /** Any but `get` may change the device, and honours `Idempotency-Key`. */
  method: "get" | "put" | "patch" | "post";
  path: string;
  summary: string;
  takes: Some;
  answer: keyof typeof ANSWERS;
  /** What the request asks for. Two with one `Idempotency-Key` must agree in this. */
  input?(parts: Checked<Some>): Input;
  run(request: RequestContext, input: Input): Promise<object>;
}

const route = <Some extends Parts, Input>(definition: Route<Some, Input>): Route => definition as Route;

const dry_run = flag("Report what would change, and change nothing.");
/** A misspelt `dry_run` must not make a real change. */
const onlyThese = <Entries extends v.ObjectEntries>(entries: Entries) =>
  v.strictObject(entries, `is unknown: this route takes ${Object.keys(entries).join(" and ")}`);

export const ROUTES: Route[] = [
  route({
    id: "listPresets",
    method: "get",
    path: "/api/presets",
    summary: "The ten slots, and the files in the presets folder",
    takes: {},
    answer: "Presets",
    async run(request) {
      const { files, ...slots } = await presets(request);
      // The server's paths are not for its callers to see.
      return { ...slots, files: files.map((file) => file.name) };
    },
  }),
  route({
    id: "applyPreset",
    method: "put",
    path: "/api/presets/:name",
    summary: "Apply a preset, and read it back",
    takes: {
      path: name("A slot, a file in the presets folder, `next` or `previous`. Never a path."),
      query: v.object({ volumes: flag("Apply the preset's own volumes, even if they are higher."), dry_run }),
    },
    answer: "Applied",
    input: ({ path, query }) => ({
      preset: path.name,
      volumes: isOn(query.volumes),
      dryRun: isOn(query.dry_run),
    }),
    run: (request, { preset, ...options }) => apply(request, preset, { ...options, namesOnly: true }),
  }),
  route({
    id: "getSettings",
    method: "get",
    path: "/api/settings",
    summary: "Every setting",
    takes: {},
    answer: "Settings",
    run: (request) => get(request),
  }),
  route({
    id: "getSetting",
    method: "get",
    path: "/api/settings/:name",
    summary: "One setting, or all whose names begin alike",
    takes: { path: name("Such as `volume`, `input.1.band.3.gain` or `output.1`.") },
    answer: "Settings",
    input: ({ path }) => path.name,
    run: (request, setting) =>
      get(request, setting).catch((error) => {
        const isUnknown = error instanceof Failure && error.outcome === "invalid";
        throw isUnknown ? error.with({ reason: "not_found" }) : error;
      }),
  }),
  route({
    id: "changeSettings",
    method: "patch",
    path: "/api/settings",
    summary: "Change settings in one transaction, and read them back",
    takes: { query: onlyThese({ dry_run }), body: SettingValues },
    answer: "Changed",
    input: ({ query, body }) => ({ values: body, dryRun: isOn(query.dry_run) }),
    run: (request, { values, dryRun }) => set(request, values, { dryRun }),
  }),
  route({
    id: "undo",
    method: "post",
    path: "/api/undo",
    summary: "Take back the last change of settings or file apply",
    takes: {
      query: onlyThese({ dry_run, force: flag("Do so even if those settings have been changed since.") }),
    },
    answer: "Undone",
    input: ({ query }) => ({ dryRun: isOn(query.dry_run), force: isOn(query.force) }),
    run: undo,
  }),
  route({
    id: "getMeters",
    method: "get",
    path: "/api/meters",
    summary: "One reading of the peak levels, clipping and CPU load",
    takes: {},
    answer: "Meters",
    run: (request) => meters(request),
  }),
  route({
    id: "getHealth",
    method: "get",
    path: "/api/health",
    summary: "The audio's health: two looks a second apart, and what rose between them",
    takes: {},
    answer: "Health",
    run: (request) => health(request),
  }),
  route({
    id: "getStatus",
    method: "get",
    path: "/api/status",
    summary: "The chip, firmware, sample rate and active preset",
    takes: {},
    answer: "Status",
    run: status,
  }),
  route({
    id: "ping",
    method: "get",
    path: "/healthz",
    summary: "Whether the device answers now",
    takes: {},
    answer: "Ok",
    run: ({ run }) => run("readNameBytes", { index: 0, length: 1 }).then(() => ({})),
  }),
];

/** Equal for two requests that ask for the same. Names have no letter case, but a value such as a name has. */
export const meaningOf = ({ id }: Route, input: unknown) =>
  JSON.stringify([id, input], (key, value) =>
    key === "preset" && typeof value === "string" ? normalisedName(value) : value,
  );
