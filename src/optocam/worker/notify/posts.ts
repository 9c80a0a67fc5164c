// Which post is due, from how the camera is doing and what has been posted before.
import { plural } from "../../../core/text.ts";
import { isNearlyFull } from "../../local/card.ts";
import type { CameraReport } from "../../queue/camera-report.ts";

/** Kept on the camera, since it may be Redis that is away. */
export interface NotifyState {
  /** The first failure since anything last worked. */
  outage?: { since: number; isPosted?: boolean } | undefined;
  /** When the end of the last outage was posted. */
  outageEndedAt?: number;
  isCardFullPosted?: boolean;
  /** By path: photos that failed to be read, and have been neither stored nor deleted since. */
  unreadable?: Record<string, string>;
  /** How many unreadable files the receiver has last been told of. */
  unreadablePosted?: number;
  /** Photos that were stored though they end early, and are yet to be posted. */
  damaged?: string[];
}

export interface Observation {
  now: number;
  warnAfterMs: number;
  /** Undefined while it is not known whether Redis and the store work. */
  link: "working" | { reason: string; hint: string | undefined } | undefined;
  /** Undefined until a scan has run. */
  scan: { count: number; first: string } | undefined;
  card: CameraReport;
}

export interface Post {
  event: string;
  /** Follows "optocam on <camera>". */
  text: string;
  fields?: object;
  /** What to remember once the receiver has it. */
  change: NotifyState;
}

/** A card counts as full until it has this much more room, so that one at the limit is not posted again and again. */
const FULL_MARGIN = 1.25;
const MOST_NAMED = 20;

function outagePost({ outage }: NotifyState, { now, warnAfterMs, link }: Observation): Post | undefined {
  if (!outage || !link) return undefined;
  const since = new Date(outage.since);
  if (link === "working") {
    const ended = { event: "outage_ended", text: "can store photos again.", fields: { since } };
    return outage.isPosted ? { ...ended, change: { outage: undefined, outageEndedAt: now } } : undefined;
  }
  if (outage.isPosted || now - outage.since < warnAfterMs) return undefined;
  return {
    event: "outage",
    text: "cannot reach its Redis or its store. The photos wait on the card.",
    fields: { since, ...link },
    change: { outage: { ...outage, isPosted: true } },
  };
}

function cardPost({ isCardFullPosted = false }: NotifyState, { card }: Observation): Post | undefined {
  const isFull = isNearlyFull(card, isCardFullPosted ? FULL_MARGIN : 1);
  if (card.free_bytes === undefined || isFull === isCardFullPosted) return undefined;
  return {
    event: isFull ? "card_full" : "card_full_ended",
    text: isFull ? "has a card that is nearly full. Run there: optocam prune" : "has room on its card again.",
    fields: { free_bytes: card.free_bytes, total_bytes: card.total_bytes },
    change: { isCardFullPosted: isFull },
  };
}

function unreadablePost(state: NotifyState, { scan }: Observation): Post | undefined {
  if (!scan) return undefined;
  const { unreadable = {}, unreadablePosted = 0 } = state;
  const files = Object.entries(unreadable).map(([path, reason]) => `${path}: ${reason}`);
  const count = files.length + scan.count;
  const change = { unreadablePosted: count };
  if (count === 0 && unreadablePosted > 0)
    return { event: "unreadable_ended", text: "can read all of its photos again.", change };
  if (count <= unreadablePosted) return undefined;
  return {
    event: "unreadable",
    text: `cannot read ${plural(count, "file or folder", "files or folders")}. Run there: optocam doctor`,
    fields: { count, files: [...files, ...(scan.count > 0 ? [scan.first] : [])].slice(-MOST_NAMED) },
    change,
  };
}

function damagedPost({ damaged = [] }: NotifyState): Post | undefined {
  if (damaged.length === 0) return undefined;
  return {
    event: "damaged",
    text: `stored ${plural(damaged.length, "photo that ends", "photos that end")} early, as after a power cut.`,
    fields: { count: damaged.length, image_ids: damaged.slice(0, MOST_NAMED) },
    change: { damaged: [] },
  };
}

export const duePosts = (state: NotifyState, seen: Observation): Post[] =>
  [outagePost, cardPost, unreadablePost, damagedPost].flatMap((post) => post(state, seen) ?? []);
