/** Chores that wait, in order, until the next request is on the wire. They then overlap the device's time. */
export class DeferredTasks {
  private chores: (() => void)[] = [];

  add(chore: () => void): void {
    if (this.chores.push(chore) === 1) setImmediate(this.catchUp);
  }

  readonly catchUp = (): void => {
    const { chores } = this;
    this.chores = [];
    for (const chore of chores) chore();
  };
}
