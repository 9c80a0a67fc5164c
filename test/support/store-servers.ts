// Debian's WebDAV and S3 servers on loopback. `node scripts/setup.js --for-integration` unpacks them.
import { execFile } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { chmodSync, cpSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import aws4 from "aws4";
import { LOOPBACK, type ServerGroup, sparePort } from "./daemon.ts";

export const USR = join(import.meta.dirname, "../../node_modules/.cache/servers/usr");

export interface StoreServer {
  port: number;
  /** The settings for a store in `folder` on this server, reached at `port`. */
  env(folder: string, port?: number): Record<string, string> & { OPTOCAM_TO: string };
}

export const DAV_LOGIN = { user: "camera", password: "dummy: pässword#1" };
export const S3_KEYS = { accessKeyId: "DUMMYACCESSKEY", secretAccessKey: "dummy/secret+key" };

export function unpacked() {
  const lib = join(USR, "lib", readdirSync(join(USR, "lib")).find((name) => name.includes("-linux-")) ?? "");
  const LD_LIBRARY_PATH = [lib, join(lib, "ceph"), lib.replace("/usr/lib/", "/lib/")].join(":");
  return {
    lib,
    env: { ...process.env, LD_LIBRARY_PATH, PYTHONPATH: join(USR, "lib/python3/dist-packages") },
  };
}

export const davServer = (port: number, scheme = "http"): StoreServer => ({
  port,
  env: (folder, at = port) => ({
    OPTOCAM_TO: `${scheme}://${DAV_LOGIN.user}@${LOOPBACK}:${at}/${encodeURI(folder)}`,
    OPTOCAM_TO_PASSWORD: DAV_LOGIN.password,
  }),
});

export const s3Server = (port: number): StoreServer => ({
  port,
  env: (folder, at = port) => ({
    OPTOCAM_TO: `s3://photos/${folder}`,
    AWS_ENDPOINT_URL: `http://${LOOPBACK}:${at}`,
    AWS_ACCESS_KEY_ID: S3_KEYS.accessKeyId,
    AWS_SECRET_ACCESS_KEY: S3_KEYS.secretAccessKey,
  }),
});

async function davSite(serverGroup: ServerGroup) {
  const port = await sparePort();
  const home = serverGroup.path(`dav-${port}`);
  const [root, work] = [join(home, "files"), join(home, "work")];
  for (const folder of [root, work]) {
    mkdirSync(folder, { recursive: true });
    chmodSync(folder, 0o777);
  }
  const users = join(home, "users");
  writeFileSync(
    users,
    `${DAV_LOGIN.user}:{SHA}${createHash("sha1").update(DAV_LOGIN.password).digest("base64")}\n`,
  );
  return { ...davServer(port), root, work, users, config: join(home, "config") };
}

/** With `bodyLimit: ""`, nginx keeps its default of 1 MB. `rules` go in its `server` block. */
export async function startNginx(
  serverGroup: ServerGroup,
  { bodyLimit = "client_max_body_size 0;", rules = "" } = {},
) {
  const site = await davSite(serverGroup);
  const temps = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(
    (use) => `${use}_temp_path ${site.work};`,
  );
  writeFileSync(
    site.config,
    `load_module ${USR}/lib/nginx/modules/ngx_http_dav_ext_module.so;
    daemon off; worker_processes 2; pid ${site.work}/pid; events {}
    http {
      access_log off; ${temps.join(" ")} ${bodyLimit}
      server {
        listen ${LOOPBACK}:${site.port} reuseport; root ${site.root};
        auth_basic photos; auth_basic_user_file ${site.users};
        dav_methods PUT DELETE MKCOL COPY MOVE; dav_ext_methods PROPFIND OPTIONS; ${rules}
      }
    }`,
  );
  await serverGroup.start(
    [`${USR}/sbin/nginx`, "-e", `${site.work}/log`, "-c", site.config],
    site.port,
    unpacked().env,
  );
  return site;
}

export async function startApache(serverGroup: ServerGroup) {
  const site = await davSite(serverGroup);
  const modules = "mpm_event authn_core authn_file authz_core authz_user auth_basic dav dav_fs".split(" ");
  writeFileSync(
    site.config,
    `${modules.map((name) => `LoadModule ${name}_module ${USR}/lib/apache2/modules/mod_${name}.so`).join("\n")}
    ServerName localhost
    Listen ${LOOPBACK}:${site.port}
    ${process.getuid?.() === 0 ? "User nobody\nGroup nogroup" : ""}
    DefaultRuntimeDir ${site.work}
    PidFile ${site.work}/pid
    ErrorLog ${site.work}/log
    DavLockDB ${site.work}/locks
    DocumentRoot ${site.root}
    <Directory ${site.root}>
      Dav On
      AuthType Basic
      AuthName photos
      AuthUserFile ${site.users}
      Require valid-user
    </Directory>\n`,
  );
  const command = [`${USR}/sbin/apache2`, "-d", site.work, "-f", site.config, "-DFOREGROUND"];
  // Apache loads its lock database's driver as the other user, who may not see into this checkout.
  const { lib, env } = unpacked();
  cpSync(join(lib, "apr-util-1"), join(site.work, "apr-util-1"), { recursive: true, dereference: true });
  await serverGroup.start(command, site.port, {
    ...env,
    LD_LIBRARY_PATH: `${site.work}:${env.LD_LIBRARY_PATH}`,
  });
  return site;
}

export async function startRclone(serverGroup: ServerGroup) {
  const site = await davSite(serverGroup);
  const options = [`--addr=${LOOPBACK}:${site.port}`, `--htpasswd=${site.users}`, `--config=${site.config}`];
  await serverGroup.start(
    ["rclone", "serve", "webdav", site.root, ...options, `--cache-dir=${site.work}`],
    site.port,
  );
  return site;
}

/** One monitor and one OSD that keeps everything in memory, with a bucket called `photos`. */
export async function startRadosgw(serverGroup: ServerGroup): Promise<StoreServer> {
  const [port, monitor] = [await sparePort(), await sparePort()];
  const { lib, env } = unpacked();
  const home = serverGroup.path("ceph");
  for (const folder of ["mon", "osd"]) mkdirSync(join(home, folder), { recursive: true });
  const [fsid, osd, config] = [randomUUID(), randomUUID(), join(home, "ceph.conf")];
  const address = `[v2:${LOOPBACK}:${monitor}]`;
  const settings = {
    ...{ fsid, mon_host: address, public_addr: LOOPBACK, cluster_addr: LOOPBACK, ms_bind_msgr1: false },
    ...{ auth_cluster_required: "none", auth_service_required: "none", auth_client_required: "none" },
    ...{ run_dir: home, crash_dir: home, rgw_data: home, mon_data: `${home}/mon`, osd_data: `${home}/osd` },
    ...{
      log_file: `${home}/log`,
      mon_cluster_log_file: `${home}/log`,
      admin_socket: "",
      mon_data_avail_crit: 0,
    },
    ...{
      plugin_dir: `${lib}/ceph`,
      erasure_code_dir: `${lib}/ceph/erasure-code`,
      osd_class_dir: `${lib}/rados-classes`,
    },
    ...{ osd_objectstore: "memstore", memstore_device_bytes: 8e9, osd_crush_chooseleaf_type: 0 },
    ...{ osd_pool_default_size: 1, osd_pool_default_pg_num: 1, osd_pool_default_pgp_num: 1 },
    ...{ osd_pool_default_pg_autoscale_mode: "off", rgw_rados_pool_pg_num_min: 1 },
    ...{ paxos_propose_interval: 0.02, paxos_min_wait: 0.01, rgw_thread_pool_size: 32 },
    ms_mon_client_mode: "crc",
    rgw_frontends: `beast endpoint=${LOOPBACK}:${port}`,
  };
  const lines = Object.entries(settings).map(([name, value]) => `${name} = "${value}"\n`);
  writeFileSync(config, `[global]\n${lines.join("")}`);
  const withConfig = { ...env, CEPH_CONF: config };
  const run = (program: string, ...args: string[]) =>
    promisify(execFile)(`${USR}/bin/${program}`, args, { env: withConfig, timeout: 90_000 });

  await run("monmaptool", "--create", "--fsid", fsid, "--addv", "a", address, `${home}/monmap`);
  await run("ceph-mon", "--mkfs", "-i", "a", "--monmap", `${home}/monmap`);
  await serverGroup.start(
    [`${USR}/bin/ceph-mon`, "-f", "-i", "a", "--public-addrv", address],
    monitor,
    withConfig,
  );
  await run("ceph", "osd", "new", osd);
  await run("ceph-osd", "--mkfs", "-i", "0", "--osd-uuid", osd);
  await serverGroup.start([`${USR}/bin/ceph-osd`, "-f", "-i", "0"], undefined, withConfig);
  const keys = [`--access-key=${S3_KEYS.accessKeyId}`, `--secret=${S3_KEYS.secretAccessKey}`];
  await run("radosgw-admin", "user", "create", "--uid=camera", "--display-name=camera", ...keys);
  await serverGroup.start([`${USR}/bin/radosgw`, "-f"], port, withConfig);
  await s3Request(port, "PUT", "/photos");
  return s3Server(port);
}

/** A signed request that goes round our own store code. */
export async function s3Request(
  port: number,
  method: string,
  path: string,
  body?: string | Buffer<ArrayBuffer>,
) {
  const host = `${LOOPBACK}:${port}`;
  const { headers } = aws4.sign({ service: "s3", host, method, path, ...(body && { body }) }, S3_KEYS);
  const reply = await fetch(`http://${host}${path}`, {
    method,
    headers: headers as never,
    body: body ?? null,
  });
  if (!reply.ok) throw new Error(`${method} ${path}: ${reply.status} ${await reply.text()}`);
  return reply;
}
