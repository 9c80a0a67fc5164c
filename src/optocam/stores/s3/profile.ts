// The files that every AWS tool reads.
import { readFileSync } from "node:fs";
import { unless } from "../../../core/errno.ts";
import { Failure, messageOf } from "../../../core/failure.ts";
import { expandHome } from "../../../core/settings.ts";

/** A file that cannot be read may name the server, and without it the requests would go to AWS. */
function readAwsFile(path: string): string {
  try {
    return (unless(["ENOENT", "ENOTDIR"], () => readFileSync(path, "utf8")) ?? "").replace(/\r\n?/g, "\n");
  } catch (error) {
    throw new Failure("invalid", `Cannot read ${path}: ${messageOf(error).split(",")[0]}`, {
      hint: "Make it a file that this user can read, or remove it.",
    });
  }
}

/** The chosen profile in `~/.aws/config` and `~/.aws/credentials`, with the endpoint of its `services`. */
export async function readProfile(env: Record<string, string | undefined>): Promise<Record<string, string>> {
  const { externalDataInterceptor, loadSharedConfigFiles } = await import("@smithy/shared-ini-file-loader");
  const filepath = expandHome(env.AWS_SHARED_CREDENTIALS_FILE || "~/.aws/credentials");
  const configFilepath = expandHome(env.AWS_CONFIG_FILE || "~/.aws/config");
  // The library would take a file that it cannot read, or whose lines end in CR alone, for an empty one.
  for (const path of [filepath, configFilepath])
    externalDataInterceptor.interceptFile(path, readAwsFile(path));
  const { configFile, credentialsFile } = await loadSharedConfigFiles({ filepath, configFilepath });
  const name = env.AWS_PROFILE || "default";
  if (name !== "default" && !configFile[name] && !credentialsFile[name]) {
    throw new Failure("invalid", `There is no profile "${name}" in ${filepath} or ${configFilepath}.`, {
      hint: "Correct AWS_PROFILE, or unset it.",
    });
  }
  const services = configFile[`services.${configFile[name]?.services}`];
  const entries = Object.entries({ ...services, ...configFile[name], ...credentialsFile[name] });
  const unquoted = (value = "") => value.replace(/^(["'])(.*)\1$/, "$2");
  return Object.fromEntries(entries.map(([key, value]) => [key.toLowerCase(), unquoted(value)]));
}
