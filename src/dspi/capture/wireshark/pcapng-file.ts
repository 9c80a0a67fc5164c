import { closeSync, openSync, realpathSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { errorCode } from "../../../core/errno.ts";
import { Failure, messageOf } from "../../../core/failure.ts";
import { readStart } from "../../../core/read-start.ts";
import { PCAPNG_MAGIC } from "../read/signatures.ts";

const HINT = "Choose another --pcapng.";

function isPcapng(path: string): boolean {
  const start = readStart(path, 4);
  return start.length === 4 && start.readUInt32LE() === PCAPNG_MAGIC;
}

/** A file that appears whole or not at all. It replaces only another pcapng file. A pipe is written directly. */
export class PcapngFile {
  private readonly fd: number;
  private readonly target: string;
  private readonly temporary: string | undefined;

  constructor(private readonly path: string) {
    const old = this.attempt(() => statSync(path, { throwIfNoEntry: false }));
    if (old?.isFile() && old.size > 0 && !this.attempt(() => isPcapng(path)))
      throw new Failure("invalid", `${path} exists and is not a pcapng file.`, { hint: HINT });
    this.target = old?.isFile() ? realpathSync(path) : path;
    this.temporary = !old || old.isFile() ? `${this.target}.${process.pid}` : undefined;
    this.fd = this.attempt(() =>
      this.temporary ? openSync(this.temporary, "wx", old?.mode) : openSync(path, "w"),
    );
  }

  write(bytes: Buffer): void {
    this.attempt(() => writeFileSync(this.fd, bytes));
  }

  keep(): void {
    this.attempt(() => {
      closeSync(this.fd);
      if (this.temporary) renameSync(this.temporary, this.target);
    });
  }

  /** Does nothing after `keep`. */
  discard(): void {
    if (this.temporary) rmSync(this.temporary, { force: true });
  }

  private attempt<T>(step: () => T): T {
    try {
      return step();
    } catch (error) {
      throw new Failure("invalid", `Cannot write ${this.path} (${errorCode(error) ?? messageOf(error)}).`, {
        hint: HINT,
      });
    }
  }
}
