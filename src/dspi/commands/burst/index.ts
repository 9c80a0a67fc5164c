import { setMaxListeners } from "node:events";
import { InvalidArgumentError, Option } from "commander";

import type { Define } from "../../../cli/program.ts";
import { wholeNumber } from "../../../cli/values.ts";
import { Failure } from "../../../core/failure.ts";

import { plural } from "../../../core/text.ts";
import { burstDevice } from "../../burst/burst.ts";
import { httpRoute } from "../../burst/http-route.ts";
import { RequestLog } from "../../burst/log.ts";
import { runBurst } from "../../burst/plan.ts";

import { BurstTotals } from "../../burst/totals.ts";
import { MOST_RACERS } from "../../device/diagnostics/race.ts";
import { WAIT_MS } from "../../owner/limits.ts";
import { resolvePort } from "../../owner/port.ts";
import type { PresetOptions } from "../../presets/options.ts";
import { type JobOptions, withJobOptions } from "../shared/device-options.ts";
import { withPresetsFolder } from "../shared/preset-options.ts";
import { request } from "../shared/request.ts";
import { report } from "./report.ts";

const MOST_REQUESTS = 10_000_000;
/** Leaves room for other clients in the owner's queue of 256. */
const USUAL_CONCURRENCY = 200;
const LOADS_UNASKED = 50;
/** A burst waits behind its own requests, so each of those lengthens --wait. */
const ALLOWANCE_PER_APPLY_MS = 1000;

interface Options extends JobOptions, PresetOptions {
  count: number;
  concurrency?: number;
  rounds: number;
  log?: string;
  unsafe?: boolean;
  split?: boolean;
  compare?: boolean;
  url?: URL;
  method?: string;
  body?: string;
  yes?: boolean;
}

function httpUrl(text: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  throw new InvalidArgumentError("Give the backend's address, such as http://localhost:3000.");
}

function httpMethod(text: string): string {
  if (/^(GET|POST|PUT|PATCH|DELETE)$/i.test(text)) return text.toUpperCase();
  throw new InvalidArgumentError("Give GET, POST, PUT, PATCH or DELETE.");
}

async function checkPlan(names: string[], options: Options): Promise<void> {
  const { count, rounds, url, compare, unsafe, split } = options;
  const refuse = (message: string, hint: string) => Promise.reject(new Failure("invalid", message, { hint }));
  if (url && names.length === 0)
    return refuse("--url needs presets to apply.", "Try: dspi burst vocal bass --url …");
  if (!url && (options.method ?? options.body) !== undefined)
    return refuse("--method and --body go with --url.", "Add --url.");
  if (count * rounds > MOST_REQUESTS)
    return refuse(`A burst has at most ${MOST_REQUESTS} requests.`, "Lower --count or --rounds.");
  if ((unsafe || split || compare) && count > MOST_RACERS) {
    return refuse(`A race has at most ${MOST_RACERS} callers in a round.`, "Use --rounds for more.");
  }
  const loads = names.length > 0 ? count * rounds * (compare ? 2 : 1) : 0;
  if (loads <= LOADS_UNASKED || (!url && (await resolvePort(options.port)).kind === "sim")) return;
  const { confirm } = await import("../../../cli/confirm.ts");
  await confirm(
    `This applies presets ${loads} times, and each slot load writes the device's flash and mutes the audio.`,
    options,
  );
}

export const define: Define = (command, io) =>
  withPresetsFolder(withJobOptions(command, "low"))
    .description(
      "Fire many requests at once, and check that each caller gets its own answer, once. With no presets it only reads. With presets it applies them in turn, and then puts the earlier state back.",
    )
    .argument("[preset...]", "presets to apply in turn")
    .setting("-n, --count <requests>", "requests in each round", {
      parse: wholeNumber(1, MOST_REQUESTS),
      fallback: "20",
    })
    .setting(
      "-c, --concurrency <requests>",
      `how many are open at once (default: all, up to ${USUAL_CONCURRENCY})`,
      { parse: wholeNumber(1, 10_000) },
    )
    .setting("--rounds <rounds>", "repeat the burst", { parse: wholeNumber(1, MOST_REQUESTS), fallback: "1" })
    .option("--log <file>", "write a JSON line for each request")
    .option("--unsafe", "reproduce the race: each caller writes at once and takes the first reply")
    .option("--split", "as --unsafe, and write frames in pieces, so that they interleave")
    .option("--compare", "fire both ways, and show them side by side")
    .addOption(
      new Option(
        "--url <url>",
        "fire at an HTTP backend: its address, or a route with {preset} in it; the state is not put back",
      )
        .argParser(httpUrl)
        .conflicts(["unsafe", "split", "compare"]),
    )
    .setting("--method <method>", "the HTTP method for --url (default: PUT)", { parse: httpMethod })
    .option("--body <json>", "a body for --url, with {preset} in it")
    .option("-y, --yes", `do not ask before more than ${LOADS_UNASKED} applies`)
    .variable("DSPI_URL_TOKEN", "A bearer token for --url.")
    .example("dspi burst --count 500", "Test the link, changing nothing")
    .example("dspi burst --compare", "See the race, and the same load through the owner")
    .example("dspi burst vocal bass --url http://localhost:3000", "Test your own backend")
    .example(
      "dspi burst vocal bass --method POST --url 'http://localhost:3000/eq/{preset}'",
      "One with other routes",
    )
    .action(async (names: string[], options: Options) => {
      const route = options.url && httpRoute(options.url, options.method ?? "PUT", options.body);
      await checkPlan(names, options);
      const { count, rounds, compare, split = false } = options;
      const concurrency = Math.min(count, options.concurrency ?? USUAL_CONCURRENCY);
      const wait = Math.min(
        WAIT_MS.max,
        options.wait + (names.length > 0 ? concurrency * ALLOWANCE_PER_APPLY_MS : 0),
      );
      const log = options.log === undefined ? undefined : new RequestLog(options.log);
      const races = options.unsafe || split;
      const [queued, unqueued] = [compare || !races, compare || races].map((isFired) =>
        isFired ? new BurstTotals(count * rounds, log?.add) : undefined,
      );
      await io.progress(`Firing ${plural(count * rounds, "request")}`);
      const result = await request(io, { ...options, wait }, async ({ client, job, signal }) => {
        setMaxListeners(0, signal);
        const plan = { id: job.id, count, concurrency, rounds, signal };
        const found = route
          ? await runBurst(
              plan,
              (await import("../../burst/over-http.ts")).httpTarget(route, names, wait, signal),
              queued as BurstTotals,
            )
          : await burstDevice(client, job, {
              presets: options.presets,
              signal,
              plan,
              names,
              split,
              queued,
              unqueued,
            });
        return { ...found, wasStopped: signal.aborted };
      }).finally(() => log?.close());
      await report(io, {
        ...result,
        queued: queued?.summary(),
        unqueued: unqueued?.summary(),
        logFailure: log?.failure,
      });
    });
