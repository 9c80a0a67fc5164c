import { Failure } from "../../cli/outcome.ts";
import { VERSION } from "../../cli/program.ts";
import { type AskOptions, Connection, OwnerLost } from "./connection.ts";
import type { JobInput, JobKind, JobResult } from "./jobs.ts";
import type { JobMessage, Priority } from "./messages.ts";
import { resolvePort } from "./port.ts";
import type { OwnerSettings } from "./spawn.ts";

const FIND_OWNER_MS = 12_000;
const LOOK_AGAIN_MS = 10;
const SPAWN_AGAIN_MS = 250;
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
  receivedAt?: number;
  priority?: Priority;
}

/** Runs jobs through the port's owner, and starts or replaces that owner where it has to. */
export class OwnerClient {
  private connecting: Promise<Connection> | undefined;

  constructor(private readonly settings: ClientSettings) {}

  async run<Kind extends JobKind>(
    kind: Kind,
    input: JobInput<Kind>,
    options: RunOptions,
  ): Promise<JobResult<Kind>> {
    const { id, origin = "cli", receivedAt = Date.now(), priority = "normal", signal, onTrace } = options;
    const { wait: waitMs, linger: lingerMs, timeout: timeoutMs } = this.settings;
    const trace = onTrace && true;
    const job: JobMessage = {
      type: "job",
      kind,
      input,
      id,
      origin,
      receivedAt,
      priority,
      waitMs,
      lingerMs,
      timeoutMs,
      trace,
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

  /** The open connection, or a new one. The port is resolved each time, since a replug can move it. */
  connect(): Promise<Connection> {
    const forget = () => {
      this.connecting = undefined;
    };
    if (!this.connecting) {
      this.connecting = this.findOrStart();
      this.connecting.then((connection) => connection.closed).then(forget, forget);
    }
    return this.connecting.then((connection) =>
      connection.isOpen ? connection : connection.closed.then(() => this.connect()),
    );
  }

  /** Lets go of the owner. The next job looks for the port afresh. */
  async disconnect(): Promise<void> {
    (await this.connecting?.catch(() => undefined))?.close();
  }

  private async findOrStart(): Promise<Connection> {
    let spawnAt = 0;
    for (const deadline = performance.now() + FIND_OWNER_MS; performance.now() < deadline; ) {
      const port = await resolvePort(this.settings.port);
      const connection = await Connection.find(port);
      if (connection && this.suits(connection)) return connection;
      if (connection) await this.replace(connection);
      else if (performance.now() < spawnAt)
        await new Promise((resolve) => setTimeout(resolve, LOOK_AGAIN_MS));
      else {
        await (await import("./spawn.ts")).spawnOwner(port, this.settings);
        spawnAt = performance.now() + SPAWN_AGAIN_MS;
      }
    }
    throw new Failure("busy", "No owner for the port could be started or reached.", {
      hint: "'dspi owner run' starts one in the foreground and shows why.",
    });
  }

  private suits({ hello }: Connection): boolean {
    return hello.version === VERSION && (hello.baud === this.settings.baud || this.settings.anyBaud === true);
  }

  private async replace(connection: Connection): Promise<void> {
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
