import { readFileSync } from "node:fs";
import { Failure, messageOf } from "../../core/failure.ts";
import { expandHome, settingsOf } from "../../core/settings.ts";

/** The certificate or key in the file that the first of these variables to be set names. */
export function pemFrom(...variables: string[]): Buffer | undefined {
  const settings = settingsOf("optocam");
  const variable = variables.find((name) => settings[name]);
  if (!variable) return undefined;
  try {
    const pem = readFileSync(expandHome(settings[variable] ?? ""));
    if (!pem.includes("-----BEGIN ")) throw new Error("it is not in PEM format");
    return pem;
  } catch (error) {
    throw new Failure("invalid", `Cannot use the file in ${variable}: ${messageOf(error)}`, {
      hint: "Give the path of a PEM file. To convert a certificate: openssl x509 -inform der -in FILE",
    });
  }
}
