import { uptimeMs } from "../../../core/clock.ts";
import { Failure } from "../../../core/failure.ts";
import { VERSION } from "../../../core/version.ts";
import { pause } from "../../../core/wait.ts";
import type { JobInput, JobKind, JobResult } from "../jobs.ts";
import type { JobMessage, Priority } from "../messages.ts";
import { type Port, resolvePort } from "../port.ts";
import { type AskOptions, OwnerConnection, OwnerLost } from "./connection.ts";
import type { OwnerSettings } from "./spawn.ts";

const FIND_OWNER_MS = 12_000;
/** A small board that is swapping can take this long to start Node. */
const SLOWEST_START_MS = 60_000;
const POLL_MS = 10;
const SPAWN_AGAIN_MS = 50;
/** A job that an owner dropped before it began goes to the next one, up to this many owners. */

const OWNERS_TRIED = 3;

/** Durations are in milliseconds. */
export interface ClientSettings extends OwnerSettings {
  port?: string | undefined;
  timeout?: number | undefined;
  wait: number;
  /** Take the owner at whatever baud rate it has. */
  anyBaud?: boolean;
}

export interface RunOptions extends AskOptions {
  id: string;
  origin?: JobMessage["origin"];
  isPoll?: JobMessage["isPoll"];
  priority?: Priority | undefined;
}

/** Runs jobs through the port's owner, and starts or replaces that owner where it has to. */
export class OwnerClient {
  private current: { connection: OwnerConnection; port: Port } | undefined;
  private connecting: Promise<OwnerConnection> | undefined;

  constructor(private readonly settings: ClientSettings) {}

  async run<Kind extends JobKind>(
    kind: Kind,
    input: JobInput<Kind>,
    options: RunOptions,
  ): Promise<JobResult<Kind>> {
    const { id, origin = "cli", priority = "normal", signal, onTrace, isPoll } = options;
    const { wait: waitMs, linger: lingerMs, timeout: timeoutMs } = this.settings;
    const trace = onTrace && true;
    const job: JobMessage = {
      type: "job",
      kind,
      input,
      id,
      origin,
      receivedAt: Date.now(),
      priority,
      waitMs,
      lingerMs,
      timeoutMs,
      trace,
      isPoll,
    };
    for (let attempt = 1; ; attempt++) {
      const connection = await this.connect();
      if (signal?.aborted) throw new Failure("cancelled", "The job was withdrawn before it began.");
      try {
        return await connection.ask(job, options);
      } catch (error) {
        const isSafeToRepeat = error instanceof OwnerLost && !error.hadStarted && !error.isFrozen;
        if (!isSafeToRepeat || attempt === OWNERS_TRIED) throw error;
      }
    }
  }

  /** The open connection, or a new one. */
  connect(): Promise<OwnerConnection> {
    this.connecting ??= this.reconnect().finally(() => {
      this.connecting = undefined;
    });
    return this.connecting;
  }

  get hasBegunChange(): boolean {
    return this.current?.connection.hasBegunChange ?? false;
  }

  /** Closes the connection, so that the owner can exit or be replaced. */
  async disconnect(): Promise<void> {
    this.current?.connection.close();
    await this.current?.connection.closed;
  }

  /** The port is looked up each time: after a replug its path can lead to another node, with another owner. */
  private async reconnect(): Promise<OwnerConnection> {
    const { current } = this;
    if (current?.connection.isOpen) {
      const port =
        current.port.kind === "serial"
          ? await resolvePort(this.settings.port).catch(() => undefined)
          : current.port;

      if (port?.key === current.port.key) return current.connection;
      current.connection.closeWhenIdle();
    }
    this.current = undefined;
    this.current = await this.findOrStart();
    return this.current.connection;
  }

  private async findOrStart(): Promise<{ connection: OwnerConnection; port: Port }> {
    let spawnAt = 0;
    let limitMs = FIND_OWNER_MS;
    for (const began = uptimeMs(); ; ) {
      const port = await resolvePort(this.settings.port);
      const connection = await OwnerConnection.find(port);
      if (connection && this.isCompatible(connection)) return { connection, port };
      // The deadline is checked after the search, since a slow start may have used up the time and still succeeded.
      if (uptimeMs() - began > limitMs) {
        connection?.close();
        break;
      }
      if (connection) await this.replace(connection);
      else if (uptimeMs() < spawnAt) await pause(POLL_MS);
      else {
        const { startOwner } = await import("./spawn.ts");
        if (!(await startOwner(port, this.settings, SLOWEST_START_MS))) limitMs = SLOWEST_START_MS;
        spawnAt = uptimeMs() + SPAWN_AGAIN_MS;
      }
    }
    throw new Failure("busy", "No owner for the port could be started or reached.", {
      hint: "'dspi owner run' starts one in the foreground and shows why.",
    });
  }

  private isCompatible({ hello }: OwnerConnection): boolean {
    return hello.version === VERSION && (hello.baud === this.settings.baud || this.settings.anyBaud === true);
  }

  private async replace(connection: OwnerConnection): Promise<void> {
    if (await connection.stopOwner({ onlyIfIdle: true })) return;
    connection.close();
    const { version, baud, pid, isService } = connection.hello;
    const difference =
      version === VERSION ? `runs at ${baud} baud` : `is version ${version}, not ${VERSION},`;
    throw new Failure(
      "busy",
      `The port's owner (process ${pid}) ${difference} and is ${isService ? "a service" : "in use"}.`,
      {
        hint: `${version === VERSION ? `Use --baud ${baud}, or end` : "End"} it with 'dspi owner stop'.`,
      },
    );
  }
}
