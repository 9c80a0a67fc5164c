// From an address to a connected ioredis client: one server, the primary behind Sentinels, or a cluster.
import { isIP } from "node:net";
import { Cluster, Redis, type RedisOptions } from "ioredis";
import { messageOf } from "../../../core/failure.ts";
import { poll } from "../../../core/wait.ts";
import "../../../core/silence-debug.ts";
import type { Address, Host } from "./address.ts";
import { isReply } from "./errors.ts";

/** Leaves time to report within 15 s of the last progress. */
export const SILENCE_MS = 8000;
const ELECTION_POLL_MS = 250;

const OPTIONS = {
  protocol: 2,
  disableClientInfo: true,
  // A resent XADD makes two entries. The caller starts again from the folder instead.
  autoResendUnfulfilledCommands: false,
  maxRetriesPerRequest: 0,
  connectTimeout: SILENCE_MS,
  socketTimeout: SILENCE_MS,
  maxLoadingRetryTime: 100,
  disconnectTimeout: 0,
} satisfies RedisOptions;

export interface ConnectedClient {
  client: Redis | Cluster;
  /** Why the connection closed. ioredis says so only in an event. */
  cause(): unknown;
}

type NetworkAddress = Exclude<Address, { kind: "socket" }>;
type SentinelAddress = Extract<Address, { kind: "sentinel" }>;

/** The Sentinels answer, and the server that they name does not. */
class NoPrimary extends Error {}

/** A server that answered has more to say than one that is down. */
function throwMostUseful({ errors }: AggregateError): never {
  throw errors.find((error) => !error.syscall) ?? errors[0];
}

async function whenConnected(client: Redis | Cluster, signal: AbortSignal): Promise<ConnectedClient> {
  let cause: unknown;
  const note = (error: unknown) => {
    cause ??= (error as { lastNodeError?: unknown }).lastNodeError ?? error;
  };
  client.on("error", note);
  let giveUp = () => {};
  await new Promise<void>((resolve, reject) => {
    giveUp = () => reject(signal.reason);
    if (signal.aborted) return giveUp();
    signal.addEventListener("abort", giveUp);
    client.connect().then(resolve, reject);
  }).catch(note);
  signal.removeEventListener("abort", giveUp);
  // A refused SELECT, too, is only an event.
  if (!cause) return { client, cause: () => cause };
  client.disconnect();
  throw cause;
}

const connectServer = (options: RedisOptions, signal: AbortSignal) =>
  whenConnected(
    new Redis({ ...OPTIONS, lazyConnect: true, enableOfflineQueue: false, retryStrategy: null, ...options }),
    signal,
  );

const socketOptions = ({ tls }: NetworkAddress, { host, port }: Host) => ({
  host,
  port,
  ...(tls && { tls: { ...tls, rejectUnauthorized: true, ...(!isIP(host) && { servername: host }) } }),
});

async function askSentinel(address: SentinelAddress, sentinel: Host, signal: AbortSignal) {
  try {
    const options = {
      ...socketOptions(address, sentinel),
      ...address.sentinelLogin,
      enableReadyCheck: false,
    };
    const { client, cause } = await connectServer(options, signal);
    const asking = client.call("SENTINEL", "get-master-addr-by-name", address.name);
    return (await asking
      .catch((error) => Promise.reject(cause() ?? error))
      .finally(() => client.disconnect())) as string[] | null;
  } catch (error) {
    throw isReply(error) ? new Error(`a Sentinel says ${messageOf(error)}`) : error;
  }
}

async function viaSentinel(address: SentinelAddress, sentinel: Host, signal: AbortSignal) {
  const { name, login, db } = address;
  const [host, port] = (await askSentinel(address, sentinel, signal)) ?? [];
  if (!host) throw new Error(`the Sentinels watch no primary called ${name}`);
  const primary = await connectServer(
    { ...socketOptions(address, { host, port: Number(port) }), ...login, db },
    signal,
  ).catch((error) =>
    Promise.reject(isReply(error) ? error : new NoPrimary(`its primary: ${messageOf(error)}`)),
  );
  // A Sentinel that is cut off from the others still names the old primary.
  const role = await primary.client.call("INFO", "replication").catch(messageOf);
  if (!/^role:slave/m.test(String(role))) return primary;
  primary.client.disconnect();
  throw new NoPrimary(`${host}:${port} is no longer the primary`);
}

/** Asks all at once, so that a silent Sentinel costs no time, and waits out an election. */
async function primaryOf(address: SentinelAddress, signal: AbortSignal): Promise<ConnectedClient> {
  let winner: ConnectedClient | undefined;
  const found = new AbortController();
  const searching = AbortSignal.any([signal, found.signal]);
  const ask = async (sentinel: Host): Promise<ConnectedClient> => {
    let noPrimary: NoPrimary | undefined;
    const look = () =>
      viaSentinel(address, sentinel, searching).catch((error) => {
        // When the time runs out, the last answer says more than the timeout does.
        if (!(error instanceof NoPrimary)) throw (searching.aborted && noPrimary) || error;
        noPrimary = error;
        return undefined;
      });
    const primary = await poll(look, { everyMs: ELECTION_POLL_MS, signal: searching });
    if (!primary) throw noPrimary;
    winner ??= primary;
    if (winner !== primary) primary.client.disconnect();
    found.abort();
    return winner;
  };
  return Promise.any(address.hosts.map(ask)).catch(throwMostUseful);
}

function connectCluster(address: NetworkAddress, signal: AbortSignal): Promise<ConnectedClient> {
  // Nodes announce themselves by IP address, so their certificates are held to the name that was given.
  const { tls } = socketOptions(address, address.hosts[0]);
  const client = new Cluster(address.hosts, {
    lazyConnect: true,
    enableReadyCheck: false,
    clusterRetryStrategy: () => null,
    slotsRefreshTimeout: SILENCE_MS / 3,
    // Only MOVED, ASK and TRYAGAIN are sent again: those promise that nothing was done.
    retryDelayOnFailover: 0,
    retryDelayOnClusterDown: 0,
    redisOptions: { ...OPTIONS, ...address.login, ...(tls && { tls }) },
  });
  let nodeError: unknown;
  client.on("node error", (error) => {
    if (!/Connection is closed/.test(error.message)) nodeError = error;
  });
  return whenConnected(client, signal).then(
    ({ cause }) => ({ client, cause: () => nodeError ?? cause() }),
    // ioredis hides why it could not reach a node, a bad certificate included, so ask each by itself.
    async (error) => {
      const look = (host: Host) =>
        connectServer({ ...socketOptions(address, host), ...address.login }, signal);
      const looks = address.hosts.map((host) => look(host).then(({ client }) => client.disconnect()));
      await Promise.any(looks).catch(throwMostUseful);
      throw nodeError ?? error;
    },
  );
}

export const primariesOf = (client: Redis | Cluster) =>
  client instanceof Cluster ? client.nodes("master") : [client];

/** Applies to the commands that are sent from now on. */
export function setSilenceLimit(client: Redis | Cluster, ms: number): void {
  for (const node of client instanceof Cluster ? client.nodes() : [client]) node.options.socketTimeout = ms;
}

export async function connectClient(address: Address): Promise<ConnectedClient> {
  const deadline = new AbortController();
  const timer = setTimeout(
    () => deadline.abort(new Error(`no answer within ${SILENCE_MS / 1000} s`)),
    SILENCE_MS,
  );
  const { signal } = deadline;
  try {
    if (address.kind === "socket") return await connectServer({ path: address.path }, signal);
    if (address.kind === "sentinel") return await primaryOf(address, signal);
    if (address.kind === "cluster") return await connectCluster(address, signal);
    return await connectServer(
      { ...socketOptions(address, address.hosts[0]), ...address.login, db: address.db },
      signal,
    );
  } finally {
    clearTimeout(timer);
  }
}
