// Starting servers for tests and benchmarks. Nothing here depends on the test runner.
import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Server } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

export const LOOPBACK = "127.0.0.1";

export async function listen(server: Server): Promise<number> {
  await once(server.listen(0, LOOPBACK), "listening");
  return (server.address() as AddressInfo).port;
}

const givenPorts = new Set<number>();

/**
 * A free port below the range that the kernel uses for outgoing connections, so none of those takes it before
 * the server starts. The port 10,000 higher, which a Redis Cluster node also needs, is below that range too.
 */
export async function sparePort(): Promise<number> {
  for (;;) {
    const port = 10_000 + Math.floor(Math.random() * 10_000);
    if (givenPorts.has(port)) continue;
    givenPorts.add(port);
    const server = createServer().listen(port, LOOPBACK);
    const isFree = await once(server, "listening").catch(() => false);
    await new Promise((resolve) => server.close(resolve));
    if (isFree) return port;
  }
}

export async function until(what: string, isTrue: () => unknown, timeoutMs = 60_000): Promise<void> {
  for (const deadline = Date.now() + timeoutMs; !(await isTrue()); await sleep(25)) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting for ${what}`);
  }
}

const isListening = async (port: number) => {
  const socket = connect(port, LOOPBACK);
  return once(socket, "connect")
    .catch(() => false)
    .finally(() => socket.destroy());
};

const hasEnded = (child: ChildProcess) => !child.pid || child.exitCode !== null || child.signalCode !== null;

export async function killServer(child: ChildProcess): Promise<void> {
  if (hasEnded(child)) return;
  // The whole group: nginx and Apache have workers.
  process.kill(-child.pid!, "SIGKILL");
  await once(child, "exit");
}

/** A scratch folder and the servers that run in it. `stop` ends and removes them all. */
export class ServerGroup {
  readonly folder = realpathSync(mkdtempSync(join(tmpdir(), "optocam-servers-")));
  private readonly children: ChildProcess[] = [];
  private readonly killAll = () => this.children.map(killServer);

  constructor() {
    // Web servers that are started as root do their work as another user.
    chmodSync(this.folder, 0o755);
    process.once("exit", this.killAll);
  }

  path(...parts: string[]): string {
    return join(this.folder, ...parts);
  }

  /** Starts a server, and waits for it to listen on `port`. */
  async start([program, ...args]: string[], port?: number, env = process.env): Promise<ChildProcess> {
    const child = spawn(program, args, { cwd: this.folder, env, detached: true });
    this.children.push(child);
    let output = "";
    const keep = (text: unknown) => {
      output = (output + text).slice(-4000);
    };
    child.on("error", keep).stdout.on("data", keep);
    child.stderr.on("data", keep);
    await until(program, () => !port || hasEnded(child) || isListening(port));
    if (hasEnded(child)) throw new Error(`${program} did not start:\n${output}`);
    return child;
  }

  /** A private CA, and a certificate from it for loopback that serves clients too. */
  certificates() {
    const [ca, caKey, cert, key] = ["ca.pem", "ca.key", "cert.pem", "key.pem"].map((name) => this.path(name));
    const request = "req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1".split(" ");
    const make = (...args: string[]) => execFileSync("openssl", [...request, ...args], { stdio: "pipe" });
    make("-subj", "/CN=Test CA", "-out", ca, "-keyout", caKey);
    const names = `subjectAltName=IP:${LOOPBACK}`;
    make("-subj", "/CN=Test", "-CA", ca, "-CAkey", caKey, "-addext", names, "-out", cert, "-keyout", key);
    return { ca, cert, key };
  }

  async stop(): Promise<void> {
    process.off("exit", this.killAll);
    await Promise.all(this.killAll());
    rmSync(this.folder, { recursive: true, force: true, maxRetries: 5 });
  }
}
