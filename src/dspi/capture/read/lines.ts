/** A line that cannot be read. Whoever knows the file's name turns it into a failure. */
export class BadLine extends Error {
  constructor(
    readonly number: number,
    problem: string,
    readonly hint: string,
  ) {
    super(problem);
  }
}

export interface LineReader {
  /** Lines count from 1. */
  line(text: string, number: number): void;
  /** How much of an unfinished line can be read as a line of its own. */
  readablePart?(text: string): number;
  /** All the text that has come so far has been given. */
  pause?(): void;
  end(): void;
}

/** No dump has lines this long. Only plain hex does, and that can be cut anywhere between bytes. */
const LONG_LINE = 16 << 10;
const LONGEST_LINE = 1 << 20;

/** Feeds text to a reader line by line, whatever the line ends, in bounded memory. */
export class LineSplitter {
  private partial = "";
  private number = 1;
  private followsReturn = false;

  constructor(private readonly reader: LineReader) {}

  push(chunk: string): void {
    const text = this.followsReturn && chunk.startsWith("\n") ? chunk.slice(1) : chunk;
    this.followsReturn = chunk.endsWith("\r");
    const lines = text.split(text.includes("\r") ? /\r\n?|\n/ : "\n");
    lines[0] = this.partial + lines[0];
    this.partial = lines.pop() as string;
    for (const line of lines) this.reader.line(line, this.number++);
    const readable = this.partial.length > LONG_LINE && this.reader.readablePart?.(this.partial);
    if (readable) {
      this.reader.line(this.partial.slice(0, readable), this.number);
      this.partial = this.partial.slice(readable);
    }
    if (this.partial.length > LONGEST_LINE)
      throw new BadLine(
        this.number,
        "is longer than 1 MiB",
        "If the file holds raw bytes, add --format binary.",
      );
    this.reader.pause?.();
  }

  end(): void {
    if (this.partial) this.reader.line(this.partial, this.number);
    this.reader.end();
  }
}
