import type { Dialect, Direction } from "../frames.ts";
import { FLAT_NAMES, LATE_FLAT_NAMES, PAGED_NAMES } from "./names.ts";

/** One frame type of one command code. */
export interface CommandInfo {
  dialect: Dialect;
  type: Direction;
  code: number;
  name: string;
  /** True for every SET, and for the flat GET frames that act. */
  changes: boolean;
  writesFlash: boolean;
  /** Only the last flat builds have it. */
  isLate: boolean;
}

const entries = (list: string) =>
  list.split(",").flatMap((entry) => (entry.trim() ? [entry.trim().split(" ") as [string, string]] : []));

function flatCommands(list: string, isLate: boolean): CommandInfo[] {
  const command = (marked: string, name: string, isSetter: boolean): CommandInfo => {
    const type = !marked.includes("!") && (isSetter || marked.includes("s")) ? "set" : "get";
    const changes = type === "set" || marked.includes("!");
    const code = Number.parseInt(marked.slice(0, 2), 16);
    return { dialect: "flat", type, code, name, changes, writesFlash: marked.includes("*"), isLate };
  };
  return entries(list).flatMap(([codes, name]) => {
    const [first = "", second] = codes.split("/");
    return second
      ? [command(first, `SET_${name}`, true), command(second, `GET_${name}`, false)]
      : [command(first, name, false)];
  });
}

function pagedCommands(heading: string, list: string): CommandInfo[] {
  const [page, pageName] = heading.split(" ");
  return entries(list).flatMap(([marked, name]) => {
    const types: Direction[] = marked.includes("g")
      ? ["get"]
      : marked.includes("s")
        ? ["set"]
        : ["get", "set"];
    return types.map((type) => ({
      dialect: "paged",
      type,
      code: Number.parseInt(page + marked.slice(0, 2), 16),
      name: `${pageName}.${name}`,
      changes: type === "set",
      writesFlash: type === "set" && marked.includes("*"),
      isLate: false,
    }));
  });
}

const FLAT_PAGE = 0;

/** Reading every page would add 3 ms to an owner's start, so each is read when it is first needed. */
const READERS = new Map<number, () => CommandInfo[]>([
  [FLAT_PAGE, () => [...flatCommands(FLAT_NAMES, false), ...flatCommands(LATE_FLAT_NAMES, true)]],
  ...Object.entries(PAGED_NAMES).map(
    ([heading, list]) =>
      [Number.parseInt(heading.slice(0, 2), 16), () => pagedCommands(heading, list)] as const,
  ),
]);

export const allCommands = (): CommandInfo[] => [...READERS.values()].flatMap((read) => read());

const keyOf = (type: Direction, code: number) => (type === "set" ? 0x10000 : 0) | code;

const unread = new Map(READERS);
const byCode = new Map<number, CommandInfo>();

/** Paged codes have a page, so a code alone tells the dialect. */
export function findCommand({ type, code }: { type: Direction; code: number }): CommandInfo | undefined {
  const read = unread.get(code >> 8);
  if (read) {
    unread.delete(code >> 8);
    // Reversed, so that a code with two meanings keeps its first.
    for (const command of read().reverse()) byCode.set(keyOf(command.type, command.code), command);
  }
  return byCode.get(keyOf(type, code));
}

export const hexCode = (code: number) =>
  code
    .toString(16)
    .toUpperCase()
    .padStart(code > 0xff ? 4 : 2, "0");

export const commandName = (request: { type: Direction; code: number }) =>
  findCommand(request)?.name ?? `${request.type.toUpperCase()}_${hexCode(request.code)}`;
