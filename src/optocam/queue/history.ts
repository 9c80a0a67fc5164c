// What has happened to one photo, from the bounded history and from the stream.
import { findImages } from "./catalog.ts";
import type { EntryCommit } from "./commit.ts";
import findHistoryLua from "./lua/find-history.lua";
import findQueuedStepsLua from "./lua/find-queued-steps.lua";
import { type Cursor, type Page, pages } from "./pages.ts";
import { list, type Queue, script } from "./script.ts";

export interface Step {
  at: number;
  event: string;
  entry_id?: string | undefined;
  consumer?: string | undefined;
  retry_count?: number | undefined;
  version?: number | undefined;
  reason?: string | undefined;
  key?: string | undefined;
  from?: string | undefined;
}

/** To keep the history cheap, one record holds a whole attempt. */
type Attempt = Step & {
  times?: EntryCommit["times"];
  acknowledged?: boolean;
  superseded?: boolean;
  /** When a consumer that left no record of its own last touched the entry. */
  heldAt?: number;
};

const findAttempts = script<{ imageId: string }, Attempt[]>(findHistoryLua);

const queuedSteps = script<Cursor & { imageId: string }, Page<Step>>(findQueuedStepsLua);

function stepsOf({ times, acknowledged, superseded, heldAt, ...step }: Attempt): Step[] {
  const { at, event, entry_id, consumer, retry_count = 0 } = step;
  const queued = { at: Number(/^\d{1,15}(?=-)/.exec(entry_id ?? "")?.[0] ?? at), event: "queued", entry_id };
  if (heldAt)
    return [
      queued,
      { at: Math.max(heldAt, queued.at), event: "claimed", consumer: step.from, retry_count },
      step,
    ];
  if (!times) return [step];
  const usedRetry = event === "failed" || (event === "dead" && retry_count > 0);
  const by = { consumer, retry_count: retry_count - (usedRetry ? 1 : 0) };
  const reason = superseded ? "a newer version is current" : step.reason;
  return [
    queued,
    { at: times.claimed, event: "claimed", ...by },
    ...(times.locked ? [{ at: Math.min(times.locked, at), event: "locked", ...by }] : []),
    { ...step, entry_id: undefined, at: Math.min(times.stored ?? at, at), reason },
    ...(acknowledged ? [{ at, event: "acknowledged", ...by }] : []),
  ];
}

export async function historyOf(queue: Queue, imageId: string): Promise<Step[]> {
  const steps = list(await findAttempts(queue, { imageId })).flatMap(stepsOf);
  for await (const page of pages((cursor) => queuedSteps(queue, { imageId, cursor }))) steps.push(...page);
  const image = (await findImages(queue, [imageId])).get(imageId);
  if (image && !steps.some(({ key }) => key === image.key)) {
    const reason = "from the index; the history does not reach back this far";
    steps.unshift({ at: image.stored_at, event: "stored", key: image.key, version: image.version, reason });
  }
  const queued = new Set<string | undefined>();
  return steps.filter(
    ({ event, entry_id }) => event !== "queued" || (!queued.has(entry_id) && queued.add(entry_id)),
  );
}
