// Real Redis topologies on loopback. `REDIS_SERVER` names another build to try, such as valkey-server.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";
import { killServer, LOOPBACK, type ServerGroup, sparePort, until } from "./daemon.ts";

export interface Security {
  /** Of the default user. */
  password?: string;
  tls?: { ca: string; cert: string; key: string };
}

export type RedisNode = Awaited<ReturnType<typeof startRedis>>;

export async function startRedis(
  serverGroup: ServerGroup,
  lines: string[] = [],
  { password, tls }: Security = {},
) {
  // `port` is the one to give out. Without TLS it is also the one that `call` uses.
  const plainPort = await sparePort();
  const port = tls ? await sparePort() : plainPort;
  const folder = serverGroup.path(`redis-${port}`);
  const isSentinel = lines.some((line) => line.startsWith("sentinel "));
  const config = [
    ...[`bind ${LOOPBACK}`, `port ${plainPort}`, `dir ${folder}`],
    ...(isSentinel ? [] : ['save ""', "repl-diskless-sync-delay 0", `masterauth "${password ?? ""}"`]),
    ...(password ? [`requirepass "${password}"`] : []),
    ...(tls ? [`tls-port ${port}`, "tls-replication yes", "tls-cluster yes"] : []),
    ...(tls ? [`tls-cert-file ${tls.cert}`, `tls-key-file ${tls.key}`, `tls-ca-cert-file ${tls.ca}`] : []),
    ...lines,
  ];
  mkdirSync(folder);
  writeFileSync(join(folder, "redis.conf"), `${config.join("\n")}\n`);
  const command = [process.env.REDIS_SERVER ?? "redis-server", join(folder, "redis.conf")];
  const child = await serverGroup.start(isSentinel ? [...command, "--sentinel"] : command, port);
  async function call(name: string, ...args: (string | number)[]): Promise<any> {
    const options = { password, protocol: 2 as const, enableReadyCheck: false, retryStrategy: null };
    const client = new Redis(plainPort, LOOPBACK, options).on("error", () => {});
    return client.call(name, args).finally(() => client.disconnect());
  }
  return { port, host: `${LOOPBACK}:${port}`, child, call, kill: () => killServer(child) };
}

const several = <T>(count: number, start: () => Promise<T>) =>
  Promise.all(Array.from({ length: count }, start));

const isSynced = async (replica: RedisNode) => /master_link_status:up/.test(await replica.call("INFO"));

const addressOf = (kind: string, nodes: RedisNode[], { password, tls }: Security) =>
  `redis${tls ? "s" : ""}+${kind}://${password ? `:${encodeURIComponent(password)}@` : ""}${nodes.map(({ host }) => host)}`;

/** A primary, its replica and three Sentinels, which fail over in about two seconds. */
export async function startSentinels(
  serverGroup: ServerGroup,
  security: Security = {},
  ownPassword?: string,
) {
  const primary = await startRedis(serverGroup, [], security);
  const replica = await startRedis(serverGroup, [`replicaof ${LOOPBACK} ${primary.port}`], security);
  await until("the replica", () => isSynced(replica));
  const lines = [
    `sentinel monitor photos ${LOOPBACK} ${primary.port} 2`,
    "sentinel down-after-milliseconds photos 1000",
    "sentinel failover-timeout photos 2000",
    ...(security.password ? [`sentinel auth-pass photos "${security.password}"`] : []),
  ];
  const own = { ...security, password: ownPassword ?? "" };
  const sentinels = await several(3, () => startRedis(serverGroup, lines, own));
  for (const sentinel of sentinels) {
    await until("the Sentinels", async () => /slaves=1,sentinels=3/.test(await sentinel.call("INFO")));
  }
  return { primary, replica, sentinels, address: `${addressOf("sentinel", sentinels, security)}/photos` };
}

/** Three primaries, with a replica each if asked. */
export async function startCluster(
  serverGroup: ServerGroup,
  security: Security = {},
  { withReplicas = false } = {},
) {
  const lines = ["cluster-enabled yes", "cluster-node-timeout 1500", "cluster-replica-validity-factor 0"];
  const start = () => startRedis(serverGroup, [...lines, "repl-ping-replica-period 1"], security);
  const primaries = await several(3, start);
  const replicas = await several(withReplicas ? 3 : 0, start);
  const nodes = [...primaries, ...replicas];
  for (const [index, node] of primaries.entries()) {
    const slots = Array.from({ length: 16384 }, (_, slot) => slot);
    await node.call("CLUSTER", "ADDSLOTS", ...slots.slice(index * 5462, (index + 1) * 5462));
    await node.call("CLUSTER", "SET-CONFIG-EPOCH", index + 1);
  }
  for (const node of nodes)
    for (const other of nodes) await node.call("CLUSTER", "MEET", LOOPBACK, other.port);
  for (const [index, replica] of replicas.entries()) {
    const id = await primaries[index].call("CLUSTER", "MYID");
    await until("the nodes to meet", () => replica.call("CLUSTER", "REPLICATE", id).catch(() => false));
  }
  for (const replica of replicas) await until("a replica", () => isSynced(replica));
  for (const node of nodes) {
    await until("the cluster", async () => {
      const known = (await node.call("CLUSTER", "NODES")).match(/slave/g) ?? [];
      return known.length === replicas.length && /state:ok/.test(await node.call("CLUSTER", "INFO"));
    });
  }
  /** The primary that was given the slot of `key`. */
  const ownerOf = async (key: string) =>
    primaries[Math.floor((await nodes[0].call("CLUSTER", "KEYSLOT", key)) / 5462)];
  return { primaries, replicas, ownerOf, address: addressOf("cluster", primaries, security) };
}
