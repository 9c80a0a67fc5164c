// What to log in with: the key or password in the settings, or else an agent and the usual key files.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import ssh2, { type AnyAuthMethod, type AuthenticationType, type ParsedKey } from "ssh2";
import { Failure, messageOf } from "../../core/failure.ts";
import { homeFolder, settingsOf } from "../../core/settings.ts";
import type { SshAddress } from "./address.ts";

const USUAL_KEY_FILES = ["id_ed25519", "id_ecdsa", "id_rsa"];

export interface Credentials {
  keys: ParsedKey[];
  /** The path of an agent's socket. */
  agent?: string | undefined;
  password?: string | undefined;
}

function readKey(path: string, passphrase?: string): ParsedKey | Error {
  try {
    const [key = new Error("it holds no key")] = [ssh2.utils.parseKey(readFileSync(path), passphrase)].flat();
    return key instanceof Error || key.isPrivateKey() ? key : new Error("it is a public key");
  } catch (error) {
    return new Error(messageOf(error));
  }
}

/** `variable` is the start of the settings' names, such as `OPTOCAM_TO` for `OPTOCAM_TO_KEY`. */
export function readCredentials(address: SshAddress, variable: string): Credentials {
  const settings = settingsOf("optocam");
  const password = address.password ?? settings[`${variable}_PASSWORD`];
  const keyFile = settings[`${variable}_KEY`];
  if (keyFile) {
    const plain = readKey(keyFile);
    if (!(plain instanceof Error)) return { keys: [plain], password };
    const decrypted = password ? readKey(keyFile, password) : plain;
    // Here the password is the key's passphrase, which the server must never see.
    if (!(decrypted instanceof Error)) return { keys: [decrypted] };
    // The variable may hold a pasted key in place of its path, which system errors quote.
    const reason = decrypted.message.replace(/, \w+ '.*/s, "");
    throw new Failure("invalid", `Cannot use the key in ${variable}_KEY: ${reason}`, {
      hint: `Give the path of a private key made by ssh-keygen, and any passphrase in ${variable}_PASSWORD.`,
    });
  }
  if (password) return { keys: [], password };
  const keys = USUAL_KEY_FILES.map((name) => readKey(join(homeFolder(), ".ssh", name)));
  const agent = settings.SSH_AUTH_SOCK;
  return {
    keys: keys.filter((key): key is ParsedKey => !(key instanceof Error)),
    agent: agent && existsSync(agent) ? agent : undefined,
  };
}

/** A text that changes when the credentials do. */
export const identityOf = ({ keys, agent, password }: Credentials) =>
  JSON.stringify([keys.map((key) => key.getPublicSSH().toString("base64")), agent, password]);

/**
 * The ways to log in, in order. Each `next` is given the methods that the server still offers.
 * The password is sent only once, since servers count each wrong one towards a lockout.
 */
export function* loginAttempts(
  username: string,
  { keys, agent, password }: Credentials,
): Generator<AnyAuthMethod, void, AuthenticationType[] | null> {
  let offered: AuthenticationType[] | null = null;
  // Key files come first: an agent with many keys can use up all the tries that a server allows.
  for (const key of keys) offered = yield { type: "publickey", username, key };
  if (agent) offered = yield { type: "agent", username, agent };
  // A server answers "none" with its methods, or lets in a user who has no password.
  offered ??= yield { type: "none", username };
  if (!password) return;
  if (offered?.includes("password")) yield { type: "password", username, password };
  else if (offered?.includes("keyboard-interactive")) {
    const answers = [password];
    yield {
      type: "keyboard-interactive",
      username,
      prompt: (_name, _instructions, _language, prompts, reply) =>
        reply(prompts.map(() => answers.pop() ?? "")),
    };
  }
}
