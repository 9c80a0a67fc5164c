// One command, as the user spelled it out. It runs in the owner, where the dialect is known for certain.
import { Failure } from "../../../core/failure.ts";
import { NoReply } from "../../link/link.ts";
import {
  allCommands,
  type CommandInfo,
  commandName,
  findCommand,
  hexCode,
} from "../../protocol/commands/catalog.ts";
import { READS } from "../../protocol/commands/operations.ts";
import { Status, statusName } from "../../protocol/commands/status.ts";
import {
  type Dialect,
  type Direction,
  encodeReply,
  encodeRequest,
  type Request,
} from "../../protocol/frames.ts";
import type { Device } from "../device.ts";

export interface RawInput {
  /** A name, or a code in hex. */
  command: string;
  /** Unset, it is a GET where the command has one. */
  type?: Direction | undefined;
  value: number;
  length: number;
  /** In hex. */
  data: string;
  force: boolean;
}

const LIST_HINT = "'dspi raw --list' shows every command.";
const MOST_SUGGESTED = 6;

const withoutPage = (name: string) => name.replace(/^\w+\./, "");
/** What the two dialects' names for one thing mostly share. */
const stem = (name: string) => withoutPage(name).replace(/(^|_)[GS]ET_/, "$1");
const namesOf = (commands: CommandInfo[]) => [...new Set(commands.map(({ name }) => name))];

function byName(typed: string, type: Direction | undefined, dialect: Dialect): CommandInfo {
  const name = typed.toUpperCase().replaceAll("-", "_");
  const own = allCommands().filter((command) => command.dialect === dialect);
  const named = [(it: string) => it, withoutPage, stem]
    .map((shorten) => own.filter((command) => shorten(command.name) === name))
    .find((matches) => matches.length > 0);
  if (!named) {
    const similar = namesOf(own.filter((command) => stem(command.name).includes(stem(name))));
    throw new Failure("invalid", `This device's firmware (${dialect}) has no command called ${typed}.`, {
      hint: similar.length > 0 ? `It has ${similar.slice(0, MOST_SUGGESTED).join(", ")}.` : LIST_HINT,
    });
  }
  const reads = named.filter(({ changes }) => !changes);
  const fitting = type ? named.filter((command) => command.type === type) : reads.length > 0 ? reads : named;
  const [only, another] = fitting;
  if (only && !another) return only;
  throw only
    ? new Failure("invalid", `${typed} could be any of ${namesOf(fitting).join(", ")}.`, {
        hint: "Give the whole name.",
      })
    : new Failure(
        "invalid",
        `${namesOf(named).join(" and ")} cannot be sent as a ${type?.toUpperCase()} frame.`,
        {
          hint:
            type === "set"
              ? "Leave out --data and --set. A GET frame takes its argument in --value."
              : LIST_HINT,
        },
      );
}

/** The one paged frame that flat firmware may get. It answers ERROR. */
export const isProbe = ({ type, code }: Pick<Request, "type" | "code">) =>
  type === "get" && code === READS.protocol.paged;

/** Whether a request is sure to leave a device of this dialect as it is. */
export function isKnownRead({ type, code }: Pick<Request, "type" | "code">, dialect: Dialect): boolean {
  const command = findCommand({ type, code });
  return isProbe({ type, code }) || (command?.dialect === dialect && !command.changes);
}

function byCode(code: number, type: Direction | undefined, dialect: Dialect) {
  if (dialect === "flat" && code > 0xff && !isProbe({ type: type ?? "get", code })) {
    const mistaken = commandName({ type: type ?? "get", code: code & 0xff });
    throw new Failure("invalid", `${hexCode(code)} is a paged code, and this device has flat firmware.`, {
      hint: `It would ignore the page and run ${mistaken}, so not even --force sends it.`,
    });
  }
  const isSetOnly = !findCommand({ type: "get", code }) && findCommand({ type: "set", code });
  return { code, type: type ?? (isSetOnly ? "set" : "get") };
}

/** Both frames, in hex. The failure for a refusal has these fields too. */
export interface RawExchange {
  dialect: Dialect;
  request: string;
  reply: string;
}

export async function sendRaw({ dialect, session }: Device, input: RawInput): Promise<RawExchange> {
  const digits = /^(?:0x([\da-f]{1,4})|((?:[\da-f]{2}){1,2}))$/i.exec(input.command);
  const { type, code } = digits
    ? byCode(Number.parseInt(digits[1] ?? (digits[2] as string), 16), input.type, dialect)
    : byName(input.command, input.type, dialect);
  const payload = Buffer.from(type === "set" ? input.data : "", "hex");
  const length = type === "set" ? payload.length : input.length;
  const call = { type, code, value: input.value, length, payload, shortest: 0 };
  const known = findCommand(call)?.dialect === dialect ? findCommand(call) : undefined;
  const name = commandName(call);
  if (!input.force && !isKnownRead(call, dialect)) {
    const why = known
      ? `${name} changes the device${known.writesFlash ? " and writes its flash" : ""}.`
      : `${type.toUpperCase()} ${hexCode(code)} is no known command of ${dialect} firmware, so it may change the device.`;
    throw new Failure("invalid", why, {
      hint: "Add --force to send it. Nothing checks the values or reads them back.",
    });
  }
  const reply = await session.exchange(call).catch((error) => {
    if (!(error instanceof NoReply && session.changes.mayHaveChanged)) throw error;
    throw new Failure("uncertain", `${name} was sent and got no reply. It may have run.`, {
      hint: "Read the device's state before you send it again.",
    });
  });
  const fields = {
    dialect,
    request: encodeRequest(call).toString("hex"),
    reply: encodeReply(reply).toString("hex"),
  };
  if (reply.status === Status.OK) return fields;
  throw new Failure("failed", `The device refused ${name} with ${statusName(reply.status)}.`, {
    hint: "Check --value and --data. On the wire, slots, bands and channels count from 0.",
    fields,
  });
}
