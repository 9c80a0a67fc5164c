// The same job on a usual input and on one ten times as large, to show what grows faster than the job.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { shellWord } from "../src/core/text.ts";
import { type Bench, check, type Env, ms } from "./harness.ts";

/** The CPU time and the peak memory are those of the calling process alone. */
interface Cost {
  ms: number;
  cpuMs?: number;
  mb?: number;
}

/** Whether the job was done, judged by its JSON or, if it prints none, by its text. */
export type IsDone = (result: any) => unknown;

/** Round n is called with `turns[n % turns.length]`. */
export interface LibraryCall {
  method: string;
  turns: unknown[][];
  rounds?: number;
  atOnce?: number;
}

const costText = ({ ms: took, cpuMs, mb }: Cost) =>
  mb === undefined
    ? ms(took)
    : `${ms(took)} (CPU ${((cpuMs ?? 0) / 1000).toFixed(2)} s, ${mb.toFixed(0)} MB)`;

/** Time each job under the same name at each size, and then call `report`. */
export class Growth {
  private readonly costs = new Map<string, Cost[]>();

  constructor(private readonly bench: Bench) {}

  add(work: string, cost: Cost): void {
    this.costs.set(work, [...(this.costs.get(work) ?? []), cost]);
  }

  async shell(work: string, command: string[], isDone: IsDone, env: Env = {}): Promise<void> {
    const ran = await this.bench.run(this.withUsage(command), env);
    check(isDone(command.includes("--json") ? ran.json() : ran.stdout), work);
    this.add(work, { ms: ran.ms, ...this.usage() });
  }

  /** The time leaves out Node's start and the connecting. */
  async library(work: string, tool: string, call: LibraryCall, isDone: IsDone, env: Env = {}): Promise<void> {
    const script = join(import.meta.dirname, "call-library.cjs");
    const ran = (
      await this.bench.run(this.withUsage(["node", script, tool, JSON.stringify(call)]), env)
    ).json();
    check(isDone(ran.result), `${work}, through the library`);
    this.add(`${work}, library`, { ms: ran.ms, ...(call.rounds ? {} : this.usage()) });
  }

  /** Times a full-screen command in a terminal of 80 x 24 until it shows `wanted`, and then quits it. */
  async screen(work: string, command: string[], wanted: string, env: Env = {}): Promise<void> {
    const line = `stty cols 80 rows 24; exec ${this.withUsage(command).map(shellWord).join(" ")}`;
    const child = spawn("script", ["-qec", line, "/dev/null"], {
      env: { ...this.bench.env, ...env, TERM: "xterm" },
      timeout: 120_000,
    });
    const start = performance.now();
    let [shown, took] = ["", 0];
    child.stdout.on("data", (text) => {
      shown += text;
      if (took || !shown.includes(wanted)) return;
      took = performance.now() - start;
      child.stdin.write("q");
    });
    const [code] = await once(child, "close");
    check(took && code === 0, `${work}: ${shown.slice(-2000)}`);
    this.add(work, { ms: took, ...this.usage() });
  }

  report(sizes: string): void {
    for (const [work, costs] of this.costs)
      this.bench.report({
        work: `${work}${sizes && `: ${sizes}`}`,
        measured: costs.map(costText).join("; "),
      });
    this.costs.clear();
  }

  private withUsage(command: string[]): string[] {
    return ["time", "-qf%M %U %S", "-o", this.bench.path("usage"), ...this.bench.resolve(command)];
  }

  private usage() {
    const [kilobytes, user, system] = readFileSync(this.bench.path("usage"), "utf8").split(" ").map(Number);
    return { mb: kilobytes / 1000, cpuMs: (user + system) * 1000 };
  }
}
