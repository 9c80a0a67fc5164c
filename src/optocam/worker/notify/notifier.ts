// Tells a webhook of the camera's faults and of their end, and pings a dead-man's switch while all is well.
// Neither ever fails a sync. Dead letters are posted from Redis, by after-commit/post-dead-letters.ts.
import { lstatSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { errorCode } from "../../../core/errno.ts";
import { type Failure, messageOf } from "../../../core/failure.ts";
import { withoutPasswords } from "../../../core/text.ts";
import { pause } from "../../../core/wait.ts";
import type { Camera } from "../../local/camera.ts";
import { withLock } from "../../local/lock.ts";
import { readState, shortHash, writeState } from "../../local/state.ts";
import { CANNOT_READ } from "../../photos/scan.ts";
import { waitedMs } from "../../photos/waited.ts";
import { reportOf } from "../camera-report.ts";
import type { Scanner } from "../intake/scanner.ts";
import type { FinishedJob } from "../jobs/job.ts";
import type { Log } from "../settings.ts";
import { duePosts, type NotifyState, type Observation } from "./posts.ts";
import { send, TIMEOUT_MS } from "./send.ts";

const CHECK_EVERY_MS = 1000;
/** Between the pings of `work`, and before it tries a failed post again. */
const MINUTE_MS = 60_000;
/** Bounds the state file, and the posts, when a whole card fails. */
const MOST_UNREADABLE = 100;

interface Parts {
  notify: URL | undefined;
  ping: URL | undefined;
  /** False while something else is wrong that a dead-man's switch must not hide. */
  mayPing?: (() => boolean) | undefined;
  warnAfterMs: number;
  camera: Camera;
  scanner: Scanner;
  log: Log;
}

function isDeleted(path: string): boolean {
  try {
    lstatSync(path);
    return false;
  } catch (error) {
    return errorCode(error) === "ENOENT";
  }
}

export class Notifier {
  private link: Observation["link"];
  /** When `link` was last seen to be so. */
  private linkSeenAt = 0;
  private outageSince = 0;
  /** Not yet in the state file. By path: why it could not be read, or undefined now that it is stored. */
  private readonly reads = new Map<string, string | undefined>();
  /** The unreadable photos in the state file, as last read. */
  private known: Record<string, string> | undefined;
  private readonly damaged: string[] = [];
  private hasWorkedSincePing = false;
  private nextPingAt = 0;
  private nextPostAt = 0;

  constructor(private readonly parts: Parts) {}

  noteCommitted(batch: FinishedJob[]): void {
    for (const { entry, state } of batch) {
      const { result } = state;
      const { path = "", image_id = "" } = entry.fields;
      if (result.kind === "stored") this.noteWorking();
      if (!this.parts.notify) continue;
      if (result.kind === "stored") {
        if (result.written && result.damaged) this.damaged.push(image_id);
        if (this.reads.has(path) || this.wasUnreadable(path)) this.reads.set(path, undefined);
      } else if (result.reason.startsWith(CANNOT_READ)) this.reads.set(path, result.reason);
    }
  }

  noteOutage({ message, hint }: Failure, since = Date.now()): void {
    if (typeof this.link !== "object") this.outageSince = since;
    this.linkSeenAt = Date.now();
    this.link = { reason: withoutPasswords(message), hint };
    this.hasWorkedSincePing = false;
  }

  /** A session that runs proves little, since the store may yet refuse. One that has nothing left to send works. */
  async noteSession(isCaughtUp: () => Promise<boolean>): Promise<void> {
    if ((this.link !== "working" || this.isPingDue) && (await isCaughtUp())) this.noteWorking();
  }

  /** As for `--quiet`, an outage counts from when the oldest photo began to wait. */
  async afterOutage(failure: Failure): Promise<void> {
    const { scanner, notify } = this.parts;
    if (!notify) return;
    this.noteOutage(failure, Math.round(Date.now() - waitedMs(scanner.folder, scanner.filter)));
    await this.post();
  }

  async afterSync(isOk: boolean): Promise<void> {
    this.noteWorking();
    await Promise.all([this.post(), isOk && this.ping()]);
  }

  /** Posts and pings for as long as `work` runs. */
  async during(work: Promise<void>): Promise<void> {
    const ended = new AbortController();
    const checking = async () => {
      while (!ended.signal.aborted) {
        await pause(CHECK_EVERY_MS, ended.signal);
        await Promise.all([this.post(), this.hasWorkedSincePing && this.isPingDue && this.ping()]);
      }
    };
    const checks = checking();
    await work.finally(() => {
      ended.abort();
      return checks;
    });
  }

  private wasUnreadable(path: string): boolean {
    try {
      this.known ??= this.load().unreadable;
    } catch {
      // The next post reports the state file's fault.
      this.known = {};
    }
    return this.known?.[path] !== undefined;
  }

  private noteWorking(): void {
    this.linkSeenAt = Date.now();
    this.link = "working";
    this.hasWorkedSincePing = true;
  }

  private get isPingDue(): boolean {
    return this.parts.ping !== undefined && performance.now() >= this.nextPingAt;
  }

  private async ping(): Promise<void> {
    const { ping, log } = this.parts;
    if (!ping || this.parts.mayPing?.() === false) return;
    this.nextPingAt = performance.now() + MINUTE_MS;
    this.hasWorkedSincePing = false;
    // The path is the secret, so only the host is named.
    await send(ping).catch((error) =>
      log("warning", "ping_failed", { host: ping.host, reason: messageOf(error) }),
    );
  }

  private get file(): string {
    return `notified/${shortHash(this.parts.scanner.folder)}.json`;
  }

  /** The state with what this process has seen since it was saved. */
  private updated(saved: NotifyState): NotifyState {
    // Another worker may know better by now. A time in the future only means that the clock was set back.
    const contradictedAt = (this.link === "working" ? saved.outage?.since : saved.outageEndedAt) ?? 0;
    if (contradictedAt > this.linkSeenAt && contradictedAt <= Date.now()) this.link = undefined;
    const { link } = this;
    const outageSince = Math.max(this.outageSince, saved.outageEndedAt ?? 0);
    let { outage } = saved;
    // A clock that was set back must not put the post off until it has caught up.
    if (typeof link === "object")
      outage = { ...outage, since: Math.min(outage?.since ?? outageSince, Date.now()) };
    else if (link === "working" && !outage?.isPosted) outage = undefined;
    const reasons = Object.entries({ ...saved.unreadable, ...Object.fromEntries(this.reads) });
    const unreadable = reasons.filter((file): file is [string, string] => !!file[1] && !isDeleted(file[0]));
    // As files mend, the count that was posted follows, so that the next new one is posted too.
    const count = unreadable.length + (this.parts.scanner.lastUnreadable?.count ?? Number.POSITIVE_INFINITY);
    return {
      ...saved,
      unreadablePosted: Math.min(saved.unreadablePosted ?? 0, Math.max(count, 1)),
      outage,
      unreadable: Object.fromEntries(unreadable.slice(0, MOST_UNREADABLE)),
      damaged: [...(saved.damaged ?? []), ...this.damaged],
    };
  }

  private load(): NotifyState {
    return { outage: undefined, unreadable: {}, damaged: [], ...readState<NotifyState>(this.file) };
  }

  private observe(): Observation {
    const { scanner, warnAfterMs } = this.parts;
    const scan = scanner.lastUnreadable;
    return { now: Date.now(), warnAfterMs, link: this.link, scan, card: reportOf(scanner) };
  }

  private async post(): Promise<void> {
    const { notify, log } = this.parts;
    if (!notify) return;
    try {
      const saved = this.load();
      const state = this.updated(saved);
      this.known = saved.unreadable;
      const isDue = performance.now() >= this.nextPostAt && duePosts(state, this.observe()).length > 0;
      // The usual run writes nothing to the card. The first makes the file, which a full card can still overwrite.
      if (!isDue && "format" in saved && isDeepStrictEqual(state, saved)) return this.reads.clear();
      // Several workers may share the folder, and only one of them is to post.
      await withLock(`posting about ${this.file}`, TIMEOUT_MS, () => this.saveAndPost(notify));
    } catch (error) {
      const isRepeat = performance.now() < this.nextPostAt;
      if (!isRepeat) this.nextPostAt = performance.now() + MINUTE_MS;
      // In an outage the webhook is often behind the same dead link, which is no news.
      const level = isRepeat || typeof this.link === "object" ? "step" : "warning";
      log(level, "notify_failed", { host: notify.host, reason: messageOf(error) });
    }
  }

  private async saveAndPost(url: URL): Promise<void> {
    const { camera } = this.parts;
    const state = this.updated(this.load());
    writeState(this.file, state);
    this.known = state.unreadable;
    this.reads.clear();
    this.damaged.length = 0;
    if (performance.now() < this.nextPostAt) return;
    for (const { event, text, fields, change } of duePosts(state, this.observe())) {
      await send(url, {
        event,
        camera: camera.name,
        camera_id: camera.id,
        ...fields,
        text: `optocam on ${camera.name} ${text}`,
      });
      writeState(this.file, Object.assign(state, change));
    }
  }
}
