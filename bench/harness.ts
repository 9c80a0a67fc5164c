// Timing whole commands side by side, in a bare environment.
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, mkdirSync, openSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { ServerGroup } from "../test/support/daemon.ts";

export const ROOT = join(import.meta.dirname, "..");

export type Env = Record<string, string>;

export interface Ran {
  ms: number;
  stdout: string;
  json: () => any;
}

export interface Row {
  work: string;
  measured: string;
  target?: string;
  met?: boolean;
}

export const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1];
export const times = (ratio: number) => `${ratio.toFixed(2)}×`;
export const ms = (value: number) =>
  value >= 1000 ? `${(value / 1000).toFixed(2)} s` : `${value.toFixed(value < 100 ? 1 : 0)} ms`;

export function check(holds: unknown, what: string): void {
  if (!holds) throw new Error(`The job was not done: ${what}`);
}

const memoryMb = (field: string) => (pid: number) =>
  Number(new RegExp(`${field}:\\s*(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, "utf8"))![1]) / 1000;

/** The most memory that a running process has held. */
export const peakMb = memoryMb("VmHWM");
export const residentMb = memoryMb("VmRSS");

export class Bench extends ServerGroup {
  readonly env: Env = {
    HOME: this.path("home"),
    PATH: `${dirname(process.execPath)}:${process.env.PATH}`,
    DSPI_LOCK_DIR: this.path("locks"),
    XDG_CACHE_HOME: join(ROOT, "node_modules/.cache"),
  };
  private readonly cleanups: (() => unknown)[] = [];

  constructor(readonly report: (row: Row) => void) {
    super();
    mkdirSync(this.env.HOME);
  }

  /** `dspi` and `optocam` are the built commands, started as their first line starts them. */
  resolve([program, ...args]: string[]): string[] {
    return program === "dspi" || program === "optocam"
      ? ["node", join(ROOT, "bin", program), ...args]
      : [program, ...args];
  }

  /** Runs a command to its end. Output goes to files, so that reading it costs the command nothing. */
  async run(command: string[], env: Env = {}, expectedCode = 0): Promise<Ran> {
    const [program, ...args] = this.resolve(command);
    const [out, err] = ["stdout", "stderr"].map((name) => this.path(name));
    const files = [out, err].map((path) => openSync(path, "w"));
    const child = spawn(program, args, {
      cwd: this.folder,
      env: { ...this.env, ...env },
      stdio: ["ignore", ...files],
    });
    // spawn() returns once the program has been executed, so the cost of forking this process is left out.
    const start = performance.now();
    const [code] = await once(child, "exit");
    const elapsed = performance.now() - start;
    for (const file of files) closeSync(file);
    if (code !== expectedCode)
      throw new Error(
        `${command.join(" ")} exited with ${code}:\n${readFileSync(err, "utf8").slice(-2000)}${readFileSync(out, "utf8").slice(-2000)}`,
      );
    return {
      ms: elapsed,
      get stdout() {
        return readFileSync(out, "utf8");
      },
      json: () => JSON.parse(readFileSync(out, "utf8")),
    };
  }

  /** As `run`, with the command's peak memory in MB. */
  async runWithPeakMemory(command: string[], env: Env = {}, expectedCode = 0) {
    const ran = await this.run(
      ["time", "-qf%M", "-o", this.path("peak"), ...this.resolve(command)],
      env,
      expectedCode,
    );
    return Object.assign(ran, { mb: Number(readFileSync(this.path("peak"), "utf8")) / 1000 });
  }

  /** Starts a command that prints a line when it is ready. */
  async serve(command: string[], env: Env = {}): Promise<{ child: ChildProcess; line: string }> {
    const child = await this.start(this.resolve(command), undefined, { ...this.env, ...env });
    const [line] = await once(child.stdout!, "data");
    return { child, line: String(line) };
  }

  defer(cleanup: () => unknown): void {
    this.cleanups.unshift(cleanup);
  }

  override async stop(): Promise<void> {
    for (const cleanup of this.cleanups) await cleanup();
    await super.stop();
  }
}

/** Takes turns between the contenders, after one round to warm up, and gives each one's median. */
export async function sideBySide<Name extends string>(
  rounds: number,
  contenders: Record<Name, () => Promise<number>>,
) {
  const entries = Object.entries<() => Promise<number>>(contenders);
  const results = entries.map((): number[] => []);
  for (let round = 0; round <= rounds; round++) {
    for (const [index, [, run]] of entries.entries()) results[index].push(await run());
  }
  return Object.fromEntries(
    entries.map(([name], index) => [name, median(results[index].slice(1))]),
  ) as Record<Name, number>;
}

export const emptyNode = (bench: Bench) => async () =>
  (await bench.run(["node", join(ROOT, "bench/peers/empty.cjs")])).ms;

export type Suite = Record<string, (bench: Bench) => Promise<void>>;
