import { fitting, SAFE_CLAIMED } from "./pace.ts";

/** Lets a scan put a few seconds' worth on the link to Redis, since heartbeats and commits wait behind it. */
export class Uplink {
  private allowed = SAFE_CLAIMED;
  private inFlight = 0;
  private readonly commands = new Set<Promise<unknown>>();

  /** Passes `items` to `send`, in parts where the link may be narrow, and joins the answers. */
  async carry<T, R>(items: T[], send: (part: T[]) => Promise<R[]>): Promise<R[]> {
    const answers: R[] = [];
    for (let sent = 0; sent < items.length; ) {
      while (this.inFlight >= this.allowed) await Promise.race(this.commands);
      const part = items.slice(sent, sent + this.allowed);
      sent += part.length;
      this.inFlight += part.length;
      const [carried, sentAt] = [this.inFlight, performance.now()];
      const command = send(part).finally(() => {
        this.allowed = fitting(carried, performance.now() - sentAt);
        this.inFlight -= part.length;
        this.commands.delete(command);
      });
      this.commands.add(command);
      answers.push(...(await command));
    }
    return answers;
  }
}
