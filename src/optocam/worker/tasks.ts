/** The promises that a session has under way, and must outlast. */
export class Tasks<Kind extends string> {
  private readonly counts = new Map<Kind | undefined, number>();
  private total = 0;

  constructor(
    private readonly onSettled: () => void,
    private readonly onError: (error: unknown) => void,
  ) {}

  get size(): number {
    return this.total;
  }

  has(kind: Kind): boolean {
    return Boolean(this.counts.get(kind));
  }

  add(task: Promise<unknown>, kind?: Kind): void {
    this.count(kind, 1);
    void task.catch(this.onError).then(() => {
      this.count(kind, -1);
      this.onSettled();
    });
  }

  private count(kind: Kind | undefined, change: number): void {
    this.total += change;
    this.counts.set(kind, (this.counts.get(kind) ?? 0) + change);
  }
}
