// Turns the settings of this run into those of the scheduled command, leaving secrets out.
import { existsSync, readFileSync } from "node:fs";
import { resolve } from "node:path";
import type { ToolCommand } from "../../../cli/command.ts";
import { parseEnvFile } from "../../../core/env-file.ts";
import { unless } from "../../../core/errno.ts";
import { Failure } from "../../../core/failure.ts";
import { expandHome } from "../../../core/settings.ts";
import { parseAddress } from "../../queue/redis/address.ts";

/** A secret in a mistyped address cannot be found and left out, so such an address is refused unseen. */
function checkAddress(flag: string, value: string): void {
  if (flag === "--redis") parseAddress(value);
  const isWellFormed = value.includes("://")
    ? flag === "--redis" || (/^[a-z][a-z0-9+.-]*:\/\//i.test(value.trim()) && URL.canParse(value))
    : !/^[^/]+:|:.*@/s.test(value) || existsSync(value);
  if (isWellFormed) return;
  throw new Failure("invalid", `${flag} looks like a mistyped address.`, {
    hint: "Check it with 'optocam doctor'. An address begins with its kind and two slashes, as in https://",
  });
}

function holdsSecret(variable: string, value: string): boolean {
  // The path of a webhook or a ping is its secret.
  if (/^OPTOCAM_(NOTIFY|PING)$/.test(variable) || /:\/\/(?:.*(?::|%3a).*@|.*[?#])/is.test(value)) return true;
  // redis-cli takes a lone word before the @ for the password, and so may whoever wrote this.
  return variable === "OPTOCAM_REDIS" && /:\/\/.*@/s.test(value) && !process.env.OPTOCAM_REDIS_PASSWORD;
}

/** These have no flag. */
const FILE_VARIABLE = /^(OPTOCAM_(TO_(CA|KEY)|FROM_KEY|REDIS_(CA|CERT|KEY))|NODE_EXTRA_CA_CERTS)$/;
const LOGIN_VARIABLE = /^OPTOCAM_.*(PASSWORD|USER)$/;

/** What the scheduled command needs beside the settings file, and the variables that may only go in there. */
export function scheduledSettings(command: ToolCommand, file: string) {
  const saved = parseEnvFile(unless(["ENOENT", "ENOTDIR"], () => readFileSync(file, "utf8")) ?? "");
  const isSaved = (name: string, value = process.env[name]) =>
    expandHome(saved[name] ?? "") === expandHome(value ?? "");
  const fromShell = Object.keys(process.env).filter((name) => !isSaved(name));
  const isS3 = /^s3:/i.test(command.getOptionValue("to"));
  const unsaved = fromShell.filter((name) => LOGIN_VARIABLE.test(name) || (isS3 && name.startsWith("AWS_")));
  const paths = [
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    ...fromShell.filter((name) => FILE_VARIABLE.test(name)),
  ];
  const environment = paths.flatMap((name): [string, string][] =>
    process.env[name] ? [[name, resolve(process.env[name])]] : [],
  );
  const flags: string[] = [];
  for (const option of command.options) {
    const { envVar, long = "" } = option;
    const source = command.getOptionValueSource(option.attributeName());
    if (!envVar || !(source === "cli" || (source === "env" && !isSaved(envVar)))) continue;
    const parsed = command.getOptionValue(option.attributeName());
    if (option.isBoolean()) {
      if (parsed) flags.push(long);
      continue;
    }
    const value = option.flags.includes("<duration>") ? `${parsed}ms` : String(parsed);
    const isAddress = ["--to", "--redis"].includes(long);
    if (isAddress) checkAddress(long, value);
    const isPath = isAddress && !value.includes("://");
    if (!holdsSecret(envVar, value)) flags.push(long, isPath ? resolve(value) : value);
    else if (!isSaved(envVar, value)) unsaved.push(envVar);
  }
  return { flags, environment, unsaved };
}
