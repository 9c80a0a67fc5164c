// A monitor's log: one JSON event to a line, in FILE and then FILE.1, which together stay within a limit.
import { appendFileSync, createReadStream, existsSync, readFileSync, renameSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { createInterface } from "node:readline";
import * as v from "valibot";
import { errorCode } from "../../core/errno.ts";
import { Failure, messageOf } from "../../core/failure.ts";
import { stateFolder } from "../../core/settings.ts";
import { inheritOwner, makeFolder } from "../../core/state-files.ts";
import { jsonLine } from "../../core/text.ts";
import { COUNTER_NAMES } from "../protocol/health.ts";
import type { MonitorEvent } from "./events.ts";
import { Summary, type SummaryJson } from "./summary.ts";

/** Each port has a log of its own, so that the incidents of two devices do not mix. */
export const defaultLogFile = (port = "usb") =>
  join(
    stateFolder("dspi"),
    `monitor-${basename(port)
      .replace(/[^\w.-]/g, "_")
      .slice(0, 200)}.log`,
  );

const cannot = (verb: string, path: string, error: unknown) =>
  new Failure("invalid", `Cannot ${verb} the log ${path} (${errorCode(error) ?? messageOf(error)}).`, {
    hint: "Check the path and its permissions, and that the disk has room.",
  });

export class LogFile {
  /** A power cut or a full disk can leave half a line. */
  private mayEndInHalfLine = false;

  /** Throws if the file cannot be written, or holds something else. */
  constructor(
    private readonly path: string,
    private readonly limit: number,
    { isOurFolder = false } = {},
  ) {
    let text = "";
    try {
      if (isOurFolder) makeFolder(dirname(path));
      this.append("");
      if (statSync(path).isFile()) text = readFileSync(path, "latin1");
    } catch (error) {
      throw cannot("write", path, error);
    }
    if (text && !isOurFolder && !/^\{"ts":"[^"]+","event":"/m.test(text))
      throw new Failure("invalid", `${path} is not a log of 'dspi monitor'.`, {
        hint: "Choose another --log. A full log is renamed and later deleted, and this file would be too.",
      });
    this.mayEndInHalfLine = text !== "" && !text.endsWith("\n");
  }

  write(event: MonitorEvent): void {
    const line = `${this.mayEndInHalfLine ? "\n" : ""}${jsonLine(event)}\n`;
    try {
      const stats = statSync(this.path, { throwIfNoEntry: false });
      if (stats?.isFile() && stats.size + Buffer.byteLength(line) > this.limit / 2)
        renameSync(this.path, `${this.path}.1`);
      this.mayEndInHalfLine = true;
      this.append(line);
      this.mayEndInHalfLine = false;
    } catch (error) {
      throw cannot("write", this.path, error);
    }
  }

  private append(text: string): void {
    const isNew = !existsSync(this.path);
    appendFileSync(this.path, text);
    if (isNew) inheritOwner(this.path);
  }
}

const Printable = v.union([v.string(), v.number(), v.boolean(), v.null(), v.array(v.string())]);

const kind = <Name extends string, Fields extends v.ObjectEntries>(event: Name, fields: Fields) =>
  v.objectWithRest(
    {
      ts: v.pipe(
        v.string(),
        v.check((ts) => !Number.isNaN(Date.parse(ts))),
      ),
      event: v.literal(event),
      ...fields,
    },
    Printable,
  );

/** Checks the fields that are worked with. The others are only ever printed. */
const LoggedEvent = v.variant("event", [
  ...["started", "link_lost", "restart", "lock_lost", "changed", "running", "stopped"].map((name) =>
    kind(name, {}),
  ),
  ...["link_back", "lock_back"].map((name) => kind(name, { down_ms: v.pipe(v.number(), v.finite()) })),
  kind("link_fault", { faults: v.array(v.string()) }),
  kind("clipping", { channels: v.array(v.string()) }),
  kind("counter", { name: v.picklist(COUNTER_NAMES), by: v.number() }),
]);

function parseEvent(line: string): MonitorEvent | undefined {
  try {
    return v.parse(LoggedEvent, JSON.parse(line)) as MonitorEvent;
  } catch {
    return undefined;
  }
}

/** Reads a log and its older half, passing over damaged lines. Gives nothing if no event is that recent. */
export async function summariseLog(
  path: string,
  since: number,
  onEvent: (event: MonitorEvent) => unknown,
): Promise<SummaryJson | undefined> {
  let summary: Summary | undefined;
  try {
    for (const file of existsSync(`${path}.1`) ? [`${path}.1`, path] : [path]) {
      for await (const line of createInterface({ input: createReadStream(file) })) {
        const event = parseEvent(line);
        if (!event || Date.parse(event.ts) < since) continue;
        summary ??= new Summary(event.ts);
        summary.add(event);
        await onEvent(event);
      }
    }
  } catch (error) {
    throw cannot("read", path, error);
  }
  return summary?.toJSON();
}
