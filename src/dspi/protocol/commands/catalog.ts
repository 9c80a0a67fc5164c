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

const COMMANDS = [
  ...flatCommands(FLAT_NAMES, false),
  ...flatCommands(LATE_FLAT_NAMES, true),
  ...Object.entries(PAGED_NAMES).flatMap(([heading, list]) => pagedCommands(heading, list)),
];

export const allCommands = (): readonly CommandInfo[] => COMMANDS;

const keyOf = (type: Direction, code: number) => (type === "set" ? 0x10000 : 0) | code;

// Reversed, so that a code with two meanings keeps its first.
const BY_CODE = new Map(COMMANDS.toReversed().map((command) => [keyOf(command.type, command.code), command]));

/** Paged codes have a page, so a code alone tells the dialect. */
export const findCommand = ({ type, code }: { type: Direction; code: number }) =>
  BY_CODE.get(keyOf(type, code));

export const hexCode = (code: number) =>
  code
    .toString(16)
    .toUpperCase()
    .padStart(code > 0xff ? 4 : 2, "0");

export const commandName = (request: { type: Direction; code: number }) =>
  findCommand(request)?.name ?? `${request.type.toUpperCase()}_${hexCode(request.code)}`;
