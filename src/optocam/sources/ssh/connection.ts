// One shell on the camera, which answers requests in order. They are sent ahead, so the link never idles.
import { randomBytes } from "node:crypto";
import type { Client, ClientChannel } from "ssh2";
import { Failure } from "../../../core/failure.ts";
import type { SshAddress } from "../../ssh/address.ts";
import {
  CameraAway,
  type Listing,
  type ReadResult,
  type RemoteFile,
  SILENCE_MS,
  type SourceConnection,
  silentFor,
} from "../source.ts";
import { parseListing } from "./listing.ts";
import { ReplySplitter } from "./replies.ts";
import { hashRequest, listRequest, readRequest, startCommand } from "./script.ts";

/** The camera says nothing while it hashes. This is a low guess for a busy Pi Zero. */
const HASHED_BYTES_PER_MS = 2000;

interface Request {
  silenceMs: number;
  onBody(chunk: Buffer): void;
  resolve(status: string): void;
  reject(error: unknown): void;
}

function readResult(status: string): ReadResult {
  const [, sha256] = /^([0-9a-f]{64}) +- $/.exec(status) ?? [];
  if (sha256) return { status: "sent", sha256 };
  if (/^missing$|no such file/i.test(status)) return { status: "changed" };
  return { status: "unreadable", reason: status.replace(/[0-9a-f]{64} +- /, "").trim() };
}

export class ShellConnection implements SourceConnection {
  private readonly requests: Request[] = [];
  private channel: ClientChannel | undefined;
  private timer: NodeJS.Timeout | undefined;
  private fault: unknown;

  constructor(
    private readonly client: Client,
    private readonly address: SshAddress,
  ) {
    client.on("end", () => this.close()).on("close", () => this.close());
    client.on("error", () => this.close());
  }

  /** Must be answered once before any other call, since the first one starts the shell. */
  async list(knownDigest?: string): Promise<Listing> {
    const chunks: Buffer[] = [];
    const replied = this.expect(0, (chunk) => chunks.push(chunk));
    if (this.channel) this.channel.write(listRequest(knownDigest));
    else if (!this.fault) this.start(knownDigest);
    const [, now, digest] = /^(\d+) ([0-9a-f]{64})$/.exec(await replied) ?? [];
    if (digest) return { digest, now: Number(now), ...parseListing(Buffer.concat(chunks).toString()) };
    throw new Failure("unreachable", `The camera has no folder ${this.address.path} that can be read.`, {
      hint: "Put the photo folder's path after the host in --from. On Pi OS that is /~/photos.",
    });
  }

  read(file: RemoteFile, offset: number, onData: (chunk: Buffer) => void): Promise<ReadResult> {
    this.channel?.write(readRequest(file.name, offset));
    return this.expect(file.size, onData).then(readResult);
  }

  hash(file: RemoteFile): Promise<ReadResult> {
    this.channel?.write(hashRequest(file.name));
    return this.expect(file.size, () => {}).then(readResult);
  }

  /** Call whenever bytes arrive. On a slow link, a whole SSH packet can take seconds. */
  noteProgress(): void {
    this.timer?.refresh();
  }

  close(fault: unknown = new CameraAway(this.address.label, "the connection was closed")): void {
    this.fault ??= fault;
    clearTimeout(this.timer);
    for (const { reject } of this.requests.splice(0)) reject(this.fault);
    this.channel = undefined;
    this.client.destroy();
  }

  private expect(hashedBytes: number, onBody: Request["onBody"]): Promise<string> {
    if (this.fault) return Promise.reject(this.fault);
    return new Promise((resolve, reject) => {
      const silenceMs = SILENCE_MS + hashedBytes / HASHED_BYTES_PER_MS;
      if (this.requests.push({ silenceMs, onBody, resolve, reject }) === 1) this.restartTimer();
    });
  }

  private restartTimer(): void {
    clearTimeout(this.timer);
    const ms = this.requests[0]?.silenceMs;
    const giveUp = () => this.close(new CameraAway(this.address.label, silentFor(ms ?? 0)));
    this.timer = ms === undefined ? undefined : setTimeout(giveUp, ms);
  }

  private start(knownDigest: string | undefined): void {
    const mark = randomBytes(16).toString("hex");
    // What a login script prints comes before the first reply, which only says that the shell is ready.
    let isReady = false;
    const onStatus = (status: string) => {
      if (isReady) this.requests.shift()?.resolve(status);
      isReady = true;
      this.restartTimer();
    };
    const replies = new ReplySplitter(mark, (chunk) => isReady && this.requests[0]?.onBody(chunk), onStatus);
    const cannotRun = (reason: string) =>
      new Failure("unreachable", `Cannot run commands on ${this.address.label}: ${reason}`, {
        hint: "The login needs a shell, with BusyBox or GNU tools.",
      });
    this.client.exec(startCommand(mark, this.address.path, knownDigest), (error, channel) => {
      // ssh2 also calls back with an error when the link drops, just after the client's own close event.
      if (error) return void setImmediate(() => this.close(cannotRun(error.message)));
      this.channel = channel;
      let complaint = "";
      channel.stderr.on("data", (text) => {
        complaint = (complaint + text).slice(-200);
      });
      channel.on("data", (chunk: Buffer) => {
        try {
          replies.push(chunk);
        } catch (fault) {
          this.close(fault);
        }
      });
      channel.on("error", () => this.close());
      channel.on("close", () =>
        this.close(isReady ? undefined : cannotRun(complaint.trim() || "it has no shell")),
      );
    });
  }
}
