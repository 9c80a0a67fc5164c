/** Splits the script's output into replies: a body, the mark, and a line of status. */
export class ReplySplitter {
  private held: Buffer = Buffer.alloc(0);

  constructor(
    private readonly mark: string,
    private readonly onBody: (chunk: Buffer) => void,
    private readonly onStatus: (status: string) => void,
  ) {}

  push(chunk: Buffer): void {
    this.held = Buffer.concat([this.held, chunk]);
    for (;;) {
      const markAt = this.held.indexOf(this.mark);
      // The last few bytes may be the start of a mark.
      const bodyEnd = markAt >= 0 ? markAt : Math.max(0, this.held.length - this.mark.length);
      if (bodyEnd > 0) this.onBody(this.held.subarray(0, bodyEnd));
      this.held = this.held.subarray(bodyEnd);
      const lineEnd = markAt >= 0 ? this.held.indexOf("\n") : -1;
      if (lineEnd < 0) return;
      const status = this.held.toString("utf8", this.mark.length, lineEnd);
      this.held = this.held.subarray(lineEnd + 1);
      this.onStatus(status);
    }
  }
}
