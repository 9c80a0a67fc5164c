import { Failure } from "../../core/failure.ts";
import type { Session } from "../link/session.ts";
import type { Chip } from "../protocol/chips.ts";
import { type Operation, READS, readCall } from "../protocol/commands/operations.ts";
import type { Dialect } from "../protocol/frames.ts";
import { decodePlatform } from "../protocol/platform.ts";

export interface Platform {
  chip: Chip;
  firmware: string;
}

/** One DSPi, for the length of a job. Nothing that another controller could change is remembered. */
export class Device {
  private knownPlatform: Platform | undefined;
  private knownSerial: string | undefined;

  constructor(readonly session: Session) {}

  get dialect(): Dialect {
    return this.session.dialect;
  }

  async begin(): Promise<void> {
    const mayBeAnother = await this.session.begin();
    if (!mayBeAnother) return;
    this.knownPlatform = undefined;
    this.knownSerial = undefined;
  }

  /** A `length` below the operation's size reads a prefix. */
  read(operation: Operation, value = 0, length?: number): Promise<Buffer> {
    return this.session.ask(readCall(this.dialect, operation, value, length));
  }

  async serial(): Promise<string> {
    this.knownSerial ??= (await this.read(READS.serial)).toString("latin1");
    return this.knownSerial;
  }

  async platform(): Promise<Platform> {
    this.knownPlatform ??= platformIn(await this.read(READS.platform));
    return this.knownPlatform;
  }
}

function platformIn(reply: Buffer): Platform {
  const { id, chip, firmware } = decodePlatform(reply);
  if (chip) return { chip, firmware };
  throw new Failure("failed", `The device has a chip that this program does not know (${id}).`, {
    hint: "Install a newer dspi-optocam.",
  });
}
