// One photo's story, from the bounded history and from where it is now.
import { findImages } from "./catalog.ts";
import type { EntryCommit } from "./commit.ts";
import { ENTRY } from "./entries.ts";
import { type Cursor, list, type Page, pages, type Queue, script } from "./script.ts";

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

const records = script<{ imageId: string }, Attempt[]>(
  [],
  `
  local found = {}
  for _, item in ipairs(call('XRANGE', K.history, '-', '+')) do
    if item[2][1] == A.imageId then found[#found + 1] = decode(item[2][2]) end
  end
  return found`,
);

const inLine = script<Cursor & { imageId: string }, Page<Step>>(
  [ENTRY],
  `
  local page, steps = call('XRANGE', K.stream, A.cursor and '(' .. A.cursor or '-', '+', 'COUNT', 1000), {}
  local hasGroup, last = groupInfo() ~= nil, lastDelivered()
  for _, item in ipairs(page) do
    local id = item[1]
    if tableOf(item[2]).image_id == A.imageId then
      local state, pending = stateOf(id), hasGroup and call('XPENDING', K.stream, A.group, id, id, 1)[1]
      steps[#steps + 1] = {at = timeOf(id), event = 'queued', entry_id = id}
      if pending and not isSetDown(pending[2], state) then
        steps[#steps + 1] = {at = now - pending[3], event = 'claimed', consumer = pending[2], retry_count = state.retries or 0}
      elseif not pending and not isAfter(id, last) then
        steps[#steps + 1] = {at = now, event = 'acknowledged', reason = 'by another program, at an unknown time'}
      end
    end
  end
  return {items = steps, next = #page == 1000 and page[1000][1] or nil}`,
);

function stepsOf({ times, acknowledged, superseded, heldAt, ...step }: Attempt): Step[] {
  const { at, event, entry_id, consumer, retry_count = 0 } = step;
  const queued = { at: Number.parseInt(entry_id ?? "", 10), event: "queued", entry_id };
  if (heldAt)
    return [
      queued,
      { at: Math.max(heldAt, queued.at), event: "claimed", consumer: step.from, retry_count },
      step,
    ];
  if (!times) return [step];
  const wasCharged = event === "failed" || (event === "dead" && retry_count > 0);
  const by = { consumer, retry_count: retry_count - (wasCharged ? 1 : 0) };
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
  const steps = list(await records(queue, { imageId })).flatMap(stepsOf);
  for await (const page of pages((cursor) => inLine(queue, { imageId, cursor }))) steps.push(...page);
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
