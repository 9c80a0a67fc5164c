/** Names one writer's temporary files, and knows which of anyone's may be swept. */
export class TempNames {
  private readonly inUse = new Set<string>();
  private count = 0;

  constructor(private readonly writer: string) {}

  /** Lends `use` a new name. A file left under it is stale afterwards: a worker may live for months. */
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
