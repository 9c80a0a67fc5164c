import { shortHash } from "../local/state.ts";
import type { Content, SweepOptions } from "./store.ts";

/** How long a partial upload is kept after its last write, while its camera has other work. */
const PART_LIFETIME_MS = 7 * 24 * 3600_000;

const isExpiredPart = (mtimeMs: number | undefined) =>
  mtimeMs !== undefined && Date.now() - mtimeMs > PART_LIFETIME_MS;

/** A writer's name begins with its camera's ID. */
export const cameraIdOf = (writer: string) => writer.split("-")[0];

/** Names one writer's temporary files, and tells which temporary files a sweep may remove. */
export class TempNames {
  private readonly inUse = new Map<string, Promise<unknown>>();
  private readonly partPrefix: string;
  private count = 0;

  constructor(private readonly writer: string) {
    this.partPrefix = `${cameraIdOf(writer)}-part.`;
  }

  /** Calls `use` with a new name. Once that returns, a file of that name is stale even though this process still runs. */
  withName<T>(use: (name: string) => Promise<T>, suffix = ""): Promise<T> {
    return this.using(`${this.writer}.${this.count++}${suffix}`, use);
  }

  /** Calls `use` with the name of a partial upload. Every process of this camera gets the same for the same photo. */
  withPartName<T>(key: string, content: Content, use: (name: string) => Promise<T>, suffix = ""): Promise<T> {
    return this.using(`${this.partPrefix}${shortHash(key + content.sha256)}${suffix}`, use);
  }

  /** Never true of a part, which outlives its writer. */
  isStale(name: string, isGone: (writer: string) => boolean): boolean {
    const [writer = ""] = name.split(".");
    if (writer.endsWith("-part")) return false;
    return writer === this.writer ? !this.inUse.has(name) : isGone(writer);
  }

  /** Whether a sweep may remove `name` as a part that nobody will come back for. `stat` is called only if its age decides. */
  async isAbandonedPart(
    name: string,
    { dropParts }: SweepOptions,
    stat: () => Promise<{ mtimeMs?: number | undefined } | undefined>,
  ): Promise<boolean> {
    if (!this.isIdlePart(name)) return false;
    // An upload may take the part up while `stat` is under way.
    return Boolean(dropParts) || (isExpiredPart((await stat())?.mtimeMs) && this.isIdlePart(name));
  }

  /** Whether this is one of this camera's parts, and this process is not working on it. */
  private isIdlePart(name: string): boolean {
    return name.startsWith(this.partPrefix) && !this.inUse.has(name);
  }

  private async using<T>(name: string, use: (name: string) => Promise<T>): Promise<T> {
    while (this.inUse.has(name)) await this.inUse.get(name);
    let release = () => {};
    this.inUse.set(
      name,
      new Promise<void>((resolve) => {
        release = resolve;
      }),
    );
    try {
      return await use(name);
    } finally {
      this.inUse.delete(name);
      release();
    }
  }
}
