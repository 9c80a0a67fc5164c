import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { Failure, messageOf, unless } from "../../cli/outcome.ts";
import type { Memory } from "./memory.ts";

const FORMAT = 1;

export function saveMemory(path: string, memory: Memory): void {
  const text = JSON.stringify({ format: FORMAT, ...memory }, (_, value) =>
    value?.type === "Buffer" ? { base64: Buffer.from(value.data).toString("base64") } : value,
  );
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(`${path}.new`, text, { flush: true });
  renameSync(`${path}.new`, path);
}

export function loadMemory(path: string): Memory | undefined {
  try {
    const text = unless(["ENOENT"], () => readFileSync(path, "utf8"));
    if (text === undefined) return undefined;
    const { format, ...memory } = JSON.parse(text, (_, value) =>
      value?.base64 ? Buffer.from(value.base64, "base64") : value,
    );
    if (format !== FORMAT) throw new Error(`its format is ${format}, not ${FORMAT}`);
    return memory;
  } catch (error) {
    throw new Failure("invalid", `Cannot read the simulator's state in ${path}: ${messageOf(error)}`, {
      hint: "Remove that file to start with a fresh device.",
    });
  }
}
