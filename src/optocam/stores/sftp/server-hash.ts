// Where the user has a shell, the server can hash a file, which saves reading it back over the link.
import type { ClientChannel } from "ssh2";
import type { Transfer } from "../store.ts";
import type { Session } from "./session.ts";

/** The server's shell is unknown, so only a path that is plain text to every shell is given to it. */
const PLAIN_PATH = /^[\p{L}\p{N} ./_+-]+$/u;
const PING_MS = 2000;
const START_MS = 5000;
const SLOWEST_BYTES_PER_MS = 5000;
const MOST_OUTPUT = 1024;

/** Undefined if the server gives no hash in reasonable time, for whatever reason. */
export function hashOnServer(
  session: Session,
  path: string,
  size: number,
  transfer: Transfer,
): Promise<string | undefined> {
  if (!session.isOpen || !PLAIN_PATH.test(path)) return Promise.resolve(undefined);
  return new Promise((resolve) => {
    let output = "";
    let running: ClientChannel | undefined;
    // Hashing a video is silent for long, so show meanwhile that the server still answers.
    const ping = () => session.request<string>("a ping", transfer, (sftp, done) => sftp.realpath(".", done));
    const pinging = setInterval(() => ping().catch(finish), PING_MS).unref();
    const deadline = setTimeout(finish, START_MS + size / SLOWEST_BYTES_PER_MS).unref();
    function finish() {
      clearInterval(pinging);
      clearTimeout(deadline);
      running?.destroy();
      resolve(/^[0-9a-f]{64}(?= )/m.exec(output)?.[0]);
    }
    session.client.exec(`sha256sum < '${path}'`, (error, channel) => {
      if (error) return finish();
      running = channel;
      channel.stderr.resume();
      channel.on("data", (chunk: Buffer) => {
        output = (output + chunk).slice(-MOST_OUTPUT);
      });
      // A server that forces SFTP starts that instead, and ends it when its input does.
      channel.on("error", finish).on("close", finish).end();
    });
  });
}
