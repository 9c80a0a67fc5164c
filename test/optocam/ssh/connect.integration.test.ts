import { appendFileSync, cpSync, existsSync } from "node:fs";
import { afterAll, beforeAll, expect, it, onTestFinished, vi } from "vitest";
import { SshConnector } from "../../../src/optocam/ssh/connect.ts";
import { LOOPBACK, ServerGroup } from "../../support/daemon.ts";
import { Sandbox } from "../../support/sandbox.ts";
import { makeKey, SSH_LOGIN, type Sshd, startSshd } from "../../support/ssh-server.ts";

const serverGroup = new ServerGroup();
let server: Sshd;
beforeAll(async () => {
  server = await startSshd(serverGroup);
});
afterAll(() => serverGroup.stop());

function home({ isTrusting = true } = {}): Sandbox {
  const box = new Sandbox();
  for (const name of Object.keys(process.env))
    if (/^(XDG|OPTOCAM|SSH)_/.test(name)) vi.stubEnv(name, undefined);
  vi.stubEnv("HOME", box.home);
  onTestFinished(() => void vi.unstubAllEnvs());
  if (isTrusting) server.trustFrom(box.home);
  return box;
}

/** Gives the failure, or undefined if the login worked. */
async function logIn(env: Record<string, string> = {}, acceptsAnyHostKey = false) {
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const address = { user: SSH_LOGIN.user, host: LOOPBACK, port: server.port, path: "", label: "" };
  try {
    const connector = new SshConnector(address, { variable: "OPTOCAM_TO", acceptsAnyHostKey });
    (await connector.connect({ signal: AbortSignal.timeout(20_000) })).destroy();
    return undefined;
  } catch (error) {
    return error as { message: string; hint: string };
  }
}

it.each(["ed25519", "ecdsa", "rsa"])("logs in with an %s key that has a passphrase", async (type) => {
  const key = home().path("key");
  appendFileSync(server.authorizedKeys, `${makeKey(key, type, "open sesame")}\n`);
  expect(await logIn({ OPTOCAM_TO_KEY: key })).toMatchObject({ outcome: "invalid" });
  expect(await logIn({ OPTOCAM_TO_PASSWORD: "open sesame" })).toBeUndefined();
});

it("logs in with a key in ~/.ssh, even if the agent is broken", async () => {
  const box = home();
  expect((await logIn({ SSH_AUTH_SOCK: box.write("agent", "") }))?.message).toContain("refused");
  cpSync(server.key, box.path(".ssh/id_ed25519"));
  expect(await logIn()).toBeUndefined();
});

it("logs in through an agent", async () => {
  const box = home();
  const env = { SSH_AUTH_SOCK: box.path("agent") };
  box.start(["ssh-agent", "-D", "-a", env.SSH_AUTH_SOCK]);
  await expect.poll(() => existsSync(env.SSH_AUTH_SOCK)).toBe(true);
  await box.run(["ssh-add", server.key], { env });
  expect(await logIn(env)).toBeUndefined();
});

it("tries a wrong password once, and a changed one at once", async () => {
  home();
  for (let tries = 0; tries < 3; tries++)
    expect((await logIn({ OPTOCAM_TO_PASSWORD: "wrong" }))?.hint).toContain("OPTOCAM_TO_PASSWORD");
  expect(await logIn({ OPTOCAM_TO_PASSWORD: SSH_LOGIN.password })).toBeUndefined();
  expect(server.logged(/Failed password/)).toBe(1);
});

it("never shows a key that was pasted in place of its path", async () => {
  home();
  const failure = await logIn({ OPTOCAM_TO_KEY: "-----BEGIN KEY-----\nsecret" });
  expect(failure?.message).toMatch(/^Cannot use the key in OPTOCAM_TO_KEY: ENOENT[\w :]*$/);
});

it("finds a hashed name, and asks for the type of key that it knows", async () => {
  const box = home({ isTrusting: false });
  const file = box.write(".ssh/known_hosts", `[${LOOPBACK}]:${server.port} ${server.hostKeys.ecdsa}\n`);
  expect((await box.run(["ssh-keygen", "-H", "-f", file])).code).toBe(0);
  expect(await logIn({ OPTOCAM_TO_KEY: server.key })).toBeUndefined();
});

it.each(["unknown", "changed"])(
  "refuses a host key that is %s, with a command that mends it",
  async (word) => {
    const box = home({ isTrusting: false });
    if (word === "changed") {
      box.write(".ssh/known_hosts", `[${LOOPBACK}]:${server.port} ${makeKey(box.path("other"))}\n`);
    }
    const logins = server.logged(/password/);
    const failure = await logIn({ OPTOCAM_TO_PASSWORD: SSH_LOGIN.password });
    expect(failure).toMatchObject({ isLasting: true, message: expect.stringContaining(word) });
    expect(server.logged(/password/)).toBe(logins);
    expect(await logIn({}, true)).toBeUndefined();
    expect((await box.run(["sh", "-c", failure!.hint.split("run: ")[1]])).code).toBe(0);
    expect(await logIn()).toBeUndefined();
  },
);
