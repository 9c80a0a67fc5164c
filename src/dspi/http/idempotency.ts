import { createHash } from "node:crypto";
import { LRUCache } from "lru-cache";
import { Failure, type Outcome } from "../../core/failure.ts";

const MOST_KEYS = 10_000;
const KEEP_MS = 24 * 3600 * 1000;
export const LONGEST_KEY = 255;
/** These never reached the device, so their answers are not kept and a retry gets a real attempt. */
const NEVER_BEGUN: Outcome[] = ["busy", "cancelled", "unreachable"];

interface Entry<Answer> {
  /** A hash of what was asked for, which may be long. */
  digest: string;
  answer: Promise<Answer>;
  withdraw: AbortController;
  listeners: number;
}

/** Remembers answers by `Idempotency-Key`, from the moment that the first request arrives. */
export class IdempotencyKeys<Answer extends { outcome: Outcome }> {
  private readonly entries: LRUCache<string, Entry<Answer>>;

  constructor(max = MOST_KEYS) {
    this.entries = new LRUCache({ max, ttl: KEEP_MS });
  }

  /** The work is withdrawn only when every caller that is waiting for it has hung up. */
  async once(
    key: string,
    request: string,
    hungUp: AbortSignal,
    work: (signal: AbortSignal) => Promise<Answer>,
  ): Promise<Answer> {
    if (key.length > LONGEST_KEY)
      throw new Failure("invalid", `An Idempotency-Key has at most ${LONGEST_KEY} characters.`);
    const digest = createHash("sha256").update(request).digest("base64");
    const known = this.entries.get(key);
    if (known && known.digest !== digest) {
      throw new Failure("invalid", "This Idempotency-Key was used for another request.", {
        hint: "Use a new key for each change.",
        fields: { reason: "key_reused" },
      });
    }
    const entry = known ?? this.begin(key, digest, work);
    const wasWithdrawn = entry.withdraw.signal.aborted;
    entry.listeners++;
    hungUp.addEventListener("abort", () => --entry.listeners === 0 && entry.withdraw.abort());
    const answer = await entry.answer;
    // This caller came just as the others left, and still wants it done.
    return wasWithdrawn && answer.outcome === "cancelled" ? this.once(key, request, hungUp, work) : answer;
  }

  private begin(key: string, digest: string, work: (signal: AbortSignal) => Promise<Answer>): Entry<Answer> {
    const withdraw = new AbortController();
    const answer = work(withdraw.signal).then((result) => {
      if (NEVER_BEGUN.includes(result.outcome)) this.entries.delete(key);
      return result;
    });
    const entry = { digest, answer, withdraw, listeners: 0 };
    this.entries.set(key, entry);
    return entry;
  }
}
