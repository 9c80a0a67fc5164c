import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { listen } from "./daemon.ts";

export const ROOT = join(import.meta.dirname, "../..");

export interface Finished {
  code: number | null;
  stdout: string;
  stderr: string;
  /** stdout as one JSON object. */
  readonly json: any;
  /** stdout as one JSON object a line. */
  readonly lines: any[];
}

export interface Running {
  child: ChildProcess;
  stdout: () => string;
  stderr: () => string;
  finished: Promise<Finished>;
}

export interface RunOptions {
  env?: Record<string, string | undefined>;
  input?: string | Buffer;
  cwd?: string;
  uid?: number;
  gid?: number;
}

/** A private home folder and a bare environment, as cron gives. Whatever runs in it ends with the test. */
export class Sandbox {
  readonly home = realpathSync(mkdtempSync(join(tmpdir(), "dspi-optocam-")));
  readonly env: Record<string, string> = {
    HOME: this.home,
    PATH: `${join(ROOT, "bin")}:${dirname(process.execPath)}:${process.env.PATH}:/usr/sbin`,
    XDG_CACHE_HOME: join(ROOT, "node_modules/.cache"),
  };
  private readonly running: Running[] = [];
  private readonly cleanups: (() => unknown)[] = [];

  /** `whenDone` is given the clean-up. Pass another to keep the sandbox beyond one test. */
  constructor(whenDone: (cleanup: () => Promise<void>) => void = onTestFinished) {
    whenDone(() => this.close());
  }

  path(...parts: string[]): string {
    return join(this.home, ...parts);
  }

  write(name: string, content: string | Uint8Array): string {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), content);
    return this.path(name);
  }

  /** Starts a program. `dspi` and `optocam` are the built commands. */
  start([program, ...args]: string[], { env, input, ...options }: RunOptions = {}): Running {
    const child = spawn(program, args, { cwd: this.home, ...options, env: { ...this.env, ...env } });
    const text = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"] as const) {
      child[name].setEncoding("utf8").on("data", (chunk) => {
        text[name] += chunk;
      });
    }
    child.stdin.on("error", () => {}).end(input);
    const finished = once(child, "close").then(([code]) => withParsedOutput({ code, ...text }));
    const running = { child, stdout: () => text.stdout, stderr: () => text.stderr, finished };
    this.running.push(running);
    return running;
  }

  run(command: string[], options?: RunOptions): Promise<Finished> {
    return this.start(command, options).finished;
  }

  /** Runs at the end, last added first, while the programs started here are still alive. */
  defer(cleanup: () => unknown): void {
    this.cleanups.unshift(cleanup);
  }

  private async close(): Promise<void> {
    for (const cleanup of this.cleanups) await cleanup();
    const alive = this.running
      .map(({ child }) => child)
      .filter((c) => c.pid && c.exitCode === null && !c.signalCode);
    await Promise.all(alive.map(stop));
    rmSync(this.home, { recursive: true, force: true, maxRetries: 5 });
  }
}

async function stop(child: ChildProcess): Promise<void> {
  const force = setTimeout(() => child.kill("SIGKILL"), 3000);
  child.kill("SIGCONT");
  child.kill("SIGTERM");
  await once(child, "exit");
  clearTimeout(force);
}

function withParsedOutput(result: { code: number | null; stdout: string; stderr: string }): Finished {
  const parse = (text: string) => {
    try {
      return JSON.parse(text);
    } catch {
      throw new Error(`Not JSON (exit ${result.code}): ${text}\n${result.stderr}`);
    }
  };
  return Object.defineProperties(result, {
    json: { get: () => parse(result.stdout) },
    lines: { get: () => result.stdout.split("\n").filter(Boolean).map(parse) },
  }) as Finished;
}

/** A loopback port that was free a moment ago. */
export async function freePort(): Promise<number> {
  const server = createServer();
  const port = await listen(server);
  await new Promise((resolve) => server.close(resolve));
  return port;
}
