import { setTimeout as delay } from "node:timers/promises";
import { Failure, messageOf } from "../../../core/failure.ts";
import { retry } from "../../../core/wait.ts";
import { commandName } from "../../protocol/commands/catalog.ts";
import { READS, readCall } from "../../protocol/commands/operations.ts";
import { Status, statusName } from "../../protocol/commands/status.ts";
import {
  type Dialect,
  encodeNotification,
  encodeReply,
  encodeRequest,
  MAX_PAYLOAD,
  NO_BYTES,
  type Reply,
  type Request,
} from "../../protocol/frames.ts";
import { disconnected, type Expectation, type Link, type LinkObserver, NoReply } from "../link.ts";
import { describePortUser, findPortUser } from "../serial/port-users.ts";
import { transferDeadline, withDeadline } from "./deadlines.ts";
import { type AttachedDspi, bytesOf, type ControlSetup, noUsbPermission, type UsbDevice } from "./devices.ts";
import { NOTIFY_TIMEOUT_MS, readNotifications } from "./notifications.ts";

/** Interfaces 0 and 1 carry the audio, and stay with the system's driver. */
export const CONTROL_INTERFACE = 2;
/** `dspi ports` claims the interface for a moment, to see whether it is free. */
const CLAIM_AGAIN_MS = 50;
/** What the firmware's own test client waits after a transfer that met a flash write. */
const FLASH_PAUSE_MS = 150;

const STALLED = Symbol("stalled");

/**
 * One control transfer for each exchange. USB pairs a reply with its request, so no fence is needed. Observers
 * are shown the UART frames that would say the same, so traces, sniffing and captures need not know the difference.
 */
class UsbLink implements Link {
  readonly kind = "usb";
  readonly byteMs = 0;
  isInDoubt = false;
  private failure: Failure | undefined;
  private readonly listening: Promise<void>;
  private closing: Promise<void> | undefined;

  constructor(
    private readonly device: UsbDevice,
    private readonly observer: LinkObserver,
  ) {
    this.listening = readNotifications(device, {
      isOpen: () => !this.failure,
      error: (error) => void this.checkForUnplug(error),
      packet: (packet) => {
        observer.bytes("rx", encodeNotification(packet));
        observer.notification(packet);
      },
    });
  }

  async exchange(request: Request, { timeoutMs, accepts }: Expectation): Promise<Reply> {
    if (this.failure) throw this.failure;
    this.show("tx", encodeRequest(request), "written", { command: commandName(request) });
    const answer = await this.transfer(request, timeoutMs);
    const reply: Reply =
      answer === STALLED
        ? { type: request.type, status: await this.reasonForStall(request, timeoutMs), payload: NO_BYTES }
        : { type: request.type, status: Status.OK, payload: answer };
    this.show("rx", encodeReply(reply), "response", { status: statusName(reply.status) });
    if (accepts(reply)) return reply;
    this.observer.fault("stray_reply");
    throw new NoReply(this);
  }

  async settle(dialect: Dialect, timeoutMs: number): Promise<void> {
    await delay(FLASH_PAUSE_MS);
    await this.exchange(readCall(dialect, READS.activeSlot), { timeoutMs, accepts: () => true });
    this.isInDoubt = false;
  }

  close(): Promise<void> {
    this.failure ??= disconnected("the port was closed");
    this.closing ??= (async () => {
      await transferDeadline(this.listening, NOTIFY_TIMEOUT_MS).catch(() => {});
      await release(this.device);
    })();
    return this.closing;
  }

  private show(direction: "tx" | "rx", frame: Buffer, event: string, fields: Record<string, string>): void {
    this.observer.bytes(direction, frame);
    this.observer.trace(event, { ...fields, bytes: frame.toString("hex") });
  }

  private async transfer(
    { type, code, value, length, payload }: Request,
    timeoutMs: number,
  ): Promise<Buffer | typeof STALLED> {
    const index = (code & 0xff00) | CONTROL_INTERFACE;
    const setup: ControlSetup = {
      requestType: "vendor",
      recipient: "interface",
      request: code & 0xff,
      value,
      index,
    };
    const wholeMs = Math.max(1, Math.ceil(timeoutMs));
    try {
      // On USB a length of 0 does not mean "all".
      if (type === "get")
        return bytesOf(
          await transferDeadline(
            this.device.controlTransferIn(setup, length || MAX_PAYLOAD, wholeMs),
            wholeMs,
          ),
        );
      await transferDeadline(this.device.controlTransferOut(setup, payload, wholeMs), wholeMs);
      return NO_BYTES;
    } catch (error) {
      if (/stall/i.test(messageOf(error))) return STALLED;
      this.checkForUnplug(error);
      if (this.failure) throw this.failure;
      this.isInDoubt = true;
      this.observer.fault("timeout");
      this.observer.trace("timeout", { cause: messageOf(error) });
      throw new NoReply(this);
    }
  }

  private async reasonForStall({ type, code, value }: Request, timeoutMs: number): Promise<number> {
    // Flat firmware gives no reason. It stalls the probe too, and must then be sent no other paged request.
    if (code <= 0xff || code === READS.protocol.paged)
      return code === READS.bulk.flat ? Status.BULK_LOCKED : Status.ERROR;
    const last = await this.transfer(readCall("paged", READS.lastResult), timeoutMs);
    // All USB programs share this record of the last result. If it is about another request, ours can be sent again.
    if (last === STALLED || last.length < 6) return Status.BUSY;
    const isOurs =
      last.readUInt16LE(0) === code && (last[2] === 1) === (type === "get") && last.readUInt16LE(4) === value;
    return (isOurs && last.readUInt8(3)) || Status.BUSY;
  }

  private checkForUnplug(error: unknown): void {
    if (this.failure || !/disconnected/i.test(messageOf(error))) return;
    this.failure = disconnected("unplugged from USB");
    this.observer.fault("disconnect");
    void this.close();
    this.observer.lost();
  }
}

const isTaken = (error: unknown) => /busy|exclusive access/i.test(messageOf(error));

async function claim(device: UsbDevice): Promise<void> {
  try {
    await withDeadline(device.open());
    await withDeadline(device.claimInterface(CONTROL_INTERFACE));
  } catch (error) {
    await withDeadline(device.close()).catch(() => {});
    throw error;
  }
}

/** Closing alone does not release the interface. Either may fail once the device has gone. */
async function release(device: UsbDevice): Promise<void> {
  await withDeadline(device.releaseInterface(CONTROL_INTERFACE)).catch(() => {});
  await withDeadline(device.close()).catch(() => {});
}

/** Only trying shows another user's claim, or any claim on macOS. Nothing is sent to the device. */
export const isClaimed = (device: UsbDevice): Promise<boolean> =>
  claim(device).then(() => release(device).then(() => false), isTaken);

async function whyNotOpened(error: unknown, node: string | undefined): Promise<Failure> {
  const message = messageOf(error);
  if (/permission denied/i.test(message)) return noUsbPermission();
  if (!isTaken(error)) {
    return new Failure("unreachable", `Cannot open the DSPi on USB (${message}).`, {
      hint: "Plug it in again.",
    });
  }
  const holder = node ? await findPortUser(node) : undefined;
  return new Failure(
    "busy",
    `${holder ? describePortUser(holder) : "Another program"} holds the DSPi's control interface.`,
    {
      hint: "Close DSPi Console, DSPi Terminal or the web console's browser tab. Only one program can use USB at a time.",
      fields: { holder },
    },
  );
}

export async function openUsbLink(
  { device, node }: Omit<AttachedDspi, "serial">,
  observer: LinkObserver,
): Promise<Link> {
  try {
    await retry(() => claim(device), {
      retries: 1,
      minTimeout: CLAIM_AGAIN_MS,
      shouldRetry: ({ error }) => isTaken(error),
    });
  } catch (error) {
    throw await whyNotOpened(error, node);
  }
  return new UsbLink(device, observer);
}
