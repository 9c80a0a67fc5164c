import { InvalidArgumentError, Option } from "commander";
import type { Output } from "../../cli/output.ts";
import type { Define } from "../../cli/program.ts";
import { Failure } from "../../core/failure.ts";
import type { Paint } from "../../core/paint.ts";
import { readHex, whyNotHex } from "../capture/read/hex.ts";
import { argumentsObject, describeFrame, meaningOf } from "../capture/render/describe.ts";
import { hexRows } from "../capture/render/render.ts";
import type { RawExchange } from "../device/diagnostics/raw.ts";
import { allCommands, hexCode } from "../protocol/commands/catalog.ts";
import { MAX_PAYLOAD, payloadOf } from "../protocol/frames.ts";
import { type JobOptions, withJobOptions } from "./shared/device-options.ts";
import { request } from "./shared/request.ts";

interface Options extends JobOptions {
  value: number;
  length: number;
  data?: string;
  get?: boolean;
  set?: boolean;
  force?: boolean;
  list?: boolean;
}

const upTo = (max: number) => (text: string) => {
  if (/^(\d+|0x[\da-f]+)$/i.test(text) && Number(text) <= max) return Number(text);
  throw new InvalidArgumentError(`Give a number from 0 to ${max}, in decimal or with 0x.`);
};

function payloadDigits(text: string): string {
  const digits = readHex(text);
  if (typeof digits !== "string") throw new InvalidArgumentError(`It ${whyNotHex(digits.badWord)}.`);
  if (digits.length > 2 * MAX_PAYLOAD)
    throw new InvalidArgumentError(`A frame holds ${MAX_PAYLOAD} bytes at most.`);
  return digits;
}

async function list(io: Output, part = ""): Promise<void> {
  const { table } = await import("../../cli/table.ts");
  const commands = allCommands()
    .filter(({ name }) => name.includes(part.toUpperCase().replaceAll("-", "_")))
    .map(({ dialect, type, code, name, changes, writesFlash }) => ({
      dialect,
      type,
      code: hexCode(code),
      name,
      effect: writesFlash ? "flash" : changes ? "changes" : "reads",
    }));
  await io.result({ commands }, (paint) =>
    table(paint, ["DIALECT", "FRAME", "CODE", "NAME", "EFFECT"], commands.map(Object.values)),
  );
}

function explain(exchange: RawExchange) {
  const [sent, reply] = [Buffer.from(exchange.request, "hex"), Buffer.from(exchange.reply, "hex")];
  const { command, status, arguments: values } = meaningOf(reply, sent);
  return {
    fields: {
      command,
      status,
      payload: payloadOf(reply).toString("hex"),
      arguments: argumentsObject(values),
    },
    render: (paint: Paint) =>
      [
        [`${paint.yellow("tx")} ${describeFrame(sent)}`, ...hexRows(paint, sent)].join("\n    "),
        [`${paint.green("rx")} ${describeFrame(reply, sent)}`, ...hexRows(paint, reply)].join("\n    "),
      ].join("\n"),
  };
}

async function send(io: Output, command: string, options: Options): Promise<void> {
  const { value, length, data, force = false } = options;
  const type = options.set || data !== undefined ? "set" : options.get ? "get" : undefined;
  try {
    const exchange = await request(io, options, ({ run }) =>
      run(force ? "rawForced" : "rawRead", { command, type, value, length, data: data ?? "", force }),
    );
    const { fields, render } = explain(exchange);
    await io.result({ ...exchange, ...fields }, render);
  } catch (error) {
    if (!(error instanceof Failure && "reply" in error.fields)) throw error;
    const { fields, render } = explain(error.fields as RawExchange);
    await io.fail(error.with(fields), { render });
  }
}

export const define: Define = (command, io) =>
  withJobOptions(command)
    .description(
      "Send one command and show the reply. Anything that may change the device needs --force, and is neither checked nor read back. A paged command is never sent to flat firmware.",
    )
    .argument("[command]", "a name, or a code in hex: D3 for flat firmware, 0550 for paged")
    .setting("--value <number>", "wValue; on the wire, slots, bands and channels count from 0", {
      parse: upTo(0xffff),
      fallback: "0",
    })
    .setting("--length <bytes>", "the most that a GET returns; 0 is all", {
      parse: upTo(MAX_PAYLOAD),
      fallback: "0",
    })
    .setting("--data <hex>", "the payload, which makes it a SET", { parse: payloadDigits })
    .option("--set", "send a SET frame, even with no payload")
    .addOption(
      new Option("--get", "send a GET frame, even where only a SET is known").conflicts(["set", "data"]),
    )
    .option("--force", "send it even if it may change the device")
    .option("--list", "list the commands, or those with [command] in their name")
    .example("dspi raw master_volume", "Read the master volume, in either dialect")
    .example("dspi raw 0213 --value 1", "Read the name of the second slot from paged firmware")
    .example("dspi raw master_volume --data '00 00 a0 c1' --force", "Set the master volume to -20 dB")
    .example("dspi raw --list preset", "Find the commands for presets")
    .action(async (name: string | undefined, options: Options) => {
      if (options.list) return list(io, name);
      if (name) return send(io, name, options);
      throw new Failure("invalid", "Name the command to send.", {
        hint: "'dspi raw --list' shows them all.",
      });
    });
