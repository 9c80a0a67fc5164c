/** Names one writer's temporary files, and tells which temporary files a sweep may remove. */
export class TempNames {
  private readonly inUse = new Set<string>();
  private count = 0;

  constructor(private readonly writer: string) {}

  /** Calls `use` with a new name. Once that returns, a file of that name is stale even though this process still runs. */
  async withName<T>(use: (name: string) => Promise<T>, suffix = ""): Promise<T> {
    const name = `${this.writer}.${this.count++}${suffix}`;
    this.inUse.add(name);
    try {
      return await use(name);
    } finally {
      this.inUse.delete(name);
    }
  }

  isStale(name: string, isGone: (writer: string) => boolean): boolean {
    const [writer = ""] = name.split(".");
    return writer === this.writer ? !this.inUse.has(name) : isGone(writer);
  }
}
