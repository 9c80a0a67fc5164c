/** Names one writer's temporary files, and knows which of anyone's may be swept. */
export class Temporaries {
  private readonly inUse = new Set<string>();
  private count = 0;

  constructor(private readonly writer: string) {}

  take(suffix = ""): string {
    const name = `${this.writer}.${this.count++}${suffix}`;
    this.inUse.add(name);
    return name;
  }

  /** If the file is still there, it is stale from now on: a worker may live for months. */
  release(name: string): void {
    this.inUse.delete(name);
  }

  isStale(name: string, isGone: (writer: string) => boolean): boolean {
    const [writer = ""] = name.split(".");
    return writer === this.writer ? !this.inUse.has(name) : isGone(writer);
  }
}
