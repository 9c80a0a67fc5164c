import { join } from "node:path";
import { afterAll, beforeAll, describe } from "vitest";
import { ServerGroup } from "../../../support/daemon.ts";
import { type Sshd, startRcloneSftp, startSshd } from "../../../support/ssh-server.ts";
import type { Rig } from "../../rig.ts";
import { newFolder, storeContract, tamperOnDisk } from "../contract.ts";
import { resumeContract, zeroSomeBytes } from "../resume-contract.ts";

const serverGroup = new ServerGroup();
afterAll(() => serverGroup.stop());

describe.each([
  ["OpenSSH", {}],
  ["OpenSSH with no shell and no links", { hasShell: false, sftpOptions: "-P hardlink" }],
])("%s", (_, options) => {
  let server: Sshd;
  beforeAll(async () => {
    server = await startSshd(serverGroup, options);
  });

  function prepare(rig: Rig) {
    const folder = newFolder();
    rig.store = join(server.root, folder);
    server.trustFrom(rig.home);
    Object.assign(rig.env, server.env(folder));
  }

  storeContract({
    prepare,
    tamper: tamperOnDisk,
  });
  resumeContract({ prepare, damagePart: ({ store }, part) => zeroSomeBytes(join(store, part)) });
});

describe("rclone serve sftp", () => {
  let server: Awaited<ReturnType<typeof startRcloneSftp>>;
  beforeAll(async () => {
    server = await startRcloneSftp(serverGroup);
  });

  storeContract({
    warnings: ["cannot sync"],
    prepare(rig) {
      const folder = newFolder();
      rig.store = join(server.root, folder);
      rig.write(".ssh/known_hosts", server.knownHost);
      Object.assign(rig.env, server.env(folder));
    },
    tamper: tamperOnDisk,
  });
});
