// SFTP against rsync, both through the same relay to Debian's OpenSSH.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { LOOPBACK } from "../test/support/daemon.ts";
import { type Link, startRelay } from "../test/support/relay.ts";
import { SSH_LOGIN, startSshd } from "../test/support/ssh-server.ts";
import { type Bench, check, ms, type Suite, sideBySide, times } from "./harness.ts";
import { checkCopied, freshCamera, photoFolder } from "./photos.ts";

const CUT_EVERY_MS = 5000;
const MOST_RUNS = 60;

/** A server behind a link, and the two commands that copy a folder to a new place on it. */
async function serverBehind(bench: Bench, link: Link, hasShell = true) {
  const server = await startSshd(bench, { hasShell });
  const relay = await startRelay(server.port, link);
  bench.defer(() => relay.stop());
  server.trustFrom(bench.env.HOME, relay.port);
  const knownHosts = join(bench.env.HOME, ".ssh/known_hosts");
  const ssh = `ssh -F /dev/null -o BatchMode=yes -o UserKnownHostsFile=${knownHosts} -i ${server.key} -p ${relay.port}`;
  let stores = 0;
  return {
    relay,
    async optocam(folder: string) {
      const name = `store${stores++}`;
      const env = await freshCamera(bench, server.env(name, relay.port));
      return { command: ["optocam", "sync", folder], env, copy: join(server.root, name, "cam") };
    },
    async rsync(folder: string) {
      const copy = join(server.root, `store${stores++}`);
      const options = ["-rt", "--fsync", "--partial-dir=.partial", "-e", ssh];
      return {
        command: ["rsync", ...options, `${folder}/`, `${SSH_LOGIN.user}@${LOOPBACK}:${copy}/`],
        env: {},
        copy,
      };
    },
  };
}

type Server = Awaited<ReturnType<typeof serverBehind>>;
type Copier = "optocam" | "rsync";

/** Runs the command again whenever a cut has ended it, until every photo is there. */
async function throughCuts(bench: Bench, server: Server, copier: Copier, folder: string) {
  const { command, env, copy } = await server[copier](folder);
  const [program, ...args] = bench.resolve(command);
  const [began, sentBefore] = [performance.now(), server.relay.totals.up];
  const cutting = setInterval(server.relay.cut, CUT_EVERY_MS);
  const stored = () => readdirSync(copy).filter((name) => !name.startsWith(".")).length;
  try {
    for (let runs = 1; ; runs++) {
      const [code] = await once(
        spawn(program, args, { env: { ...bench.env, ...env }, stdio: "ignore" }),
        "exit",
      );
      if (code === 0 && stored() === readdirSync(folder).length) break;
      check(runs < MOST_RUNS, `${copier} got through the cuts`);
    }
  } finally {
    clearInterval(cutting);
  }
  const result = { ms: performance.now() - began, sent: server.relay.totals.up - sentBefore };
  await bench.run(["diff", "-r", "-x", ".*", folder, copy]);
  return result;
}

export const sftpSuite: Suite = {
  async "optocam sftp dropping link"(bench) {
    const [bytes, bitsPerSecond] = [6 * 2_500_000 + 20_000_000, 10e6];
    const folder = photoFolder(bench, 6, 2_500_000);
    renameSync(
      join(photoFolder(bench, 1, 20_000_000), "Optocamzero_1.jpg"),
      join(folder, "Optocamzero_7.jpg"),
    );
    const link = { roundTripMs: 40, bitsPerSecond };
    const server = await serverBehind(bench, link);
    const rsync = await throughCuts(bench, server, "rsync", folder);
    const ours = await throughCuts(bench, server, "optocam", folder);
    const noShell = await throughCuts(bench, await serverBehind(bench, link, false), "optocam", folder);
    const percent = (share: number) => `${(100 * share).toFixed(0)}%`;
    const figures = (run: typeof ours) =>
      `${ms(run.ms)}, ${percent((bytes * 8000) / bitsPerSecond / run.ms)} of the link, ${percent(run.sent / bytes - 1)} sent twice`;
    bench.report({
      work: "`optocam sync`, six photos of 2.5 MB and one of 20 MB, SFTP over 10 Mbit/s and 40 ms, cut every 5 s",
      measured: `${figures(ours)}. \`rsync --partial-dir\`: ${figures(rsync)}. With no shell on the server, which rsync needs: ${figures(noShell)}.`,
      target: "level with rsync, at most 10% sent twice",
      met: ours.ms <= rsync.ms && ours.sent <= 1.1 * bytes,
    });
  },

  async "optocam sftp small photos"(bench) {
    const server = await serverBehind(bench, { roundTripMs: 40 });
    const folder = photoFolder(bench, 200, 120_000);
    const timed = (copier: Copier) => async () => {
      const { command, env, copy } = await server[copier](folder);
      const ran = await bench.run(command, env);
      checkCopied(folder, copy);
      return ran.ms;
    };
    const { ours, rsync } = await sideBySide(5, { ours: timed("optocam"), rsync: timed("rsync") });
    bench.report({
      work: "`optocam sync`, 200 photos of 120 kB, SFTP 40 ms away",
      measured: `${ms(ours)}, ${times(ours / rsync)} the time of \`rsync --fsync\` (${ms(rsync)})`,
      target: "at most 1.25×",
      met: ours / rsync <= 1.25,
    });
  },

  async "optocam sftp memory"(bench) {
    const server = await serverBehind(bench, {});
    const peaks: number[] = [];
    for (const [count, size] of [
      [100, 3_000_000],
      [3, 100_000_000],
    ]) {
      const folder = photoFolder(bench, count, size);
      const { command, env, copy } = await server.optocam(folder);
      peaks.push((await bench.runWithPeakMemory(command, env)).mb);
      checkCopied(folder, copy);
    }
    bench.report({
      work: "Peak memory of `optocam sync` over SFTP",
      measured: `${peaks[0].toFixed(0)} MB with 100 photos of 3 MB, ${peaks[1].toFixed(0)} MB with three of 100 MB`,
      target: "at most 100 MB",
      met: Math.max(...peaks) <= 100,
    });
  },
};
